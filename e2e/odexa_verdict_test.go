package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func TestVerdicts(t *testing.T) {
	credit := odexa.Obligation{Type: odexa.Attribution, Name: "Example", URL: "https://publisher.example/"}
	g := publisher(t, policies.Rule{ID: "credit", Effect: "permit", Paths: []string{"/credited/*"}, Purposes: odexa.PublicRetrieval, Duties: []odexa.Obligation{credit}})
	g.Serve("encode gzip\nodexa odexa.json\n" + echoUpstream(t))
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, tc := range []struct {
			method, agent, target, header string
			status                        int
			outcome                       string
		}{
			{"GET", testkit.Googlebot, "/a", "", 200, "permit"},
			{"HEAD", testkit.Googlebot, "/a?q=%20", "", 200, "permit"},
			{"GET", testkit.GPTBot, "/a", "", 403, "prohibit"},
			{"GET", "gptbot", "/a", "", 403, "prohibit"},
			{"GET", testkit.Googlebot + " GPTBot/9", "/a", "", 403, "prohibit"},
			{"GET", "CCBot/2.0", "/a", "", 403, "no_grant"},
			{"GET", testkit.ChatGPTUser, "/credited/a", "", 403, "unsupported"},
			{"GET", "tool", "/credited/a", declaresAnswers + ", obligations=(attribution)", 200, "permit"},
			{"GET", testkit.ChatGPTUser, "/credited/a", declaresAnswers + ", obligations=(attribution)", 403, "unsupported"},
			{"GET", testkit.GPTBot, "/a", declaresAnswers, 403, "prohibit"},
			{"GET", testkit.Googlebot, "/a", "Odexa-Use: actions=(retrieve), purposes=(model_training)", 403, "prohibit"},
			{"GET", testkit.Browser, "/private/a", declaresAnswers, 403, "prohibit"},
			{"GET", testkit.Browser, "/private/a", `Signature-Agent: "https://signer.example"`, 403, "prohibit"},
			{"GET", testkit.Browser, "/a", `Signature-Agent: "https://signer.example"`, 200, "permit"},
			{"GET", "tool", "/a", "Odexa-Use: actions=(store), purposes=(search_indexing)", 400, "invalid_request"},
			{"GET", testkit.Googlebot, "/licensed/a", "", 401, "require_agreement"},
			{"GET", testkit.Googlebot, "/My%20Report.pdf", "", 200, "permit"},
			{"GET", "tool", "/My%20Report.pdf", declaresAnswers, 400, "invalid_request"},
			{"PUT", testkit.Googlebot, "/a", "", 405, "invalid_request"},
			{"GET", testkit.GPTBot, "/robots.txt", "", 200, "permit"},
			{"GET", testkit.GPTBot, "/odexa.json", "", 200, "permit"},
			{"GET", testkit.GPTBot, "/.well-known/acme-challenge/a-b_c", "", 200, "permit"},
			{"GET", testkit.GPTBot, "/.well-known/http-message-signatures-directory", "", 200, "permit"},
			{"GET", testkit.GPTBot, "/.well-known/acme-challenge/..;/..;/a", "", 400, "invalid_request"},
			{"GET", testkit.GPTBot, "/robots.txt/a", "", 403, "prohibit"},
			{"GET", testkit.GPTBot, "/odexa/revisions/a", "", 403, "prohibit"},
			{"GET", testkit.Googlebot, "/a", "Host: localhost:9", 503, "policy_unavailable"},
		} {
			got := c.Do(c.Request(tc.method, tc.agent, tc.target, slices.DeleteFunc([]string{tc.header}, func(h string) bool { return h == "" })...))
			what := fmt.Sprint("HTTP/", protocol, " ", tc)
			wantVerdict(t, what, got, tc.status, tc.outcome)
			name, want := "Cache-Control", "private"
			switch tc.status {
			case 400, 403:
				want = "no-store"
			case 401:
				name, want = "WWW-Authenticate", `Bearer realm="odexa"`
			case 405:
				name, want = "Allow", "GET, HEAD"
			case 503:
				name, want = "Retry-After", "60"
			}
			if !strings.HasPrefix(got.Header.Get(name), want) {
				t.Errorf("%s: %s is %q, want %q", what, name, got.Header.Get(name), want)
			}
		}
	}
	p := wantVerdict(t, "reasons", g.Client(testkit.HTTP1).Get(testkit.GPTBot, "/private/a"), 403, "prohibit")
	const rest = " model_training prohibit [no-training private]}"
	if got, want := fmt.Sprint(p.Tuples), "[{retrieve"+rest+" {store"+rest+" {transform"+rest+"]"; got != want {
		t.Errorf("tuples are %s, want %s", got, want)
	}
	g.WaitLog("no policy file is for https://localhost:9")
}

