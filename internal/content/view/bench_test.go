package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// samples holds a line of each format, to be repeated.
var samples = []struct {
	name   string
	format media.Format
	line   string
}{
	{"html", media.HTML, `<li class="row"><a href="/items/%d">An item</a> with some <em>words</em> about it &mdash; and more.</li>`},
	{"xml", media.XML, `<item id="%d"><title>An item</title><description>&lt;p&gt;Some words about it&lt;/p&gt;</description></item>`},
	{"json", media.JSON, `{"id":%d,"title":"An item","description":"Some words about it,\nand more","sold":false}`},
	{"script", media.Script, `function f%d(a,b){return a&&b?"some words\n":a%%b}`},
	{"csv", media.CSV, `%d,An item,"Some words, and more",12.50`},
}

// sampleBody returns 100 KiB that end in an email address.
func sampleBody(line string) string {
	var b strings.Builder
	for i := 0; b.Len() < 100<<10; i++ {
		fmt.Fprintf(&b, line+"\n", i)
	}
	return b.String() + `"a@b.org"`
}

func BenchmarkNew(b *testing.B) {
	for _, sample := range samples {
		b.Run(sample.name, func(b *testing.B) {
			body := []byte(sampleBody(sample.line))
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				v, err := New(media.Type{Format: sample.format}, body)
				if err != nil {
					b.Fatal(err)
				}
				v.Release()
			}
		})
	}
}

func BenchmarkSpliceAtEnd(b *testing.B) {
	for _, sample := range samples {
		b.Run(sample.name, func(b *testing.B) {
			v := mustView(b, media.Type{Format: sample.format}, sampleBody(sample.line))
			edits := editsOf(v, "a@b.org", "[REDACTED]")
			b.ReportAllocs()
			for b.Loop() {
				if _, err := v.Splice(edits); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
