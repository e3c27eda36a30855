// Package explain describes a verdict step by step, for `odexa explain` and the dashboard.
package explain

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Question is a request to explain.
type Question struct {
	// Agent is a registry token or a whole User-Agent.
	Agent string
	// Use is the value of an Odexa-Use header, or empty.
	Use    string
	Method string
	// URL is absolute, or a path on the policy's origin.
	URL string
}

// Explanation is a verdict and how it was reached.
type Explanation struct {
	Outcome   gate.Outcome `json:"outcome"`
	Forwarded bool         `json:"forwarded"`
	// Status is that of the refusal.
	Status      int                `json:"status,omitempty"`
	Detail      string             `json:"detail,omitempty"`
	URL         string             `json:"url,omitempty"`
	Tuples      []Tuple            `json:"tuples"`
	Obligations []odexa.Obligation `json:"obligations"`
	Steps       []Step             `json:"steps"`
}

// Tuple is the outcome for one action and purpose.
type Tuple struct {
	Action  string        `json:"action"`
	Purpose string        `json:"purpose"`
	Outcome odexa.Outcome `json:"outcome"`
	RuleIDs []string      `json:"rule_ids"`
}

// NewTuple describes the decision on one tuple.
func NewTuple(d odexa.Decision) Tuple {
	return Tuple{d.Operation.Actions.String(), d.Operation.Purposes.String(), d.Outcome, d.RuleIDs()}
}

// Step is one finding on the way to a verdict.
type Step struct {
	Name string `json:"step"`
	Text string `json:"text"`
}

func (e *Explanation) step(name, format string, args ...any) {
	e.Steps = append(e.Steps, Step{name, fmt.Sprintf(format, args...)})
}

// Explain gives the gateway's verdict on a request, step by step.
func Explain(judge *survey.Judge, crawlers *registry.Registry, q Question) Explanation {
	client, target := q.client(crawlers), q.target(judge.Policy.Origin)
	v := judge.Decide(&client, &target)
	e := Explanation{
		Outcome: v.Outcome, Forwarded: !v.Refused(), Status: v.Status, Detail: v.Detail, URL: v.URL.String(),
		Tuples: []Tuple{}, Obligations: append([]odexa.Obligation{}, v.Obligations()...),
	}
	e.explainClient(&client)
	if !client.Agent {
		return e
	}
	e.explainTarget(judge, &target)
	if !gate.NeedsPolicy(&client, &target) || client.Fault != nil || target.Fault != nil || target.Spaced && !judge.Gate.SpacesAsParent {
		return e
	}
	e.explainPolicy(judge)
	if v.Decisions == nil { // the URL itself passed
		e.step("aliases", "the policy lets this spelling through, but servers commonly treat it as one that the policy restricts")
		return e
	}
	e.explainDecisions(v.Decisions)
	if !v.Refused() {
		e.step("aliases", "no other spelling of the URL is restricted; if the site rewrites it, that URL is examined too")
	}
	return e
}

func (q Question) client(crawlers *registry.Registry) identity.Client {
	header := http.Header{"User-Agent": {q.Agent}}
	if use := strings.TrimSpace(strings.TrimPrefix(q.Use, identity.UseHeader+":")); use != "" {
		header.Set(identity.UseHeader, use)
	}
	return identity.Claim(crawlers, header)
}

var originPart = regexp.MustCompile(`^[^/]*//[^/?]*`)

func (q Question) target(policyOrigin string) gate.Target {
	raw, _, _ := strings.Cut(q.URL, "#") // a client does not send the fragment
	origin := policyOrigin
	if !strings.HasPrefix(raw, "/") {
		given := originPart.FindString(raw)
		var err error
		if origin, err = odexa.ParseOrigin(given); err != nil {
			return gate.Target{Method: q.Method, Fault: err}
		}
		if raw = raw[len(given):]; !strings.HasPrefix(raw, "/") {
			raw = "/" + raw
		}
	}
	return gate.NewTarget(q.Method, origin, raw)
}

func (e *Explanation) explainClient(client *identity.Client) {
	switch crawler := client.Crawler; {
	case !client.Agent:
		e.step("client", "a visitor: it names no crawler in the registry and declares no use, so the policy does not govern it")
	case crawler == nil:
		e.step("client", "an agent, because it sends %s", identity.UseHeader)
	case crawler.ControlOnly:
		e.step("client", "%s (%s, %s), which sends no requests: only robots.txt can tell it this, as `robots merge` does", crawler.Token, crawler.Operator, crawler.Use)
	default:
		e.step("client", "%s (%s, %s), an agent in the registry", crawler.Token, crawler.Operator, crawler.Use)
	}
	for _, op := range client.Own {
		e.step("use", "%s for %s, from the registry", op.Actions, op.Purposes)
	}
	if client.Fault != nil {
		e.step("use", "%v", client.Fault)
	} else if op := client.Declared; op.Actions != 0 {
		e.step("use", "%s for %s, declared", op.Actions, op.Purposes)
	}
}

func (e *Explanation) explainTarget(judge *survey.Judge, target *gate.Target) {
	switch {
	case target.Fault != nil:
		e.step("url", "rejected: %v", target.Fault)
	case target.Spaced && judge.Gate.SpacesAsParent:
		e.step("url", "%s has %%20, so it is judged as its directory is", target.URL)
	case target.Spaced:
		e.step("url", "rejected: the core does not accept %%20; `unsupported_urls parent` would judge it as its directory")
	case target.IsOpen():
		e.step("url", "%s is open to everyone, whatever the policy", target.URL)
	case target.URL.Origin != judge.Policy.Origin:
		e.step("url", "%s is not on the policy's origin, %s, so nothing in the policy applies", target.URL, judge.Policy.Origin)
	default:
		e.step("url", "%s, in canonical form", target.URL)
	}
}

func (e *Explanation) explainPolicy(judge *survey.Judge) {
	p, state := judge.Policy, "in force"
	if !judge.InForce() {
		state = "NOT in force: it is valid"
	}
	e.step("policy", "revision %d of %s, %s from %s until %s", p.Revision, p.ID, state,
		p.IssuedAt.Format(odexa.TimeLayout), p.ExpiresAt.Format(odexa.TimeLayout))
}

func (e *Explanation) explainDecisions(decisions []odexa.Decision) {
	if !decisions[0].Evaluated() {
		return
	}
	var ids []string
	for resource := range decisions[0].Resources() {
		ids = append(ids, resource.ID)
	}
	if ids == nil {
		ids = []string{"none selects the URL"}
	}
	e.step("resources", "%s", strings.Join(ids, ", "))
	for _, d := range decisions {
		for action, purpose := range d.Operation.Tuples() {
			tuple := d.Tuple(action, purpose)
			e.Tuples = append(e.Tuples, NewTuple(tuple))
			e.step("rules", "%s for %s: %s (%s)", action, purpose, tuple.Outcome, reasons(tuple))
		}
	}
	for _, obligation := range e.Obligations {
		text, _ := obligation.MarshalJSON() // an obligation of a valid policy has a form
		if slices.ContainsFunc(decisions, func(d odexa.Decision) bool { return d.Duties()&^d.Operation.Supported&obligation.Type != 0 }) {
			text = append(text, ", which the client does not declare"...)
		}
		e.step("duties", "%s", text)
	}
}

func reasons(tuple odexa.Decision) string {
	var rules []string
	for rule := range tuple.Rules() {
		rules = append(rules, rule.ID+" says "+rule.Effect.String())
	}
	if rules == nil {
		return "no rule matches"
	}
	return strings.Join(rules, ", ")
}