func TestVisitorsPassUnchanged(t *testing.T) {
	g := publisher(t).Serve("odexa odexa.json\n" + echoUpstream(t))
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, target := range []string{"/My%20Report.pdf", "//a", "/private/x", "/a/%62", "/a/../b", "/robots.txt?x"} {
			req := c.Request("POST", testkit.Browser, target, "X-Original-Url: /b", "Authorization: Bearer own")
			req.Body = io.NopCloser(strings.NewReader("form=1"))
			got := c.Do(req)
			for _, want := range []string{"upstream POST " + target + "\n", "X-Original-Url: /b", "Authorization: Bearer own", "form=1"} {
				if !strings.Contains(got.Body, want) {
					t.Errorf("HTTP/%d %s: the upstream did not get %q:\n%s", protocol, target, want, got.Body)
				}
			}
			if h := got.Header; h.Get("Odexa-Decision") != "" || h.Get("Cache-Control") != "public, max-age=60" ||
				h.Get("Vary") != "User-Agent, Odexa-Use, Signature-Agent, Signature-Input" {
				t.Errorf("HTTP/%d %s: headers are %v", protocol, target, h)
			}
		}
	}
	dial := func(userAgent string) (*websocket.Conn, int) {
		conn, resp, _ := websocket.Dial(t.Context(), g.Origin+"/socket", &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
			HTTPClient: &http.Client{Transport: g.Client(testkit.HTTP1).Transport}, HTTPHeader: http.Header{"User-Agent": {userAgent}},
		})
		return conn, resp.StatusCode
	}
	if _, status := dial(testkit.Googlebot); status != 400 {
		t.Errorf("an agent's upgrade got %d", status)
	}
	conn, status := dial(testkit.Browser)
	if status != 101 {
		t.Fatalf("a visitor's upgrade got %d", status)
	}
	defer conn.CloseNow() //nolint:errcheck // the upstream has closed it
	if err := conn.Write(t.Context(), websocket.MessageText, []byte("hello")); err != nil {
		t.Fatal(err)
	}
	if _, message, err := conn.Read(t.Context()); string(message) != "hello" {
		t.Errorf("the echo is %q, %v", message, err)
	}
}

func TestAgentsAreForwardedCanonically(t *testing.T) {
	c := publisher(t).Serve("odexa odexa.json {\nrobots off\n}\n" + echoUpstream(t)).Client(testkit.HTTP1)
	for target, want := range map[string]string{
		"/a/%62?x=%62":    "/a/b?x=%62",
		"/caf%c3%a9/%62":  "/caf%C3%A9/b",
		"/%41_(b)!%7e":    "/A_(b)!~",
		"/a?":             "/a?",
		"/robots.txt?p=7": "/robots.txt",
	} {
		got := c.Get(testkit.Googlebot, target, "X-Original-URL: /private/x", "X-Rewrite-URL: /private/x", "X-HTTP-Method-Override: DELETE")
		if !strings.HasPrefix(got.Body, "upstream GET "+want+"\n") || strings.Contains(got.Body, "/private/x") || strings.Contains(got.Body, "DELETE") {
			t.Errorf("%s reached the upstream as:\n%s", target, got.Body)
		}
	}
}

func TestOdexaOptions(t *testing.T) {
	type check struct {
		agent, target string
		status        int
	}
	for option, checks := range map[string][]check{
		"undeclared refuse": {{testkit.Browser, "/a", 403}, {testkit.Browser, "/robots.txt", 200}, {testkit.Browser, "/odexa.json", 200}, {testkit.Googlebot, "/a", 200}},
		"unsupported_urls parent": {
			{testkit.Googlebot, "/docs/My%20Report.pdf", 200}, {testkit.Googlebot, "/My%20Docs/a%20b?q", 200}, {testkit.GPTBot, "/My%20Report.pdf", 403},
			{testkit.Googlebot, "/private/My%20Report.pdf", 403}, {testkit.Googlebot, "/private%20/x", 400}, {testkit.Googlebot, "/a%20b%2Fc", 400},
			{testkit.Googlebot, "/a%20b/../private/x", 400}, {testkit.Googlebot, "/a/..%20/private/x", 400},
		},
		"assume_obligations retention":   {{testkit.Googlebot, "/kept/a", 200}},
		"assume_obligations attribution": {{testkit.Googlebot, "/kept/a", 403}},
	} {
		t.Run(option, func(t *testing.T) {
			g := publisher(t, policies.Rule{ID: "kept", Effect: "permit", Paths: []string{"/kept/*"}, Duties: []odexa.Obligation{{Type: odexa.Retention, Seconds: 60}}})
			c := g.Serve("odexa odexa.json {\n" + option + "\n}\n" + echoUpstream(t)).Client(testkit.HTTP2)
			for _, want := range checks {
				if got := c.Get(want.agent, want.target); got.Status != want.status {
					t.Errorf("%v: got %d %s", want, got.Status, got.Body)
				}
			}
		})
	}
}

