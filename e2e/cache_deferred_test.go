package e2e

import (
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestADeferredHeaderCannotMakeAResponsePublic(t *testing.T) {
	g := publisher(t)
	g.Write("www/a.png", "\x89PNG\r\n\x1a\n")
	// The deletion makes Caddy defer the whole block.
	c := g.Serve(`header {
		Cache-Control "public, max-age=600"
		Vary Origin
		-Server
	}
	header ?CDN-Cache-Control max-age=600
	odexa odexa.json
	root www
	file_server`).Client(testkit.HTTP1)
	for name, got := range map[string]testkit.Response{
		"a reader behind Cloudflare": c.Get(testkit.Browser, "/a.png", "CF-Ray: 1"),
		"a permitted agent":          c.Get(testkit.Googlebot, "/a.png"),
		"a refused agent":            c.Get(testkit.GPTBot, "/a.png"),
	} {
		if got.Header.Get("Cache-Control") != "private, max-age=600" || got.Header.Get("Cdn-Cache-Control") != "" {
			t.Errorf("%s got %v", name, got.Header)
		}
	}
	h := c.Get(testkit.Browser, "/a.png").Header
	if h.Get("Cache-Control") != "public, max-age=600" || !strings.HasPrefix(h.Get("Vary"), "Origin, User-Agent") {
		t.Errorf("a reader got %v", h)
	}
}
