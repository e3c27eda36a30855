package oar

import (
	"context"
	"errors"
)

// ErrStore is wrapped by every failure of a rule that is due to the Store.
var ErrStore = errors.New("the store failed")

// Store keeps counters and recent activity. For one occurrence the engine calls
// Read at most once and Write at most once, and neither unless a rule needs it.
// (When the event stream refuses a fail_open rule, the rules that are then
// reached cost a second Write.) An error goes to the on_error of each rule that
// depended on the call (OAR-FIRE-9).
//
// Implementations are safe for concurrent use, and keep no argument.
type Store interface {
	// Read fills in the snapshot. What was never written is zero or empty.
	Read(ctx context.Context, session string, snapshot *Snapshot) error
	// Write applies the whole update or none of it.
	Write(ctx context.Context, session string, update *Update) error
}

// CounterKey identifies a rule's counters within a session (OAR-FIRE-5).
type CounterKey struct {
	// Rule is the qualified identifier.
	Rule string
	// Scoped tells an empty Scope from none (OAR-FIRE-10).
	Scoped bool
	Scope  string
}

// String returns the spelling of OAR-CONF-33.
func (k CounterKey) String() string {
	if k.Scoped {
		return k.Rule + "#" + k.Scope
	}
	return k.Rule
}

// Counter is the fire_count and breaker_count under one key.
type Counter struct {
	Key           CounterKey
	Fire, Breaker int64
}

// Snapshot is the state that one occurrence observes (OAR-FIRE-6).
type Snapshot struct {
	// Counters arrives with its keys set and its counts zero.
	Counters []Counter
	// Window is how many recent steps are wanted, and may be zero.
	Window int
	// Activity arrives empty, and takes the steps, oldest first.
	Activity []string
}

// Delta is a change to one count: an optional reset, and then an addition.
type Delta struct {
	Reset bool
	Add   int64
}

// Apply returns the count after the change.
func (d Delta) Apply(count int64) int64 {
	if d.Reset {
		return d.Add
	}
	return count + d.Add
}

// Change is what one rule's on_fire does to its counters.
type Change struct {
	Key           CounterKey
	Fire, Breaker Delta
}

// Update is the state that one occurrence changes.
type Update struct {
	// Changes holds each key at most once.
	Changes []Change
	// Step, unless empty, is appended to the session's activity, of which the
	// last Window steps are kept (OAR-PROF-9).
	Step   string
	Window int
}
