package oar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
)

// Engine evaluates a RuleSet for subjects of type S. It is safe for concurrent
// use.
type Engine[S any] struct {
	set       *RuleSet
	providers Providers[S]
	store     Store
	// idle holds occurrences for reuse. A request has up to seven, and making
	// each anew would add several microseconds to one that takes 45.
	idle sync.Pool
}

// NewEngine joins a rule set to its host. It refuses providers that fall short
// of the capability document (OAR-FACT-24). The store may be nil unless the set
// is Stateful.
func NewEngine[S any](set *RuleSet, providers Providers[S], store Store) (*Engine[S], error) {
	var faults []error
	for _, f := range set.capability.Facts() {
		_, provided := providers.Facts[f.Name]
		if param, _ := f.Types(); param != 0 {
			_, provided = providers.Functions[f.Name]
		}
		if !provided && !needsDetector(standardProfileOf(f.Name)) {
			faults = append(faults, fmt.Errorf("%s is declared but has no provider [OAR-FACT-16, OAR-FACT-24]", f.Name))
		}
	}
	for _, ref := range set.capability.Detectors {
		if providers.Detectors[ref] == nil {
			faults = append(faults, fmt.Errorf("%s is declared but has no provider [OAR-OPS-12, OAR-FACT-24]", ref))
		}
	}
	if set.tracksActivity && providers.Facts["tool"] == nil {
		faults = append(faults, errors.New("a rule has flow, whose steps need a provider for the fact tool [OAR-PROF-9]"))
	}
	if store == nil && set.Stateful() {
		faults = append(faults, errors.New("a rule has counters or flow, which need a store [OAR-FIRE-9]"))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	providers.Facts = maps.Clone(providers.Facts)
	providers.Functions = maps.Clone(providers.Functions)
	providers.Detectors = maps.Clone(providers.Detectors)
	return &Engine[S]{set: set, providers: providers, store: store}, nil
}

// ErrUnknownAnchor says that the capability document has no such local anchor.
var ErrUnknownAnchor = errors.New("the host declares no such anchor")

// Evaluate decides one occurrence of a local anchor, applies its side-effects
// and overwrites result. The only error is ErrUnknownAnchor: every other
// failure is part of the decision. ctx is passed to the store.
func (e *Engine[S]) Evaluate(ctx context.Context, localAnchor string, subject S, result *Result) error {
	result.reset()
	a := e.set.anchors[localAnchor]
	if a == nil {
		return ErrUnknownAnchor
	}
	if len(a.rules) > 0 || a.recordsActivity {
		o := e.begin(a, subject)
		o.ctx = ctx
		o.result = result
		o.evaluate()
		o.end()
	}
	return nil
}

// Selected appends to rules those that an occurrence would select, so that a
// host can learn what they need before it assembles any content. It reads only
// the facts that selectors name, and runs no detector: a clause whose fact fails
// or comes from the rule's detector counts as matching.
func (e *Engine[S]) Selected(rules []*Rule, localAnchor string, subject S) []*Rule {
	a := e.set.anchors[localAnchor]
	if a == nil || len(a.rules) == 0 {
		return rules
	}
	o := e.begin(a, subject)
	defer o.end()
	for _, r := range a.rules {
		if selected, _ := o.selects(r, false); selected {
			rules = append(rules, r)
		}
	}
	return rules
}
