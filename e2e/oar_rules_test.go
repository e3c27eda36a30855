package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestOARBuiltinPacks(t *testing.T) {
	g := inspecting(t, "", "header >X-Seen {http.oar.decision}/{http.oar.code}/{http.oar.findings}/{http.oar.findings.email}\n"+
		"oar builtin:pii builtin:secrets", echoBody)
	c, password := g.Client(testkit.HTTP1), fake.Password()
	for _, tt := range []struct{ mediaType, text, want string }{
		{"text/plain", "nothing here", "nothing here"},
		{"text/plain", "", ""},
		{"text/plain", "see https://deploy:" + password + "@db.acme-corp.com/x", "see https://deploy:[REDACTED]@db.acme-corp.com/x"},
		{"text/html", "<p>jane&#64;acme-corp.com, <b>" + leakedToken + "</b>", "<p>[REDACTED], <b>[REDACTED]</b>"},
		{"application/json", `{"a":"jane\u0040acme-corp.com","n":` + fake.Card() + `}`, `{"a":"[REDACTED]","n":"[REDACTED]"}`},
	} {
		wantBody(t, tt.text, echoed(c, testkit.GPTBot, tt.mediaType, tt.text), 200, tt.want)
		wantBody(t, "a visitor", echoed(c, testkit.Browser, tt.mediaType, tt.text), 200, tt.text)
	}
	// However the two detectors divide these, the password goes and the page comes.
	for _, format := range []string{"postgres://u:%s@db.acme-corp.com:5432/app", "DB_PASSWORD=%s@acme-corp.com\n", "https://jane@acme-corp.com:%s@acme-corp.com/"} {
		if got := echoed(c, testkit.GPTBot, "text/plain", fmt.Sprintf(format, password)); got.Status != 200 || strings.Contains(got.Body, password) {
			t.Errorf("%s: %d %s", format, got.Status, got.Body)
		}
	}

	if seen := echoed(c, testkit.GPTBot, "text/plain?logged", leakyText+"jane@acme-corp.com").Header.Get("X-Seen"); seen != "transform/CREDENTIALS/2/1" {
		t.Errorf("the placeholders are %s", seen)
	}
	const logged = "{transform gateway/CREDENTIALS  [gateway/CREDENTIALS:fired gateway/PERSONAL_DATA:fired] map[email:1 github-token:1]}"
	if entry := oarLog(g, "/text/plain?logged"); fmt.Sprint(entry.OAR) != logged {
		t.Errorf("the log has %+v", entry)
	}
	if strings.Contains(g.Log(), leakedToken) || strings.Contains(g.Log(), "jane") {
		t.Error("the log holds redacted text")
	}
}

func TestOARFacts(t *testing.T) {
	nudge := func(id, anchor, when string) string {
		return oarRule(id, anchor, "nudge", "when: '"+when+"'")
	}
	rules := []string{
		nudge("CLIENT", "tool.pre_invoke", `gateway.client == "agent" && gateway.agent == "GPTBot" && gateway.identity == "claimed" && principal == ""`),
		nudge("EARLY", "tool.pre_invoke", `gateway.status == 0 && gateway.media_type == "" && content_length == 0 && content_segment_count == 0`),
		nudge("PLACE", "tool.pre_invoke", `gateway.host == "localhost" && gateway.path == "/text/html" && "model_training" in gateway.purposes`),
		nudge("TOOL", "tool.pre_invoke", `tool == "fetch" && tool_arg_string("method") == "POST" && tool_arg_string("url") == "https://localhost:PORT/text/html?q"`),
		nudge("HEADERS", "tool.post_invoke", `gateway.request_header("accept-encoding") == "br" && gateway.response_header("cache-control") == "public, max-age=60"`),
		nudge("RESPONSE", "tool.post_invoke", `gateway.status == 200 && gateway.media_type == "text/html" && content_contains_untrusted`),
		nudge("LAZY", "model.tool_result", `size(secret_matches) == 1 && size(pii_entities) == 0 && content_length == 42`),
	}
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules.yaml", strings.ReplaceAll(strings.Join(rules, ""), "PORT", fmt.Sprint(g.Port)))
	g.Serve("oar rules.yaml\nreverse_proxy " + testkit.Upstream(t, echoBody).URL)
	got := echoed(g.Client(testkit.HTTP2), testkit.GPTBot, "text/html?q", "&eacute; "+leakedToken, "Accept-Encoding: br")
	for _, id := range []string{"CLIENT", "EARLY", "PLACE", "TOOL", "HEADERS", "RESPONSE", "LAZY"} {
		if !strings.Contains(got.Header.Get("OAR-Advisory"), `"`+id+`";code="`+id+`"`) {
			t.Errorf("%s did not fire: %s", id, got.Header.Get("OAR-Advisory"))
		}
	}
}

