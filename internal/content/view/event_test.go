package view

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// split feeds the chunks, and returns the events with a "." after each chunk.
func split(t *testing.T, chunks ...string) (got []string, rest string) {
	t.Helper()
	p := Splitter{Limit: 1 << 20}
	for _, chunk := range chunks {
		if err := p.Feed([]byte(chunk), func(e []byte) error { got = append(got, string(e)); return nil }); err != nil {
			t.Fatal(err)
		}
		got = append(got, ".")
	}
	return got, string(p.Rest())
}

func TestSplitterYieldsWithoutDelay(t *testing.T) {
	tests := []struct{ chunks, want []string }{
		{[]string{"a\n\nb\r\rc\r\n\r\nd"}, []string{"a\n\n", "b\r\r", "c\r\n\r\n", "."}},
		{[]string{"\uFEFFa\n", "b\n", "\n"}, []string{".", ".", "\uFEFFa\nb\n\n", "."}},
		{[]string{"a\r", "\n", "\r", "\nb"}, []string{".", ".", "a\r\n\r", ".", "\n", "."}},
	}
	for _, tt := range tests {
		if got, _ := split(t, tt.chunks...); !slices.Equal(got, tt.want) {
			t.Errorf("%q: got %q, want %q", tt.chunks, got, tt.want)
		}
	}
}

func TestSplitterLimit(t *testing.T) {
	for stream, want := range map[string]error{"ab\n\nab\n\n": nil, "abc\n\n": ErrEventTooLarge, "abcde": ErrEventTooLarge} {
		p := Splitter{Limit: 4}
		if err := p.Feed([]byte(stream), func([]byte) error { return nil }); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", stream, err, want)
		}
	}
}

// FuzzSplitter requires the same events wherever the stream is cut.
func FuzzSplitter(f *testing.F) {
	for cut := range uint(12) {
		f.Add("a\r\nb\r\n\r\nc\r\rd\n\ne", cut)
	}
	f.Fuzz(func(t *testing.T, stream string, cut uint) {
		stream = strings.ReplaceAll(stream, ".", "")
		at := int(cut % uint(len(stream)+1))
		events := func(chunks ...string) (out []string) {
			got, rest := split(t, chunks...)
			if strings.ReplaceAll(strings.Join(got, ""), ".", "")+rest != stream {
				t.Fatalf("%q became %q and %q", stream, got, rest)
			}
			for _, e := range got {
				if e = strings.Trim(e, ".\r\n"); e != "" {
					out = append(out, e)
				}
			}
			return out
		}
		if whole, parts := events(stream), events(stream[:at], stream[at:]); !slices.Equal(whole, parts) {
			t.Fatalf("%q cut at %d: %q, not %q", stream, at, parts, whole)
		}
	})
}
