package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestHeadingLimits(t *testing.T) {
	inColumn := func(n int) string { return strings.Repeat("a,", n-1) + "ssn\n" + strings.Repeat(",", n-1) + "1234567" }
	afterNames := func(n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, "<n%d>a</n%d>", i, i)
		}
		return b.String() + "<ssn>1234567</ssn>"
	}
	longest := strings.Repeat("a", maxHeading)
	for _, tt := range []struct {
		format     Format
		body, want string
	}{
		{CSV, inColumn(maxColumns), "ssn"},
		{CSV, inColumn(maxColumns + 1), ""},
		{CSV, longest + "\n1234567", longest},
		{CSV, longest + "a\n1234567", ""},
		{XML, afterNames(maxHeadings - 1), "ssn"},
		{XML, afterNames(maxHeadings), ""},
	} {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		if got := v.Content().Heading(editsOf(v, "1234567", "")[0].Start); got != tt.want {
			t.Errorf("%.20q, %d bytes: got %q, want %q", tt.body, len(tt.body), got, tt.want)
		}
	}
}

func TestStylePropertyLimit(t *testing.T) {
	for properties, want := range map[int]int{maxDeclarations: 1, maxDeclarations + 1: 0} {
		var style strings.Builder
		for i := range properties - 1 {
			fmt.Fprintf(&style, "p%d:0;", i)
		}
		c := mustView(t, Type{Format: HTML}, `<i style="`+style.String()+`display:none">a</i>`).Content()
		if got := len(c.Hidden()); got != want {
			t.Errorf("%d properties: %d hidden runs", properties, got)
		}
	}
}

func TestRoundsOfAmpersandsLimit(t *testing.T) {
	for rounds, want := range map[int]int{maxAmpersands: 1, maxAmpersands + 1: 0} {
		v := mustView(t, Type{Format: JSON}, `"a&`+strings.Repeat("amp;", rounds)+`#64;b.org"`)
		if len(editsOf(v, "a@b.org", "")) != want {
			t.Errorf("%d rounds: read as %q", rounds, v.Content().Text)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	for levels, want := range map[int]string{maxNesting: "a@b.org", maxNesting + 1: "<b>a@b.org"} {
		doc := "<b>a&#64;b.org"
		for range levels {
			doc = `<iframe srcdoc="` + strings.NewReplacer("&", "&amp;", `"`, "&quot;").Replace(doc) + `"></iframe>`
		}
		if got := mustView(t, Type{Format: HTML}, doc).Content().Text; string(got) != want {
			t.Errorf("%d levels: read as %q", levels, got)
		}
	}
}

func TestBodyLimit(t *testing.T) {
	body := make([]byte, MaxBody+1)
	copy(body, strings.Repeat("a", SniffLen))
	for size, want := range map[int]bool{MaxBody: true, MaxBody + 1: false} {
		if _, err := New(Type{Format: Plain}, body[:size]); (err == nil) != want {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestSniffLimit(t *testing.T) {
	for size, want := range map[int]Format{SniffLen: XML, SniffLen + 1: Plain} {
		if got := Classify("", []byte(strings.Repeat(" ", size-len("<r"))+"<r")); got.Format != want {
			t.Errorf("%d bytes: got %v", size, got)
		}
	}
}

// An element that is only counted is closed by any end tag, and so an end tag
// for the hidden element around it is missed.
func TestHiddenDepthLimit(t *testing.T) {
	for depth, want := range map[int]int32{maxOpenElements: 1, maxOpenElements + 1: 2} {
		c := mustView(t, Type{Format: HTML}, strings.Repeat("<i>", depth-2)+"<b hidden><u>a</b>b").Content()
		if got := c.Hidden(); len(got) != 1 || got[0].End != want {
			t.Errorf("%d levels: got %v", depth, got)
		}
	}
}

func TestRenamedElementLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("<key_01>", n) + strings.Repeat("</key_01>", n) }
	long := func(n int) string { return "<key_01" + strings.Repeat("a", n-len("key_01")) + "/>" }
	for doc, want := range map[string]error{
		nested(maxRenamed): nil, nested(maxRenamed + 1): errStructure, long(maxRenamed): nil, long(maxRenamed + 1): errStructure,
	} {
		v := mustView(t, Type{Format: XML}, doc)
		if _, err := v.Splice(slices.Values(editsOf(v, "01", "XX"))); !errors.Is(err, want) {
			t.Errorf("%.20q, %d bytes: got %v", doc, len(doc), err)
		}
	}
}

func TestLongStyle(t *testing.T) {
	for pad := windowSize - 40; pad <= windowSize; pad++ {
		for style, want := range map[string]int{
			"a:~;disp&#108;ay:/*;*/none": 1, "display:^^^none": 1, "display:none;a:~~~": 1, "a:b;/*~~;display:none;*/": 0,
		} {
			value := strings.NewReplacer("~", strings.Repeat("a", pad), "^", strings.Repeat(" ", pad)).Replace(style)
			if got := len(mustView(t, Type{Format: HTML}, `<i style="`+value+`">a</i>`).Content().Hidden()); got != want {
				t.Errorf("%q with %d bytes: %d hidden runs", style, pad, got)
			}
		}
	}
}
