package filter

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// BenchmarkPageSeenBefore measures what the filter adds to a 100 KiB page whose findings are cached.
func BenchmarkPageSeenBefore(b *testing.B) {
	page := bytes.Repeat([]byte("<p>Some words of a page, and some more.</p>\n"), 100<<10/44)
	serve := redacting(b, &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}, false)
	origin := serving(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		for chunk := range slices.Chunk(page, 32<<10) {
			_, _ = w.Write(chunk)
		}
	})
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	b.ReportAllocs()
	for b.Loop() {
		if err := serve(reply.NewRecorder(http.Header{}, io.Discard), r, origin); err != nil {
			b.Fatal(err)
		}
	}
}
