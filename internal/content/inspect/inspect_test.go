package inspect

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/secrets"
)

func TestCleanPath(t *testing.T) {
	for path, want := range map[string]string{
		"": "/", "/": "/", "/a/": "/a/", "/a/.": "/a/", "/a/b/..": "/a/", "//a///b": "/a/b", "/../a": "/a", "/A b": "/A b",
		"/a;v=1/b;x": "/a/b", "/a/..;/b": "/b", `/a\..\b`: "/b", "/a/..;/../b": "", `/a/b\..\../../c`: "",
	} {
		if got, err := cleanPath(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", path, got, err)
		}
	}
}

func TestURLArgumentHasOneSpelling(t *testing.T) {
	for target, want := range map[string]string{"/a(b)/%7Ec": "/a(b)/~c", "/a(b)/c%20d?e=|": "/a(b)/c%20d?e=|", "/a/../Ender%27s": "/Ender's"} {
		r := httptest.NewRequest(http.MethodGet, target, nil)
		in := &Inspection{ex: &exchange.Exchange{Origin: "https://a.example", Secure: true, Target: target, URL: r.URL}}
		if got := in.url(); got != "https://a.example"+want {
			t.Errorf("%s: got %s", target, got)
		}
	}
}

func TestSessions(t *testing.T) {
	session := func(address string, proof identity.Proof) string {
		ex := &exchange.Exchange{Addr: netip.MustParseAddr(address), Client: identity.Client{Name: "GPTBot", Proof: proof}}
		return (&Inspection{site: &Site{}, ex: ex}).session()
	}
	for _, tt := range []struct {
		a, b  string
		proof identity.Proof
		same  bool
	}{
		{"192.0.2.1", "192.0.2.2", identity.Claimed, false}, {"192.0.2.1", "192.0.2.2", identity.Verified, true},
		{"2001:db8::1", "2001:db8::ffff:2", identity.Claimed, true}, {"2001:db8::1", "2001:db8:0:1::1", identity.Claimed, false},
	} {
		if (session(tt.a, tt.proof) == session(tt.b, tt.proof)) != tt.same {
			t.Errorf("%+v", tt)
		}
	}
}

// counting finds the first byte of any content.
type counting struct {
	repeatable bool
	runs       int
}

func (*counting) Profiles() []detect.Profile { return nil }
func (c *counting) Repeatable() bool         { return c.repeatable }

func (c *counting) Detect(context.Context, *detect.Content) (detect.Findings, error) {
	c.runs++
	start := int32(0)
	if !c.repeatable {
		start = int32(c.runs)
	}
	return detect.Findings{Spans: []detect.Span{{Range: detect.Range{Start: start, End: start + 1}, Type: "byte"}}}, nil
}

