package oar

import (
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// clause is one clause of a selector.
type clause struct {
	slot int
	// detected is set when the rule's own detector produces the fact.
	detected bool
	// values is sorted.
	values []string
}

// matches implements OAR-SEL-1 and OAR-SEL-2.
func (c *clause) matches(v *Value, typ expr.Type) bool {
	listed := func(s string) bool {
		_, found := slices.BinarySearch(c.values, s)
		return found
	}
	if typ == expr.StringList {
		return slices.ContainsFunc(v.Strings(), listed)
	}
	return listed(v.Text())
}

// ruleProgress is what has happened to one rule during an occurrence.
type ruleProgress struct {
	selected, suppressed bool
	// written and published say which of the rule's side-effects have been applied.
	written, published bool
	// suppressors counts the selected rules that must still be ordered before this one.
	suppressors int
	// selectorErr is the failure of a fact that the rule's selector names.
	selectorErr error
}

// selects reports whether r is selected, which it is unless a clause rules it
// out. A clause whose fact fails cannot do that, so the rule is then selected
// and the failure is returned with it (OAR-FACT-26).
func (o *occurrence[S]) selects(r *Rule, runDetector bool) (selected bool, failure error) {
	for _, c := range r.selector {
		switch {
		case len(c.values) == 0:
			return false, nil
		case !c.detected:
			o.useDetector("")
		case runDetector:
			o.useDetector(r.Detector)
		default:
			continue
		}
		v, err := o.Fact(c.slot)
		if err != nil {
			failure = err
		} else if !c.matches(v, o.set.slots[c.slot].typ) {
			return false, nil
		}
	}
	return true, failure
}

// selectRules implements OAR-SEL-7 and OAR-EVAL-1.
func (o *occurrence[S]) selectRules() {
	overrides := false
	for _, r := range o.anchor.rules {
		if selected, err := o.selects(r, true); selected {
			o.progress[r.index] = ruleProgress{selected: true, selectorErr: err}
			o.order = append(o.order, r)
			overrides = overrides || len(r.overrides) > 0
		}
	}
	if overrides {
		o.order = o.suppressorsFirst()
	}
}

// suppressorsFirst returns the selected rules in the order of OAR-EVAL-18: the
// next rule is always the first one whose suppressors have all been placed.
//
// It walks the plain order and passes over each rule that still waits for a
// suppressor. Such a rule sorts before every rule not yet walked, so it is
// placed as soon as its last suppressor is.
func (o *occurrence[S]) suppressorsFirst() []*Rule {
	for _, r := range o.order {
		for _, target := range r.overrides {
			o.progress[target.index].suppressors++
		}
	}
	sorted := make([]*Rule, 0, len(o.order))
	var ready []*Rule // ordered from last to first, so that the next rule is at the end
	for _, walked := range o.order {
		if o.progress[walked.index].suppressors == 0 {
			ready = append(ready, walked)
		}
		for len(ready) > 0 {
			r := ready[len(ready)-1]
			ready = ready[:len(ready)-1]
			sorted = append(sorted, r)
			for _, target := range r.overrides {
				p := &o.progress[target.index]
				p.suppressors--
				if p.selected && p.suppressors == 0 && target.index < walked.index {
					at, _ := slices.BinarySearchFunc(ready, target, func(a, b *Rule) int { return b.index - a.index })
					ready = slices.Insert(ready, at, target)
				}
			}
		}
	}
	return sorted
}
