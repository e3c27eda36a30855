package oar

import (
	"context"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// occurrence is the working state of one evaluation of an anchor. This file
// holds its facts, which are produced on first use and then remembered.
type occurrence struct {
	set    *RuleSet
	host   host
	anchor *anchor
	ctx    context.Context
	result *Result
	env    *expr.Env

	// facts is indexed by slot. An entry is nil until the fact is read.
	facts []*produced
	// calls holds the results of the host's functions.
	calls map[call]*produced

	// detector is the current rule's index into RuleSet.detectors, or none. A
	// rule sees what its own detector observed in place of the host's facts.
	detector int
	// detections is indexed in the same way. An entry is nil until the detector has run.
	detections []*detection

	// order lists the selected rules in evaluation order.
	order []*Rule
	// progress is indexed by Rule.index.
	progress []ruleProgress

	state
}

// produced is what a provider returned.
type produced struct {
	value Value
	err   error
}

// detection is what a detector returned.
type detection struct {
	Observations
	err error
}

// useDetector chooses whose observations conditions and copy read from here on.
func (o *occurrence) useDetector(detector int) {
	if detector != o.detector {
		o.detector = detector
		o.env.Forget()
	}
}

// detect runs the current rule's detector, once for all rules that name it.
func (o *occurrence) detect() *detection {
	if d := o.detections[o.detector]; d != nil {
		return d
	}
	d := &detection{}
	if err := o.host.detect(o.detector, &d.Observations); err != nil {
		d = &detection{err: fmt.Errorf("%s: %w", o.set.detectors[o.detector], err)}
	}
	o.detections[o.detector] = d
	return d
}

// Fact implements expr.Source, for the current rule.
func (o *occurrence) Fact(index int) (*Value, error) {
	if v, err := o.detectedValue(index, o.set.slots[index].argument); v != nil || err != nil {
		return v, err
	}
	return o.sharedFact(index)
}

// Call implements expr.Source, for the current rule.
func (o *occurrence) Call(function int, argument Value) (*Value, error) {
	if v, err := o.detectedValue(function, argument); v != nil || err != nil {
		return v, err
	}
	result := o.sharedCall(function, argument)
	return &result.value, result.err
}

// detectedValue returns what the current rule's detector reported for a slot,
// or nil if it reported nothing. If the detector failed, reading a fact that
// only detectors produce fails too, and does not give zero (OAR-COPY-11).
func (o *occurrence) detectedValue(index int, argument Value) (*Value, error) {
	s := &o.set.slots[index]
	if o.detector == none || s.tier == coreTier {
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
		return &entry.value, s.check(entry.value, nil)
	}
	result, err := entry.function(argument)
	return &result, s.check(result, err)
}

// check returns the provider's error, or an error if the value is not of the
// slot's type (OAR-FACT-26). Either one names the fact.
func (s *slot) check(v Value, err error) error {
	if err == nil {
		err = v.Check(s.typ)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// sharedFact returns a fact as the host provides it to every rule at the occurrence.
func (o *occurrence) sharedFact(index int) (*Value, error) {
	if o.facts[index] == nil {
		o.produce(index)
	}
	return &o.facts[index].value, o.facts[index].err
}

func (o *occurrence) produce(index int) {
	s := &o.set.slots[index]
	switch s.kind {
	case hostSlot:
		value, err := o.host.fact(index)
		o.facts[index] = &produced{value, s.check(value, err)}
	case callSlot:
		o.facts[index] = o.sharedCall(s.function, s.argument)
	case anchorSlot:
		o.facts[index] = &produced{value: String(o.anchor.name)}
	case counterSlot:
		o.readState() // fills the slot of every counter that a selected rule reads
	}
}

func (o *occurrence) sharedCall(function int, argument Value) *produced {
	key := call{function, argument}
	if result := o.calls[key]; result != nil {
		return result
	}
	value, err := o.host.call(function, argument)
	result := &produced{value, o.set.slots[function].check(value, err)}
	if o.calls == nil {
		o.calls = map[call]*produced{}
	}
	o.calls[key] = result
	return result
}
