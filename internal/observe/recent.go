package observe

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxRecent is how many decisions of each kind are kept.
const maxRecent = 50

// event is a decision as it is cheapest to keep. It is made fit to show only
// when someone looks.
type event struct {
	at                     time.Duration // since the Recorder began, which costs half of what time.Now does
	method, origin, target string
	name                   string
	agent                  bool
	proof                  identity.Proof
	doubt                  error

	outcome, detail    string
	status             int
	monitored, byRules bool
	cause              error
	decisions          []odexa.Decision
	agreement          *grant.Agreement
	steps              []string
}

func (e *event) describe(ex *exchange.Exchange, at time.Duration) {
	e.at, e.method, e.target = at, ex.Method, ex.Target
	e.name, e.agent, e.proof, e.doubt = ex.Client.Name, ex.Client.Agent, ex.Client.Proof, ex.Client.Doubt
	if ex.OriginFault == nil {
		e.origin = ex.Origin
	}
}

// ring keeps the latest events.
type ring struct {
	mu     sync.Mutex
	added  uint64
	events [maxRecent]event
}

func (r *ring) add(e *event) {
	r.mu.Lock()
	r.events[r.added%maxRecent] = *e
	r.added++
	r.mu.Unlock()
}

func (r *ring) held() []event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events[:min(r.added, maxRecent)])
}

// Decision is one request's verdict, or what the rules did to it.
type Decision struct {
	Time time.Time `json:"time"`
	// By is "odexa" for a verdict and "oar" for the rules.
	By       string `json:"by"`
	Client   string `json:"client"`
	Agent    string `json:"agent,omitempty"`
	Identity string `json:"identity"`
	Doubt    string `json:"identity_doubt,omitempty"`
	Method   string `json:"method"`
	Origin   string `json:"origin"`
	Path     string `json:"path"`
	Outcome  string `json:"outcome"`
	Mode     string `json:"mode"`
	// Refusal is the status that the client got or, in monitor mode, would have.
	Refusal int    `json:"refusal,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Cause   string `json:"cause,omitempty"`
	// Rules holds the ids of the policy's rules behind the outcome, or `<rule>:<outcome>` for OAR's.
	Rules    []string `json:"rules"`
	Purposes []string `json:"purposes,omitempty"`
	Licensee string   `json:"licensee,omitempty"`
}

// recent lists the decisions that are kept, latest first.
func (r *Recorder) recent() []Decision {
	events := slices.Concat(r.served.held(), r.refused.held(), r.ruled.held())
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(b.at, a.at) })
	decisions := make([]Decision, len(events))
	began := time.Now().UTC().Add(-time.Since(r.since)) // by the wall clock as it is set now
	for i := range events {
		decisions[i] = events[i].show(began)
	}
	return decisions
}

func (e *event) show(began time.Time) Decision {
	d := Decision{
		Time: began.Add(e.at), By: "odexa", Client: (&identity.Client{Agent: e.agent}).Kind(), Agent: showText(e.name, maxShownName),
		Identity: e.proof.String(), Doubt: showError(e.doubt), Method: showText(e.method, maxShownName), Origin: e.origin,
		Path: showPath(pathOf(e.target)), Outcome: e.outcome, Mode: modeName(e.monitored), Refusal: e.status,
		Detail: showText(e.detail, maxShownMessage), Cause: showError(e.cause), Rules: append([]string{}, e.steps...),
	}
	if e.byRules {
		d.By = "oar"
		return d
	}
	var purposes odexa.Purposes
	for _, decision := range e.decisions {
		purposes |= decision.Operation.Purposes
		for rule := range decision.Rules() {
			// A permit that a prohibition beat is no reason for the refusal.
			if rule.Effect.String() == e.outcome || decision.Outcome == odexa.Unsupported {
				d.Rules = append(d.Rules, rule.ID)
			}
		}
	}
	slices.Sort(d.Rules)
	d.Rules, d.Purposes = slices.Compact(d.Rules), purposes.Words()
	if e.agreement != nil {
		d.Licensee = e.agreement.Subject
	}
	return d
}
