package filter

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

const (
	redactRule = "---\n{oar: '1.0', id: REDACT, kind: policy, anchor: model.tool_result, requires: {profiles: [secrets]},\n" +
		"when: size(secret_matches) > 0, effect: transform, transform: {action: redact, target: secret_matches}"
	enforced  = redactRule + "}\n"
	failsOpen = redactRule + ", on_error: fail_open}\n"
	monitored = redactRule + ", enforcement: monitor}\n"
	blocksPII = "---\n{oar: '1.0', id: PII, kind: policy, anchor: model.tool_result, requires: {profiles: [pii]},\n" +
		"when: size(pii_entities) > 0, effect: block}\n"
	blocksPDF = "---\n{oar: '1.0', id: PDF, kind: policy, anchor: tool.post_invoke, requires: {facts: [gateway.media_type]},\n" +
		"selector: {gateway.media_type: [application/pdf]}, effect: block}\n"
)

// timedClient notes when the first byte of a body came.
type timedClient struct {
	*httptest.ResponseRecorder
	began time.Time
	first time.Duration
}

func (c *timedClient) Write(p []byte) (int, error) {
	if c.Body.Len() == 0 {
		c.first = time.Since(c.began)
	}
	return c.ResponseRecorder.Write(p)
}

// fetchSlowly runs a request under rules, and reports whether its response was broken off.
func fetchSlowly(t *testing.T, f *Filter, rules string, origin http.HandlerFunc) (got *timedClient, broken bool) {
	file := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(file, []byte(rules), 0o644); err != nil {
		t.Error(err)
	}
	got = &timedClient{ResponseRecorder: httptest.NewRecorder(), began: time.Now()}
	defer func() { broken = recover() != nil }()
	if err := ruling(t, f, inspect.Sources{Rules: []string{file}})(got, httptest.NewRequest(http.MethodGet, "/", nil), serving(origin)); err != nil {
		t.Error(err)
	}
	return got, false
}

// dripping sends pieces with a pause after each, and gives up as a reverse proxy does.
func dripping(contentType string, zipped bool, pause time.Duration, pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		out, flush := io.Writer(w), func() error { return nil }
		if zipped {
			w.Header().Set("Content-Encoding", "gzip")
			zipper := gzip.NewWriter(w)
			defer zipper.Close()
			out, flush = zipper, zipper.Flush
		}
		for _, piece := range pieces {
			_, _ = io.WriteString(out, piece)
			_ = flush()
			select {
			case <-time.After(pause):
			case <-r.Context().Done():
				panic(http.ErrAbortHandler)
			}
		}
	}
}

