package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// cacheSetup is a real cache in front of a gateway.
type cacheSetup struct {
	program, mode string
	encode        bool
	// ignoresVary makes it a CDN of the kind that Cloudflare is, marks included.
	ignoresVary bool
	// hasRule gives it the output of `odexa cdn-rule`.
	hasRule bool
}

func (s cacheSetup) start(t *testing.T, g *testkit.Gateway) (port int) {
	port = testkit.Port(t)
	var rule, marked string
	if s.hasRule {
		rule = run(t, g, "odexa cdn-rule --agent ExampleBot "+s.program) + "\n"
	}
	if s.program == "varnish" {
		if s.ignoresVary {
			marked = `sub vcl_backend_fetch { set bereq.http.CF-Ray = "1"; } sub vcl_backend_response { unset beresp.http.Vary; }`
		}
		// The site's own vcl_recv must run for agents too.
		const ownRecv = `sub vcl_recv { if (req.url ~ "^/internal/") { return (synth(410)); } }`
		testkit.Varnish(t, port, g.Port, rule+marked+ownRecv)
		return port
	}
	if s.ignoresVary {
		marked = "proxy_set_header CF-Ray 1; proxy_ignore_headers Vary;"
	}
	testkit.Nginx(t, port, rule+fmt.Sprintf(`proxy_cache_path cache keys_zone=site:1m;
		server { listen 127.0.0.1:%d; location /internal/ { return 410; } location / { proxy_pass http://127.0.0.1:%d; proxy_cache site; proxy_cache_valid any 1h; %s } }`, port, g.Port, marked))
	return port
}

// cachedSite is a client of the cache.
type cachedSite struct {
	t       *testing.T
	client  *testkit.Client
	gateway *testkit.Gateway
	grant   string
	// policy is what the origin publishes.
	policy atomic.Pointer[string]
}

// eagerOrigin asks every kind of cache to keep everything for a day. X-Serial tells its responses apart.
func (s *cachedSite) eagerOrigin() http.HandlerFunc {
	var serial atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h["Cache-Control"] = []string{"public, max-age=86400", "s-maxage=86400"}
		h.Set("CDN-Cache-Control", "max-age=86400")
		h.Set("Surrogate-Control", "max-age=86400")
		h.Set("X-Accel-Expires", "86400")
		h.Set("Expires", "Fri, 01 Jan 2100 00:00:00 GMT")
		h["Vary"] = []string{"Accept-Language", "Origin"}
		h.Set("X-Serial", fmt.Sprint(serial.Add(1)))
		h.Set("Content-Type", cmp.Or(map[string]string{".css": "text/css", ".json": "application/json"}[path.Ext(r.URL.Path)], "text/plain"))
		if r.URL.Path == "/odexa.json" {
			_, _ = io.WriteString(w, *s.policy.Load())
		} else {
			_, _ = io.WriteString(w, leakyText)
		}
	}
}

func startCachedSite(t *testing.T, setup cacheSetup, source string) *cachedSite {
	testkit.Extended(t)
	t.Parallel()
	g := testkit.NewGateway(t)
	s := &cachedSite{t: t, gateway: g}
	s.publish(policies.Site(policies.Origin))
	s.grant = licensedGrant(t, g)
	directives := fmt.Sprintf("odexa %s {\norigin %s\nshared_cache %s\n%s\n}\noar builtin:secrets\nreverse_proxy %s\n",
		source, policies.Origin, setup.mode, acceptGrants, testkit.Upstream(t, s.eagerOrigin()).URL)
	if setup.encode {
		directives += "encode gzip\n"
	}
	g.Start("odexa {\nagent ExampleBot {\nuse training\n}\n}", fmt.Sprintf("http://:%d {\n%s}", g.Port, directives))
	s.client = testkit.NewClient(t, fmt.Sprint("http://127.0.0.1:", setup.start(t, g)), testkit.HTTP1)
	return s
}

func (s *cachedSite) publish(policy policies.Policy) {
	s.policy.Store(new(policy.JSON()))
	s.gateway.Write("odexa.json", policy.JSON())
}

// want fetches a target through the cache, and checks its status and, for a 200, its text.
func (s *cachedSite) want(status int, text, agent, target string, headers ...string) testkit.Response {
	s.t.Helper()
	got := s.client.Get(agent, target, append(headers, "Accept-Encoding: gzip")...)
	if got.Header.Get("Content-Encoding") == "gzip" {
		got.Body = decompressed(s.t, body.Gzip, got.Body)
	}
	got.Body = strings.Replace(got.Body, `\5b REDACTED\5d `, redacted, 1) // as CSS escapes it
	if status != 200 {
		text = got.Body
	}
	wantBody(s.t, fmt.Sprintf("%s for %.30q with %d headers", target, agent[max(len(agent)-30, 0):], len(headers)), got, status, text)
	return got
}

// read fetches a target as a browser, and returns the serial of its copy.
func (s *cachedSite) read(target string) string {
	s.t.Helper()
	return s.want(200, leakyText, testkit.Browser, target).Header.Get("X-Serial")
}

func (s *cachedSite) wantHits(hits bool, target string) {
	s.t.Helper()
	if first, second := s.read(target), s.read(target); (first == second) != hits {
		s.t.Errorf("%s: a browser got copies %s and %s; want a hit: %t", target, first, second, hits)
	}
}

