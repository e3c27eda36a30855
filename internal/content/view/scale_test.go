package view

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// hostileBodies are a prefix and a unit to repeat. Every address is edited.
var hostileBodies = []struct {
	format       Format
	prefix, unit string
}{
	{Plain, "", "a@b.co "},
	{HTML, "", "<b>"}, {HTML, "", "<"}, {HTML, "", "&amp;"}, {HTML, "", "a&#64;b.co"}, {HTML, "", "<b>a@b.co"}, {HTML, "", "<noscript>"},
	{HTML, "", `<i a="some value">`}, {HTML, "<i", ` a="b"`}, {HTML, "<!--", "a@b.co>"}, {HTML, "<script>", "<!--<script>-->"},
	{HTML, `<a href="`, "/a%40b.co"}, {HTML, "<script>", `"a@b.co",`}, {HTML, "", "%41"}, {HTML, "", "<div hidden>x"},
	{HTML, "<script><!--", `"a@b.co",`}, {HTML, "<a href=", "a@b.co,"},
	{XML, "", "<a>"}, {XML, "", "<?a "}, {XML, "", "<?a?>"}, {XML, "<!DOCTYPE", "["}, {XML, "<r>", "&a"}, {XML, "<r>", "&lt;/a&gt;a@b.co"},
	{JSON, "", "["}, {JSON, "", `{"a@b.co":`}, {JSON, "{", `"a@b.co":1,`}, {JSON, `"`, `a\u0026amp;#64;b.co `}, {JSON, `"`, `\\`},
	{JSON, "", "x\n"}, {Script, "", "a@b.co=/["}, {Script, "", "`a@b.co${"}, {Script, "", "a@b.co "},
	{CSV, "", "a@b.co,"}, {CSV, "", "a@b.co "}, {CSV, `"`, `""`}, {EventStream, "", "data:a@b.co\n"},
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// A scan that was quadratic would not finish these.
func TestHostileBodies(t *testing.T) {
	const size = 1 << 20
	for _, tt := range hostileBodies {
		t.Run(tt.prefix+tt.unit, func(t *testing.T) {
			body := []byte(tt.prefix + strings.Repeat(tt.unit, size/len(tt.unit)))
			var v *View
			var err error
			held := allocated(func() { v, err = Open(unlimited{}, Type{Format: tt.format}, body) })
			if err != nil {
				t.Fatal(err)
			}
			if hidden := v.Content().Hidden; hidden != nil {
				hidden()
			}
			edits := editsOf(v, "a@b.co", "[REDACTED]")
			patch, err := v.Splice(slices.Values(edits))
			if err != nil {
				t.Fatal(err)
			}
			if total := size + int(held) + patch.Size(); total > 3*size+3*chunkSize {
				t.Errorf("body, view and patch take %.2f times the body", float64(total)/size)
			}
		})
	}
}

func TestEscapesAcrossChunks(t *testing.T) {
	for pad := chunkSize - 12; pad < chunkSize+2; pad++ {
		filler := strings.Repeat(" ", pad)
		v := mustView(t, Type{Format: JSON}, `"\n`+filler+`a\u0026#64;b.org `+filler+`a\u0040b.org"`)
		if got := splice(t, v, editsOf(v, "a@b.org", "R")); got != `"\n`+filler+`R `+filler+`R"` {
			t.Errorf("after %d bytes: got %q", pad, strings.Fields(got))
		}
	}
}

func TestOutputReadsAtAnyOffset(t *testing.T) {
	body := strings.Repeat("a@b ", 3*blockChanges)
	v := mustView(t, Type{Format: Plain}, body)
	for _, replacement := range []string{"", "[R]", "[R] (12)"} {
		patch, err := v.Splice(slices.Values(editsOf(v, "@", replacement)))
		if err != nil {
			t.Fatal(err)
		}
		patched := patch.Apply([]byte(body))
		reader := io.NewSectionReader(patched, 0, patched.Len())
		if err := iotest.TestReader(reader, bytes.ReplaceAll([]byte(body), []byte("@"), []byte(replacement))); err != nil {
			t.Error(err)
		}
	}
}

func TestNumberedReplacements(t *testing.T) {
	rng, parts := rand.New(rand.NewPCG(9, 10)), []string{"0", "1", "9", "123456789", "\x00", "\x00\x00\x00", "x"}
	v := mustView(t, Type{Format: Plain}, strings.Repeat("@", 20*blockChanges))
	edits := editsOf(v, "@", "")
	for i := range edits {
		for range rng.IntN(8) {
			edits[i].Text += parts[rng.IntN(len(parts))]
		}
	}
	if splice(t, v, edits) != joinTexts(slices.Values(edits)) {
		t.Error("the replacements were not kept as they were")
	}
}

// A guard reads a long token through a window, at whose edge nothing may be missed.
func TestLongTokensAcrossWindows(t *testing.T) {
	for pad := windowSize - 2*lookAhead; pad <= windowSize; pad++ {
		long := strings.Repeat(" ", pad)
		v := mustView(t, Type{Format: JSON}, fmt.Sprintf(`{"%[1]s\ud83d\ude00é\\@":1,"%[1]s😀\u00e9\u005cR":2}`, long))
		if got := splice(t, v, editsOf(v, "@", "R")); !strings.Contains(got, `R (2)":1`) {
			t.Errorf("a key after %d bytes: got %q", pad, strings.Fields(got))
		}
		for needle, want := range map[string]error{"x": nil, "script></": errStructure, "y--": nil} {
			v = mustView(t, Type{Format: HTML}, "<script><!--"+long+"<script></script>xy--></script>")
			if _, err := v.Splice(slices.Values(editsOf(v, needle, "z"))); !errors.Is(err, want) {
				t.Errorf("%q in a script after %d bytes: got %v", needle, pad, err)
			}
		}
	}
}
