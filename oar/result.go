package oar

import "github.com/odexa-gateway/caddy-odexa/oar/detect"

// Result is the decision for one occurrence, and how it was reached. A Result
// that is passed to Evaluate again reuses its slices.
type Result struct {
	// Effect is the decision: block, transform, nudge, warn or none.
	Effect Effect
	// Rule is the rule whose identifiers the decision carries, and Copy is its
	// rendered copy. Both are nil for EffectNone.
	Rule *Rule
	Copy Copy
	// Failed is set when the decision is a block because that rule could not
	// be evaluated, and Cause says why. Rule is then Failed or its substitute.
	// Both are nil when a rule fired block.
	Failed *Rule
	Cause  error
	// Advisories lists every enforced rule that fired with the decision's
	// effect, when that is nudge or warn (OAR-EVAL-20).
	Advisories []Advisory
	// Transforms is the accumulated list, when the decision is transform
	// (OAR-OPS-15).
	Transforms []Mutation
	// Trace lists the rules that were reached or suppressed (OAR-OPS-9).
	Trace []TraceEntry
	// SideEffects and Events list what was applied and published, in order.
	SideEffects []SideEffect
	Events      []Event
	// ActivityErr says why an admitted call was not added to the activity
	// window. No rule declared that write, so it changes no decision.
	ActivityErr error
}

// Advisory is one nudge or warning.
type Advisory struct {
	Rule *Rule
	Copy Copy
}

// Mutation is one accumulated transform: Rule.Transform, with the spans that
// its target held for that rule. Spans is empty when the target is the content.
type Mutation struct {
	Rule  *Rule
	Spans []detect.Span
}

// Outcome is what became of a selected rule.
type Outcome string

// The outcomes (OAR-OPS-9).
const (
	Fired            Outcome = "fired"
	Passed           Outcome = "passed"
	Errored          Outcome = "errored"
	Suppressed       Outcome = "suppressed"
	MonitoredFired   Outcome = "monitored_fired"
	MonitoredPassed  Outcome = "monitored_passed"
	MonitoredErrored Outcome = "monitored_errored"
)

// TraceEntry is one line of the applied-rules trace.
type TraceEntry struct {
	Rule    *Rule
	Outcome Outcome
	// Err is the cause of Errored and MonitoredErrored.
	Err error
}

// String returns `<qualified id>:<outcome>`.
func (t TraceEntry) String() string { return t.Rule.Name + ":" + string(t.Outcome) }

// SideEffect is one applied on_fire action.
type SideEffect struct {
	Rule   *Rule
	Action Action
}

// Event is a record of publish_event (OAR-FIRE-7).
type Event struct {
	// Rule is the qualified identifier.
	Rule string `json:"rule"`
	// Anchor is spelled as the anchor fact is.
	Anchor string `json:"anchor"`
	Effect Effect `json:"effect"`
}

// reset empties the result, and keeps the memory of its lists.
func (r *Result) reset() {
	*r = Result{
		Effect:      EffectNone,
		Advisories:  r.Advisories[:0],
		Transforms:  r.Transforms[:0],
		Trace:       r.Trace[:0],
		SideEffects: r.SideEffects[:0],
		Events:      r.Events[:0],
	}
}

// contribute adds the effect of an enforced rule. The first rule with the
// highest effect names the decision (OAR-EVAL-6, OAR-EVAL-19), and lists that
// belong to a lower effect are dropped (OAR-EVAL-20, OAR-OPS-17).
func (r *Result) contribute(rule *Rule, effect Effect, rendered Copy, spans []detect.Span) {
	if effect.Outranks(r.Effect) {
		r.Effect = effect
		r.Rule = rule
		r.Copy = rendered
		r.Advisories = r.Advisories[:0]
		r.Transforms = r.Transforms[:0]
	}
	if effect != r.Effect {
		return
	}
	switch effect {
	case EffectTransform:
		r.Transforms = append(r.Transforms, Mutation{rule, spans})
	case EffectNudge, EffectWarn:
		r.Advisories = append(r.Advisories, Advisory{rule, rendered})
	}
}
