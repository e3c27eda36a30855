package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestGuardExample(t *testing.T) {
	t.Parallel()
	g, current, next := testkit.NewGateway(t), rand.Text(), rand.Text()
	g.Env = []string{"CDN_RANGES=192.0.2.0/24 127.0.0.1", "ORIGIN_SECRET=" + current, "ORIGIN_SECRET_NEXT=" + next}
	g.Write("odexa.json", testkit.Example(t, "cdn-origin/odexa.json", policies.Origin, g.Origin))
	startExample(g, testkit.Example(t, "cdn-origin/Caddyfile", "publisher.example {", g.Origin+" {\ntls cert.pem key.pem", "127.0.0.1:8080", echoAddress(t)))
	for _, protocol := range protocols {
		for _, tc := range []struct {
			agent, target string
			secrets       []string
			status        int
		}{
			{testkit.Browser, "/a", []string{current}, 200},
			{testkit.Googlebot, "/a", []string{next}, 200},
			{testkit.Browser, "/a", []string{"a client's guess", next}, 200},
			{testkit.GPTBot, "/a", []string{current}, 403},
			{testkit.Browser, "/a", nil, 403},
			{testkit.Browser, "/a", []string{""}, 403},
			{testkit.Browser, "/a", []string{current + "x"}, 403},
			{testkit.Browser, "/a", []string{current[1:]}, 403},
			{testkit.Browser, "/odexa.json", nil, 403},
		} {
			c := g.Client(protocol)
			req := c.Request(http.MethodGet, tc.agent, tc.target)
			req.Header["X-Origin-Secret"] = tc.secrets
			if got := c.Do(req); got.Status != tc.status || strings.Contains(got.Body, "X-Origin-Secret") {
				t.Errorf("%s with %d secrets: want %d, got %d %s", tc.target, len(tc.secrets), tc.status, got.Status, got.Body)
			}
		}
	}
	var entry struct {
		OriginGuard string `json:"origin_guard"`
	}
	g.AccessLog("/odexa.json", &entry)
	if entry.OriginGuard != "header" {
		t.Errorf("the access log names the check %q", entry.OriginGuard)
	}
	if log := g.Log(); strings.Contains(log, current[1:]) || strings.Contains(log, next) || strings.Contains(log, "not trusted") {
		t.Error("the log has a secret, or calls the CDN untrusted")
	}
}

func TestGuardKeepsItsSecretFromEveryLog(t *testing.T) {
	t.Parallel()
	g, secret := testkit.NewGateway(t), rand.Text()
	g.Write("secret", "\ufeff"+secret+"\r\n\r\n")
	g.Start("debug\nservers {\nlog_credentials\n}", g.Site(fmt.Sprintf("log console {\nformat console\n}\n"+
		"origin_guard {\nheader x-origin-secret {file.secret}\n}\nreverse_proxy 127.0.0.1:%d", testkit.Port(t))))
	for range 2 {
		if got := g.Client(testkit.HTTP2).Get(testkit.Browser, "/a", "X-Origin-Secret: "+secret); got.Status != 502 {
			t.Errorf("got %d, want the dead upstream's 502", got.Status)
		}
		g.Reload()
	}
	g.WaitLog("http.log.error")
	g.WaitLog(`"X-Origin-Secret":["REDACTED"]`)
	g.Stop()
	if strings.Contains(g.Log(), secret) {
		t.Error("the log has the secret")
	}
}

func TestGuardComesBeforeEveryAnswer(t *testing.T) {
	t.Parallel()
	g, secret := testkit.NewGateway(t), rand.Text()
	g.Write("www/odexa.json", policies.Site(g.Origin).JSON())
	g.Write("www/page.html", `page {{httpInclude "/part.txt"}}`)
	g.Write("www/part.txt", "and part")
	g.Serve("root www\nredir /old /new\nrespond /health 200\ntemplates\nfile_server\nodexa upstream\n" +
		"handle_errors {\nrespond \"the error page\"\n}\norigin_guard {\nheader X-Origin-Secret " + secret + "\n}")
	c := g.Client(testkit.HTTP1)
	for _, tc := range []struct {
		method, agent, target string
		status                int
		body                  string
	}{
		{"GET", testkit.Browser, "/old", 302, ""},
		{"GET", testkit.Browser, "/health", 200, ""},
		{"GET", testkit.Browser, "/page.html", 200, "page and part"},
		{"GET", testkit.Googlebot, "/part.txt", 200, "and part"}, // needs the gateway's own fetch of the policy
		{"GET", testkit.Browser, "/missing", 404, "the error page"},
		{strings.Repeat("X", 33), testkit.Browser, "/part.txt", 405, "the error page"}, // Caddy refuses it ahead of all routes
	} {
		if got := c.Do(c.Request(tc.method, tc.agent, tc.target, "X-Origin-Secret: "+secret)); got.Status != tc.status || got.Body != tc.body {
			t.Errorf("%s through the CDN: got %d %s", tc.target, got.Status, got.Body)
		}
		if got := c.Do(c.Request(tc.method, tc.agent, tc.target)); got.Status != 403 || got.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s round the CDN: got %d %s", tc.target, got.Status, got.Body)
		}
	}
}