// begin returns a function that starts an inspection under a built-in pack, with a detector in place of `secrets`.
func begin(t testing.TB, secrets detect.Detector) func() *Inspection {
	t.Helper()
	host, err := NewHost("", map[string]detect.Detector{"secrets": secrets})
	if err != nil {
		t.Fatal(err)
	}
	rules, err := host.Watch(Sources{Rules: []string{"builtin:secrets-everyone"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return func() *Inspection {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		return rules.Get().Begin(&Site{Logger: zap.NewNop()}, &exchange.Exchange{URL: r.URL}, r)
	}
}

func TestOnlyRepeatableFindingsAreCached(t *testing.T) {
	text := strings.Repeat("a", minCachedBody)
	for _, tt := range []struct {
		repeatable bool
		runs       int
		last       string
	}{{true, 2, "[REDACTED]aaa"}, {false, 3, "aaa[REDACTED]"}} {
		d := &counting{repeatable: tt.repeatable}
		next := begin(t, d)
		var got string
		for _, format := range []media.Format{media.HTML, media.Plain, media.HTML} {
			in := next()
			got = string(in.Respond(Head{Status: 200}, Content{Type: media.Type{Format: format}, Data: []byte(text)}).Data)
			if in.Summary.Findings["byte"] != 1 {
				t.Errorf("findings %v", in.Summary.Findings)
			}
		}
		if d.runs != tt.runs || !strings.HasPrefix(got, tt.last) {
			t.Errorf("%+v: %d runs gave %.20q", tt, d.runs, got)
		}
	}
}

func TestBodiesThatDifferShareNoFindings(t *testing.T) {
	d, _ := secrets.New(secrets.Options{})
	next := begin(t, d)
	padding := strings.Repeat(" ", minCachedBody)
	for range 2 {
		for _, layout := range []string{"%s" + padding, padding + "%s"} {
			content := Content{Type: media.Type{Format: media.Plain}, Data: fmt.Appendf(nil, layout, fake.GitHubToken())}
			if got := next().Respond(Head{Status: 200}, content); string(got.Data) != fmt.Sprintf(layout, "[REDACTED]") {
				t.Errorf("got %q", strings.TrimSpace(string(got.Data)))
			}
		}
	}
}

// fixed returns the same findings or error for any content.
type fixed struct {
	spans int
	err   error
}

func (fixed) Profiles() []detect.Profile { return nil }
func (fixed) Repeatable() bool           { return false }

func (f fixed) Detect(context.Context, *detect.Content) (detect.Findings, error) {
	return detect.Findings{Spans: slices.Repeat([]detect.Span{{Range: detect.Range{End: 1}}}, f.spans)}, f.err
}

func TestEachFailureHasItsCauseAndStatus(t *testing.T) {
	const address = "10.1.2.3"
	for _, tt := range []struct {
		detector fixed
		err      error
		status   int
		cause    string
	}{
		{err: body.ErrBudget, status: 503, cause: "out_of_memory"},
		{err: body.ErrTooLarge, status: 502, cause: "too_large"},
		{err: fmt.Errorf("%w: %s", body.ErrCoding, address), status: 502, cause: "broken_coding"},
		{err: body.ErrCutShort, status: 502, cause: "cut_short"},
		{err: body.ErrEndless, status: 502, cause: "too_slow"},
		{err: body.ErrPartial, status: 502, cause: "partial"},
		{detector: fixed{spans: detect.MaxSpans + 1}, status: 502, cause: "too_many_findings"},
		{detector: fixed{err: detect.ErrTooManySpans}, status: 502, cause: "too_many_findings"},
		{detector: fixed{err: errors.New(address)}, status: 502, cause: "detector_failed"},
		{detector: fixed{err: fmt.Errorf("%s: %w", address, detect.ErrUnavailable)}, status: 503, cause: "detector_unavailable"},
		{detector: fixed{err: context.DeadlineExceeded}, status: 503, cause: "detector_unavailable"},
	} {
		content := Content{Type: media.Type{Format: media.Plain}, Data: []byte("text"), Err: tt.err}
		got := httptest.NewRecorder()
		begin(t, tt.detector)().Respond(Head{Status: 200}, content).Refusal.Write(got)
		problem := got.Body.String()
		if got.Code != tt.status || !strings.Contains(problem, `"cause":"`+tt.cause+`"`) || (got.Header().Get("Retry-After") != "") != (tt.status == 503) {
			t.Errorf("%s: got %d %v %s", tt.cause, got.Code, got.Header(), problem)
		}
		if strings.Contains(problem, address) || strings.Contains(problem, "copy") {
			t.Errorf("%s: the problem document says too much: %s", tt.cause, problem)
		}
	}
}

func TestCacheIsBoundedByBytes(t *testing.T) {
	c := newResultCache()
	key := func(i int) cacheKey { return cacheKey{owner: i} }
	for i := range 100 {
		c.add(key(i), i, maxCacheEntry-entryOverhead)
	}
	c.add(key(100), 100, maxCacheEntry-entryOverhead+1)
	for i, want := range map[int]bool{83: false, 84: true, 99: true, 100: false} {
		if _, found := c.get(key(i)); found != want || c.size > cacheSize {
			t.Errorf("entry %d: found %v in %d bytes", i, found, c.size)
		}
	}
}

func TestSubtractLeavesExactlyTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (spans []detect.Span) {
		for start := random.Int32N(9); start < 50; start += random.Int32N(12) {
			spans = append(spans, detect.Span{Range: detect.Range{Start: start, End: start + 1 + random.Int32N(9)}})
		}
		return spans
	}
	mask := func(spans []detect.Span) (bits uint64) {
		for _, s := range spans {
			bits |= 1<<s.End - 1<<s.Start
		}
		return bits
	}
	for range 2000 {
		if spans, taken := draw(), draw(); mask(subtract(spans, taken)) != mask(spans)&^mask(taken) {
			t.Fatalf("%v less %v is not %v", spans, taken, subtract(spans, taken))
		}
	}
}

func TestLinkedDirectories(t *testing.T) {
	dir := t.TempDir()
	data := filepath.Join(dir, "..data") // as Kubernetes lays out a volume
	for _, err := range []error{
		os.Mkdir(data, 0o755), os.WriteFile(filepath.Join(data, "a.yaml"), nil, 0o644),
		os.Symlink("..data/a.yaml", filepath.Join(dir, "a.yaml")), os.Symlink(".", filepath.Join(dir, "loop")), os.Symlink(".", filepath.Join(dir, "loop2")),
	} {
		if err != nil {
			t.Skip(err)
		}
	}
	if files, err := (Sources{Rules: []string{dir}}).list(); err != nil || len(files) != 1 {
		t.Errorf("got %v, %v", files, err)
	}
}

func FuzzCleanPath(f *testing.F) {
	f.Add(`/a/..;x/./b\c//`)
	f.Fuzz(func(t *testing.T, path string) {
		cleaned, err := cleanPath(path)
		if err != nil {
			return
		}
		if again, err := cleanPath(cleaned); err != nil || again != cleaned || strings.ContainsAny(cleaned, `;\`) ||
			strings.Contains(cleaned, "//") || strings.Contains(cleaned+"/", "/../") {
			t.Errorf("%q became %q, and then %q", path, cleaned, again)
		}
	})
}

// BenchmarkPage inspects a 100 KiB page that holds one credential.
func BenchmarkPage(b *testing.B) {
	d, _ := secrets.New(secrets.Options{})
	next := begin(b, d)
	page := []byte("<p>00000000 " + fake.GitHubToken() + strings.Repeat("<p>Some <b>words</b> of an ordinary page, and a few more.\n", 1760))
	for _, name := range []string{"seen", "new"} {
		b.Run(name, func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				if name == "new" {
					copy(page[len("<p>"):], fmt.Sprintf("%08d", n))
				}
				if !next().Respond(Head{Status: 200}, Content{Type: media.Type{Format: media.HTML}, Data: page}).Changed {
					b.Fatal("nothing was redacted")
				}
			}
		})
	}
}
