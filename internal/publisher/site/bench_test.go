package site

import (
	"context"
	"crypto/ed25519"
	"net/http"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

type onePolicy struct{ policy *odexa.Policy }

func (s onePolicy) Policy(context.Context, string) (*odexa.Policy, error) { return s.policy, nil }
func (onePolicy) Statuses() []policycache.Status                          { return nil }

// The difference between the two targets is all that a repeated grant adds.
func BenchmarkJudge(b *testing.B) {
	policy := policies.Largest(policies.Origin).Parse()
	public, private, _ := ed25519.GenerateKey(nil)
	token, _, err := grant.Issue(private, policy, grant.Agreement{
		Subject: "acme", Resources: []string{"licensed"}, Actions: odexa.Retrieve | odexa.Store, Purposes: odexa.SearchIndexing, Expires: time.Now().Add(time.Hour),
	}, time.Now())
	if err != nil {
		b.Fatal(err)
	}
	keys := jwk.Set{jwk.Thumbprint(public): public}
	g := Guard{Policies: onePolicy{policy}, Tokens: NewTokens()}
	g.Tokens.Keys = func() jwk.Set { return keys }
	client := identity.ForCrawler(registry.Builtin().Lookup("Googlebot"))
	for target, credentials := range map[string][]string{"/free/a": nil, "/licensed/a": {"Bearer " + token}} {
		b.Run(target[1:], func(b *testing.B) {
			r := &http.Request{Header: http.Header{}}
			for b.Loop() {
				r.Header["Authorization"] = credentials
				ex := exchange.Exchange{Method: "GET", Target: target, Origin: policies.Origin, Secure: true, Client: client}
				g.Judge(r, &ex)
				if ex.Verdict.Refused() {
					b.Fatal(ex.Verdict.Detail)
				}
			}
		})
	}
}