func TestOARBlocksBeforeTheUpstream(t *testing.T) {
	var reached atomic.Int64
	rule := oarRule("PRIVATE", "tool.pre_invoke", "block", "selector: {gateway.path: [/private/x]}", "on_fire: [publish_event]",
		`copy: {what: "No {{ gateway.agent }} at {{ gateway.path }}."}`)
	g := inspecting(t, rule, "oar rules.yaml", func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	c := g.Client(testkit.HTTP1)
	for _, target := range []string{"/private/x", "//private/x", "/a/../private/x", "/%70rivate%2Fx", "/a/..;/private/x", "/private;a/x?q", "/private%5Cx"} {
		if text := wantWithheld(t, target, c.Get(testkit.GPTBot, target), 403, "PRIVATE"); text["what"] != "No GPTBot at /private/x." {
			t.Errorf("%s: copy %q", target, text)
		}
	}
	wantWithheld(t, "a path with two readings", c.Get(testkit.GPTBot, "/private/..;/../x"), 502, "PRIVATE")
	c.Get(testkit.GPTBot, "/public")
	if reached.Load() != 1 {
		t.Errorf("the upstream was asked %d times", reached.Load())
	}
	g.WaitLog(`"msg":"a rule published an event","rule":"PRIVATE","anchor":"tool.pre_invoke","effect":"block"`)
}

func TestOARTransforms(t *testing.T) {
	transform := func(id, anchor, agent, fields string, more ...string) string {
		return oarRule(id, anchor, "transform", append(more, "selector: {gateway.agent: ["+agent+"]}", "transform: {"+fields+"}")...)
	}
	by := func(name string) string { return "kind: detector\ndetector: {ref: 'detector://" + name + "'}" }
	rules := transform("NOTE", "model.tool_result", "GPTBot", `action: annotate, target: content, replacement: "© <us>\r\nX: y"`) +
		transform("FIRST", "tool.post_invoke", "CCBot", "action: replace, target: secret_matches, replacement: jane@acme-corp.com") +
		transform("SECOND", "model.tool_result", "CCBot", "action: redact, target: pii_entities") +
		transform("A_LEFT", "model.tool_result", "ClaudeBot", "action: redact, target: gateway.matches", by("left")) +
		transform("B_RIGHT", "model.tool_result", "ClaudeBot", "action: redact, target: secret_matches", by("right")) +
		transform("PAYWALL", "model.tool_result", "Googlebot", "action: replace, target: content, replacement: Subscribe")
	c := inspecting(t, rules, "oar rules.yaml {\ndetector left patterns {\nwords \"alpha beta\" \"one two three\"\n}\n"+
		"detector right patterns {\nwords \"beta gamma\" two\n}\n}", echoBody).Client(testkit.HTTP1)

	wantBody(t, "HTML note", echoed(c, "GPTBot", "text/html", "<body>a</body>"), 200, "<body>a© &lt;us&gt;&#13;\nX: y</body>")
	for mediaType, text := range map[string]string{"application/json": "[1]", "image/png": noise(5000)} {
		got := echoed(c, "GPTBot", mediaType, text)
		wantBody(t, mediaType, got, 200, text)
		if got.Header.Get("OAR-Annotation") != `%"%c2%a9 <us> X: y"` {
			t.Errorf("%s: %v", mediaType, got.Header)
		}
	}
	for range 2 { // the second time from the cache
		wantBody(t, "one anchor after the other", echoed(c, "CCBot", "text/plain", leakyText), 200, cleanText)
	}
	wantBody(t, "apart", echoed(c, "ClaudeBot", "text/plain", "alpha beta, beta gamma"), 200, "[REDACTED], [REDACTED]")
	wantBody(t, "one inside the other", echoed(c, "ClaudeBot", "text/plain", "one two three"), 200, redacted)
	wantWithheld(t, "overlapping", echoed(c, "ClaudeBot", "text/plain", "alpha beta gamma"), 502, "B_RIGHT")
	wantBody(t, "whole", echoed(c, "Googlebot", "application/json", leakyText), 200, "\"Subscribe\"\n")
}

func TestOARAdvisories(t *testing.T) {
	rules := oarRule("WARN", "tool.post_invoke", "warn", "copy: {what: for the operator}")
	for i := range 20 {
		rules += oarRule(fmt.Sprintf("N%02d", i), "tool.pre_invoke", "nudge", `copy: {what: "at {{ gateway.path }}"}`)
	}
	g := inspecting(t, rules, "oar rules.yaml\nrespond ok", nil)
	got := g.Client(testkit.HTTP1).Get(testkit.GPTBot, "/%22%0D%0ASet-Cookie:a"+strings.Repeat("b", 2000))
	advisory := got.Header.Get("OAR-Advisory")
	if !strings.HasPrefix(advisory, `"N00";code="N00";what="at /\" Set-Cookie:abbb`) || len(advisory) > inspect.MaxRemarkBytes ||
		strings.Contains(advisory, strings.Repeat("b", inspect.MaxRemarkText)) || strings.Contains(fmt.Sprint(got), "operator") {
		t.Errorf("got %v", got)
	}
	g.WaitLog(`"msg":"a rule warned","rule":"WARN","anchor":"tool.post_invoke","copy":{"what":"for the operator"}`)
}

func TestOARMonitoringLogsWhatWouldHaveHappened(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules.yaml", oarRule("ALL", "tool.pre_invoke", "block")+oarRule("HINT", "tool.post_invoke", "nudge"))
	proxy := "reverse_proxy " + testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "constant")
		w.Header().Set("Cache-Control", "public")
		if r.Header.Get("Accept-Encoding") == "br" {
			w.Header().Set("Content-Encoding", "br")
			serveStatic(w, r, "text/plain", compressed(t, "br", leakyText))
			return
		}
		serveStatic(w, r, "text/plain", leakyText)
	}).URL
	c := g.Serve("@watched path /watched\noar @watched builtin:secrets rules.yaml {\nmode monitor\n}\n" + proxy).Client(testkit.HTTP1)
	for i, tt := range []struct{ header, outcome string }{
		{"Accept: */*", "fired"}, {"Accept-Encoding: br", "fired"}, {"Range: bytes=5-", "errored"}, {`If-None-Match: "origin"`, "passed"},
	} {
		target := fmt.Sprint("/watched?", i)
		if got, want := c.Get(testkit.GPTBot, target, tt.header), c.Get(testkit.GPTBot, "/bare", tt.header); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %d %v, want %d %v", tt.header, got.Status, got.Header, want.Status, want.Header)
		}
		want := []string{"ALL:monitored_fired", "HINT:monitored_fired", "gateway/CREDENTIALS:monitored_" + tt.outcome}
		if entry := oarLog(g, target); entry.OAR.Decision != "none" || !slices.Equal(entry.OAR.Trace, want) {
			t.Errorf("%s: the log has %+v", tt.header, entry)
		}
	}
}

