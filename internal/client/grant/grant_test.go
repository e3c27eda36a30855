package grant

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const origin = "https://publisher.example"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	now      = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) // as synctest's clock starts
	key      = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	otherKey = ed25519.NewKeyFromSeed([]byte(strings.Repeat("x", ed25519.SeedSize)))
	keys     = must(jwk.ParseSet(must(jwk.MarshalSet(jwk.Public(key)))))
	policy   = must(odexa.ParsePolicy([]byte(`{
	"protocol_version": "1.2.0-draft.1", "policy_id": "https://publisher.example/p", "revision": 1,
	"origin": "https://publisher.example", "default": "no_grant",
	"issued_at": "1999-01-01T00:00:00Z", "expires_at": "2001-01-01T00:00:00Z",
	"resources": [
		{"id": "site", "selectors": [{"type": "directory_prefix", "path": "/", "query": "any"}]},
		{"id": "docs", "selectors": [{"type": "directory_prefix", "path": "/docs/", "query": "any"}]},
		{"id": "premium", "selectors": [{"type": "directory_prefix", "path": "/docs/premium/", "query": "any"}]},
		{"id": "secret", "selectors": [{"type": "exact", "path": "/docs/secret", "query": "any"}]}],
	"rules": [
		{"id": "open", "resource_ids": ["site"], "actions": ["retrieve"], "purposes": ["internal_knowledge", "public_retrieval"], "effect": "permit", "obligations": []},
		{"id": "paid", "resource_ids": ["docs", "premium"], "actions": ["retrieve", "store"], "purposes": ["internal_knowledge", "search_indexing", "model_training"], "effect": "require_agreement", "obligations": []},
		{"id": "closed", "resource_ids": ["secret"], "actions": ["retrieve"], "purposes": ["internal_knowledge"], "effect": "prohibit", "obligations": []},
		{"id": "no-training", "resource_ids": ["site"], "actions": ["retrieve"], "purposes": ["model_training"], "effect": "prohibit", "obligations": []}]}`)))
)

func terms(resources ...string) Agreement {
	return Agreement{Subject: "Acme Ltd", Resources: resources, Actions: odexa.Retrieve, Purposes: odexa.InternalKnowledge, Expires: now.Add(time.Hour)}
}

func issue(key ed25519.PrivateKey) (token, id string) {
	token, a, err := Issue(key, policy, terms("docs"), now)
	return must(token, err), a.ID
}

func decide(path string, actions odexa.Actions, purposes odexa.Purposes) odexa.Decision {
	return policy.Evaluate(origin+path, odexa.Operation{Actions: actions, Purposes: purposes}, now)
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		resource, path string
		actions        odexa.Actions
		purposes       odexa.Purposes
		want           bool
	}{
		{"docs", "/docs/a", odexa.Retrieve, odexa.InternalKnowledge, true},
		{"docs", "/docs/a", odexa.Retrieve, odexa.InternalKnowledge | odexa.PublicRetrieval, true},
		{"docs", "/docs/a", odexa.Retrieve | odexa.Store, odexa.InternalKnowledge, false},
		{"docs", "/docs/a", odexa.Retrieve, odexa.SearchIndexing, false},
		{"docs", "/docs/premium/a", odexa.Retrieve, odexa.InternalKnowledge, false},
		{"premium", "/docs/premium/a", odexa.Retrieve, odexa.InternalKnowledge, true},
		{"premium", "/docs/a", odexa.Retrieve, odexa.InternalKnowledge, false},
		{"site", "/docs/a", odexa.Retrieve, odexa.InternalKnowledge, false},
		{AnyResource, "/docs/premium/a", odexa.Retrieve, odexa.InternalKnowledge, true},
		{AnyResource, "/docs/secret", odexa.Retrieve, odexa.InternalKnowledge, false},
		{AnyResource, "/docs/a", odexa.Retrieve | odexa.Transform, odexa.InternalKnowledge, false},
	} {
		a, d := terms(c.resource), decide(c.path, c.actions, c.purposes)
		if a.Covers(d, now) != c.want || a.Covers(d, a.Expires) {
			t.Errorf("%+v", c)
		}
	}
	twin := policy.Twins(must(odexa.ParseURL(origin+"/DOCS/a")), odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.InternalKnowledge})
	if !new(terms("docs")).Covers(twin, now) || new(terms("site")).Covers(twin, now) {
		t.Error("a twin is not judged as the resource that it spells")
	}
}

