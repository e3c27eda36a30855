package observe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

var (
	crawlers = registry.Builtin()
	policy   = policies.Site(policies.Origin).Parse()
)

func judged(userAgent, raw string) *exchange.Exchange {
	ex := &exchange.Exchange{Method: "GET", Target: raw, Origin: policies.Origin, Client: identity.Claim(crawlers, http.Header{"User-Agent": {userAgent}})}
	target := gate.NewTarget(ex.Method, ex.Origin, raw)
	ex.Verdict = new(gate.Gate).Decide(gate.Policy{Policy: policy}, &ex.Client, &target, time.Now())
	return ex
}

// held is a source of fixed policies that counts the times it is asked to fetch.
type held struct {
	statuses []policycache.Status
	asked    int
}

func (h *held) Statuses() []policycache.Status { return h.statuses }

func (h *held) Policy(ctx context.Context, _ string) (*odexa.Policy, error) {
	h.asked++
	return nil, ctx.Err()
}

func gatewayOf(sites ...Site) *Gateway {
	return &Gateway{Recorder: NewRecorder(), Crawlers: crawlers, Sites: func() []Site { return sites }}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	r := NewRecorder()
	for _, userAgent := range []string{"Firefox", "Googlebot", "GPTBot"} {
		ex := judged(userAgent, "/guides/a?page=2")
		passed := &inspect.Summary{Decision: oar.EffectNone, Elapsed: 1, Trace: []inspect.Step{step("A", oar.Passed)}}
		if n := testing.AllocsPerRun(100, func() { r.Verdict(ex); r.Inspection(ex, passed) }); n != 0 {
			t.Errorf("%s: %v allocations", userAgent, n)
		}
	}
}

func step(name string, outcome oar.Outcome) inspect.Step {
	return inspect.Step{TraceEntry: oar.TraceEntry{Rule: &oar.Rule{Name: name, Effect: oar.EffectBlock}, Outcome: outcome}, Count: 1}
}

func TestConcurrentCountsAddUp(t *testing.T) {
	g := gatewayOf()
	var running sync.WaitGroup
	for _, userAgent := range []string{"Firefox", "Googlebot", "bingbot", "GPTBot"} {
		running.Go(func() {
			for i := range 2000 {
				g.Verdict(judged(userAgent, fmt.Sprint("/", i)))
				if i%500 == 0 {
					g.Status(time.Now())
				}
			}
		})
	}
	running.Wait()
	s := g.Status(time.Now())
	var inTheDay Totals
	for _, b := range s.Timelines[2].Buckets {
		inTheDay.addGrowth(Totals{}, b)
	}
	if want := (Totals{Visitors: 2000, Served: 4000, Refused: 2000}); s.Totals != want || inTheDay != want || len(s.Recent) != 2*maxRecent {
		t.Errorf("got %+v, %+v in the timeline, and %d recent decisions", s.Totals, inTheDay, len(s.Recent))
	}
}

func TestTimelinesForgetOldPeriods(t *testing.T) {
	g, start := gatewayOf(), time.Unix(86400*20000, 0)
	g.Verdict(judged("GPTBot", "/"))
	g.Tick(start)
	for _, tc := range []struct {
		after time.Duration
		want  [3]int // the request's bucket in each timeline, or -1
	}{{0, [3]int{59, 59, 59}}, {299 * time.Second, [3]int{0, 55, 59}}, {5 * time.Minute, [3]int{-1, 54, 59}}, {day, [3]int{-1, -1, -1}}} {
		got := [3]int{-1, -1, -1}
		for i, timeline := range g.Status(start.Add(tc.after)).Timelines {
			for n, b := range timeline.Buckets {
				if b.Refused > 0 {
					got[i] = n
				}
			}
		}
		if got != tc.want {
			t.Errorf("after %v: got %v, want %v", tc.after, got, tc.want)
		}
	}
}

