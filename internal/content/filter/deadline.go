package filter

import (
	"errors"
	"fmt"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

const (
	// maxHold is how long a body may take to arrive, plus a second for every
	// body.MinRate bytes of it. One that takes longer is a stream, and cannot be inspected.
	maxHold = 30 * time.Second
	// briefHold is how long a client waits for a body that need not be held: a slow
	// binary, JSON Lines, one that only monitored rules read, or one that is dropped.
	briefHold = 500 * time.Millisecond
)

var (
	errEndless = fmt.Errorf("%w: it took over %v; keep streams from the rule with a selector", body.ErrEndless, maxHold)
	errNotHeld = errors.New("the body is slow, and is not held back for monitored rules")
)

// checkPace decides what becomes of a body that has not ended yet.
func (w *writer) checkPace() {
	if w.state == sniffing {
		w.sniffStalled()
	}
	if !w.isReceiving() {
		return
	}
	typ := media.Declared(w.labels.ContentType)
	isLines := media.HoldsLines(w.labels.ContentType) && (typ.Charset == "" || typ.Charset == "utf-8")
	left := maxHold + time.Duration(w.raw.Len()/body.MinRate)*time.Second - time.Since(w.raw.began)
	switch {
	case !w.needs.Body && !w.monitoring:
		w.stopHolding(errNotHeld)
	case isLines && w.length < 0 && !w.partial && len(w.raw.layout.File) == 0:
		w.beginLines(typ)
	case left <= 0:
		w.stopHolding(errEndless)
	case w.state == sniffing:
		w.after(min(left, briefHold), w.checkPace)
	default:
		w.after(left, w.checkPace)
	}
}

// sniffStalled passes on a body whose first bytes are slow to come, if those that
// have come are binary. A camera feed or a gRPC call may never fill the usual sample.
func (w *writer) sniffStalled() {
	layout, err := w.lease.Sniff(w.labels, w.raw.Bytes(), true)
	w.raw.layout = layout
	enough := w.raw.Len() > media.MagicLen || media.KnownBinary(w.labels.ContentType, w.raw.Bytes())
	if err == nil && enough && layout.Type.Format == media.Binary {
		w.settle(layout)
		_ = w.flush() // a client that left fails the next write
	}
}

// yieldMemory is called when a slow body holds memory that another request needs.
func (w *writer) yieldMemory() {
	go w.interrupt(func() { w.stopHolding(body.ErrBudget) })
}

func (w *writer) stopHolding(cause error) {
	if w.isReceiving() {
		w.giveUp(cause)
		_ = w.flush() // a client that left fails the next write
	}
}

// after schedules f in place of whatever was scheduled.
func (w *writer) after(d time.Duration, f func()) {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.timer = time.AfterFunc(d, func() { w.interrupt(f) })
}

// interrupt runs f from another goroutine, between two of the upstream's calls,
// since an idle upstream makes none. It does nothing once the upstream has returned.
func (w *writer) interrupt(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() {
		// A panic here would end the process, so the request's goroutine raises it instead.
		if p := recover(); p != nil {
			w.panicked = p
			w.state = answered
			w.stopUpstream()
		}
	}()
	if !w.returned {
		f()
	}
}

// upstreamReturned leaves the writer to the calling goroutine alone.
func (w *writer) upstreamReturned() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.returned = true
	if w.timer != nil {
		w.timer.Stop()
	}
}
