package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

// runDemo runs what `make demo` does with a binary, and tries what it prints.
func runDemo(t *testing.T, binary string) {
	demo := filepath.Join(t.TempDir(), "demo")
	mustFinish(t, testkit.Root(t), nil, "go", "build", "-o", demo, "./examples/publisher/demo")
	cmd := exec.Command(demo, "-caddy", binary, "-port", fmt.Sprint(testkit.Port(t)))
	cmd.Dir = testkit.Root(t)
	process := testkit.Spawn(t, cmd)
	process.WaitLog("Press Ctrl-C")

	command := regexp.MustCompile(`curl --cacert (\S+) -A \S+ (https://[^/]+)`).FindStringSubmatch(process.Log())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(readFile(t, command[1]))
	c := testkit.NewClient(t, command[2], testkit.HTTP2)
	c.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}

	if p := wantVerdict(t, "GPTBot", c.Get(testkit.GPTBot, "/"), 403, "prohibit"); !strings.Contains(fmt.Sprint(p.Tuples), "no-training") {
		t.Errorf("the reasons are %v", p)
	}
	wantVerdict(t, "Googlebot", c.Get(testkit.Googlebot, "/"), 200, "permit")
	if got := c.Get(testkit.Browser, "/guides/setup"); !strings.Contains(got.Body, "GITHUB_TOKEN=ghp_") {
		t.Errorf("a browser got %v", got)
	}
	if got := c.Get(testkit.ChatGPTUser, "/guides/setup"); !strings.Contains(got.Body, "<code>GITHUB_TOKEN=[REDACTED]</code>, or write to ops@publisher.example.") {
		t.Errorf("an agent got %v", got)
	}
	dashboard := testkit.NewClient(t, regexp.MustCompile(`Dashboard: (\S+)/`).FindStringSubmatch(process.Log())[1], testkit.HTTP1)
	testkit.Eventually(t, "the dashboard", func() bool {
		got, _ := dashboard.Try(dashboard.Request("GET", testkit.Browser, "/"))
		return got.Status == 200
	})
	process.Stop()
	if _, err := os.Stat(command[1]); err == nil {
		t.Error("the demo left its folder behind")
	}
}

func TestPublisherExample(t *testing.T) {
	t.Parallel()
	runDemo(t, testkit.Binary(t))
}

func TestLicensingExample(t *testing.T) {
	g := publisher(t)
	// The example's names become loopback ones, and its list a local one.
	local := strings.NewReplacer(
		"https://publisher.example", g.Origin,
		"publisher.example {", g.Origin+" {\ntls cert.pem key.pem\nbind 127.0.0.1",
		"reverse_proxy 127.0.0.1:8080", echoUpstream(t),
		"\todexa {", fmt.Sprintf("admin off\nauto_https off\nservers {\ntrusted_proxies static 127.0.0.1\n}\nodexa {\nagent GPTBot {\nip_ranges %s\n}", addressList(t)),
		"addresses GPTBot", "addresses GPTBot\nca ca.pem")
	for _, name := range []string{"Caddyfile", "odexa.json", "revoked.txt"} {
		g.Write(name, local.Replace(string(readFile(t, testkit.Root(t), "examples/licensing", name))))
	}
	var token string // the commands are the ones in the Caddyfile's comment
	for _, command := range regexp.MustCompile(`#   caddy ((?:.*\\\n#)?.*)`).FindAllSubmatch(readFile(t, g.Dir, "Caddyfile"), -1) {
		token = run(t, g, strings.ReplaceAll(string(command[1]), "\\\n#", ""))
	}
	c := g.StartWith("--config", "Caddyfile").Client(testkit.HTTP2)

	const use = "Odexa-Use: actions=(retrieve store), purposes=(internal_knowledge)"
	wantVerdict(t, "without a grant", c.Get("acme", "/archive/a", use), 401, "require_agreement")
	wantVerdict(t, "with one", c.Get("acme", "/archive/a", use, "Authorization: Bearer "+token), 200, "require_agreement")
	testkit.Eventually(t, "GPTBot to be let in", func() bool { return c.Get(testkit.GPTBot, "/archive/a", "X-Forwarded-For: 203.0.113.1").Status == 200 })
	wantVerdict(t, "a client that borrows its name", c.Get(testkit.GPTBot, "/archive/a"), 403, "unsupported")
}

func TestRedactionExample(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	if err := os.CopyFS(g.Dir, os.DirFS(filepath.Join(testkit.Root(t), "examples", "redaction"))); err != nil {
		t.Fatal(err)
	}
	g.Write("site/leak.txt", leakyText)
	g.StartWith()
	c := testkit.NewClient(t, fmt.Sprint("http://localhost:", g.Port), testkit.HTTP1)
	page, err := os.ReadFile(filepath.Join(g.Dir, "site", "index.html"))
	if err != nil {
		t.Fatal(err)
	}
	forVisitors := strings.Replace(string(page), "SEC-20417", "[internal ticket]", 1)
	forAgents := strings.NewReplacer("press%40example.org", redacted, "press&#64;example.org", redacted, "+1 415 555 0134", redacted,
		"</body>", "Licensed under CC BY 4.0: credit Example Press and link to this page.</body>").Replace(forVisitors)
	wantBody(t, "a visitor", c.Get(testkit.Browser, "/"), 200, forVisitors)
	wantBody(t, "an agent", c.Get(testkit.GPTBot, "/"), 200, forAgents)
	wantBody(t, "plain text", c.Get(testkit.GPTBot, "/leak.txt"), 200, cleanText)
}
