package forwardauth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func TestALongProblemIsSentWithoutItsLists(t *testing.T) {
	policy := policies.Site(policies.Origin).Parse()
	decision := policy.Evaluate(policies.Origin+"/private/a", odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.SearchIndexing}, policy.IssuedAt)
	problem := func(detail int) string {
		w := httptest.NewRecorder()
		v := gate.Verdict{Outcome: "prohibit", Status: http.StatusForbidden, Detail: strings.Repeat("a", detail), Decisions: []odexa.Decision{decision}}
		(&Endpoint{Guard: new(site.Guard)}).refuseForNginx(w, &v, policies.Origin)
		return w.Header().Get(problemHeader)
	}
	room := 3000 - len(problem(1)) + 1
	if at, past := problem(room), problem(room+1); len(at) != 3000 || !strings.Contains(at, "rule_ids") || strings.Contains(past, "rule_ids") {
		t.Errorf("at the limit %s, and past it %s", at, past)
	}
}
