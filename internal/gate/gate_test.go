package gate

import (
	"fmt"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var (
	now       = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	googlebot = identity.ForCrawler(registry.Builtin().Lookup("Googlebot"))
	site      = Policy{Policy: policies.Site(policies.Origin).With(
		policies.Rule{ID: "home", Effect: "prohibit", Paths: []string{"/"}},
		policies.Rule{ID: "kept", Effect: "permit", Paths: []string{"/kept/*"}, Duties: []odexa.Obligation{{Type: odexa.Retention}}},
	).Parse()}
	everything = grant.Agreement{
		Subject: "Googlebot", Resources: []string{grant.AnyResource}, Actions: odexa.AllActions, Purposes: odexa.AllPurposes, Expires: now.Add(time.Second),
	}
)

func decide(g *Gate, client identity.Client, raw string) Verdict {
	target := NewTarget("GET", policies.Origin, raw)
	return g.Decide(site, &client, &target, now)
}

func TestOnlyABoundProofOpensAStandingAgreement(t *testing.T) {
	g := &Gate{Standing: []Standing{{Agreement: everything}}}
	for _, tc := range []struct {
		proof  identity.Proof
		bound  bool
		status int
	}{{identity.Verified, true, 0}, {identity.Verified, false, 401}, {identity.Claimed, false, 401}, {identity.Failed, false, 401}} {
		client := googlebot
		client.Proof, client.Bound = tc.proof, tc.bound
		if v := decide(g, client, "/licensed/a"); v.Status != tc.status || (v.Agreement != nil) != (tc.status == 0) {
			t.Errorf("%v: got %+v", tc, v)
		}
	}
}

func TestAnAgreementLiftsNoOtherRefusal(t *testing.T) {
	dataset := identity.ForCrawler(registry.Builtin().Lookup("CCBot"))
	for _, tc := range []struct {
		client identity.Client
		target string
		want   Outcome
	}{{googlebot, "/private/a", "prohibit"}, {googlebot, "/kept/a", "unsupported"}, {dataset, "/a", "no_grant"}, {googlebot, "/Private/a", "invalid_request"}} {
		tc.client.Agreement = &everything
		if v := decide(new(Gate), tc.client, tc.target); v.Outcome != tc.want || !v.Refused() {
			t.Errorf("%s: got %s %d", tc.target, v.Outcome, v.Status)
		}
	}
}

func TestRewritten(t *testing.T) {
	g := new(Gate)
	for path, want := range map[string]string{
		"/index.php":          "permit 0",
		"/My File (1).pdf":    "permit 0",
		"/index.html":         "invalid_request 400",
		"../private/x":        "prohibit 403",
		`/a\..\private\x`:     "prohibit 403",
		"/private/My File":    "prohibit 403",
		"/%70rivate/x":        "invalid_request 400",
		"/a/..;/private/x":    "invalid_request 400",
		"/a?/../../private/x": "prohibit 403",
		"/licensed/a":         "require_agreement 401",
		"/kept/a":             "unsupported 403",
	} {
		v := g.Rewritten(decide(g, googlebot, "/a"), &googlebot, path, false, now)
		if got := fmt.Sprint(v.Outcome, " ", v.Status); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestAnExactDirectoryGrantsNoSpacedName(t *testing.T) {
	policy := Policy{Policy: policies.Policy{Rules: []policies.Rule{{ID: "some", Effect: "permit", Paths: []string{"/", "/docs/*"}}}}.Parse()}
	for raw, want := range map[string]Outcome{"/Board%20Papers/q3.txt": "no_grant", "/%64ocs/My%20Files/a": "permit"} {
		target := NewTarget("GET", policies.Origin, raw)
		if v := new(Gate).Decide(policy, &googlebot, &target, now); v.Outcome != want {
			t.Errorf("%s: got %s", raw, v.Outcome)
		}
	}
}

func TestAURLWithAnExactSelectorIsNoTwin(t *testing.T) {
	policy := Policy{Policy: policies.Policy{Rules: []policies.Rule{
		{ID: "open", Effect: "permit", Paths: []string{"/*", "/", "/jobs"}},
		{ID: "closed", Effect: "prohibit", Paths: []string{"/index.php", "/jobs/*"}},
	}}.Parse()}
	g := new(Gate)
	for _, tc := range []struct {
		raw, rewritten string
		status         int
	}{
		{"/", "", 0}, {"/jobs", "", 0}, {"/jobs?page=2", "", 0}, {"/", "/index.html", 0},
		{"/Jobs", "", 400}, {"/index.html", "", 400}, {"/jobs/", "", 403}, {"/", "/JOBS/a", 400}, {"/jobs", "/jobs/index.html", 403},
	} {
		target := NewTarget("GET", policies.Origin, tc.raw)
		v := g.Decide(policy, &googlebot, &target, now)
		if tc.rewritten != "" {
			v = g.Rewritten(v, &googlebot, tc.rewritten, false, now)
		}
		if v.Status != tc.status {
			t.Errorf("%v: got %d", tc, v.Status)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	policy := Policy{Policy: policies.Largest(policies.Origin).Parse()}
	g := new(Gate)
	b.ReportAllocs()
	for b.Loop() {
		target := NewTarget("GET", policies.Origin, "/section-120/archive-2/2026/06/a-long-title?page=2")
		if v := g.Decide(policy, &googlebot, &target, now); v.Refused() {
			b.Fatal(v.Outcome)
		}
	}
}
