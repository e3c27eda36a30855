package filter

import (
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

// A stream has the same lines wherever it is cut.
func FuzzLines(f *testing.F) {
	f.Add("1\r\n\n{}\n2", uint8(2))
	f.Fuzz(func(t *testing.T, stream string, step uint8) {
		splitter, got := view.LineSplitter{Limit: len(stream)}, []string(nil)
		for chunk := range slices.Chunk([]byte(stream), 1+int(step)) {
			if err := splitter.Feed(chunk, func(line []byte) error { got = append(got, string(line)); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		if got = append(got, string(splitter.Rest())); !slices.Equal(got, strings.SplitAfter(stream, "\n")) {
			t.Fatalf("%q became %q", stream, got)
		}
	})
}