func TestIssueRefuses(t *testing.T) {
	for want, change := range map[string]func(*Agreement){
		`no resource "*"`:              func(a *Agreement) { a.Resources = []string{AnyResource} },
		`rule "closed" prohibits`:      func(a *Agreement) { a.Resources = []string{"docs", "secret"} },
		`rule "no-training" prohibits`: func(a *Agreement) { a.Purposes |= odexa.ModelTraining },
		"no rule":                      func(a *Agreement) { a.Actions |= odexa.Transform },
		"at least one":                 func(a *Agreement) { a.Purposes = 0 },
		"future":                       func(a *Agreement) { a.Expires = time.Time{} },
		"subject":                      func(a *Agreement) { a.Subject = "a\nb" },
		"exceed":                       func(a *Agreement) { a.Resources = strings.Fields(strings.Repeat("docs ", 1000)) },
	} {
		a := terms("docs")
		change(&a)
		if token, _, err := Issue(key, policy, a, now); token != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestVerifyRefuses(t *testing.T) {
	good, _ := issue(key)
	foreign, _ := issue(otherKey)
	parts := strings.Split(good, ".")
	header := func(alg string) string {
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":%q,"typ":%q,"kid":%q}`, alg, tokenType, jwk.Thumbprint(jwk.Public(key))))
	}
	var original claims
	if err := must(jwt.ParseSigned(good, algorithms)).Claims(jwk.Public(key), &original); err != nil {
		t.Fatal(err)
	}
	with := func(change func(*claims)) string {
		c := original
		change(&c)
		return must(sign(key, tokenType, c))
	}
	for _, c := range []struct {
		token, reason string
		shaped        bool
	}{
		{header("none") + "." + parts[1] + ".", "not a grant", true},
		{header("HS256") + "." + parts[1] + "." + parts[2], "not a grant", true},
		{foreign, "key set", true},
		{parts[0] + "." + parts[1] + "." + strings.Split(foreign, ".")[2], "signature", true},
		{parts[0], "not a grant", true},
		{must(sign(key, "JWT", original)), "not a grant", false},
		{"the-site's-own", "not a grant", false},
		{with(func(c *claims) { c.Audience = jwt.Audience{"https://other.example"} }), "another origin", true},
		{with(func(c *claims) { c.PolicyID += "2" }), "another policy", true},
		{with(func(c *claims) { c.Expiry = jwt.NewNumericDate(now) }), "expired", true},
		{with(func(c *claims) { c.NotBefore = c.Expiry }), "not yet", true},
		{with(func(c *claims) { c.Expiry = nil }), "claim", true},
		{with(func(c *claims) { c.ID = "" }), "claim", true},
		{with(func(c *claims) { c.Actions = []string{"all"} }), "claim", true},
	} {
		_, err := NewVerifier().Verify(c.token, policy, keys, nil, now)
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), c.reason) || Shaped(c.token) != c.shaped {
			t.Errorf("got %v and shaped %v, want %s", err, Shaped(c.token), c.reason)
		}
	}
}

func TestCachedGrantEndsAtOnce(t *testing.T) {
	token, id := issue(key)
	v := NewVerifier()
	a := must(v.Verify(token, policy, keys, must(ParseRevocations([]byte("other\nsub:Acme\n# "+id))), now))
	if a.Subject != "Acme Ltd" || a.ID != id || !a.Covers(decide("/docs/a", odexa.Retrieve, odexa.InternalKnowledge), now) {
		t.Errorf("%+v", a)
	}
	if _, err := v.Verify(token, policy, keys, nil, a.Expires); !errors.Is(err, errExpired) {
		t.Errorf("at expiry: %v", err)
	}
	if _, err := v.Verify(token, policy, jwk.Set{}, nil, now); !errors.Is(err, errUnknownKey) {
		t.Errorf("without its key: %v", err)
	}
	for _, file := range []string{id, "\uFEFF" + id + " # left\r\n", "# old\r" + id + "\r", "\n\t" + token + "\n", "Sub: Acme Ltd # unpaid"} {
		if _, err := v.Verify(token, policy, keys, must(ParseRevocations([]byte(file))), now); !errors.Is(err, errRevoked) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	token, _ := issue(otherKey)
	f.Add(token)
	f.Add("sub: a # b\r\nid")
	f.Fuzz(func(t *testing.T, text string) {
		revoked, _ := ParseRevocations([]byte(text))
		if _, err := NewVerifier().Verify(text, policy, keys, revoked, now); !errors.Is(err, ErrInvalid) {
			t.Fatalf("got %v", err)
		}
	})
}

func BenchmarkRepeatGrant(b *testing.B) {
	token, _ := issue(key)
	v, revoked := NewVerifier(), must(ParseRevocations([]byte("a\nsub:b")))
	d := decide("/docs/a", odexa.Retrieve, odexa.InternalKnowledge)
	token = strings.Clone(token)
	for b.Loop() {
		if !Shaped(token) || !must(v.Verify(token, policy, keys, revoked, now)).Covers(d, now) {
			b.Fatal("refused")
		}
	}
}
