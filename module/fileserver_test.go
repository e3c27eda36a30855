package module

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"

	"github.com/odexa-gateway/caddy-odexa/internal/caddyhost"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// fileTree lists files by their content, which says whether the policy prohibits them.
var fileTree = map[string][]string{
	"open": {"index.html", "pub/a", "pub/My File", "team/a", "wiki/C++", "wiki/Who?", "wiki/a;b#c", "@ann/[slug].js", "pub/a|b"},
	"prohibited": {
		"private/x", "private/index.html", "private/a b", "private/a;b", "s.txt", "s.txt.gz", "team/index.html", "board/index.txt", "é/x",
		"@private/x", "@private/[a]?#", "wiki/Ender's_(draft)", "wiki/C++.html",
	},
}

var parameters = regexp.MustCompile(`;[^/]*`)

// The gate is compared with Caddy's file_server, set up at its most forgiving. A
// target that passes must serve no prohibited file, even where a second server decodes
// it again. An open file must be served under the spelling that a browser gives it.
func FuzzPermittedTargetsServeNoProhibitedFile(f *testing.F) {
	serve := fileServer(f)
	policy := gate.Policy{Policy: policies.Site(policies.Origin).With(policies.Rule{
		ID: "closed", Effect: "prohibit",
		Paths: []string{"/s.txt", "/team/index.html", "/board/", "/%C3%A9/*", "/@private/*", "/wiki/Ender's_(draft)", "/wiki/C++.html"},
	}).Parse()}
	client := identity.ForCrawler(registry.Builtin().Lookup("Googlebot"))
	passes := func(r *http.Request) bool {
		target := gate.NewTarget(r.Method, policies.Origin, caddyhost.RawTarget(r, r.Host))
		verdict := new(gate.Gate).Decide(policy, &client, &target, time.Unix(1e9, 0))
		return !verdict.Refused()
	}

	for content, names := range fileTree {
		for _, name := range names {
			// encodeURIComponent escapes as much as QueryEscape, and a browser as little as a URL does.
			fully := "/" + strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(name))
			for _, raw := range []string{fully, (&url.URL{Path: "/" + name}).EscapedPath()} {
				if r := readGet(raw); serve(r) != content || passes(r) != (content == "open") {
					f.Errorf("%s serves %q, and passes: %t", raw, serve(r), passes(r))
				}
				f.Add(raw)
			}
		}
	}
	if got := serve(readGet("/pub/../team")); got != "prohibited" {
		f.Fatalf("the file server is stricter than assumed: %q", got)
	}
	for _, raw := range []string{
		"/pub/../private/x", "/pub/%2e%2e/s.txt/", "/pub/a#/../../s.txt", "/team", "/board/", "/%c3%a9/x?", "https://h/private/x",
		"/s.txt%3Fx", "/s.txt%23", "/s.txt%3Bx", "/%40private%3F/x", "/é/x", "/s.txt?a|b", "/a%20b/..%3F/s.txt",
		"/team;%3F/index.html%3Fx", "/team%3B%23/index.html%23", "/team/;jsessionid=1", "/pub/;x", "/pub/..;/s.txt",
	} {
		f.Add(raw)
	}

	f.Fuzz(func(t *testing.T, raw string) {
		r := readGet(raw)
		if r == nil || !passes(r) {
			return
		}
		for _, path := range secondReadings(raw, r.URL) {
			r.URL = &url.URL{Path: path}
			if strings.Contains(serve(r), "prohibited") {
				t.Fatalf("%q passes, and as %q it serves a prohibited file", raw, path)
			}
		}
	})
}

// secondReadings lists the paths that a server behind the gateway may take a target for.
func secondReadings(raw string, u *url.URL) []string {
	// A servlet container removes each segment's parameters, before or after it decodes.
	early, _ := url.PathUnescape(parameters.ReplaceAllString(u.EscapedPath(), ""))
	paths := []string{u.Path, early, parameters.ReplaceAllString(u.Path, "")}
	for _, path := range slices.Clone(paths) {
		for _, delimiter := range []string{"?", "#", ";"} {
			// In a canonical URL, a raw ; starts one segment's parameters and does not end the path.
			if before, _, _ := strings.Cut(path, delimiter); delimiter != ";" || !strings.Contains(raw, ";") {
				paths = append(paths, before)
			}
		}
	}
	return paths
}

// readGet returns the request that net/http makes of a raw target, or nil if it refuses it.
func readGet(raw string) *http.Request {
	r, _ := http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + raw + " HTTP/1.1\r\nHost: h\r\n\r\n")))
	return r
}

// fileServer writes fileTree, and returns a function that gives the body which a request gets.
func fileServer(tb testing.TB) func(*http.Request) string {
	root := tb.TempDir()
	for content, names := range fileTree {
		for _, name := range names {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				tb.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				tb.Fatal(err)
			}
		}
	}
	ctx, cancel := caddy.NewContext(caddy.Context{Context: context.Background()})
	tb.Cleanup(cancel)
	files := &fileserver.FileServer{Root: root, CanonicalURIs: new(false)}
	if err := files.Provision(ctx); err != nil {
		tb.Fatal(err)
	}
	return func(r *http.Request) string {
		w := httptest.NewRecorder()
		_ = files.ServeHTTP(w, caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, nil), nil) // An error serves nothing.
		return w.Body.String()
	}
}