func TestSlowBodies(t *testing.T) {
	const lines, limit = "application/x-ndjson", 4 * body.MinRate
	token, steady := fake.GitHubToken(), strings.Repeat("word ", body.MinRate/5+1)
	leaky := []string{"{\"n\":1}\n{\"key\":\"" + token[:9], token[9:] + "\"}\r\n", "{\"n\":3}"}
	intact := strings.Join(leaky, "")
	slowBinary := strings.Repeat("\x01\xff", 20)
	clean, blocked := strings.Replace(intact, token, "[REDACTED]", 1), []string{"1\n", "2\n\"jane.doe@example.org\"\n3\n"}
	for _, tt := range []struct {
		name, rules string
		origin      http.HandlerFunc
		status      int
		want        string
		first       time.Duration
		broken      bool
	}{
		{"a slow page", enforced, dripping("application/json", false, maxHold/3-1, leaky...), 200, clean, maxHold - 3, false},
		{"a large page has longer", enforced, dripping("text/plain", false, maxHold+time.Second-1, steady), 200, steady, maxHold + time.Second - 1, false},
		{"but no longer than that", enforced, dripping("text/plain", false, maxHold+time.Second+1, steady), 502, "", maxHold + time.Second, false},
		{"an endless page", enforced, dripping("application/json", false, time.Hour, leaky...), 502, "", maxHold, false},
		{"failing open", failsOpen, dripping("application/json", false, time.Hour, leaky...), 200, intact, maxHold, false},
		{"monitored", monitored, dripping("text/plain", false, time.Hour, leaky...), 200, intact, 0, false},
		{"monitored lines", monitored, dripping(lines, false, time.Hour, leaky...), 200, intact, 0, false},
		{"monitored beside an enforced rule", monitored + blocksPDF, dripping(lines, false, time.Hour, leaky...), 200, intact, briefHold, false},
		{"monitored, and just quick enough", monitored + blocksPDF, dripping(lines, false, briefHold-1, intact), 200, intact, briefHold - 1, false},
		{"a slow binary", enforced, dripping("video/mp4", false, time.Hour, slowBinary, "end"), 200, slowBinary + "end", briefHold, false},
		{"slow text called a video", enforced, dripping("video/mp4", false, time.Second, leaky...), 200, clean, 3 * time.Second, false},
		{"a magic number, a pause and text", enforced, dripping("video/mp4", false, time.Second, "\x00\x00\x00\x18ftyp", " "+token), 200,
			"\x00\x00\x00\x18ftyp [REDACTED]", 2 * time.Second, false},
		{"lines", enforced, dripping(lines, false, time.Hour, leaky...), 200, clean, briefHold, false},
		{"compressed lines", enforced, dripping("application/jsonl; charset=UTF-8", true, time.Hour, leaky...), 200, clean, briefHold, false},
		{"a block among quick lines", blocksPII, dripping(lines, false, briefHold/2-1, blocked...), 403, "", briefHold - 2, false},
		{"a block among slow lines", blocksPII, dripping(lines, false, time.Hour, blocked...), 200, "1\n2\n", briefHold, true},
		{"a long line", enforced, dripping(lines, false, time.Hour, "1\n", strings.Repeat("1", limit)+"\n"), 200, "1\n", briefHold, true},
		{"a long line failing open", failsOpen, dripping(lines, false, time.Hour, "1\n2", strings.Repeat(steady, 4), "\n3"), 200,
			"1\n2" + strings.Repeat(steady, 4) + "\n3", briefHold, false},
		{"lines of UTF-16", enforced, dripping(lines, false, time.Hour, "1\x00\n\x00"), 200, "", 0, true},
		{"lines in another charset", enforced, dripping(lines+"; charset=utf-16le", false, time.Hour, "1\x00\n\x00"), 502, "", maxHold, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: limit}
				got, broken := fetchSlowly(t, f, tt.rules, tt.origin)
				if got.Code != tt.status || tt.status == 200 && got.Body.String() != tt.want || got.first != tt.first || broken != tt.broken {
					t.Errorf("got %d %.80q after %v, broken off: %v", got.Code, got.Body, got.first, broken)
				}
				if f.Budget.Used() != 0 {
					t.Errorf("%d bytes leaked", f.Budget.Used())
				}
			})
		})
	}
}

func TestStalledBodyYieldsItsMemoryAndStillArrives(t *testing.T) {
	text := strings.Repeat("word ", 2<<20)
	for _, rules := range []string{monitored, failsOpen} {
		synctest.Test(t, func(t *testing.T) {
			f := &Filter{Budget: body.NewBudget(96 << 20), MaxBody: DefaultMaxBody}
			done := make(chan struct{})
			go func() {
				defer close(done)
				if got, broken := fetchSlowly(t, f, rules, dripping("text/plain", false, time.Hour, text, "end")); broken || got.Body.String() != text+"end" {
					t.Errorf("the stalled body: %d with %d bytes", got.Code, got.Body.Len())
				}
			}()
			time.Sleep(2 * time.Second) // by when the first counts as slow
			if got, _ := fetchSlowly(t, f, enforced, dripping("text/plain", false, 0, text)); got.Body.String() != text {
				t.Errorf("the other body: %d", got.Code)
			}
			<-done
		})
	}
}

func TestRefusalDoesNotWaitForAStalledUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}
		got, _ := fetchSlowly(t, f, blocksPDF, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "9")
			dripping("application/pdf", false, time.Hour, "%PDF")(w, r)
		})
		if got.Code != http.StatusForbidden || got.first != briefHold {
			t.Errorf("got %d after %v", got.Code, got.first)
		}
	})
}
