package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

const globalMonitor = "odexa {\nmode monitor\n}"

func TestHandlersInheritTheGlobalMode(t *testing.T) {
	g := publisher(t)
	upstream := testkit.Upstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, leakyText) }).URL
	site := func(odexaOptions, oarOptions string) string {
		return g.Site(fmt.Sprintf("odexa odexa.json {\n%s\n}\noar builtin:secrets {\n%s\n}\nreverse_proxy %s", odexaOptions, oarOptions, upstream))
	}
	g.Start(globalMonitor, site("", ""))
	g.WaitLog("monitor mode is on")

	for i, tc := range []struct {
		odexaOptions, oarOptions string
		odexaMode, oarMode       string
		privateStatus            int
		body                     string
	}{
		{"", "", "monitor", "monitor", 200, leakyText},
		{"mode enforce", "", "enforce", "monitor", 403, leakyText},
		{"", "mode enforce", "monitor", "enforce", 200, cleanText},
	} {
		g.Configure(globalMonitor, site(tc.odexaOptions, tc.oarOptions))
		g.Reload()
		c, target := g.Client(testkit.HTTP2), fmt.Sprint("/page", i)
		if got := c.Get(testkit.Googlebot, "/private/a"); got.Status != tc.privateStatus {
			t.Errorf("%+v: a prohibited page got %d", tc, got.Status)
		}
		wantBody(t, target, c.Get(testkit.Googlebot, target), 200, tc.body)

		var entry struct{ Odexa, OAR struct{ Mode string } }
		g.AccessLog(target, &entry)
		if entry.Odexa.Mode != tc.odexaMode || entry.OAR.Mode != tc.oarMode {
			t.Errorf("case %d: the log has the modes %+v", i, entry)
		}
		status := adminClient(t, g).Get("", "/odexa/status").Body
		if !strings.Contains(status, `"source":"file","mode":"`+tc.odexaMode+`"`) || !strings.Contains(status, `"monitoring":true`) {
			t.Errorf("case %d: the status does not show the mode: %s", i, status)
		}
	}
}

func TestCheckInheritsTheGlobalMode(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{"": "204", "mode enforce": "403 prohibit"} {
		_, c := checkEndpoint(t, globalMonitor, "from caddy\n"+options)
		if got := checkAnswer(t, c.Get(testkit.Googlebot, "/check", subrequest("caddy", "/private/a")...)); got != want {
			t.Errorf("with %q: got %s, want %s", options, got, want)
		}
	}
}

func TestProxyInheritsTheGlobalMode(t *testing.T) {
	t.Parallel()
	site := startPolicedSite(t).route("/leak", answering(200, "text/plain", leakyText))
	for options, want := range map[string]int{"": 200, "mode enforce": 403} {
		p := newCrawlProxy(t)
		p.Start(globalMonitor, p.site(searchProxy+options, "oar builtin:secrets"))
		if got := p.get(site.URL, "/private/a"); got.Status != want {
			t.Errorf("with %q: got %d, want %d", options, got.Status, want)
		}
		wantBody(t, "the proxy's rules", p.get(site.URL, "/leak"), 200, leakyText)
	}
}

func TestAnUnknownGlobalModeFailsTheLoad(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	got := g.Run("validate", "--config", g.Write("caddy.json", `{"apps":{"odexa":{"mode":"watch"}}}`))
	if got.OK || !strings.Contains(got.Stderr, "mode is enforce or monitor") {
		t.Errorf("%+v", got)
	}
}
