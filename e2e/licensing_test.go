package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var archive = policies.Rule{ID: "archive", Effect: "require_agreement", Paths: []string{"/archive/*"}}

// countingUpstream answers with the Authorization header that it got.
func countingUpstream(t *testing.T) (directive string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return "\nreverse_proxy " + testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, r.Header["Authorization"])
	}).URL, requests
}

func wantTokenError(t *testing.T, what string, got testkit.Response, status int, code string) {
	t.Helper()
	wantVerdict(t, what, got, status, "require_agreement")
	if challenge := got.Header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, `Bearer realm="odexa", error="`+code+`"`) {
		t.Errorf("%s: the challenge is %q", what, challenge)
	}
}

func TestGrants(t *testing.T) {
	g := publisher(t, archive)
	run(t, g, "odexa keygen --out keys")
	run(t, g, "odexa keygen --out stranger")
	g.Write("revoked", "")
	g.Write("other.json", policies.Site(policies.Origin).JSON())
	g.Write("lineage.json", policies.Policy{Origin: g.Origin, Lineage: "old", Rules: policies.Site("").Rules}.JSON())
	issue := func(change string) string {
		return "Authorization: Bearer " + run(t, g, "odexa grant --key keys/private.jwk --policy odexa.json --subject acme --ttl 1h "+
			"--actions retrieve,store "+change)
	}
	const scope = "--resources licensed --purposes search_indexing "
	upstream, requests := countingUpstream(t)
	c := g.Serve("odexa odexa.json {\ngrants keys/public.jwks\nrevoked revoked\nagreement_url https://publisher.example/licence\n}\n" +
		"handle /moved {\nrewrite * /licensed/a\n}" + upstream).Client(testkit.HTTP2)

	good := issue(scope)
	key, err := jwk.ParsePrivate(readFile(t, g.Dir, "keys/private.jwk"))
	if err != nil {
		t.Fatal(err)
	}
	past := time.Now().Add(-time.Hour)
	expired, _, err := grant.Issue(key, policies.Site(g.Origin).Parse(), grant.Agreement{
		Subject: "acme", Resources: []string{"licensed"}, Actions: odexa.Retrieve | odexa.Store, Purposes: odexa.SearchIndexing, Expires: past,
	}, past.Add(-time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"odexa-grant+jwt"}`)) + "." + strings.Split(good, ".")[1] + "."
	for what, header := range map[string]string{
		"expired": "Authorization: Bearer " + expired, "unsigned": "Authorization: Bearer " + unsigned, "not a grant": "Authorization: bearer abc",
		"wrong key": issue(scope + "--key stranger/private.jwk"), "wrong origin": issue(scope + "--policy other.json"), "wrong policy": issue(scope + "--policy lineage.json"),
	} {
		wantTokenError(t, what, c.Get(testkit.Googlebot, "/licensed/a", header), 401, "invalid_token")
	}
	wantTokenError(t, "another resource", c.Get(testkit.Googlebot, "/archive/a", good), 403, "insufficient_scope")
	wantTokenError(t, "another purpose", c.Get(testkit.ChatGPTUser, "/licensed/a", good), 403, "insufficient_scope")
	wantVerdict(t, "a prohibition", c.Get(testkit.GPTBot, "/licensed/a", good), 403, "prohibit")
	wantVerdict(t, "a twin of another resource", c.Get(testkit.Googlebot, "/ARCHIVE/a", good), 400, "invalid_request")
	if got := c.Get(testkit.Googlebot, "/licensed/a"); got.Header.Get("WWW-Authenticate") != `Bearer realm="odexa", agreement_url="https://publisher.example/licence"` {
		t.Errorf("without a token: %v", got)
	}
	if n := requests.Load(); n != 0 {
		t.Errorf("%d refused requests reached the upstream", n)
	}

	wantVerdict(t, "a rewrite without the grant", c.Get(testkit.Googlebot, "/moved"), 401, "require_agreement")
	for _, tc := range []struct{ agent, target, header, upstreamSees string }{
		{testkit.Googlebot, "/licensed/b", good, "[]"},
		{testkit.Googlebot, "/Licensed/b", good, "[]"},
		{testkit.Googlebot, "/moved", good, "[]"},
		{testkit.Googlebot, "/free", good, "[]"},
		{testkit.Googlebot, "/free", strings.Replace(good, "Bearer ", "bearer\t", 1), "[]"},
		{testkit.Browser, "/licensed/c", good, "[]"},
		{testkit.Googlebot, "/free", "Authorization: Bearer own", "[Bearer own]"},
		{testkit.Browser, "/private/a", "Authorization: Bearer own", "[Bearer own]"},
	} {
		if got := c.Get(tc.agent, tc.target, tc.header); got.Status != 200 || got.Body != tc.upstreamSees {
			t.Errorf("%s: got %d %s", tc.target, got.Status, got.Body)
		}
	}
	var entry struct{ Odexa struct{ Licensee string } }
	g.AccessLog("/licensed/b", &entry)
	if entry.Odexa.Licensee != "acme" || strings.Contains(g.Log(), strings.Split(good, ".")[2]) {
		t.Errorf("the log names %q, or holds the token", entry.Odexa.Licensee)
	}

	run(t, g, "odexa keygen --out keys --rotate")
	fresh := issue(scope + "--subject beta")
	testkit.Eventually(t, "the new key", func() bool { return c.Get(testkit.Googlebot, "/licensed/a", fresh).Status == 200 })
	wantVerdict(t, "the old key", c.Get(testkit.Googlebot, "/licensed/a", good), 200, "require_agreement")
	g.Write("revoked", "sub:acme\r\n")
	g.WaitLog("updated the revocations")
	wantTokenError(t, "revoked", c.Get(testkit.Googlebot, "/licensed/a", good), 401, "invalid_token")
	g.Write("odexa.json", policies.Site(g.Origin).With(policies.Rule{ID: "withdrawn", Effect: "prohibit", Paths: []string{"/licensed/*"}}).JSON())
	testkit.Eventually(t, "the policy in force now", func() bool { return c.Get(testkit.Googlebot, "/licensed/a", fresh).Status == 403 })
}

func TestIntrospection(t *testing.T) {
	g := publisher(t, archive)
	var calls atomic.Int32
	service := testkit.TLSUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		if id, secret, _ := r.BasicAuth(); id != "gateway" || secret != "from-file" || r.PostFormValue("token") == "failing" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{
			"active": r.PostFormValue("token") == "paid-for", "sub": "acme", "scope": "resource:licensed retrieve store search_indexing",
		})
	})
	upstream, _ := countingUpstream(t)
	g.Write("secret", "from-file\n")
	c := g.Serve("odexa odexa.json {\nintrospect " + service.URL + " {\nclient_id gateway\nclient_secret {file.secret}\nca ca.pem\n}\n}" + upstream).Client(testkit.HTTP1)
	const good = "Authorization: Bearer paid-for"

	wantVerdict(t, "a PUT", c.Do(c.Request("PUT", testkit.Googlebot, "/licensed/a", good)), 405, "invalid_request")
	wantVerdict(t, "a prohibition", c.Get(testkit.GPTBot, "/licensed/a", good), 403, "prohibit")
	if got := c.Get(testkit.Googlebot, "/free", "Authorization: Bearer own"); got.Body != "[Bearer own]" || calls.Load() != 0 {
		t.Errorf("the upstream got %s, and the service %d calls", got.Body, calls.Load())
	}
	for _, target := range []string{"/licensed/a", "/licensed/b", "/free"} {
		if got := c.Get(testkit.Googlebot, target, good); got.Status != 200 || got.Body != "[]" || calls.Load() != 1 {
			t.Errorf("%s: got %d %s after %d calls", target, got.Status, got.Body, calls.Load())
		}
	}
	wantTokenError(t, "another resource", c.Get(testkit.Googlebot, "/archive/a", good), 403, "insufficient_scope")
	wantTokenError(t, "an inactive token", c.Get(testkit.Googlebot, "/licensed/a", "Authorization: Bearer lapsed"), 401, "invalid_token")
	wantVerdict(t, "a failing service", c.Get(testkit.Googlebot, "/licensed/a", "Authorization: Bearer failing"), 503, "require_agreement")
	g.Reload()
	if got := g.Client(testkit.HTTP1).Get(testkit.Googlebot, "/free", good); got.Body != "[]" {
		t.Errorf("after a reload the upstream got %s", got.Body)
	}
	if strings.Contains(g.Log(), "paid-for") {
		t.Error("the log holds the token")
	}
}

func TestBadAgreementsFailValidation(t *testing.T) {
	g := publisher(t)
	const verify, terms = "odexa {\nverify\n}", " {\nresources licensed\npurposes search_indexing\nuntil 2999-01-01\n}"
	for _, tc := range []struct{ global, option, want string }{
		{"", "agreement Googlebot" + terms, "turn on `verify`"},
		{verify, "agreement Nobody" + terms, "the registry has no such crawler"},
		{verify, "agreement Bytespider" + terms, "nothing can verify this crawler"},
		{verify, "agreement Googlebot" + strings.Replace(terms, "licensed", "licenced", 1), `no resource with the id "licenced"`},
		{verify, "agreement Googlebot" + strings.Replace(terms, "2999-01-01", "01/02/2999", 1), "until is YYYY-MM-DD"},
		{verify, "agreement Googlebot", "resources, purposes and until are required"},
		{"", "revoked odexa.json", "revoked needs grants or introspect"},
		{"", "grants odexa.json", "odexa.json: "},
	} {
		if got := g.Validate(tc.global, g.Site("odexa odexa.json {\n"+tc.option+"\n}")); got.OK || !strings.Contains(got.Stderr, tc.want) {
			t.Errorf("%s: got %v", tc.option, got)
		}
	}
}
