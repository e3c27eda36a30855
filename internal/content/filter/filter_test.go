package filter

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

// redacting returns a handler that redacts credentials for every client.
func redacting(tb testing.TB, f *Filter, monitor bool) func(http.ResponseWriter, *http.Request, Upstream) error {
	return ruling(tb, f, inspect.Sources{Rules: []string{"builtin:secrets-everyone"}, Monitor: monitor})
}

func ruling(tb testing.TB, f *Filter, sources inspect.Sources) func(http.ResponseWriter, *http.Request, Upstream) error {
	host, err := inspect.NewHost("", nil)
	if err != nil {
		tb.Fatal(err)
	}
	rules, err := host.Watch(sources, nil)
	if err != nil {
		tb.Fatal(err)
	}
	site := &inspect.Site{Logger: zap.NewNop()}
	return func(w http.ResponseWriter, r *http.Request, up Upstream) error {
		return f.Serve(w, r, rules.Get().Begin(site, &exchange.Exchange{Method: r.Method, URL: r.URL}, r), up)
	}
}

func serving(handler http.HandlerFunc) Upstream {
	return Upstream{Serve: func(w http.ResponseWriter, r *http.Request) error { handler(w, r); return nil }}
}

// However a body is typed, coded, cut into writes and asked for, the client gets
// what a file server would give for the redacted text, and all memory returns.
func TestDeliveryMatchesAFileServer(t *testing.T) {
	f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}
	serve, watch, token := redacting(t, f, false), redacting(t, f, true), fake.GitHubToken()
	var all sync.WaitGroup
	for seed := range uint64(4) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			for range 100 {
				text := strings.Repeat(strings.Repeat("word ", random.IntN(1<<random.IntN(15)))+token+"\n", 1+random.IntN(5))
				contentType, coding := pick("text/plain", "text/html", "application/octet-stream", "video/mp4"), body.Coding(pick("", "", "gzip", "br", "zstd"))
				origin := serving(randomOrigin(t, text, contentType, coding, 1+random.IntN(1<<random.IntN(19))))
				r := httptest.NewRequest(pick("GET", "GET", "HEAD"), "/", nil)
				r.Header["Range"] = strings.Fields(pick("", "bytes=3-", "bytes=-9", fmt.Sprint("bytes=0-", random.IntN(len(text)))))
				before := fmt.Sprint(r.Method, r.Header)

				got, want := httptest.NewRecorder(), httptest.NewRecorder()
				err := serve(got, r, origin)
				http.ServeContent(want, r, "", time.Time{}, strings.NewReader(strings.ReplaceAll(text, token, "[REDACTED]")))
				if err != nil || got.Code != want.Code || !bytes.Equal(got.Body.Bytes(), want.Body.Bytes()) || before != fmt.Sprint(r.Method, r.Header) ||
					got.Header().Get("Content-Length") != want.Header().Get("Content-Length") {
					t.Errorf("%s, %s %s: got %d %v, %v; want %d %v", before, contentType, coding, got.Code, got.Header(), err, want.Code, want.Header())
				}
				watched, bare := httptest.NewRecorder(), httptest.NewRecorder()
				if err := errors.Join(watch(watched, r, origin), origin.Serve(bare, r)); err != nil || watched.Body.String() != bare.Body.String() {
					t.Errorf("%s, %s %s: monitoring changed the body, %v", before, contentType, coding, err)
				}
			}
		})
	}
	all.Wait()
	if f.Budget.Used() != 0 {
		t.Errorf("%d bytes leaked", f.Budget.Used())
	}
}

func randomOrigin(t *testing.T, text, contentType string, coding body.Coding, step int) http.HandlerFunc {
	coded := bytes.NewBufferString(text)
	if coding != "" {
		coded.Reset()
		if coding.Encode(coded, []byte(text)) != nil {
			t.Error("cannot encode")
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"], w.Header()["Content-Encoding"] = []string{contentType}, strings.Fields(string(coding))
		if step%2 == 0 {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(coded.Bytes()))
			return
		}
		for chunk := range slices.Chunk(coded.Bytes(), step) {
			if _, err := w.Write(chunk); err != nil {
				panic(http.ErrAbortHandler)
			}
		}
	}
}

func TestFileThatBecomesTextBetweenRequests(t *testing.T) {
	serve := redacting(t, &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}, false)
	r, got := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Range", "bytes=1-")
	err := serve(got, r, serving(func(w http.ResponseWriter, r *http.Request) {
		content := fake.GitHubToken()
		if r.Header.Get("Range") == probeRange {
			content = strings.Repeat("\x00", 5000)
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	if err != nil || got.Body.String() != "REDACTED]" {
		t.Errorf("got %d %q, %v", got.Code, got.Body, err)
	}
}

func TestWhoseShareARequestIsChargedTo(t *testing.T) {
	client := func(addr, name string, proof identity.Proof) body.Client {
		parsed, _ := netip.ParseAddr(addr)
		return clientOf(&http.Request{}, &exchange.Exchange{Addr: parsed, Client: identity.Client{Name: name, Proof: proof}})
	}
	for name, tt := range map[string]struct {
		a, b body.Client
		same bool
	}{
		"one IPv6 /64":           {client("2001:db8::1", "", 0), client("2001:db8::2:0:1", "", 0), true},
		"two IPv6 /64s":          {client("2001:db8::1", "", 0), client("2001:db8:0:1::1", "", 0), false},
		"two mapped addresses":   {client("::ffff:192.0.2.1", "", 0), client("::ffff:192.0.2.2", "", 0), false},
		"two claimed names":      {client("192.0.2.1", "a", identity.Claimed), client("192.0.2.1", "b", identity.Claimed), true},
		"two proved names":       {client("192.0.2.1", "a", identity.Verified), client("192.0.2.1", "b", identity.Verified), false},
		"names on a Unix socket": {client("", "a", identity.Claimed), client("", "b", identity.Claimed), false},
	} {
		if (tt.a == tt.b) != tt.same {
			t.Errorf("%s: %v and %v", name, tt.a, tt.b)
		}
	}
}

func TestErrorAfterPartOfABodyLeavesNothing(t *testing.T) {
	serve := redacting(t, &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}, false)
	got, failure := httptest.NewRecorder(), errors.New("failure")
	err := serve(got, httptest.NewRequest(http.MethodGet, "/", nil), Upstream{Serve: func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Set-Cookie", "a=b")
		fmt.Fprint(w, "half")
		return failure
	}})
	if !errors.Is(err, failure) || got.Body.Len() > 0 || got.Header()["Set-Cookie"] != nil {
		t.Errorf("got %v %q, %v", got.Header(), got.Body, err)
	}
}

func TestProxyTunnel(t *testing.T) {
	serve := redacting(t, &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}, false)
	got, token := httptest.NewRecorder(), fake.GitHubToken()
	up := serving(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, token)
		if got.Body.String() != token {
			t.Errorf("the tunnel carried %q", got.Body)
		}
	})
	up.Tunnels = func(*http.Request, http.Header) bool { return true }
	if err := serve(got, httptest.NewRequest(http.MethodConnect, "origin.example:443", nil), up); err != nil || len(got.Header()) > 1 {
		t.Errorf("got %v, %v", got.Header(), err)
	}
}
