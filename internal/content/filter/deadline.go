package filter

import (
	"errors"
	"fmt"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
)

const (
	// maxHold is how long a body may take to arrive, plus a second for every
	// body.MinRate bytes of it. One that takes longer is a stream, and cannot be inspected.
	maxHold = 30 * time.Second
	// briefHold is how long a client waits for a body that need not be held: one
	// that only monitored rules read, JSON Lines, or one that will be dropped.
	briefHold = 500 * time.Millisecond
)

var (
	errEndless = fmt.Errorf("the body did not end within %v; keep streams from the rule with a selector", maxHold)
	errNotHeld = errors.New("the body is slow, and is not held back for monitored rules")
)

// meanwhile runs f, from another goroutine, between two of the upstream's calls:
// an idle upstream makes none. Once the upstream has returned it does nothing.
func (w *writer) meanwhile(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() {
		if p := recover(); p != nil { // here it would end the process, so the request's goroutine raises it
			w.panicked, w.state = p, answered
			w.stop()
		}
	}()
	if !w.returned {
		f()
	}
}

// after replaces whatever was scheduled with f.
func (w *writer) after(d time.Duration, f func()) {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.timer = time.AfterFunc(d, func() { w.meanwhile(f) })
}

// upstreamReturned leaves the writer to the calling goroutine alone.
func (w *writer) upstreamReturned() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.returned = true; w.timer != nil {
		w.timer.Stop()
	}
}

// checkPace decides what becomes of a body that has not ended yet.
func (w *writer) checkPace() {
	if w.state != collecting {
		return
	}
	c := w.body
	switch left := maxHold + time.Duration(c.raw.Len()/body.MinRate)*time.Second - time.Since(c.began); {
	case !w.needs.Body && !w.monitoring:
		w.stopHolding(errNotHeld)
	case w.length < 0 && c.holdsLines():
		w.beginLines()
	case left <= 0:
		w.stopHolding(errEndless)
	default:
		w.after(left, w.checkPace)
	}
}

// yieldMemory is called when a slow body holds memory that another request needs.
func (w *writer) yieldMemory() { go w.meanwhile(func() { w.stopHolding(body.ErrBudget) }) }

func (w *writer) stopHolding(cause error) {
	if w.state == collecting {
		w.abandon(cause)
		_ = w.flush() // a client that left fails the next write
	}
}
