package reply

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestAKeptRefusalIsTheOneThatWouldBeWritten(t *testing.T) {
	var clients []identity.Client
	for _, name := range []string{"Googlebot", "GPTBot", "CCBot", "OAI-SearchBot"} {
		client := identity.ForCrawler(registry.Builtin().Lookup(name))
		clients = append(clients, client)
		client.TokenFault = errors.New("the token has expired")
		clients = append(clients, client)
	}
	var refusals Refusals
	for _, source := range []policies.Policy{policies.Site(policies.Origin), policies.Largest(policies.Origin)} {
		policy := gate.Policy{Policy: source.Parse()}
		for _, g := range []gate.Gate{{}, {AgreementURL: "https://a.example/buy"}, {}} {
			for _, raw := range []string{"/", "/private/a", "/Private/a", "/licensed/a", "/licensed/a%20b", "/a%2Fb"} {
				for _, client := range clients {
					target := gate.NewTarget("GET", policies.Origin, raw)
					v := g.Decide(policy, &client, &target, time.Now())
					if got, want := refusals.Document(&v), ProblemOf(&v).JSON(); !bytes.Equal(got, want) {
						t.Errorf("%s for %s: got %s, want %s", raw, client.Name, got, want)
					}
				}
			}
		}
		if len(refusals.documents) == 0 || refusals.policy != policy.Policy {
			t.Error("the refusals of the latest policy are not kept")
		}
	}
}
