package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestPolicyFileIsPublishedAndEdited(t *testing.T) {
	g := publisher(t)
	c := g.Serve("odexa odexa.json\nrespond served").Client(testkit.HTTP2)
	first := c.Get(testkit.Browser, "/odexa.json")
	if h := first.Header; first.Body != policies.Site(g.Origin).JSON() || h.Get("Content-Type") != "application/json" || h.Get("Cache-Control") != "no-cache, max-age=0" {
		t.Fatalf("got %v", first)
	}
	unchanged := "If-None-Match: " + first.Header.Get("Etag")
	if got := c.Get(testkit.GPTBot, "/odexa.json", unchanged); got.Status != 304 {
		t.Errorf("a conditional request got %d", got.Status)
	}

	edited := policies.Site(g.Origin).With(policies.Rule{ID: "new", Effect: "prohibit", Paths: []string{"/new"}})
	g.Write("odexa.json", edited.JSON()) // the revision is still 1
	testkit.Eventually(t, "the edit", func() bool { return c.Get(testkit.Googlebot, "/new").Status == 403 })
	edited.Revision = 2
	check := func(when string) {
		if got := c.Get(testkit.GPTBot, "/odexa.json", unchanged); got.Body != edited.JSON() {
			t.Errorf("%s the policy is %s", when, got.Body)
		}
		got := c.Get(testkit.GPTBot, first.Header.Get("Content-Location"))
		if got.Body != first.Body || !strings.Contains(got.Header.Get("Cache-Control"), "immutable") {
			t.Errorf("%s revision 1 is %v", when, got)
		}
	}
	check("after the edit")
	g.Reload()
	check("after a reload")
	g.Kill()
	c = g.Serve("odexa odexa.json\nrespond served").Client(testkit.HTTP2)
	check("after a restart")
	g.Write("odexa.json", "{\n  oops")
	g.WaitLog("odexa.json: line 2, column 3")
	check("after a broken edit")
}

func TestOneFileForEachOrigin(t *testing.T) {
	g := publisher(t)
	other := fmt.Sprint("https://b.site.localhost:", g.Port)
	g.Write("other.json", policies.Policy{Origin: other, Rules: []policies.Rule{{ID: "all", Effect: "permit", Paths: []string{"/*"}}}}.JSON())
	g.Start("", other+", "+g.Site("odexa odexa.json other.json\nrespond served"))
	wantVerdict(t, "the first origin", g.Client(testkit.HTTP1).Get(testkit.GPTBot, "/"), 403, "prohibit")
	wantVerdict(t, "the second", testkit.NewClient(t, other, testkit.HTTP1).Get(testkit.GPTBot, "/"), 200, "permit")
}

// policyServer serves a policy, and every other path, until it is taken down.
type policyServer struct {
	document atomic.Pointer[string]
	fetches  atomic.Int32
}

func (s *policyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/odexa.json" {
		fmt.Fprint(w, "served")
		return
	}
	s.fetches.Add(1)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "public, max-age=86400")
	if document := s.document.Load(); document != nil {
		fmt.Fprint(w, *document)
		return
	}
	w.Header().Set("Content-Length", "100")
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// fetchedSources returns the directives of a site for each source that is fetched.
func fetchedSources(t *testing.T, g *testkit.Gateway, server *policyServer) map[string]string {
	server.document.Store(new(policies.Site(g.Origin).JSON()))
	proxy := "\nreverse_proxy " + testkit.Upstream(t, server.ServeHTTP).URL
	return map[string]string{
		"upstream": "odexa upstream" + proxy,
		"URL":      "odexa " + testkit.TLSUpstream(t, server.ServeHTTP).URL + "/odexa.json {\nca ca.pem\n}" + proxy,
	}
}

func TestFetchedPolicies(t *testing.T) {
	for _, source := range []string{"upstream", "URL"} {
		t.Run(source, func(t *testing.T) {
			g, server := publisher(t), new(policyServer)
			c := g.Serve("encode gzip\n" + fetchedSources(t, g, server)[source]).Client(testkit.HTTP1)
			wantVerdict(t, "GPTBot", c.Get(testkit.GPTBot, "/"), 403, "prohibit")
			g.Reload()
			wantVerdict(t, "Googlebot", c.Get(testkit.Googlebot, "/"), 200, "permit")
			if n := server.fetches.Load(); n != 1 {
				t.Errorf("%d fetches", n)
			}
			if got := c.Get(testkit.Browser, "/odexa.json"); got.Header.Get("Cache-Control") != "no-cache, max-age=0" {
				t.Errorf("a cache may stretch the policy: %v", got.Header)
			}
			server.document.Store(nil)
			wantVerdict(t, "another port", c.Get(testkit.Googlebot, "/", "Host: localhost:9"), 503, "policy_unavailable")
		})
	}
}

