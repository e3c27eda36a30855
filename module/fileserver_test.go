package module

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

// For any request target that we permit, the file that Caddy's file_server
// serves is not a prohibited one. It is set up at its most forgiving.
func FuzzPermittedTargetsServeNoProhibitedFile(f *testing.F) {
	root := f.TempDir()
	for content, names := range map[string][]string{
		"open":       {"index.html", "pub/a", "pub/My File", "team/a"},
		"prohibited": {"private/x", "private/index.html", "private/a b", "s.txt", "s.txt.gz", "team/index.html", "board/index.txt", "é/x"},
	} {
		for _, name := range names {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				f.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				f.Fatal(err)
			}
			f.Add("/" + strings.ReplaceAll(name, " ", "%20"))
		}
	}
	for _, target := range []string{"/pub/../private/x", "/pub/%2e%2e/s.txt/", "/pub/a#/../../s.txt", "/team", "/board/", "/%c3%a9/x?", "https://h/private/x"} {
		f.Add(target)
	}
	ctx, cancel := caddy.NewContext(caddy.Context{Context: context.Background()})
	defer cancel()
	files := &fileserver.FileServer{Root: root, CanonicalURIs: new(false)}
	if err := files.Provision(ctx); err != nil {
		f.Fatal(err)
	}
	policy := gate.Policy{Policy: policies.Site(policies.Origin).With(policies.Rule{
		ID: "closed", Effect: "prohibit", Paths: []string{"/s.txt", "/team/index.html", "/board/", "/%C3%A9/*"},
	}).Parse()}
	g, client := gate.Gate{}, identity.ForCrawler(registry.Builtin().Lookup("Googlebot"))

	serve := func(raw string) (body string, permitted bool) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + raw + " HTTP/1.1\r\nHost: h\r\n\r\n")))
		if err != nil {
			return "", false
		}
		target := gate.NewTarget(r.Method, policies.Origin, caddyhost.RawTarget(r, r.Host))
		verdict, w := g.Decide(policy, &client, &target, time.Unix(1e9, 0)), httptest.NewRecorder()
		_ = files.ServeHTTP(w, caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, nil), nil) // an error serves nothing
		return w.Body.String(), !verdict.Refused()
	}
	if body, permitted := serve("/pub/a"); body != "open" || !permitted {
		f.Fatalf("an open file: %q, %v", body, permitted)
	}
	if body, _ := serve("/pub/../team"); body != "prohibited" {
		f.Fatalf("the file server is stricter than assumed: %q", body)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if body, permitted := serve(raw); permitted && strings.Contains(body, "prohibited") {
			t.Fatalf("%q is permitted, and serves a prohibited file", raw)
		}
	})
}
