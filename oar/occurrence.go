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

	// facts holds what the host's providers have returned, by slot, and calls
	// holds what its functions have.
	facts []produced
	calls map[call]*produced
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

// call identifies a function and its argument.
type call struct {
	name     string
	argument Value
}

// produced is what a provider returned.
type produced struct {
	value Value
	err   error
	// done is set once the provider has been called.
	done bool
}

// detection is what a detector returned.
type detection struct {
	Observations
	err error
}

// begin returns an occurrence at which nothing has happened yet.
func (e *Engine[S]) begin(a *anchor, subject S) *occurrence[S] {
	o, reused := e.idle.Get().(*occurrence[S])
	if !reused {
		o = &occurrence[S]{
			Engine:     e,
			facts:      make([]produced, len(e.set.slots)),
			calls:      map[call]*produced{},
			detections: map[string]*detection{},
			progress:   make([]ruleProgress, len(e.set.rules)),
		}
		o.env = expr.NewEnv(o, len(e.set.slots))
	}
	o.anchor = a
	o.subject = subject
	return o
}

// end forgets everything about the subject, and keeps the memory for another.
func (o *occurrence[S]) end() {
	o.env.Forget()
	clear(o.facts)
	clear(o.calls)
	clear(o.detections)
	clear(o.progress)
	*o = occurrence[S]{
		Engine:     o.Engine,
		env:        o.env,
		facts:      o.facts,
		calls:      o.calls,
		detections: o.detections,
		order:      o.order[:0],
		progress:   o.progress,
	}
	o.idle.Put(o)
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
		o.detections[o.detector] = d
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
		if observed := d.find(s.name); observed != nil {
			p := s.check(observed.read(argument))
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
	if s.param != 0 {
		return o.hostCall(s, argument)
	}
	p := &o.facts[slot]
	if p.done {
		return p
	}
	if s.name == "anchor" {
		p.value = String(o.anchor.name)
	} else if provider := o.providers.Facts[s.name]; provider != nil {
		*p = s.check(provider(o.subject))
	}
	return p
}

func (o *occurrence[S]) hostCall(s *slot, argument Value) *produced {
	key := call{s.name, argument}
	p := o.calls[key]
	if p == nil {
		p = &produced{}
		if function := o.providers.Functions[s.name]; function != nil {
			*p = s.check(function(o.subject, argument))
		}
		o.calls[key] = p
	}
	return p
}

// check takes a provider's results. A value that is not of the slot's type is a
// failure (OAR-FACT-26), and every failure names the fact.
func (s *slot) check(v Value, err error) produced {
	if err == nil {
		err = v.Check(s.typ)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.name, err)
	}
	return produced{value: v, err: err, done: true}
}
