package oar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// state holds what an occurrence has read from the store, and what it still has
// to write to the store and the event stream.
type state struct {
	// snapshot is nil until a rule reads a counter or the activity window.
	snapshot *Snapshot
	// counters holds the index in the snapshot of each rule's counters.
	counters map[*Rule]int
	// acting lists the rules that fired and declare side-effects.
	acting []*Rule
	// stepTaken is set once the call has been offered to the activity window.
	stepTaken bool

	readErr    error
	writeErr   error
	publishErr error
}

// counterKey returns the key of a rule's counters. The scope comes from the host's
// facts and never from a detector, so that every rule that reads the counter finds the same key.
func (o *occurrence[S]) counterKey(r *Rule) (CounterKey, error) {
	if r.CounterScope == "" {
		return CounterKey{Rule: r.Name}, nil
	}
	scope := o.hostFact(r.scopeSlot, Value{})
	return CounterKey{Rule: r.Name, Scoped: true, Scope: scope.value.Text()}, scope.err
}

// readState takes the occurrence's one snapshot (OAR-FIRE-6). The first rule that
// needs any state causes a single read of all that the selected rules may need.
func (o *occurrence[S]) readState() {
	if o.snapshot != nil {
		return
	}
	o.snapshot = &Snapshot{}
	o.counters = map[*Rule]int{}
	for _, r := range o.order {
		if len(r.Flow) > 0 {
			o.snapshot.Window = o.set.capability.ActivityWindow
		}
		for _, owner := range r.counted {
			_, wanted := o.counters[owner]
			if key, err := o.counterKey(owner); err == nil && !wanted {
				o.counters[owner] = len(o.snapshot.Counters)
				o.snapshot.Counters = append(o.snapshot.Counters, Counter{Key: key})
			}
		}
	}
	if err := o.store.Read(o.ctx, o.session(), o.snapshot); err != nil {
		o.readErr = fmt.Errorf("reading state: %w: %w", ErrStore, err)
	}
}

// counter returns the count that a slot stands for.
func (o *occurrence[S]) counter(s *slot) *produced {
	if _, err := o.counterKey(s.counterOf); err != nil {
		return &produced{err: err}
	}
	o.readState()
	c := o.snapshot.Counters[o.counters[s.counterOf]]
	if strings.HasPrefix(s.name, "breaker") {
		return &produced{value: Int(c.Breaker), err: o.readErr}
	}
	return &produced{value: Int(c.Fire), err: o.readErr}
}

func (o *occurrence[S]) session() string {
	if o.providers.Session == nil {
		return ""
	}
	return o.providers.Session(o.subject)
}

// flowMatches looks for flow as a subsequence of the window (OAR-FACT-12).
func (o *occurrence[S]) flowMatches(flow []string) (bool, error) {
	o.readState()
	if o.readErr != nil {
		return false, o.readErr
	}
	activity := o.snapshot.Activity
	for _, step := range activity[max(0, len(activity)-o.snapshot.Window):] {
		if len(flow) > 0 && step == flow[0] {
			flow = flow[1:]
		}
	}
	return len(flow) == 0, nil
}

// queueSideEffects notes that a firing rule has side-effects to apply. It fails if
// they need the store or the event stream, and that has already failed at this occurrence.
func (o *occurrence[S]) queueSideEffects(r *Rule) error {
	p := &o.progress[r.index]
	switch {
	case o.writeErr != nil && r.writesCounters() && !p.written:
		return o.writeErr
	case o.publishErr != nil && slices.Contains(r.OnFire, PublishEvent) && !p.published:
		return o.publishErr
	}
	o.acting = append(o.acting, r)
	return nil
}

// commit applies the queued side-effects, and reports whether the decision
// stands. Counters go first: a store is likelier to fail than an event stream,
// and then no event has announced a rule that did not fire.
func (o *occurrence[S]) commit() bool {
	return o.write() && o.publish()
}

// write sends the counters and the activity to the store in one update. It
// reports whether the counters, if there are any, were written.
func (o *occurrence[S]) write() bool {
	if len(o.acting) == 0 && !o.anchor.recordsActivity {
		return true // the usual case, which needs no Update
	}
	var update Update
	for _, r := range o.acting {
		if r.writesCounters() && !o.progress[r.index].written {
			key, _ := o.counterKey(r) // it succeeded before the rule fired
			update.Changes = append(update.Changes, Change{key, r.fire, r.breaker})
		}
	}
	if o.anchor.recordsActivity && !o.stepTaken && o.result.Effect != EffectBlock {
		o.takeStep(&update)
	}
	if len(update.Changes) == 0 && update.Step == "" {
		return true
	}
	if o.writeErr == nil {
		if err := o.store.Write(o.ctx, o.session(), &update); err != nil {
			o.writeErr = fmt.Errorf("writing state (OAR-FIRE-9): %w: %w", ErrStore, err)
		}
	}
	if o.writeErr != nil {
		if update.Step != "" {
			o.result.ActivityErr = o.writeErr
		}
		return len(update.Changes) == 0
	}
	for _, r := range o.acting {
		o.progress[r.index].written = true
	}
	return true
}

// takeStep adds the admitted call to the update (OAR-PROF-9).
func (o *occurrence[S]) takeStep(update *Update) {
	o.stepTaken = true
	tool, err := o.providers.Facts["tool"](o.subject)
	if err := cmp.Or(err, tool.Check(expr.String)); err != nil {
		o.result.ActivityErr = fmt.Errorf("tool: %w", err)
		return
	}
	update.Step = tool.Text()
	update.Window = o.set.capability.ActivityWindow
}

// publish emits events, and lists the side-effects in order (OAR-FIRE-8). It
// reports whether the event stream took them all.
func (o *occurrence[S]) publish() bool {
	for _, r := range o.acting {
		p := &o.progress[r.index]
		if p.published {
			continue
		}
		for _, action := range r.OnFire {
			if action == PublishEvent && !o.publishEvent(r) {
				return false
			}
			o.result.SideEffects = append(o.result.SideEffects, SideEffect{r, action})
		}
		p.published = true
	}
	return true
}

func (o *occurrence[S]) publishEvent(r *Rule) bool {
	event := Event{r.Name, o.anchor.name, r.Effect}
	if o.providers.Publish != nil {
		if err := o.providers.Publish(o.subject, event); err != nil {
			o.publishErr = fmt.Errorf("publishing an event (OAR-FIRE-9): %w", err)
			return false
		}
	}
	o.result.Events = append(o.result.Events, event)
	return true
}