func TestRegistryOverrides(t *testing.T) {
	g := publisher(t)
	c := g.Start(`odexa {
		agent AcmeBot {
			use training
		}
		agent gptbot {
			use none
		}
		agent Googlebot {
			actions store
			purposes internal_knowledge
		}
	}`, g.Site("odexa odexa.json\nrespond served")).Client(testkit.HTTP1)
	wantVerdict(t, "an added crawler", c.Get("acmebot/3", "/"), 403, "prohibit")
	wantVerdict(t, "a changed crawler", c.Get(testkit.Googlebot, "/"), 403, "no_grant")
	if got := c.Get(testkit.GPTBot, "/private/x"); got.Body != "served" {
		t.Errorf("a removed crawler got %d", got.Status)
	}
}

func TestMonitorModeRecordsAndChangesNothing(t *testing.T) {
	g := publisher(t).Serve("odexa odexa.json {\nmode monitor\n}\nheader X-Seen {http.odexa.agent}/{http.odexa.outcome} {\ndefer\n}\n" +
		"handle /moved {\nrewrite * /private/x\n}\n" + echoUpstream(t))
	c := g.Client(testkit.HTTP1)
	got := c.Get(testkit.GPTBot, "/a/%62", "X-Original-Url: /b")
	if !strings.Contains(got.Body, "GET /a/%62") || !strings.Contains(got.Body, "X-Original-Url") || got.Header.Get("Odexa-Decision") != "" ||
		got.Header.Get("Cache-Control") != "public, max-age=60" || got.Header.Get("X-Seen") != "GPTBot/prohibit" {
		t.Errorf("got %v", got)
	}
	c.Get(testkit.Googlebot, "/moved")
	for target, want := range map[string]string{
		"/a/%62": "{agent GPTBot claimed prohibit monitor no-training 403 1}",
		"/moved": "{agent Googlebot claimed prohibit monitor open private 403 1}",
	} {
		var entry struct {
			Odexa struct {
				Client, Agent, Identity, Outcome, Mode string
				RuleIDs                                string `json:"rule_ids"`
				Refusal, Revision                      int
			}
		}
		g.AccessLog(target, &entry)
		if fmt.Sprint(entry.Odexa) != want {
			t.Errorf("%s is logged as %v, want %s", target, entry.Odexa, want)
		}
	}
}

func TestPolicyOutsideItsWindowRefusesOnlyAgents(t *testing.T) {
	day := 24 * time.Hour
	for outcome, tc := range map[string]struct {
		issued time.Time
		fix    string
	}{
		"expired":       {time.Now().Add(-2 * day), "odexa renew"},
		"not_yet_valid": {time.Now().Add(day), "clock"},
	} {
		t.Run(outcome, func(t *testing.T) {
			g := publisher(t)
			policy := policies.Site(g.Origin)
			policy.Issued, policy.Expires = tc.issued, tc.issued.Add(day)
			g.Write("odexa.json", policy.JSON())
			c := g.Serve("odexa odexa.json\nrespond served").Client(testkit.HTTP1)
			wantVerdict(t, "an agent", c.Get(testkit.Googlebot, "/"), 503, outcome)
			if got := c.Get(testkit.Browser, "/"); got.Body != "served" {
				t.Errorf("a visitor got %d", got.Status)
			}
			g.WaitLog(tc.fix)
		})
	}
}

func TestPublicSchemeAndOrigin(t *testing.T) {
	const trusted = "servers {\ntrusted_proxies static 127.0.0.1\n}"
	for name, tc := range map[string]struct {
		global, option, header string
		status                 int
	}{
		"plain HTTP":           {"", "", "Host: publisher.example", 503},
		"an untrusted proxy":   {"", "", "X-Forwarded-Proto: https", 503},
		"a trusted proxy":      {trusted, "", "X-Forwarded-Proto: https", 200},
		"a proxy that appends": {trusted, "", "X-Forwarded-Proto: https, http", 503},
		"a configured origin":  {"", "origin https://Publisher.example:443", "Host: internal:81", 200},
	} {
		t.Run(name, func(t *testing.T) {
			g := publisher(t)
			g.Write("odexa.json", policies.Site(policies.Origin).JSON())
			g.Start(tc.global, "http://:{$PORT} {\nodexa odexa.json {\n"+tc.option+"\n}\nrespond served\n}")
			c := testkit.NewClient(t, fmt.Sprint("http://localhost:", g.Port), testkit.HTTP1)
			if got := c.Get(testkit.Googlebot, "/", "Host: publisher.example", tc.header); got.Status != tc.status {
				t.Errorf("got %d %s", got.Status, got.Body)
			}
			if tc.status == 503 {
				g.WaitLog("trusted_proxies")
			}
		})
	}
}
