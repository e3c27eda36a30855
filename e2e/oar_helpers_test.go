package e2e

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

const redacted = "[REDACTED]"

var (
	leakedToken = fake.GitHubToken()
	// leakyText is long enough to be compressed, cached and sniffed.
	leakyText = strings.Repeat("Some words of a page. ", 100) + "token " + leakedToken + " and more words.\n"
	cleanText = strings.Replace(leakyText, leakedToken, redacted, 1)

	originTime = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
)

// inspecting starts a gateway with rules.yaml, if there are rules, and a site
// whose last directive proxies to origin, if there is one.
func inspecting(t *testing.T, rules, directives string, origin http.HandlerFunc) *testkit.Gateway {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules.yaml", rules)
	if origin != nil {
		directives += "\nreverse_proxy " + testkit.Upstream(t, origin).URL
	}
	return g.Serve(directives)
}

// oarRule returns a YAML document for a rule of kind policy that may read any
// fact. Each field is a line.
func oarRule(id, anchor, effect string, fields ...string) string {
	doc := strings.Join(fields, "\n")
	if !strings.Contains(doc, "kind:") {
		doc += "\nkind: policy"
	}
	return fmt.Sprintf(`---
oar: "1.0"
id: %s
anchor: %s
effect: %s
requires:
  profiles: [tool, session, content, content-provenance, secrets, pii]
  facts: [gateway.client, gateway.agent, gateway.identity, gateway.purposes, gateway.host, gateway.path, gateway.status,
    gateway.media_type, gateway.matches, gateway.request_header, gateway.response_header]
%s
`, id, anchor, effect, doc)
}

// redactRule redacts credentials for every client.
func redactRule(replacement string, fields ...string) string {
	return oarRule("REDACT", "model.tool_result", "transform", append(fields, "when: size(secret_matches) > 0",
		fmt.Sprintf("transform: {action: redact, target: secret_matches, replacement: %q}", replacement))...)
}

// serveStatic answers as a file server does, with ranges and validators.
func serveStatic(w http.ResponseWriter, r *http.Request, contentType, content string) {
	w.Header()["Content-Type"] = strings.Fields(contentType)
	w.Header().Set("Etag", `"origin"`)
	http.ServeContent(w, r, "", originTime, strings.NewReader(content))
}

func compressed(t *testing.T, coding body.Coding, text string) string {
	var out bytes.Buffer
	if coding == body.Deflate {
		w := zlib.NewWriter(&out)
		_, _ = w.Write([]byte(text))
		w.Close()
	} else if err := coding.Encode(&out, []byte(text)); err != nil {
		t.Error(err)
	}
	return out.String()
}

func decompressed(t *testing.T, coding body.Coding, data string) string {
	t.Helper()
	var out strings.Builder
	lease := body.NewBudget(body.DefaultBudget).Lease(t.Context(), body.Client{})
	if _, err := lease.Decode(&out, strings.NewReader(data), []body.Coding{coding}); err != nil {
		t.Errorf("%s: %v", coding, err)
	}
	return out.String()
}

func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// wantBody checks a response's status and its whole body.
func wantBody(t *testing.T, what string, got testkit.Response, status int, text string) {
	t.Helper()
	if got.Status != status || got.Body != text {
		t.Errorf("%s: got %d with %d bytes ending %q; want %d with %d bytes ending %q", what,
			got.Status, len(got.Body), got.Body[max(len(got.Body)-150, 0):], status, len(text), text[max(len(text)-150, 0):])
	}
}

// wantWithheld checks for a rule's refusal, and returns its rendered copy.
func wantWithheld(t *testing.T, what string, got testkit.Response, status int, rule string) map[string]string {
	t.Helper()
	var refusal struct {
		Rule, Code string
		Copy       map[string]string
	}
	err := json.Unmarshal([]byte(got.Body), &refusal)
	if err != nil || got.Status != status || refusal.Rule != rule || !strings.HasSuffix(rule, refusal.Code) ||
		got.Header.Get("Content-Type") != "application/problem+json" || !strings.Contains(got.Header.Get("Cache-Control"), "no-store") {
		t.Errorf("%s: got %d %v %.200q; want %d by %s", what, got.Status, got.Header, got.Body, status, rule)
	}
	return refusal.Copy
}

type oarLogEntry struct {
	OAR struct {
		Decision, Rule, Error string
		Trace                 []string
		Findings              map[string]int
	}
}

func oarLog(g *testkit.Gateway, target string) (entry oarLogEntry) {
	g.AccessLog(target, &entry)
	return entry
}

// echoBody answers with the request's body, under the type that its path names.
func echoBody(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", r.URL.Path[1:])
	w.Header().Set("Cache-Control", "public, max-age=60")
	w.Header()["Vary"] = r.URL.Query()["vary"]
	_, _ = w.Write(text)
}

// echoed returns what the gateway makes of text that echoBody sends.
func echoed(c *testkit.Client, agent, mediaType, text string, headers ...string) testkit.Response {
	req := c.Request(http.MethodPost, agent, "/"+mediaType, headers...)
	req.Body, req.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	return c.Do(req)
}

// openResponse returns a response whose body has not been read.
func openResponse(t *testing.T, c *testkit.Client, target string) io.Reader {
	t.Helper()
	resp, err := c.Transport.RoundTrip(c.Request(http.MethodGet, testkit.GPTBot, target).WithContext(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", target, resp.Status)
	}
	return resp.Body
}