func TestUpstreamPolicyFromAFileServerBehindAHop(t *testing.T) {
	g := publisher(t)
	g.Write("www/odexa.json", policies.Site(policies.Origin).JSON())
	g.Start("", "http://localhost:{$PORT} {\nroot www\nodexa upstream {\norigin "+policies.Origin+"\n}\nfile_server\n}")
	c := testkit.NewClient(t, fmt.Sprint("http://localhost:", g.Port), testkit.HTTP1)
	wantVerdict(t, "GPTBot", c.Get(testkit.GPTBot, "/"), 403, "prohibit")
}

// The wait is real, so it runs beside the other tests and only under test-all.
// policycache tests the same instants on a fake clock.
func TestPolicySourceDownFor300Seconds(t *testing.T) {
	testkit.Extended(t)
	g, server := publisher(t), new(policyServer)
	c := g.Serve(fetchedSources(t, g, server)["upstream"]).Client(testkit.HTTP1)
	before := time.Now()
	wantVerdict(t, "at first", c.Get(testkit.Googlebot, "/"), 200, "permit")
	after := time.Now()
	server.document.Store(nil)
	for refused := false; !refused; time.Sleep(time.Second) {
		sent := time.Now()
		got := c.Get(testkit.Googlebot, "/")
		refused = got.Status != 200
		if refused {
			wantVerdict(t, "at last", got, 503, "policy_unavailable")
		}
		if refused && time.Since(before) < 300*time.Second || !refused && sent.Sub(after) >= 300*time.Second {
			t.Fatalf("got %d after %v", got.Status, sent.Sub(before))
		}
		if got := c.Get(testkit.Browser, "/"); got.Body != "served" {
			t.Fatalf("a visitor got %d", got.Status)
		}
	}
}

func TestPolicySourceDownFromTheStart(t *testing.T) {
	g, server := publisher(t), new(policyServer)
	directives := fetchedSources(t, g, server)["upstream"]
	good := server.document.Swap(nil)
	c := g.Serve(directives).Client(testkit.HTTP1)
	wantVerdict(t, "an agent", c.Get(testkit.Googlebot, "/"), 503, "policy_unavailable")
	if got := c.Get(testkit.Browser, "/"); got.Body != "served" {
		t.Errorf("a visitor got %d", got.Status)
	}
	server.document.Store(good)
	testkit.Eventually(t, "recovery", func() bool { return c.Get(testkit.Googlebot, "/").Status == 200 })
}

func TestBadConfigFailsValidation(t *testing.T) {
	g := publisher(t)
	good := policies.Site(g.Origin).JSON()
	g.Write("typo.json", "{\n"+strings.Replace(good[1:], `"no_grant"`, `"allow"`, 1))
	g.Write("bom.json", "\ufeff"+good)
	g.Write("large.json", good+strings.Repeat(" ", 128<<10))
	for directive, want := range map[string]string{
		"odexa typo.json":                                   `typo.json: line 2, column 11: default: must be no_grant, not "allow"`,
		"odexa bom.json":                                    "bom.json: line 1, column 1: the document starts with a byte-order mark",
		"odexa large.json":                                  "large.json: the file is larger than 131072 bytes",
		"odexa /missing.json":                               "/missing.json: no such file",
		"odexa":                                             "a policy is required",
		"odexa odexa.json upstream":                         "not a mixture",
		"odexa http://127.0.0.1/odexa.json":                 "must start with https://",
		"odexa upstream {\nauto_renew\n}":                   "auto_renew needs a policy file",
		"odexa odexa.json {\nmode Monitor\n}":               `mode: must be enforce or monitor, not "Monitor", at Caddyfile:`,
		"odexa odexa.json {\nalias strict\n}":               `unknown option "alias"`,
		"odexa odexa.json {\norigin https://a.example\n}":   "but origin is https://a.example",
		"odexa odexa.json {\nassume_obligations payment\n}": `unknown obligation type "payment"`,
	} {
		if got := g.Validate("", g.Site(directive)); got.OK || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: got %v, want %s", directive, got, want)
		}
	}
}

func TestNamedMatcherAndJSONConfig(t *testing.T) {
	g := publisher(t)
	g.Configure("", g.Site("@docs path /docs/*\nodexa @docs odexa.json\nrespond served"))
	adapted := g.Run("adapt", "--config", "Caddyfile").Stdout
	if !strings.Contains(adapted, `{"handler":"odexa","policy":["odexa.json"]}`) {
		t.Errorf("adapted to %s", adapted)
	}
	c := g.StartWith("--config", g.Write("caddy.json", adapted)).Client(testkit.HTTP1)
	wantVerdict(t, "inside the matcher", c.Get(testkit.GPTBot, "/docs/a"), 403, "prohibit")
	if got := c.Get(testkit.GPTBot, "/a"); got.Body != "served" {
		t.Errorf("outside the matcher: %d", got.Status)
	}
}
