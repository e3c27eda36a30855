package gate

import (
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func TestTheConfigCreditsOnlyARetentionThatCanBeHonoured(t *testing.T) {
	const stores = odexa.Retrieve | odexa.Store
	for _, tc := range []struct {
		actions  odexa.Actions
		purposes odexa.Purposes
		seconds  int64
		want     Outcome
	}{
		{stores, odexa.ModelTraining, 0, "unsupported"},
		{stores, odexa.ModelTraining, 86400, "unsupported"},
		{odexa.Retrieve, odexa.ModelFineTuning, 86400, "unsupported"},
		{stores, odexa.SearchIndexing, 0, "unsupported"},
		{stores, odexa.SearchIndexing, 86400, "permit"},
		{odexa.Retrieve, odexa.PublicRetrieval, 0, "permit"},
	} {
		policy := Policy{Policy: policies.Policy{Rules: []policies.Rule{
			{ID: "open", Effect: "permit", Paths: []string{"/*"}},
			{ID: "kept", Effect: "permit", Paths: []string{"/kept/*"}, Duties: []odexa.Obligation{{Type: odexa.Retention, Seconds: tc.seconds}}},
		}}.Parse()}
		crawler := func(supported odexa.Duties) identity.Client {
			op := odexa.Operation{Actions: tc.actions, Purposes: tc.purposes, Supported: supported}
			client := identity.ForCrawler(&registry.Crawler{Token: everything.Subject, Operations: []odexa.Operation{op}})
			client.Proof = identity.Verified
			client.Bound = true
			return client
		}
		selfDeclared := identity.Client{Agent: true, Declared: crawler(odexa.Retention).Own[0]}
		for name, credit := range map[string]struct {
			gate   Gate
			client identity.Client
			want   Outcome
		}{
			"assume_obligations":   {Gate{Assumed: odexa.Retention}, crawler(0), tc.want},
			"an agent entry":       {Gate{}, crawler(odexa.Retention), tc.want},
			"a standing agreement": {Gate{Standing: []Standing{{everything, odexa.Retention}}}, crawler(0), tc.want},
			"its own declaration":  {Gate{}, selfDeclared, "permit"},
		} {
			direct := request(&credit.gate, policy, credit.client, "GET", "/kept/a")
			rewritten := credit.gate.Rewritten(request(&credit.gate, policy, credit.client, "GET", "/a"), &credit.client, "/kept/a", false, now)
			if direct.Outcome != credit.want || rewritten.Outcome != credit.want || direct.Refused() && direct.Detail != impossibleRetention {
				t.Errorf("%v by %s: got %s, and %s after a rewrite: %s", tc, name, direct.Outcome, rewritten.Outcome, direct.Detail)
			}
		}
	}
}
