package site

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// discard is a ResponseWriter that costs nothing.
type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// BenchmarkServe measures all that the guard adds to a request.
func BenchmarkServe(b *testing.B) {
	g := Guard{Policies: onePolicy{policies.Largest(policies.Origin).Parse()}}
	r := httptest.NewRequest(http.MethodGet, "/section-120/archive-2/2026/06/a-long-title?page=2", nil)
	r.Header = http.Header{"User-Agent": {"a"}, "Accept": {"*/*"}, "Accept-Encoding": {"gzip"}}
	next := func(w http.ResponseWriter, _ *http.Request) error {
		w.WriteHeader(http.StatusOK)
		return nil
	}
	for name, client := range map[string]identity.Client{
		"permit":  identity.ForCrawler(registry.Builtin().Lookup("Googlebot")),
		"refusal": identity.ForCrawler(registry.Builtin().Lookup("GPTBot")),
		"visitor": {},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			w := discard{}
			for b.Loop() {
				clear(w)
				w["Server"] = r.Header["User-Agent"]
				ex := exchange.Exchange{Method: r.Method, Target: r.RequestURI, URL: r.URL, Origin: policies.Origin, Secure: true, Client: client}
				if err := g.Serve(w, r, &ex, next); err != nil || ex.Verdict.Refused() != (name == "refusal") {
					b.Fatal(err, ex.Verdict.Outcome)
				}
			}
		})
	}
}
