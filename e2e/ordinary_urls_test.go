package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestTheUpstreamGetsACrawlersURLAsItGetsAReaders(t *testing.T) {
	g := publisher(t).Serve("odexa odexa.json\n" + echoUpstream(t))
	requestLine := func(got testkit.Response) string {
		line, _, _ := strings.Cut(got.Body, "\n")
		return line
	}
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, target := range []string{
			"/wiki/C%2B%2B", "/wiki/Ender%27s_Game", "/%40ann", "/Annual%20Report.pdf", "/_next/static/chunks/%5Bslug%5D.js", "/a?f=x|y",
			"/_next/image?url=%2Fa%2Fb.png&w=640", "/a?off=50%", `/a?q={"b":"^"}`, "/[slug]", "/wiki/Who%3F", "/wiki/C%23", "/Z%FCrich",
			"/recipes/%e3%83%91/", "/%7Eann",
		} {
			got := c.Get(testkit.Googlebot, target)
			wantVerdict(t, fmt.Sprint("HTTP/", protocol, " ", target), got, 200, "permit")
			if line := requestLine(got); line != "upstream GET "+target {
				t.Errorf("HTTP/%d %s: got %s", protocol, target, line)
			}
			wantVerdict(t, "GPTBot at "+target, c.Get(testkit.GPTBot, target), 403, "prohibit")
		}
		// Caddy's reverse proxy escapes these, whoever asks.
		for _, target := range []string{"/a|b", "/Zürich", `/"a"/{b}`} {
			crawler := requestLine(c.Get(testkit.Googlebot, target))
			if reader := requestLine(c.Get(testkit.Browser, target)); crawler != reader {
				t.Errorf("HTTP/%d %s: got %s, and a reader %s", protocol, target, crawler, reader)
			}
		}
	}
}

func TestOrdinaryURLsThroughRewrites(t *testing.T) {
	g := publisher(t, policies.Rule{ID: "handles", Effect: "prohibit", Paths: []string{"/@private/*", "/C++.html"}})
	for _, name := range []string{"Go (game).html", "blog/[slug].html", "Who?.html", "C++.html", "@private/a b.html", "index.php"} {
		g.Write("www/"+name, name)
	}
	c := g.Serve(`root * www
		odexa odexa.json
		rewrite /blog/* /blog/[slug].html
		uri strip_prefix /en
		try_files {path}.html {path} /index.php
		file_server`).Client(testkit.HTTP1)
	for target, want := range map[string]string{
		"/Go%20%28game%29": "Go (game).html", "/blog/a-title": "blog/[slug].html", "/Who%3F.html": "Who?.html", "/wiki/Ender%27s_Game": "index.php",
	} {
		wantBody(t, target, c.Get(testkit.Googlebot, target), 200, want)
	}
	for _, target := range []string{"/C%2B%2B", "/%40private/a%20b", "/en/%40private/a%20b"} {
		if got := c.Get(testkit.Browser, target); got.Status != 200 || got.Body == "index.php" {
			t.Fatalf("%s is no alias: a reader gets %d %s", target, got.Status, got.Body)
		}
		wantVerdict(t, target, c.Get(testkit.Googlebot, target), 403, "prohibit")
	}
}

func TestASearchEnginesPOSTIsForwardedAndInspected(t *testing.T) {
	g := publisher(t)
	g.Write("rules.yaml", redactRule("[gone]"))
	c := g.Serve("odexa odexa.json\noar rules.yaml\n" + echoUpstream(t)).Client(testkit.HTTP2)
	for _, method := range []string{http.MethodPost, http.MethodOptions} {
		req := c.Request(method, testkit.Googlebot, "/graphql", "X-HTTP-Method-Override: DELETE")
		req.Body = io.NopCloser(strings.NewReader("query=page " + leakedToken))
		got := c.Do(req)
		wantVerdict(t, method, got, 200, "permit")
		if !strings.HasPrefix(got.Body, "upstream "+method+" /graphql\n") || !strings.HasSuffix(got.Body, "query=page [gone]") || strings.Contains(got.Body, "DELETE") {
			t.Errorf("%s: got %s", method, got.Body)
		}
		wantVerdict(t, method, c.Do(c.Request(method, testkit.Googlebot, "/private/a")), 403, "prohibit")
		wantVerdict(t, method, c.Do(c.Request(method, testkit.Googlebot, "/graphql", declaresAnswers)), 405, "invalid_request")
		wantVerdict(t, method, c.Do(c.Request(method, testkit.ChatGPTUser, "/graphql")), 405, "invalid_request")
	}
}
