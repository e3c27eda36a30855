package oar

import (
	"fmt"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// evaluate is the algorithm of section 10.1. Side-effects are applied together,
// after the decision. If one fails, its rule could not be evaluated after all
// (OAR-FIRE-9), so the occurrence is decided again over the same facts. The
// store and the event stream each fail at most once, which bounds the loop.
func (o *occurrence[S]) evaluate() {
	o.selectRules()
	for {
		o.decide()
		if o.commit() {
			break
		}
		o.forgetDecision()
	}
	if o.result.Effect == EffectBlock {
		o.result.ActivityErr = nil // a blocked call does not belong in the activity window
	}
}

// forgetDecision undoes decide. It keeps the record of side-effects that have been applied.
func (o *occurrence[S]) forgetDecision() {
	r := o.result
	*r = Result{Effect: EffectNone, SideEffects: r.SideEffects, Events: r.Events, ActivityErr: r.ActivityErr}
	o.acting = nil
	for _, rule := range o.order {
		o.progress[rule.index].suppressed = false
	}
}

// decide runs the rules in order. Suppressors come first (OAR-EVAL-18), so a
// contribution never has to be withdrawn.
func (o *occurrence[S]) decide() {
	o.result.Trace = slices.Grow(o.result.Trace, len(o.order))
	for _, r := range o.order {
		switch {
		case o.progress[r.index].suppressed:
			o.trace(r, Suppressed, nil) // even past a short-circuit (OAR-OPS-10)
		case o.result.Effect == EffectBlock:
			continue // a block stops the evaluation of later rules (OAR-EVAL-4)
		case r.Enforcement == Monitor:
			o.monitor(r)
		default:
			o.enforce(r)
		}
	}
}

func (o *occurrence[S]) trace(r *Rule, outcome Outcome, err error) {
	o.result.Trace = append(o.result.Trace, TraceEntry{r, outcome, err})
}

// monitor records what a rule would have done (OAR-EVAL-10).
func (o *occurrence[S]) monitor(r *Rule) {
	fires, err := o.fires(r)
	if fires {
		_, _, err = o.render(r)
	}
	switch {
	case err != nil:
		o.trace(r, MonitoredErrored, err)
	case fires:
		o.trace(r, MonitoredFired, nil)
	default:
		o.trace(r, MonitoredPassed, nil)
	}
}

func (o *occurrence[S]) enforce(r *Rule) {
	fires, err := o.fires(r)
	if err != nil {
		o.fail(r, err)
		return
	}
	if !fires {
		o.trace(r, Passed, nil)
		return
	}
	rendered, spans, err := o.render(r)
	if err == nil && len(r.OnFire) > 0 {
		err = o.queueSideEffects(r)
	}
	if err != nil {
		o.fail(r, err)
		return
	}
	o.trace(r, Fired, nil)
	o.result.contribute(r, r.Effect, rendered, spans)
	for _, target := range r.overrides {
		o.progress[target.index].suppressed = true
	}
}

// fires reports whether a selected rule fires. It tests flow before anything
// that can raise (OAR-EVAL-3).
func (o *occurrence[S]) fires(r *Rule) (bool, error) {
	o.useDetector(r.Detector)
	if len(r.Flow) > 0 {
		if matches, err := o.flowMatches(r.Flow); !matches {
			return false, err
		}
	}
	if err := o.progress[r.index].selectorErr; err != nil {
		return false, err
	}
	if _, err := o.counterKey(r); err != nil {
		return false, err
	}
	if r.Detector != "" {
		if err := o.detect().err; err != nil {
			return false, err
		}
	}
	if r.when == nil {
		return true, nil
	}
	return r.when.Eval(o.env)
}

// render returns a firing rule's copy and the spans of its transform. They are
// read as soon as the rule fires, because its detector's facts are then in view
// and a failure can still go to its on_error.
func (o *occurrence[S]) render(r *Rule) (rendered Copy, spans []detect.Span, err error) {
	if r.Effect == EffectAllow {
		return nil, nil, nil
	}
	if r.Transform != nil && r.Transform.Target != TargetContent {
		target, err := o.Fact(r.targetSlot)
		if err != nil {
			return nil, nil, err
		}
		spans, err = spansOf(target)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", r.Transform.Target, err)
		}
	}
	rendered, err = r.copy.render(o.env)
	return rendered, spans, err
}

// fail applies the on_error of an enforced rule (OAR-OPS-3 to 6).
func (o *occurrence[S]) fail(r *Rule, cause error) {
	o.trace(r, Errored, cause)
	if r.OnError == FailOpen || o.providers.FailOpen != nil && o.providers.FailOpen(o.subject) {
		return
	}
	named := r.Substitute()
	if named != r {
		o.useDetector("")
	}
	rendered, _ := named.copy.render(o.env) // omitted if it fails (OAR-COPY-11)
	o.result.contribute(named, EffectBlock, rendered, nil)
	o.result.Failed = r
	o.result.Cause = cause
}
