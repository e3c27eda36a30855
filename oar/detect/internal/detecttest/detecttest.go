// Package detecttest runs detectors over marked-up text. In it "¦" is a seam
// and «…» encloses a finding.
package detecttest

import (
	"context"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// Content returns the content that marked text stands for.
func Content(marked string) *detect.Content {
	c := &detect.Content{}
	for i, piece := range strings.Split(strings.NewReplacer("«", "", "»", "").Replace(marked), "¦") {
		if at := len(c.Text); i > 0 {
			c.Seams = append(c.Seams, make([]uint64, at>>6+1-len(c.Seams))...)
			c.Seams[at>>6] |= 1 << (at & 63)
		}
		c.Text = append(c.Text, piece...)
	}
	return c
}

// Spans returns what a detector finds, having checked that the spans are in
// order, apart, not empty and on code point boundaries.
func Spans(tb testing.TB, d detect.Detector, c *detect.Content) []detect.Span {
	tb.Helper()
	findings, err := d.Detect(context.Background(), c)
	if err != nil {
		tb.Fatal(err)
	}
	previous := int32(0)
	for _, span := range findings.Spans {
		if span.Start < previous || span.End <= span.Start || int(span.End) > len(c.Text) || span.Type == "" {
			tb.Fatalf("bad span %v in %q", span, c.Text)
		}
		if !utf8.Valid(c.Text[span.Start:span.End]) && utf8.Valid(c.Text) {
			tb.Fatalf("span %v splits a character of %q", span, c.Text)
		}
		previous = span.End
	}
	return findings.Spans
}

// Rewrite returns text with each span replaced.
func Rewrite(text []byte, spans []detect.Span, replace func(found string) string) string {
	var out strings.Builder
	at := int32(0)
	for _, span := range spans {
		out.Write(text[at:span.Start])
		out.WriteString(replace(string(text[span.Start:span.End])))
		at = span.End
	}
	out.Write(text[at:])
	return out.String()
}

// Check reports each marked text in which a detector finds anything but the
// enclosed spans, each of the given type unless that is empty, or in which it
// finds anything once they are redacted.
func Check(t *testing.T, d detect.Detector, kind string, marked ...string) {
	t.Helper()
	for _, text := range marked {
		c := Content(text)
		spans := Spans(t, d, c)
		got := Rewrite(c.Text, spans, func(found string) string { return "«" + found + "»" })
		if want := strings.ReplaceAll(text, "¦", ""); got != want {
			t.Errorf("\n got %q\nwant %q", got, text)
			continue
		}
		for _, span := range spans {
			if kind != "" && span.Type != kind {
				t.Errorf("%q: type %s, want %s", text, span.Type, kind)
			}
		}
		redacted := Rewrite(c.Text, spans, func(string) string { return "[REDACTED]" })
		if again := Spans(t, d, Content(redacted)); len(spans) > 0 && len(again) > 0 {
			t.Errorf("a second scan of %q finds %v", redacted, again)
		}
	}
}

// CheckSplit checks that a marked text is found whole wherever a seam falls in it.
func CheckSplit(t *testing.T, d detect.Detector, kind, marked string) {
	t.Helper()
	for i := range marked {
		Check(t, d, kind, marked[:i]+"¦"+marked[i:])
	}
}
