package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestRevisionsContinueWhileTheStorageCannotBeWritten(t *testing.T) {
	g := publisher(t)
	past := map[string]string{}
	// restart publishes a file that always says revision 1, and checks every revision so far.
	restart := func(path string, want int64) {
		t.Helper()
		policy := policies.Site(g.Origin).With(policies.Rule{ID: "edit", Effect: "prohibit", Paths: []string{path}})
		g.Write("odexa.json", policy.JSON())
		c := g.Serve("odexa odexa.json\nrespond served").Client(testkit.HTTP1)
		defer g.Kill()
		policy.Revision = want
		got := c.Get(testkit.Browser, "/odexa.json")
		wantBody(t, "the policy", got, 200, policy.JSON())
		wantVerdict(t, "the edit", c.Get(testkit.Googlebot, path), 403, "prohibit")
		wantBody(t, "a reader", c.Get(testkit.Browser, path), 200, "served")
		past[got.Header.Get("Content-Location")] = got.Body
		for location, body := range past {
			wantBody(t, location, c.Get(testkit.Browser, location), 200, body)
		}
	}
	remove := func(pattern string) {
		t.Helper()
		paths, _ := filepath.Glob(filepath.Join(g.Dir, pattern))
		if len(paths) != 1 || os.RemoveAll(paths[0]) != nil {
			t.Fatalf("could not remove %s", pattern)
		}
	}

	restart("/a", 1)
	restart("/b", 2)
	remove("data/caddy/odexa/policies/*/*/head.json")
	restart("/b", 2)
	if _, err := os.Stat(filepath.Join(g.Dir, "config/caddy/odexa")); err == nil {
		t.Error("the config directory was written although the storage works")
	}

	// A file in place of the lock folder stops every write, even for root.
	remove("data/caddy/locks")
	g.Write("data/caddy/locks", "")
	restart("/b", 2)
	restart("/c", 3)
	g.WaitLog("its revision could not be stored")
	restart("/d", 4)
	restart("/b", 5)

	remove("data/caddy/locks")
	restart("/b", 5)
	restart("/e", 6)
}