func TestOARKeepsPersonalResponsesFromSharedCaches(t *testing.T) {
	rules := oarRule("COOKIE", "tool.post_invoke", "block", "selector: {gateway.path: [/text/html]}", `when: gateway.request_header("Cookie") == "no"`) +
		oarRule("COUNT", "tool.pre_invoke", "block", "selector: {gateway.path: [/text/csv]}", "when: fire_count > 5", "on_fire: [increment_counter]")
	c := inspecting(t, rules, "oar rules.yaml", echoBody).Client(testkit.HTTP1)
	for _, tt := range []struct {
		agent, target string
		private       bool
	}{
		{testkit.Browser, "text/plain", false}, {testkit.GPTBot, "text/plain", true}, {testkit.Browser, "text/html", true},
		{testkit.Browser, "text/html?vary=cookie", false}, {testkit.Browser, "text/csv", true},
	} {
		if got := echoed(c, tt.agent, tt.target, "a").Header; strings.Contains(got.Get("Cache-Control"), "private") != tt.private {
			t.Errorf("%s: %v", tt.target, got)
		}
	}
}

func TestOARCountersBelongToASiteAndSurviveReloads(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules.yaml", oarRule("A_TALLY", "tool.pre_invoke", "allow", "on_fire: [increment_counter]")+
		oarRule("LIMIT", "tool.pre_invoke", "block", `when: fire_count_of("A_TALLY") >= 2`))
	first, second := testkit.Port(t), testkit.Port(t)
	site := " {\noar rules.yaml\nrespond ok\n}\n"
	g.Start("", fmt.Sprint("http://a.test:", first, site, "http://b.test:", first, site, "http://a.test:", second, site))
	status := func(host string, port int) int {
		return testkit.NewClient(t, fmt.Sprint("http://", host, ":", port), testkit.HTTP1).Get(testkit.GPTBot, "/").Status
	}
	got := []int{status("a.test", first), status("A.test", first)}
	g.Reload()
	got = append(got, status("a.test", first), status("b.test", first), status("a.test", second))
	if !slices.Equal(got, []int{200, 200, 403, 200, 200}) {
		t.Errorf("got %v", got)
	}
}

func TestOARNeverTransformsThePolicy(t *testing.T) {
	policy := policies.Site("https://publisher.example").JSON()
	rule := oarRule("ALL", "model.tool_result", "transform", "transform: {action: replace, target: content, replacement: gone}")
	c := inspecting(t, rule, "oar rules.yaml", func(w http.ResponseWriter, r *http.Request) {
		serveStatic(w, r, "text/plain", map[bool]string{true: policy, false: leakyText}[r.URL.RawQuery == ""])
	}).Client(testkit.HTTP1)
	wantBody(t, "the policy", c.Get(testkit.GPTBot, "/odexa.json"), 200, policy)
	wantBody(t, "a page at its path", c.Get(testkit.GPTBot, "/odexa.json?page"), 200, "gone")
	wantBody(t, "a copy elsewhere", c.Get(testkit.GPTBot, "/copy.json"), 200, "gone")
}
