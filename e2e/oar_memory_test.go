package e2e

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

// sizedText has n bytes, of which the last are a credential.
func sizedText(n int) string {
	return strings.Repeat("words ", n/6+1)[:n-len(leakedToken)-1] + " " + leakedToken
}

// serveSized answers /N with sizedText(N), in chunks unless the query asks for a length.
func serveSized(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.URL.Path[1:])
	w.Header().Set("Content-Type", "text/plain")
	if r.URL.Query().Has("length") {
		w.Header().Set("Content-Length", r.URL.Path[1:])
	}
	_, _ = io.WriteString(w, sizedText(n))
	w.(http.Flusher).Flush()
	if r.URL.Query().Has("stall") {
		<-r.Context().Done()
	}
}

func TestOARHoldsBodiesToMaxBody(t *testing.T) {
	rule := func(id, agent string, fields ...string) string {
		return strings.Replace(redactRule(redacted, append(fields, "selector: {gateway.agent: ["+agent+"]}")...), "id: REDACT", "id: "+id, 1)
	}
	rules := rule("CLOSED", "GPTBot") + rule("OPEN", "Googlebot", "on_error: fail_open") +
		rule("WATCHED", "ClaudeBot", "enforcement: monitor") + rule("PASSED_ON", "CCBot", "on_error: CLOSED") +
		oarRule("NOTE", "model.tool_result", "transform", "selector: {gateway.agent: [ChatGPT-User]}",
			"transform: {action: annotate, target: content, replacement: note}")
	c := inspecting(t, rules, "oar rules.yaml {\nmax_body 1000000\n}", serveSized).Client(testkit.HTTP1)
	for _, query := range []string{"", "?length"} {
		wantBody(t, "at the limit", c.Get(testkit.GPTBot, "/1000000"+query), 200, strings.Replace(sizedText(1e6), leakedToken, redacted, 1))
		for agent, rule := range map[string]string{"GPTBot": "CLOSED", "CCBot": "CLOSED", "ChatGPT-User": "NOTE"} {
			wantWithheld(t, agent, c.Get(agent, "/1000001"+query), 502, rule)
		}
		for _, agent := range []string{"Googlebot", "ClaudeBot"} {
			wantBody(t, agent, c.Get(agent, "/3000000"+query), 200, sizedText(3e6))
		}
	}
}

func budgeted(t *testing.T) *testkit.Gateway {
	t.Parallel()
	g := testkit.NewGateway(t)
	return g.Start("odexa {\nmemory_budget 52MiB\n}", g.Site("oar builtin:secrets\nreverse_proxy "+testkit.Upstream(t, serveSized).URL))
}

func TestOARSharesItsBudget(t *testing.T) {
	g := budgeted(t)
	c, want := g.Client(testkit.HTTP1), strings.Replace(sizedText(3e6), leakedToken, redacted, 1)
	var all sync.WaitGroup
	var served atomic.Bool
	for range 16 {
		all.Go(func() {
			// On a busy machine some may wait too long; none may get anything else.
			switch got, err := c.Try(c.Request(http.MethodGet, testkit.GPTBot, "/3000000")); {
			case err == nil && got.Body == want:
				served.Store(true)
			case got.Status != http.StatusServiceUnavailable:
				t.Errorf("got %d with %d bytes, %v", got.Status, len(got.Body), err)
			}
		})
	}
	all.Wait()
	if !served.Load() {
		t.Error("the requests starved each other")
	}
	wantWithheld(t, "more than the budget", c.Get(testkit.GPTBot, "/33000000"), 503, "gateway/CREDENTIALS")
	if entry := oarLog(g, "/33000000"); !strings.Contains(entry.OAR.Error, "memory budget") {
		t.Errorf("the log says %+v", entry)
	}
	wantBody(t, "afterwards", c.Get(testkit.GPTBot, "/3000000"), 200, want)
}

func TestOARCutsOffSlowPeers(t *testing.T) {
	const size = 6_000_000 // one is inspected only if no other is being sent
	want := strings.Replace(sizedText(size), leakedToken, redacted, 1)
	for _, protocol := range []testkit.Protocol{testkit.HTTP1, testkit.HTTP2} {
		t.Run("client of HTTP/"+strconv.Itoa(int(protocol)), func(t *testing.T) {
			g := budgeted(t)
			slow := openResponse(t, g.Client(protocol), "/6000000?length")
			wantBody(t, "a small page", g.Client(protocol).Get(testkit.GPTBot, "/60"), 200, strings.Replace(sizedText(60), leakedToken, redacted, 1))
			wantBody(t, "a large page", g.Client(protocol).Get(testkit.GPTBot, "/6000000?length"), 200, want)
			if _, err := io.ReadAll(slow); err == nil {
				t.Error("the slow client was not cut off")
			}
		})
	}
	t.Run("upstream", func(t *testing.T) {
		c := budgeted(t).Client(testkit.HTTP1)
		stalled := make(chan testkit.Response, 1)
		go func() {
			got, _ := c.Try(c.Request(http.MethodGet, testkit.GPTBot, "/6000000?stall"))
			stalled <- got
		}()
		testkit.Eventually(t, "the stalled upstream to be cut off", func() bool {
			return c.Get(testkit.GPTBot, "/6000000?length").Body == want && len(stalled) > 0
		})
		wantWithheld(t, "stalled", <-stalled, 503, "gateway/CREDENTIALS")
	})
}
