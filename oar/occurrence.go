package oar

import (
	"context"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// occurrence is the working state of one evaluation of an anchor. This file
// holds its facts, which are produced on first use and then remembered.
type occurrence[S any] struct {
	*Engine[S]
	subject S
	anchor  *anchor
	ctx     context.Context
	result  *Result
	env     *expr.Env

	// produced holds what the host's providers have returned.
	produced map[call]*produced
	// detector is the current rule's detector reference, if it has one. A rule
	// sees what its own detector observed in place of the host's facts.
	detector   string
	detections map[string]*detection

	// order lists the selected rules in evaluation order.
	order []*Rule
	// progress is indexed by Rule.index.
	progress []ruleProgress

	state
}

// call identifies a fact, or a function and its argument.
type call struct {
	name     string
	argument Value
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
func (o *occurrence[S]) useDetector(ref string) {
	if ref != o.detector {
		o.detector = ref
		o.env.Forget()
	}
}

// detect runs the current rule's detector, once for all rules that name it.
func (o *occurrence[S]) detect() *detection {
	d := o.detections[o.detector]
	if d == nil {
		d = &detection{}
		if err := o.providers.Detectors[o.detector](o.subject, &d.Observations); err != nil {
			d = &detection{err: fmt.Errorf("%s: %w", o.detector, err)}
		}
		o.detections = withDefault(o.detections, o.detector, d)
	}
	return d
}

// Fact implements expr.Source, for the current rule.
func (o *occurrence[S]) Fact(slot int) (*Value, error) {
	return o.Call(slot, o.set.slots[slot].argument)
}

// Call implements expr.Source, for the current rule. If the rule's detector has
// failed, a fact that only detectors produce fails too, and is not zero (OAR-COPY-11).
func (o *occurrence[S]) Call(slot int, argument Value) (*Value, error) {
	s := &o.set.slots[slot]
	if o.detector != "" && s.tier != coreTier {
		d := o.detect()
		if observe := d.values[s.name]; observe != nil {
			p := s.check(observe(argument))
			return &p.value, p.err
		}
		if d.err != nil && needsDetector(s.tier) {
			return nil, d.err
		}
	}
	p := o.hostFact(slot, argument)
	return &p.value, p.err
}

// hostFact returns a fact, or a function's result, as every rule at the occurrence sees it.
func (o *occurrence[S]) hostFact(slot int, argument Value) *produced {
	s := &o.set.slots[slot]
	if s.counterOf != nil {
		return o.counter(s)
	}
	key := call{s.name, argument}
	p := o.produced[key]
	if p == nil {
		p = s.check(o.produce(s, argument))
		o.produced = withDefault(o.produced, key, p)
	}
	return p
}

func (o *occurrence[S]) produce(s *slot, argument Value) (Value, error) {
	if s.name == "anchor" {
		return String(o.anchor.name), nil
	}
	if fact := o.providers.Facts[s.name]; s.param == 0 && fact != nil {
		return fact(o.subject)
	}
	if function := o.providers.Functions[s.name]; s.param != 0 && function != nil {
		return function(o.subject, argument)
	}
	return Value{}, nil
}

// check takes a provider's results. A value that is not of the slot's type is a
// failure (OAR-FACT-26), and every failure names the fact.
func (s *slot) check(v Value, err error) *produced {
	if err == nil {
		err = v.Check(s.typ)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.name, err)
	}
	return &produced{v, err}
}
