package forwardauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func TestALongProblemIsSentWithoutItsLists(t *testing.T) {
	policy := policies.Site(policies.Origin).Parse()
	decision := policy.Evaluate(policies.Origin+"/private/a", odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.SearchIndexing}, policy.IssuedAt)
	problem := func(detail int) string {
		w := httptest.NewRecorder()
		v := gate.Verdict{Outcome: "prohibit", Status: http.StatusForbidden, Detail: strings.Repeat("a", detail), Decisions: []odexa.Decision{decision}}
		newNginxRefusal(&v, policies.Origin).send(w)
		return w.Header().Get(problemHeader)
	}
	room := 3000 - len(problem(1)) + 1
	if at, past := problem(room), problem(room+1); len(at) != 3000 || !strings.Contains(at, "rule_ids") || strings.Contains(past, "rule_ids") {
		t.Errorf("at the limit %s, and past it %s", at, past)
	}
}

func TestARefusalThatLostItsPlaceIsWrittenAgain(t *testing.T) {
	var recent recentRefusals
	for range 2 {
		for n := range len(recent) + 1 {
			// An operation is the part of a decision that a test can vary freely.
			op := odexa.Operation{Actions: odexa.Actions(n % 16), Purposes: odexa.Purposes(n / 16 % 64), Supported: odexa.Duties(n / 1024)}
			w, detail := httptest.NewRecorder(), fmt.Sprint("refusal ", n)
			recent.get(&gate.Verdict{Status: http.StatusForbidden, Detail: detail, Decisions: []odexa.Decision{{Operation: op}}}, policies.Origin).send(w)
			if got := w.Header().Get(problemHeader); !strings.Contains(got, `"`+detail+`"`) {
				t.Fatalf("%s was answered with %s", detail, got)
			}
		}
	}
}