// keepsClientsApart has each kind of client follow each other kind through the cache.
func (s *cachedSite) keepsClientsApart(extension string) {
	for _, warm := range []bool{true, false} {
		page, licensed := fmt.Sprint("/", warm, extension), fmt.Sprint("/licensed/", warm, extension)
		if warm {
			s.read(page)
			s.read(licensed)
		}
		for range 2 {
			s.want(403, "", testkit.GPTBot, page)
			s.want(403, "", "ExampleBot/1.0", page)
			s.want(403, "", testkit.Browser, page, "Odexa-Use: actions=(retrieve), purposes=(model_training)")
			s.want(200, cleanText, testkit.Googlebot, page)
			s.want(200, cleanText, testkit.Browser, page, `Signature-Agent: "https://signer.example"`)
			s.want(200, cleanText, testkit.Browser, page, `Signature-Input: s=("@authority");tag="web-bot-auth"`)
			s.want(200, cleanText, testkit.Googlebot, licensed, s.grant)
			s.want(401, "", testkit.Googlebot, licensed)
			s.read(page)
			s.read(licensed)
		}
	}
}

func eachCache(t *testing.T, setup cacheSetup, test func(*cachedSite)) {
	for _, program := range []string{"nginx", "varnish"} {
		for _, encode := range []bool{false, true} {
			one := setup
			one.program, one.encode = program, encode
			t.Run(fmt.Sprintf("%s,encode=%t", program, encode), func(t *testing.T) { test(startCachedSite(t, one, "odexa.json")) })
		}
	}
}

func TestCacheThatHonoursVary(t *testing.T) {
	t.Parallel()
	eachCache(t, cacheSetup{mode: "auto"}, func(s *cachedSite) {
		s.keepsClientsApart(".txt")
		s.keepsClientsApart(".css")
		s.wantHits(true, "/a.txt")
		for agent, status := range map[string]int{testkit.GPTBot: 403, testkit.Googlebot: 200} {
			before := s.read("/a.txt")
			s.want(status, cleanText, agent, "/a.txt")
			if s.read("/a.txt") != before {
				s.t.Errorf("an agent's %d cost browsers their copy", status)
			}
		}
	})
}

func TestCacheThatIgnoresVaryUnderAuto(t *testing.T) {
	t.Parallel()
	eachCache(t, cacheSetup{mode: "auto", ignoresVary: true}, func(s *cachedSite) {
		s.keepsClientsApart(".txt")
		s.keepsClientsApart(".css")
		s.wantHits(false, "/a.css")
		if n := strings.Count(s.gateway.Log(), "every response is marked private"); n != 1 {
			s.t.Errorf("the log warns %d times", n)
		}
	})
}

func TestCacheThatIgnoresVaryUnderAssets(t *testing.T) {
	t.Parallel()
	eachCache(t, cacheSetup{mode: "assets", ignoresVary: true}, func(s *cachedSite) {
		s.keepsClientsApart(".txt")
		s.wantHits(false, "/a.txt")
		s.wantHits(true, "/a.css")
		s.wantHits(false, "/private/a.css")
		s.want(403, "", testkit.Googlebot, "/private/a.css")
		if n := strings.Count(s.gateway.Log(), "caddy odexa cdn-rule"); n != 1 {
			s.t.Errorf("the log names the rule %d times", n)
		}
	})
}

func TestCacheThatIgnoresVaryUnderPrivate(t *testing.T) {
	t.Parallel()
	eachCache(t, cacheSetup{mode: "private", ignoresVary: true}, func(s *cachedSite) {
		s.keepsClientsApart(".txt")
		s.keepsClientsApart(".css")
	})
}

func TestCacheWithTheCDNRule(t *testing.T) {
	t.Parallel()
	eachCache(t, cacheSetup{mode: "off", ignoresVary: true, hasRule: true}, func(s *cachedSite) {
		s.keepsClientsApart(".txt")
		s.wantHits(true, "/a.txt")
		s.want(410, "", testkit.Googlebot, "/internal/a.txt")
		for _, crawler := range registry.Builtin().All() {
			if got := s.client.Get(crawler.Token+"/1.0", "/a.txt"); got.Header.Get("Odexa-Decision") == "" {
				s.t.Errorf("%s was answered from the cache", crawler.Token)
			}
		}
	})
}

func TestCacheDoesNotKeepThePolicy(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"nginx", "varnish"} {
		for _, source := range []string{"odexa.json", "upstream"} {
			t.Run(program+","+source, func(t *testing.T) {
				s := startCachedSite(t, cacheSetup{program: program, mode: "off"}, source)
				s.want(200, *s.policy.Load(), testkit.Browser, "/odexa.json")
				next := policies.Site(policies.Origin)
				next.Revision = 2
				s.publish(next)
				testkit.Eventually(t, "the new revision", func() bool {
					return s.client.Get(testkit.Browser, "/odexa.json", "Accept-Encoding: gzip").Body == next.JSON()
				})
			})
		}
	}
}

// CloudFront cannot be run here, but its function is plain JavaScript.
func TestCloudFrontFunction(t *testing.T) {
	t.Parallel()
	node := testkit.Program(t, "node")
	script := run(t, testkit.NewGateway(t), "odexa cdn-rule cloudfront") + fmt.Sprintf(`
		for (const headers of [{"user-agent": {value: %q}}, {"odexa-use": {value: "x"}}, {"user-agent": {value: %q}, "odexa-cache-key": {value: "x"}}, {}])
			console.log(handler({context: {requestId: "own"}, request: {headers}}).headers["odexa-cache-key"]?.value ?? "shared")`, testkit.GPTBot, testkit.Browser)
	if got := testkit.Finish(t, exec.Command(node, "-"), script); got.Stdout != "own\nown\nshared\nshared\n" {
		t.Errorf("got %q %s", got.Stdout, got.Stderr)
	}
}
