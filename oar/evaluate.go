package oar

import (
	"context"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// evaluate is the algorithm of section 10.1. Side-effects are applied together,
// after the decision. If one fails, its rule could not be evaluated after all
// (OAR-FIRE-9), so the occurrence is decided again over the same facts. The
// store and the event stream each fail at most once, which bounds the loop.
func (o *occurrence) evaluate(ctx context.Context, result *Result) {
	o.selectRules()
	if len(o.order) == 0 && !o.recordsActivity() {
		return
	}
	o.ctx, o.result = ctx, result
	for o.decide(); !o.commit(); o.decide() {
		result.resetDecision()
		for _, r := range o.order {
			o.marks[r.index].suppressed = false
		}
	}
	if result.Effect == EffectBlock {
		result.ActivityErr = nil // the call was not admitted after all
	}
	o.state.reset()
}

// decide runs the rules in order. Suppressors come first (OAR-EVAL-18), so a
// contribution never has to be withdrawn.
func (o *occurrence) decide() {
	o.acting = o.acting[:0]
	for _, r := range o.order {
		switch {
		case o.marks[r.index].suppressed:
			o.trace(r, Suppressed, nil) // even past a short-circuit (OAR-OPS-10)
		case o.result.Effect == EffectBlock: // OAR-EVAL-4
		case r.Enforcement == Monitor:
			o.monitor(r)
		default:
			o.enforce(r)
		}
	}
}

func (o *occurrence) trace(r *Rule, outcome Outcome, err error) {
	o.result.Trace = append(o.result.Trace, TraceEntry{r, outcome, err})
}

// monitor records what a rule would have done (OAR-EVAL-10).
func (o *occurrence) monitor(r *Rule) {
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

func (o *occurrence) enforce(r *Rule) {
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
		m := &o.marks[target.index]
		m.suppressed = m.selected
	}
}

// fires tests flow before anything that can raise (OAR-EVAL-3).
func (o *occurrence) fires(r *Rule) (bool, error) {
	o.see(r.detector)
	if len(r.Flow) > 0 {
		if matches, err := o.flowMatches(r.Flow); !matches {
			return false, err
		}
	}
	if err := o.marks[r.index].err; err != nil {
		return false, err
	}
	if r.scopeSlot != none {
		if _, err := o.counterKey(r); err != nil {
			return false, err
		}
	}
	if r.detector != none {
		if err := o.detect().err; err != nil {
			return false, err
		}
	}
	if r.when == nil {
		return true, nil
	}
	return r.when.Eval(o.env)
}

// render reads what a firing rule's effect carries. That happens now, while
// its detector's facts are in view and a failure can still go to on_error.
func (o *occurrence) render(r *Rule) (rendered Copy, spans []detect.Span, err error) {
	if r.Effect == EffectAllow {
		return nil, spans, nil
	}
	if r.targetSlot != none {
		target, err := o.Fact(r.targetSlot)
		if err != nil {
			return nil, spans, err
		}
		if spans, err = spansOf(target); err != nil {
			return nil, spans, fmt.Errorf("%s: %w", r.Transform.Target, err)
		}
	}
	rendered, err = r.copy.render(o.env)
	return rendered, spans, err
}

// fail applies the on_error of an enforced rule (OAR-OPS-3 to 6).
func (o *occurrence) fail(r *Rule, cause error) {
	o.trace(r, Errored, cause)
	if r.OnError == FailOpen {
		return
	}
	named := r
	if r.substitute != nil && r.substitute != r {
		named = r.substitute
		o.see(none)
	}
	rendered, _ := named.copy.render(o.env) // omitted if it fails (OAR-COPY-11)
	o.result.contribute(named, EffectBlock, rendered, nil)
	o.result.Failed, o.result.Cause = r, cause
}
