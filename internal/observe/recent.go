package observe

import (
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

// event is a decision as it was recorded. Masking and formatting are costly, so
// they wait until someone asks for it as a Decision.
type event struct {
	at                     time.Time
	method, origin, target string
	client                 identity.Client

	// byRules is set for a decision of the OAR rules, and clear for an Odexa verdict.
	byRules         bool
	monitored       bool
	outcome, detail string
	status          int
	cause           error
	decisions       []odexa.Decision
	agreement       *grant.Agreement
	steps           []string
}

// newEvent returns an event that describes the request, and as yet no decision.
func newEvent(ex *exchange.Exchange) event {
	e := event{at: time.Now(), method: ex.Method, target: ex.Target, client: ex.Client}
	if ex.OriginFault == nil {
		e.origin = ex.Origin
	}
	return e
}

// ring keeps the latest events.
type ring struct {
	mu     sync.Mutex
	added  uint64
	events [maxRecent]event
}

func (r *ring) add(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events[r.added%maxRecent] = e
	r.added++
}

func (r *ring) snapshot() []event {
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
	events := slices.Concat(r.served.snapshot(), r.refused.snapshot(), r.ruled.snapshot())
	slices.SortFunc(events, func(a, b event) int { return b.at.Compare(a.at) })
	decisions := make([]Decision, len(events))
	for i := range events {
		decisions[i] = events[i].show()
	}
	return decisions
}

func (e *event) show() Decision {
	d := Decision{
		Time:     e.at.UTC(),
		By:       "odexa",
		Client:   e.client.Kind(),
		Agent:    showText(e.client.Name, maxShownName),
		Identity: e.client.Proof.String(),
		Doubt:    showError(e.client.Doubt),
		Method:   showText(e.method, maxShownName),
		Origin:   e.origin,
		Path:     showPath(pathOf(e.target)),
		Outcome:  e.outcome,
		Mode:     modeName(e.monitored),
		Refusal:  e.status,
		Detail:   showText(e.detail, maxShownMessage),
		Cause:    showError(e.cause),
		Rules:    append([]string{}, e.steps...),
	}
	if e.byRules {
		d.By = "oar"
		return d
	}
	var purposes odexa.Purposes
	for _, decision := range e.decisions {
		purposes |= decision.Operation.Purposes
		for rule := range decision.Rules() {
			// A permit that a prohibition overrode is not a reason for the outcome.
			if rule.Effect.String() == e.outcome || decision.Outcome == odexa.Unsupported {
				d.Rules = append(d.Rules, rule.ID)
			}
		}
	}
	slices.Sort(d.Rules)
	d.Rules = slices.Compact(d.Rules)
	d.Purposes = purposes.Words()
	if e.agreement != nil {
		d.Licensee = e.agreement.Subject
	}
	return d
}
