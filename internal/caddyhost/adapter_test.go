package caddyhost

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// The tests in this file state what the package assumes about the JSON that Caddy
// makes from a Caddyfile.

// adaptSite returns the provisioned server of a site that has these directives.
func adaptSite(t *testing.T, directives string) *Server {
	t.Helper()
	adapted, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte("http://:1 {\n"+directives+"\n}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	_, routes, _ := strings.Cut(string(adapted), `"routes":`)
	return provision(t, hooks{}, `"routes":`+strings.TrimSuffix(routes, "}}}}}"))
}

func TestCaddysAuthenticationDirectivesAreRecognised(t *testing.T) {
	s := adaptSite(t, "basic_auth {\n}\nforward_auth 127.0.0.1:9 {\nuri /a\n}\nreverse_proxy 127.0.0.1:9")
	var got []bool
	s.walk(s.Routes, place{}, func(at place) {
		if !at.detour && at.name() != "subroute" {
			got = append(got, isLogin(at.handler))
		}
	})
	if !slices.Equal(got, []bool{true, true, false}) {
		t.Errorf("for basic_auth, forward_auth and reverse_proxy, isLogin gives %v", got)
	}
}

func TestResolveUndoesTheCaddyfilesFileShorthand(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(filepath.Join(".", "secret"), []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	var body string
	s := adaptSite(t, "respond {file.secret}")
	s.walk(s.Routes, place{}, func(at place) {
		if response, ok := at.handler.(*caddyhttp.StaticResponse); ok {
			body = response.Body
		}
	})
	if got, err := Resolve(body); got != "text" {
		t.Errorf("{file.secret} became %q, which gives %q, %v", body, got, err)
	}
}
