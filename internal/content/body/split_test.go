package body

import (
	"slices"
	"strings"
	"testing"
)

// split returns the events of a stream that arrives in chunks, and what is left over.
func split(s Splitter, chunks ...string) (events []string, rest string) {
	for _, chunk := range chunks {
		for chunk != "" {
			n, complete := s.Cut([]byte(chunk))
			rest += chunk[:n]
			chunk = chunk[n:]
			if complete {
				events = append(events, rest)
				rest = ""
			}
		}
	}
	return events, rest
}

func TestEventsEndWithoutDelay(t *testing.T) {
	for _, tt := range []struct{ chunks, want []string }{
		{[]string{"a\n\nb\r\rc\r\n\r\nd"}, []string{"a\n\n", "b\r\r", "c\r\n\r\n"}},
		{[]string{"\uFEFFa\n", "b\n", "\n"}, []string{"\uFEFFa\nb\n\n"}},
		{[]string{"a\r", "\n", "\r", "\nb"}, []string{"a\r\n\r", "\n"}},
	} {
		if got, _ := split(&EventSplitter{}, tt.chunks...); !slices.Equal(got, tt.want) {
			t.Errorf("%q: got %q, want %q", tt.chunks, got, tt.want)
		}
	}
}

// A stream has the same events and lines wherever it is cut.
func FuzzSplitters(f *testing.F) {
	for cut := range uint(14) {
		f.Add("a\r\nb\r\n\r\nc\r\rd\n\ne", cut)
	}
	f.Fuzz(func(t *testing.T, stream string, cut uint) {
		at := int(cut % uint(len(stream)+1))
		events := func(chunks ...string) (trimmed []string) {
			all, _ := split(&EventSplitter{}, chunks...)
			for _, event := range all {
				if text := strings.Trim(event, "\r\n"); text != "" {
					trimmed = append(trimmed, text)
				}
			}
			return trimmed
		}
		if whole, parts := events(stream), events(stream[:at], stream[at:]); !slices.Equal(whole, parts) {
			t.Errorf("%q cut at %d has the events %q, not %q", stream, at, parts, whole)
		}
		lines, rest := split(LineSplitter{}, stream[:at], stream[at:])
		if !slices.Equal(append(lines, rest), strings.SplitAfter(stream, "\n")) {
			t.Errorf("%q cut at %d has the lines %q", stream, at, lines)
		}
	})
}
