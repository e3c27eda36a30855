package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// unruly is an upstream whose every page holds a secret, and which on some
// paths stalls, lies about its length or dies.
func unruly(secret string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page := "<p>" + r.URL.Path + " " + secret + strings.Repeat("<p>filler", 500*rand.IntN(8))
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/stall":
			time.Sleep(time.Duration(rand.IntN(300)) * time.Millisecond)
		case "/short":
			w.Header().Set("Content-Length", strconv.Itoa(len(page)+10))
		case "/long":
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\nContent-Length: 60\r\n\r\n", page)
				conn.Close()
			}
			return
		case "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			page = strings.Repeat("data: "+secret+"\n\n", 5)
		}
		fmt.Fprint(w, page)
		if r.URL.Path == "/die" {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	}
}

// footprint is what a process holds.
type footprint struct{ goroutines, descriptors, heapKiB int }

// soakCacheKiB allows for the bounded caches and histories that the traffic fills.
const soakCacheKiB = 1 << 10

func measure(t *testing.T, g *testkit.Gateway, admin *testkit.Client) (f footprint) {
	number := func(target, pattern string) int {
		n, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(admin.Get("", target, "Connection: close").Body)[1])
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	for range 3 { // pools empty over two collections
		f.heapKiB = number("/debug/pprof/heap?gc=1&debug=1", `# HeapAlloc = (\d+)`) >> 10
	}
	f.goroutines = number("/debug/pprof/goroutine?debug=1", `total (\d+)`)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", g.Cmd.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	f.descriptors = len(open)
	return f
}

// soak is mixed traffic through a gateway whose config and files keep changing.
type soak struct {
	*testing.T
	g                         *testkit.Gateway
	secret                    string
	edits                     int
	served, redacted, refused atomic.Int64
}

func (s *soak) agent(c *testkit.Client) {
	closedTargets := []string{"/private/x", "/PRIVATE/x", "/moved"}
	targets := append([]string{"/page", "/page", "/stall", "/short", "/long", "/die", "/events"}, closedTargets...)
	userAgent, target := []string{testkit.Googlebot, testkit.Googlebot, testkit.GPTBot}[rand.IntN(3)], targets[rand.IntN(len(targets))]
	req := c.Request("GET", userAgent, target)
	if rand.IntN(5) == 0 {
		req.Header.Set("Range", "bytes=8-")
	}
	got, _ := c.Try(req) // an agent's request may fail; what did arrive must be clean
	closed := userAgent == testkit.GPTBot || slices.Contains(closedTargets, target)
	switch {
	case strings.Contains(got.Body, s.secret[8:24]): // a range or a short length may cut either end
		s.Errorf("%s leaked: %.200s", target, got.Body)
	case closed && (got.Status/100 == 2 || strings.Contains(got.Body, redacted)): // every page has a secret, and no refusal has
		s.Errorf("%s was delivered to %s: %d %.200s", target, userAgent, got.Status, got.Body)
	case strings.Contains(got.Body, redacted):
		s.redacted.Add(1)
	case got.Status == http.StatusForbidden:
		s.refused.Add(1)
	}
}

func (s *soak) visitor(c *testkit.Client) {
	target := []string{"/page", "/stall", "/private/x", "/events"}[rand.IntN(4)]
	got, err := c.Try(c.Request("GET", testkit.Browser, target))
	if err != nil || got.Status != 200 || !strings.Contains(got.Body, s.secret) {
		s.Errorf("a visitor's %s: %d %v", target, got.Status, err)
	}
	s.served.Add(1)
}

// write replaces the policy and the rules.
func (s *soak) write(broken bool) {
	policy := policies.Site(s.g.Origin).With(policies.Rule{ID: "edit", Effect: "prohibit", Paths: []string{fmt.Sprint("/edit-", s.edits)}}).JSON()
	rules := fmt.Sprintf("{oar: '1.0', id: COUNT_%d, kind: policy, anchor: tool.pre_invoke, effect: allow, on_fire: [increment_counter]}", s.edits%3)
	if broken {
		policy, rules = policy[:len(policy)/2], rules[:len(rules)/2]
	}
	s.g.Write("odexa.json", policy)
	s.g.Write("rules.yaml", rules)
}

// edit is write, and waits until the gateway has applied or rejected both files.
func (s *soak) edit(broken bool) {
	from, verb := len(s.g.Log()), map[bool]string{false: "updated the ", true: "could not update the "}[broken]
	s.write(broken)
	for _, message := range []string{verb + "policy", verb + "rules"} {
		testkit.Eventually(s, message, func() bool { return strings.Contains(s.g.Log()[from:], message) })
	}
}

func (s *soak) run(reloads int) {
	ctx, stop := context.WithCancel(s.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i := range 8 {
		c, visit := s.g.Client(protocols[i/2%2]), []func(*testkit.Client){s.agent, s.visitor}[i%2]
		clients.Go(func() {
			defer c.Transport.(*http.Transport).CloseIdleConnections()
			for ctx.Err() == nil && !s.Failed() {
				visit(c)
			}
		})
	}
	for n := 0; n < reloads && !s.Failed(); n++ {
		s.edits++
		if n%2 == 1 {
			s.edit(true)
			if s.g.Run("reload", "--force", "--config", "Caddyfile").OK {
				s.Error("a reload with broken files succeeded")
			}
		}
		s.edit(false)
		s.g.Reload()
	}
}

func TestSoak(t *testing.T) {
	reloads := map[string]int{"short": 10, "full": 100}[os.Getenv("SOAK")]
	if reloads == 0 {
		t.Skip("run `make soak`")
	}
	s := &soak{T: t, g: testkit.NewGateway(t), secret: fake.GitHubToken()}
	s.write(false)
	// Unlike other tests it sets no grace period, after which Caddy would cut requests off.
	// A closed HTTP/2 connection stays in memory until its write_idle timer has fired.
	s.g.Write("Caddyfile", fmt.Sprintf("{\nadmin 127.0.0.1:%d\nauto_https off\ndefault_bind 127.0.0.1\n"+
		"servers {\ntimeouts {\nwrite_idle 5s\n}\n}\n}\n", s.g.AdminPort)+s.g.Origin+" {\ntls cert.pem key.pem\nencode gzip\nodexa odexa.json\noar builtin:secrets builtin:pii rules.yaml\n"+
		"handle /moved {\nrewrite * /private/x\n}\nreverse_proxy "+testkit.Upstream(t, unruly(s.secret)).URL+" {\ntransport http {\nkeepalive 1s\n}\n}\n}")
	s.g.StartWith("--config", "Caddyfile")
	admin := adminClient(t, s.g)

	s.run(2)
	time.Sleep(6 * time.Second) // past write_idle and keepalive, so that no connection counts toward the baseline
	before := measure(t, s.g, admin)
	s.run(reloads)
	var after footprint
	defer func() {
		t.Logf("%d reloads; %d visitors served, %d redactions, %d refusals; before %+v, after %+v",
			reloads, s.served.Load(), s.redacted.Load(), s.refused.Load(), before, after)
	}()
	testkit.Eventually(t, "the footprint to return", func() bool {
		after = measure(t, s.g, admin)
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors && after.heapKiB <= before.heapKiB+soakCacheKiB
	})
	if s.served.Load() == 0 || s.redacted.Load() == 0 || s.refused.Load() == 0 {
		t.Error("some kind of traffic never got through")
	}
	for _, fault := range []string{"DATA RACE", "panic serving", s.secret} {
		if i := strings.Index(s.g.Log(), fault); i >= 0 {
			t.Errorf("the log has:\n%.4000s", s.g.Log()[i:])
		}
	}
}