func TestCommonPathsSurviveAFlood(t *testing.T) {
	const total = 200_000
	var h topPaths
	random, counts := rand.New(rand.NewPCG(1, 2)), map[string]uint64{}
	for i := range total {
		path := fmt.Sprint("/once/", i)
		if random.IntN(10) == 0 {
			path = fmt.Sprint("/often/", random.IntN(maxListedPaths))
		}
		counts[path]++
		h.add(location{path: path}, other, "prohibit")
		if len(h.paths) > maxTrackedPaths {
			t.Fatalf("%d paths are held", len(h.paths))
		}
	}
	top := h.top()
	if len(top) != maxListedPaths {
		t.Errorf("%d paths are listed", len(top))
	}
	for _, p := range top {
		if want := counts[p.Path]; !strings.HasPrefix(p.Path, "/often/") || p.Count > want || p.Count+total/maxTrackedPaths < want {
			t.Errorf("%s: got %d of %d", p.Path, p.Count, want)
		}
	}
}

func TestWhatIsShownOfATarget(t *testing.T) {
	for target, want := range map[string]string{
		"/guides/how-to-train-a-model-in-2-days":             "/guides/how-to-train-a-model-in-2-days",
		"/2026/10/12/a%20b;x/../<b>":                         "/2026/10/12/a%20b;x/../<b>",
		"/a?key=value":                                       "/a",
		"/a#key":                                             "/a",
		"https://user:word@other.example/":                   "*",
		"/a;jsessionid=abc/b":                                "/a;jsessionid=[…]/b",
		"/reset/" + fake.Chars(fake.Hex, 32):                 "/reset/[…]",
		"/s/123e4567-e89b-12d3-a456-426614174000":            "/s/[…]",
		"/k/" + fake.SlackToken():                            "/k/[…]",
		"/u/ada%40example.org":                               "/u/[…]",
		"/\u202e\xff":                                        "/\ufffd\ufffd",
		strings.Repeat("/ab", 41):                            strings.Repeat("/ab", 39) + "/a…",
		strings.Repeat("/ab", 36) + "/" + fake.GitHubToken(): strings.Repeat("/ab", 36) + "/[…]",
	} {
		if got := showPath(pathOf(target)); got != want {
			t.Errorf("%q: got %q, want %q", target, got, want)
		}
	}
	if got := showError(errors.New("https://u:p@a.example/odexa.json?key=k: status 500")); got != "https://a.example/odexa.json: status 500" {
		t.Errorf("got %q", got)
	}
}

func TestRecentVerdictsNameTheRulesThatDecided(t *testing.T) {
	r := NewRecorder()
	for _, path := range []string{"/private/a", "/licensed/a"} {
		r.Verdict(judged("Googlebot", path))
	}
	got := map[string]string{}
	for _, d := range r.recent() {
		got[d.Path] = fmt.Sprint(d.Refusal, d.Purposes, d.Rules)
	}
	if got["/private/a"] != "403 [search_indexing] [private]" || got["/licensed/a"] != "401 [search_indexing] [licensed]" {
		t.Errorf("got %v", got)
	}
}

func TestRecentRuleDecisions(t *testing.T) {
	for want, summary := range map[string]inspect.Summary{
		"":                                    {Decision: oar.EffectNone, Trace: []inspect.Step{step("A", oar.Passed)}},
		"block enforce 403 [A:fired]":         {Decision: oar.EffectBlock, Status: 403, Trace: []inspect.Step{step("B", oar.Passed), step("A", oar.Fired)}},
		"block monitor 0 [A:monitored_fired]": {Decision: oar.EffectNone, Trace: []inspect.Step{step("A", oar.MonitoredFired)}},
		"failed enforce 503 [A:errored]":      {Decision: oar.EffectBlock, Status: 503, Err: errors.ErrUnsupported, Trace: []inspect.Step{step("A", oar.Errored)}},
	} {
		r, got := NewRecorder(), ""
		r.Inspection(judged("Firefox", "/"), &summary)
		for _, d := range r.recent() {
			got += fmt.Sprintf("%s %s %d %v", d.Outcome, d.Mode, d.Refusal, d.Rules)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
