package oar

import (
	"context"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// occurrence is the pooled working memory of one evaluation. This file holds
// its facts, which are produced on first use and then remembered.
type occurrence struct {
	set    *RuleSet
	host   host
	anchor *anchor
	ctx    context.Context
	result *Result
	env    *expr.Env

	// memos is indexed by slot, and known lists the slots in use.
	memos []memo
	known []int
	// calls indexes callMemos, for arguments that are not literals.
	calls     map[call]int
	callMemos []memo

	// local is the detector whose observations the current rule sees, or none.
	local     int
	detection []detection
	detected  bool

	selection
	state
}

type memo struct {
	value Value
	err   error
	known bool
}

type detection struct {
	Observations
	err error
	ran bool
}

func (o *occurrence) init(set *RuleSet, h host, store Store) {
	o.set, o.host, o.store, o.local = set, h, store, none
	o.env = expr.NewEnv(o, len(set.slots))
	o.memos, o.calls = make([]memo, len(set.slots)), map[call]int{}
	o.detection = make([]detection, len(set.detectors))
	o.marks = make([]mark, len(set.rules))
}

// reset lets go of everything that belongs to the subject, in time that grows
// with what was used and not with the size of the set.
func (o *occurrence) reset() {
	o.env.Forget()
	for _, slot := range o.known {
		o.memos[slot] = memo{}
	}
	o.known = o.known[:0]
	if len(o.callMemos) > 0 {
		clear(o.calls)
		o.callMemos = emptied(o.callMemos)
	}
	if o.detected {
		for i := range o.detection {
			o.detection[i] = detection{Observations: Observations{emptied(o.detection[i].entries)}}
		}
	}
	o.ctx, o.result, o.local, o.detected = nil, nil, none, false
	o.selection.reset()
}

// see chooses whose observations conditions and copy read.
func (o *occurrence) see(detector int) {
	if detector != o.local {
		o.local = detector
		o.env.Forget()
	}
}

// detect runs the current rule's detector, once for all rules that name it.
func (o *occurrence) detect() *detection {
	d := &o.detection[o.local]
	if !d.ran {
		d.ran, o.detected = true, true
		if err := o.host.detect(o.local, &d.Observations); err != nil {
			d.entries, d.err = emptied(d.entries), fmt.Errorf("%s: %w", o.set.detectors[o.local], err)
		}
	}
	return d
}

// Fact implements expr.Source, for the current rule.
func (o *occurrence) Fact(index int) (*Value, error) {
	if o.local != none {
		s := &o.set.slots[index]
		if v, err := o.detectedValue(s, String(s.argument)); v != nil || err != nil {
			return v, err
		}
	}
	return o.sharedFact(index)
}

// Call implements expr.Source, for the current rule.
func (o *occurrence) Call(function int, argument Value) (*Value, error) {
	if o.local != none {
		if v, err := o.detectedValue(&o.set.slots[function], argument); v != nil || err != nil {
			return v, err
		}
	}
	m := o.sharedCall(function, argument)
	return &m.value, m.err
}

// detectedValue returns what the current rule's detector reported for a slot,
// or nil. A failed detector's facts are unavailable, not zero (OAR-COPY-11).
func (o *occurrence) detectedValue(s *slot, argument Value) (*Value, error) {
	if s.tier == coreTier {
		return nil, nil
	}
	d := o.detect()
	entry := d.find(s.name)
	switch {
	case entry == nil && needsDetector(s.tier):
		return nil, d.err
	case entry == nil:
		return nil, nil
	case entry.function == nil:
		return &entry.value, s.accept(&entry.value, nil)
	}
	result, err := entry.function(argument)
	return &result, s.accept(&result, err)
}

// accept checks a produced value (OAR-FACT-26), and names the fact in a failure.
func (s *slot) accept(v *Value, err error) error {
	if err == nil {
		err = v.Check(s.typ)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// sharedFact returns a fact as every rule at the occurrence sees it.
func (o *occurrence) sharedFact(index int) (*Value, error) {
	m := &o.memos[index]
	if m.known {
		return &m.value, m.err
	}
	switch s := &o.set.slots[index]; s.kind {
	case hostSlot:
		m.value, m.err = o.host.fact(index)
		m.err = s.accept(&m.value, m.err)
	case callSlot:
		if o.set.slots[s.function].computed { // the same call may come by either route
			*m = *o.sharedCall(s.function, String(s.argument))
		} else {
			o.callInto(m, s.function, String(s.argument))
		}
	case anchorSlot:
		m.value = String(o.anchor.name)
	case counterSlot:
		o.readState()
		return &m.value, m.err
	}
	o.remember(index)
	return &m.value, m.err
}

func (o *occurrence) remember(index int) *memo {
	o.memos[index].known, o.known = true, append(o.known, index)
	return &o.memos[index]
}

func (o *occurrence) sharedCall(function int, argument Value) *memo {
	key := call{function, argument}
	i, known := o.calls[key]
	if !known {
		i, o.callMemos = len(o.callMemos), append(o.callMemos, memo{})
		o.callInto(&o.callMemos[i], function, argument)
		o.calls[key] = i
	}
	return &o.callMemos[i]
}

func (o *occurrence) callInto(m *memo, function int, argument Value) {
	m.value, m.err = o.host.call(function, argument)
	m.err = o.set.slots[function].accept(&m.value, m.err)
}