func TestGuardRangesGoByThePeer(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]int{
		"ranges 192.0.2.0/24":                         403,
		"ranges 127.0.0.0/8\nranges 192.0.2.0/24":     200,
		"ranges static private_ranges":                200,
		"ranges 127.0.0.1\nheader X-Origin-Secret xy": 403,
	} {
		g := testkit.NewGateway(t)
		g.Start("servers {\ntrusted_proxies static 127.0.0.1\n}", g.Site("origin_guard {\n"+options+"\n}\nrespond 200"))
		if got := g.Client(testkit.HTTP1).Get(testkit.Browser, "/", "X-Forwarded-For: 192.0.2.1"); got.Status != want {
			t.Errorf("%s: got %d, want %d", options, got.Status, want)
		}
	}
}

func TestGuardClientCertificate(t *testing.T) {
	t.Parallel()
	for names, want := range map[string]int{"": 200, "cdn.example LOCALHOST": 200, "cdn.example": 403} {
		g := testkit.NewGateway(t)
		g.Start("", g.Origin+" {\ntls cert.pem key.pem {\nclient_auth {\nmode verify_if_given\ntrust_pool file ca.pem\n}\n}\n"+
			"origin_guard {\nclient_certificate "+names+"\n}\nrespond 200\n}")
		certificate, err := tls.LoadX509KeyPair(filepath.Join(g.Dir, "cert.pem"), filepath.Join(g.Dir, "key.pem"))
		if err != nil {
			t.Fatal(err)
		}
		cdn := g.Client(testkit.HTTP2)
		cdn.Transport.(*http.Transport).TLSClientConfig.Certificates = []tls.Certificate{certificate}
		if with, without := cdn.Get(testkit.Browser, "/"), g.Client(testkit.HTTP2).Get(testkit.Browser, "/"); with.Status != want || without.Status != 403 {
			t.Errorf("names %q: got %d with a certificate and %d without", names, with.Status, without.Status)
		}
	}
}

func TestGuardConfigErrors(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("blank", " \r\n")
	g.Write("two-lines", "one\ntwo\n")
	for options, want := range map[string]string{
		"":                                 "at least one of",
		"header X-Secret":                  "a name and one or two secrets",
		"header X-Secret a b c":            "a name and one or two secrets",
		`header X-Secret ""`:               "secret 1 is empty",
		"header X-Secret a {env.UNSET}":    "secret 2 has a placeholder that is empty",
		"header X-Secret {file.missing}":   "secret 1 has a placeholder that is empty",
		"header X-Secret {file.blank}":     "secret 1 has a placeholder that is empty",
		"header X-Secret {file.two-lines}": "line break",
		"header X_Secret a":                "letters, digits and hyphens",
		"ranges 300.0.0.0/8":               "300.0.0.0/8",
		"ranges static":                    "one or more addresses",
		"client_certificate":               "client_auth",
	} {
		if result := g.Validate("", g.Site("origin_guard {\n"+options+"\n}")); result.OK || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: want %q, got %s", options, want, result.Stderr)
		}
	}
}

func TestUntrustedCDNIsReportedOnce(t *testing.T) {
	for name, directive := range map[string]string{"odexa": "odexa odexa.json", "origin_guard": "origin_guard {\nranges 127.0.0.1\n}"} {
		t.Run(name, func(t *testing.T) {
			g := publisher(t).Serve(directive + "\nrespond 200")
			for _, target := range []string{"/1", "/2", "/3"} {
				g.Client(testkit.HTTP1).Get(testkit.Browser, target, "CF-Connecting-IP: 192.0.2.1", "X-Forwarded-For: 192.0.2.1")
			}
			g.AccessLog("/3", new(struct{}))
			if n := strings.Count(g.Log(), "trusted_proxies static <its ranges>"); n != 1 {
				t.Errorf("the log says what to configure %d times", n)
			}
		})
	}
}
