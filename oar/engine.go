package oar

import (
	"context"
	"errors"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// Engine evaluates a RuleSet for subjects of type S. It is safe for concurrent
// use.
type Engine[S any] struct {
	set   *RuleSet
	store Store
	// facts and functions are indexed by slot, and detectors like RuleSet.detectors.
	facts     []func(S) (Value, error)
	functions []func(S, Value) (Value, error)
	detectors []func(S, *Observations) error
	tool      func(S) (Value, error)
	session   func(S) string
	publish   func(S, Event) error
	failOpen  func(S) bool
}

// NewEngine joins a rule set to its host. It refuses providers that fall short
// of the capability document (OAR-FACT-24). The store may be nil unless the set
// is Stateful.
func NewEngine[S any](set *RuleSet, providers Providers[S], store Store) (*Engine[S], error) {
	e := &Engine[S]{
		set:      set,
		store:    store,
		tool:     providers.Facts["tool"],
		session:  providers.Session,
		publish:  providers.Publish,
		failOpen: providers.FailOpen,
	}
	var faults []error
	for _, s := range set.slots {
		fact, hasFact := providers.Facts[s.name]
		function, hasFunction := providers.Functions[s.name]
		e.facts = append(e.facts, fact)
		e.functions = append(e.functions, function)
		provided := s.param == 0 && hasFact || s.param != 0 && hasFunction
		if s.kind == hostSlot && !provided && !needsDetector(s.tier) {
			faults = append(faults, fmt.Errorf("%s is declared but has no provider [OAR-FACT-16, OAR-FACT-24]", s.name))
		}
	}
	for _, ref := range set.capability.Detectors {
		if providers.Detectors[ref] == nil {
			faults = append(faults, fmt.Errorf("%s is declared but has no provider [OAR-OPS-12, OAR-FACT-24]", ref))
		}
	}
	for _, ref := range set.detectors {
		e.detectors = append(e.detectors, providers.Detectors[ref])
	}
	if set.tracksActivity && e.tool == nil {
		faults = append(faults, errors.New("a rule has flow, whose steps need a provider for the fact tool [OAR-PROF-9]"))
	}
	if store == nil && set.Stateful() {
		faults = append(faults, errors.New("a rule has counters or flow, which need a store [OAR-FIRE-9]"))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return e, nil
}

// ErrUnknownAnchor says that the capability document has no such local anchor.
var ErrUnknownAnchor = errors.New("the host declares no such anchor")

// Evaluate decides one occurrence of a local anchor, applies its side-effects
// and overwrites result. The only error is ErrUnknownAnchor: every other
// failure is part of the decision. ctx is passed to the store.
func (e *Engine[S]) Evaluate(ctx context.Context, localAnchor string, subject S, result *Result) error {
	*result = Result{Effect: EffectNone}
	a := e.set.anchor(localAnchor)
	if a == nil {
		return ErrUnknownAnchor
	}
	if len(a.rules) == 0 && !a.recordsActivity {
		return nil
	}
	o := e.newOccurrence(a, subject)
	o.ctx = ctx
	o.result = result
	o.env = expr.NewEnv(o, len(e.set.slots))
	o.detections = make([]*detection, len(e.set.detectors))
	o.progress = make([]ruleProgress, len(e.set.rules))
	o.evaluate()
	return nil
}

// Selected appends to rules those that an occurrence would select, so that a
// host can learn what they need before it assembles any content. It reads only
// the facts that selectors name, and runs no detector: a clause whose fact fails
// or comes from the rule's detector counts as matching.
func (e *Engine[S]) Selected(rules []*Rule, localAnchor string, subject S) []*Rule {
	a := e.set.anchor(localAnchor)
	if a == nil || len(a.rules) == 0 {
		return rules
	}
	o := e.newOccurrence(a, subject)
	for _, r := range a.rules {
		if selected, _ := o.selects(r, false); selected {
			rules = append(rules, r)
		}
	}
	return rules
}

// newOccurrence returns an occurrence that can read the host's facts, which is all that selection needs.
func (e *Engine[S]) newOccurrence(a *anchor, subject S) *occurrence {
	return &occurrence{
		set:      e.set,
		host:     &binding[S]{e, subject},
		anchor:   a,
		facts:    make([]*produced, len(e.set.slots)),
		detector: none,
		state:    state{store: e.store},
	}
}

// host is how an occurrence reaches the providers without knowing the subject's type.
type host interface {
	fact(slot int) (Value, error)
	call(slot int, argument Value) (Value, error)
	detect(detector int, into *Observations) error
	toolName() (Value, error)
	session() string
	publish(Event) error
	failsOpen() bool
}

// binding is the host for one subject.
type binding[S any] struct {
	engine  *Engine[S]
	subject S
}

func (b *binding[S]) fact(slot int) (Value, error) {
	if provider := b.engine.facts[slot]; provider != nil {
		return provider(b.subject)
	}
	return Value{}, nil
}

func (b *binding[S]) call(slot int, argument Value) (Value, error) {
	if provider := b.engine.functions[slot]; provider != nil {
		return provider(b.subject, argument)
	}
	return Value{}, nil
}

func (b *binding[S]) detect(detector int, into *Observations) error {
	return b.engine.detectors[detector](b.subject, into)
}

func (b *binding[S]) toolName() (Value, error) { return b.engine.tool(b.subject) }

func (b *binding[S]) failsOpen() bool {
	return b.engine.failOpen != nil && b.engine.failOpen(b.subject)
}

func (b *binding[S]) session() string {
	if b.engine.session == nil {
		return ""
	}
	return b.engine.session(b.subject)
}

func (b *binding[S]) publish(event Event) error {
	if b.engine.publish == nil {
		return nil
	}
	return b.engine.publish(b.subject, event)
}
