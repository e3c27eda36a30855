package oar

import (
	"cmp"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// Version is the version of the specification that this package implements.
const Version = "1.0"

// Kind fixes a rule's place in the evaluation order (OAR-EVAL-1).
type Kind string

// The kinds, in evaluation order.
const (
	KindSchema    Kind = "schema"
	KindPolicy    Kind = "policy"
	KindInvariant Kind = "invariant"
	KindDetector  Kind = "detector"
)

var kinds = []Kind{KindSchema, KindPolicy, KindInvariant, KindDetector}

// Effect is what a rule asks for, or what an occurrence resolves to.
type Effect string

// The effects. Only a rule is EffectAllow, and only a decision EffectNone.
const (
	EffectNone      Effect = "none"
	EffectAllow     Effect = "allow"
	EffectWarn      Effect = "warn"
	EffectNudge     Effect = "nudge"
	EffectTransform Effect = "transform"
	EffectBlock     Effect = "block"
)

// byPrecedence lists the effects that make a decision, from the weakest to the
// strongest (OAR-EVAL-6). EffectAllow makes none (OAR-EVAL-7).
var byPrecedence = []Effect{EffectWarn, EffectNudge, EffectTransform, EffectBlock}

// Outranks reports whether e takes precedence over another effect.
func (e Effect) Outranks(other Effect) bool {
	return e != other && slices.Index(byPrecedence, e) > slices.Index(byPrecedence, other)
}

// Enforcement says whether a rule acts, is only recorded, or does not run.
type Enforcement string

// The levels of enforcement (OAR-DOC-16).
const (
	Enforce Enforcement = "enforce"
	Monitor Enforcement = "monitor"
	Off     Enforcement = "off"
)

// enforcements is ordered from weakest to strongest.
var enforcements = []Enforcement{Off, Monitor, Enforce}

// The values of on_error that name no substitute (OAR-DOC-18).
const (
	FailClosed = "fail_closed"
	FailOpen   = "fail_open"
)

// Action is a side-effect that a rule declares in on_fire.
type Action string

// The side-effects (OAR-FIRE-1).
const (
	IncrementCounter Action = "increment_counter"
	ResetCounter     Action = "reset_counter"
	PublishEvent     Action = "publish_event"
	IncrementBreaker Action = "increment_breaker"
	ResetBreaker     Action = "reset_breaker"
)

// TransformAction is what a transform does to its target.
type TransformAction string

// The transform actions (OAR-OPS-13).
const (
	Redact   TransformAction = "redact"
	Replace  TransformAction = "replace"
	Annotate TransformAction = "annotate"
)

// TargetContent is the transform target that means the whole content.
const TargetContent = "content"

// Transform is a rule's content mutation, as written.
type Transform struct {
	Action TransformAction `json:"action"`
	// Target is TargetContent or the name of a list<map> fact.
	Target string `json:"target"`
	// Replacement is nil for a redaction that names none.
	Replacement *string `json:"replacement,omitempty"`
}

// Text returns what the transform writes (OAR-OPS-13).
func (t *Transform) Text() string {
	if t.Replacement == nil {
		return "[REDACTED]"
	}
	return *t.Replacement
}

// Copy is rendered presentation text, by member: title, what, cause, why, fix
// and instead.
type Copy map[string]string

// Rule is a loaded rule. It must not be changed.
type Rule struct {
	// ID is the bare identifier, and Name the qualified one (OAR-DOC-8).
	ID, Namespace, Name string
	Kind                Kind
	// Anchor is as written, and LocalAnchor is the host's name for it.
	Anchor, LocalAnchor string
	Effect              Effect
	// Enforcement is the level in force, after operator configuration.
	Enforcement Enforcement
	Mandatory   bool
	// OnError is FailClosed, FailOpen or the identifier of a substitute.
	OnError string
	OnFire  []Action
	Flow    []string
	// CounterScope names the fact that keys the rule's counters, if one does.
	CounterScope string
	// Transform is nil unless Effect is EffectTransform.
	Transform *Transform
	// Detector is the detector:// reference of a KindDetector rule.
	Detector string
	Status   string
	// Facts lists, sorted, every fact and function that the rule may read,
	// including another rule's counter scope and its substitute's copy.
	Facts []string
	// File and Line say where the document begins.
	File string
	Line int

	doc         *document
	index       int // the place in kind-then-identifier order
	portability Portability
	calls       map[string]*calls
	selector    []clause
	when        *expr.Condition
	copy        ruleCopy
	overrides   []*Rule
	substitute  *Rule
	// targetSlot and scopeSlot hold the facts that the transform and counter_scope name.
	targetSlot, scopeSlot int
	// counted lists the rules whose counters this one reads.
	counted []*Rule
	// fire and breaker are what on_fire does to the rule's two counters.
	fire, breaker Delta
}

// calls records how a rule uses one observation function.
type calls struct {
	count    int
	literals []string
}

// Reads reports whether the rule may read the named fact or function.
func (r *Rule) Reads(name string) bool {
	_, found := slices.BinarySearch(r.Facts, name)
	return found
}

// Arguments returns the string literals that the rule passes to a function,
// and whether it passes nothing else.
func (r *Rule) Arguments(function string) (literals []string, complete bool) {
	c := r.calls[function]
	if c == nil {
		return nil, true
	}
	return c.literals, c.count == len(c.literals)
}

// ReadsState reports whether the rule's outcome depends on the session,
// through a counter or through flow.
func (r *Rule) ReadsState() bool { return len(r.counted) > 0 || len(r.Flow) > 0 }

func (r *Rule) writesCounters() bool { return r.fire != Delta{} || r.breaker != Delta{} }

// Substitute returns the rule whose identifiers the decision carries when this
// rule cannot be evaluated (OAR-OPS-5). That is the rule itself, unless its
// on_error names another.
func (r *Rule) Substitute() *Rule { return cmp.Or(r.substitute, r) }

// Reject returns a load error that points at one of the rule's top-level
// fields, for Options.Admit.
func (r *Rule) Reject(field, clause, message string) *Error {
	return r.doc.errorAt(r.doc.field(field), clause, "%s", message)
}

// Portability says what keeps a rule from running on every host that provides
// its profiles (OAR-PROF-6, OAR-PROF-8).
type Portability struct {
	Portable bool `json:"portable"`
	// Profiles lists the profiles that the rule requires.
	Profiles []string `json:"profiles,omitempty"`
	// HostAnchor is the rule's anchor, when that is not a core anchor.
	HostAnchor string `json:"host_anchor,omitempty"`
	// HostFacts lists the host-tier facts and functions that the rule needs.
	HostFacts []string `json:"host_facts,omitempty"`
	// LooseFacts lists facts read without naming their profile in requires.
	LooseFacts []string `json:"loose_facts,omitempty"`
	// ActivityWindow is the least window that the rule's flow needs.
	ActivityWindow int `json:"activity_window,omitempty"`
}

// Portability returns the rule's portability report.
func (r *Rule) Portability() Portability { return r.portability }

// Index returns the rule's place in its set's Rules, so that a host can keep
// what it knows of each rule in a slice.
func (r *Rule) Index() int { return r.index }
