package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestAnEmptiedRevocationFileRestoresNothing(t *testing.T) {
	const site = "odexa odexa.json {\ngrants keys/public.jwks\nrevoked revoked\n}\nrespond served"
	g := publisher(t)
	token := licensedGrant(t, g)
	status := func() int { return g.Client(testkit.HTTP1).Get(testkit.Googlebot, "/licensed/a", token).Status }
	wantRevoked := func(when string, reports int) {
		t.Helper()
		testkit.Eventually(t, "the report "+when, func() bool { return strings.Count(g.Log(), "could not update the revocations") >= reports })
		if got := status(); got != 401 {
			t.Fatalf("%s, the grant got %d", when, got)
		}
	}

	g.Write("revoked", "")
	g.Serve(site).WaitLog("the revocation file is empty")
	if got := status(); got != 200 {
		t.Fatalf("with a file that was always empty, the grant got %d", got)
	}
	g.Write("revoked", "SUB: “Licensee” # unpaid\r\n")
	g.WaitLog("updated the revocations")
	wantRevoked("after the edit", 0)
	g.Write("revoked", "")
	wantRevoked("after emptying", 1)
	g.Reload()
	wantRevoked("after a reload", 2)
	g.Kill()
	g.Serve(site)
	wantRevoked("after a restart", 1)
	if err := os.Remove(filepath.Join(g.Dir, "revoked")); err != nil {
		t.Fatal(err)
	}
	wantRevoked("after removal", 2)
	g.Write("revoked", "# Nobody is revoked.\n")
	testkit.Eventually(t, "the grant's return", func() bool { return status() == 200 })
}

func TestEmptiedPoliciesKeysAndRulesStayInForce(t *testing.T) {
	g := publisher(t)
	token := licensedGrant(t, g)
	g.Write("rules.yaml", string(readFile(t, testkit.Root(t), "internal/content/inspect/packs/secrets.yaml")))
	g.Write("www/licensed/a.txt", leakyText)
	g.Serve("odexa odexa.json {\ngrants keys/public.jwks\n}\noar rules.yaml\nroot www\nfile_server")
	for _, name := range []string{"odexa.json", "keys/public.jwks", "rules.yaml"} {
		g.Write(name, "\n")
	}
	for _, what := range []string{"policy", "grant keys", "rules"} {
		g.WaitLog("could not update the " + what)
	}
	wantBody(t, "after emptying", g.Client(testkit.HTTP1).Get(testkit.Googlebot, "/licensed/a.txt", token), 200, cleanText)
}
