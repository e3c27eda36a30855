package view

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// describe returns all that a detector can learn from a view.
func describe(v *View) string {
	c := v.Content()
	var b strings.Builder
	if c.Hidden != nil {
		fmt.Fprint(&b, c.Hidden())
	}
	for i := 0; c.Heading != nil && i < len(c.Text); i += 5 {
		b.WriteString(c.Heading(i) + "|")
	}
	if c.Fields != nil {
		all := func(name []byte) string { return string(name) }
		fmt.Fprint(&b, c.Fields.Declares(all))
		for _, field := range c.Fields.Find(all) {
			fmt.Fprint(&b, field, c.Text[field.End-1], c.Fields.StartsEntry(int(field.Start)), c.Fields.StartsEntry(int(field.End)))
		}
	}
	return b.String() + marked(v) // last, since those may have rebuilt it
}

// checkOverlayAgrees requires the same view of a document whose text overwrites
// it, lead bytes behind, as of one that is left alone.
func checkOverlayAgrees(t *testing.T, f Format, doc string, lead int) {
	t.Helper()
	if f == EventStream || !utf8.ValidString(doc) {
		return // never converted; changed by the conversion
	}
	src := source{body: []byte(doc), charset: unicode.UTF8, transcoded: true}
	var seen [2]string
	for i, lead := range []int{0, lead} {
		v, err := open(unlimited{}, f, src, lead)
		if err != nil {
			t.Fatal(err)
		}
		seen[i] = describe(v)
		edits := editsOf(v, secret, "[R]")
		v.DropText(len(edits))
		if patch, err := v.Splice(slices.Values(edits)); err == nil {
			seen[i] += written(t, v, patch)
		}
		v.Release()
	}
	if seen[0] != seen[1] {
		t.Fatalf("%.3000q\n    is %.3000q\nbut is %.3000q overlaid", doc, seen[0], seen[1])
	}
}

// Markup leaves room behind it, so these have little, and long names and values.
func TestOverlayLooksBackSafely(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for _, tt := range []struct {
		format Format
		doc    string
	}{
		{HTML, `~<script a="~" type="application/json" b="~">{"k":"zq\u0040xj.kv~"}</script>~`},
		{HTML, `~<title a="~&amp;~">~<b></title>~</body a="~&amp;">~`},
		{HTML, `~<i on~&amp;="'zq\x40xj.kv'">~<x~&amp;~>~`},
		{HTML, `<table><tr><th>a<th>b<tr a="~&amp;~"><td colspan=2 a="~&amp;">~<tr><td>~<td a="~&amp;">~`},
		{HTML, `~<a href="/~%40~ /~%41">~ /~%42~ ~%43`},
		{XML, `~<ssn a="~&amp;~" b="~">~</ssn><x~&amp;:script on~&amp;="zq\x40xj.kv">zq\x40xj.kv~`},
		{XML, `<!DOCTYPE ~&amp; "~&amp;" [~&amp;<?~&amp; ~?>]>~<![CDATA[~]]>~`},
		{HTML, `~` + strings.Repeat("&nGt;", 2000) + `<b>zq@xj.kv`}, // longer than its source
		{JSON, `{"~":"~\n~","~":~}`},
		{CSV, "a,b\n\"~\"\"~\"~,~\n~"},
	} {
		for range 100 {
			parts := strings.Split(tt.doc, "~")
			for i := range parts[1:] {
				parts[i] += strings.Repeat("w", rng.IntN(1<<rng.IntN(15)))
			}
			doc := strings.Join(parts, "")
			checkOverlayAgrees(t, tt.format, doc, []int{5*margin + len(doc)/32, leadFor(len(doc))}[rng.IntN(2)])
		}
	}
}

var errRefused = errors.New("refused")

// refusing is an account that refuses the request which brings it to zero.
type refusing int

func (*refusing) Return(int) {}

func (r *refusing) Take(int) error {
	if *r--; *r == 0 {
		return errRefused
	}
	return nil
}

func TestEveryRefusalIsReported(t *testing.T) {
	page := "\xe9" + `<table><tr><th>a<th>b<tr><td hidden>x<td title='{"a@b":1}'>a&#64;b` + strings.Repeat("&nGt;", 30_000)
	src := source{body: []byte(page), charset: charmap.Windows1252, transcoded: true}
	for _, tt := range []struct {
		format Format
		lead   int
	}{{HTML, 0}, {HTML, leadFor(len(page))}, {Script, 0}} {
		for n := 1; ; n++ {
			account := refusing(n)
			v, err := open(&account, tt.format, src, tt.lead)
			if err == nil {
				describe(v)
				_, err = v.Splice(slices.Values(editsOf(v, "a@b", "R")))
			}
			if refused := account <= 0; errors.Is(err, errRefused) != refused {
				t.Fatalf("%v, request %d: %v", tt, n, err)
			} else if !refused {
				break
			}
		}
	}
}
