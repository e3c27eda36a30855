package reply

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// DecisionHeader carries the outcome in every answer to an agent.
const DecisionHeader = "Odexa-Decision"

// Decision adds the headers of every answer to an agent: the outcome, and the
// link to the origin's policy (Odexa §2).
func Decision(h http.Header, v *gate.Verdict, origin string) {
	values := []string{string(v.Outcome), "<" + origin + odexa.PolicyPath + `>; rel="` + odexa.LinkRelation + `"`}
	if v.Agreement != nil && !v.Refused() {
		values[0] += ";agreed"
	}
	h[DecisionHeader] = values[0:1:1]
	if links := h["Link"]; len(links) == 0 {
		h["Link"] = values[1:]
	} else if !slices.Contains(links, values[1]) {
		h["Link"] = append(slices.Clip(links), values[1])
	}
}

// Refuse answers a request with its verdict and the reasons for it.
func Refuse(w http.ResponseWriter, v *gate.Verdict, origin string) {
	Refusal(w.Header(), v, origin).Write(w)
}

// Refusal sets the headers that belong to a verdict, and returns its problem.
func Refusal(h http.Header, v *gate.Verdict, origin string) *Problem {
	Decision(h, v, origin)
	if v.Status == http.StatusMethodNotAllowed {
		h["Allow"] = []string{"GET, HEAD"}
	}
	if v.Status == http.StatusUnauthorized || v.TokenError != "" {
		h["Www-Authenticate"] = []string{challenge(v)}
	}
	p := NewProblem(v.Status, v.Detail).String("outcome", string(v.Outcome)).String("error", v.TokenError).String("agreement_url", v.AgreementURL)
	if v.Policy != nil {
		p.String("policy_id", v.Policy.ID).name("revision")
		p.body = strconv.AppendInt(p.body, v.Policy.Revision, 10)
	}
	p.tuples(v.Decisions)
	if obligations := v.Obligations(); len(obligations) > 0 {
		if list, err := json.Marshal(obligations); err == nil {
			p.JSON("obligations", list)
		}
	}
	return p
}

// challenge is the WWW-Authenticate value of RFC 6750 §3.
func challenge(v *gate.Verdict) string {
	value := `Bearer realm="odexa"`
	if v.TokenError != "" {
		value += `, error="` + v.TokenError + `"`
	}
	if v.AgreementURL != "" {
		value += `, agreement_url="` + v.AgreementURL + `"`
	}
	return value
}

// tuples lists each tuple's outcome and rules. Words and rule ids have no
// character that JSON escapes.
func (p *Problem) tuples(decisions []odexa.Decision) {
	p.raw(`,"tuples":[`)
	for _, d := range decisions {
		for action, purpose := range d.Operation.Tuples() {
			tuple := d.Tuple(action, purpose)
			p.comma()
			p.raw(`{"action":"`, action.String(), `","purpose":"`, purpose.String(), `","outcome":"`, tuple.Outcome.String(), `","rule_ids":[`)
			for rule := range tuple.Rules() {
				p.comma()
				p.raw(`"`, rule.ID, `"`)
			}
			p.raw("]}")
		}
	}
	p.raw("]")
}

func (p *Problem) comma() {
	if p.body[len(p.body)-1] != '[' {
		p.body = append(p.body, ',')
	}
}
