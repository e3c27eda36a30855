package body

import (
	"context"
	"fmt"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

const (
	// MinRate is the bytes per second below which a transfer is cut off when
	// another request waits for the memory that it holds.
	MinRate = 256 << 10
	// A lease waits for memory for baseWait in all, plus a second for each
	// waitPerSecond bytes that it wants, since large bodies take turns.
	baseWait      = 3 * time.Second
	waitPerSecond = Multiple * (4 << 20)
	// queueWait is how long it may wait instead behind its own client's responses,
	// as long as those keep moving. A burst from a CDN is a queue, not a shortage.
	queueWait = 15 * time.Second
	// retryEvery is how often a waiting lease tries again.
	retryEvery = 50 * time.Millisecond
)

// Lease is the part of a budget that one response holds.
type Lease struct {
	budget *Budget
	client Client
	ctx    context.Context
	// waited is the time spent waiting for memory, and stalled is the part of it
	// that was not spent in a moving queue.
	waited, stalled time.Duration
	// The lease holds forBody bytes for the body, and forCodecs for decoders and encoders.
	forBody, forCodecs int64

	// The budget's mutex guards the rest, which other leases look at.
	held int64
	// cutOff ends the transfer that is in progress. It is nil if there is none.
	cutOff func()
	pace   pace
}

// Lease opens an empty lease for one response. It stops waiting for memory when ctx ends.
func (b *Budget) Lease(ctx context.Context, client Client) *Lease {
	return &Lease{budget: b, client: client, ctx: ctx}
}

// Reserve makes the lease cover the inspection of a body of a size. It fails
// with ErrBudget if the memory does not become free in time.
func (l *Lease) Reserve(size int) error {
	// The first bytes are free, so that a shortage never holds up a picture, a download
	// or a short robots.txt. They take no more than the connection's own buffer does.
	if size <= media.HeadLen {
		return nil
	}
	return l.resize(max(l.forBody, Multiple*int64(size)), l.forCodecs)
}

// Shrink gives back all of the body's memory but size bytes, once the rules are done with it.
func (l *Lease) Shrink(size int) {
	_ = l.resize(min(l.forBody, int64(size)), l.forCodecs) // only growth can fail
}

// addCodec covers a decoder or an encoder until release is called.
func (l *Lease) addCodec(size int64) (release func(), err error) {
	if err := l.resize(l.forBody, l.forCodecs+size); err != nil {
		return nil, err
	}
	return func() { _ = l.resize(l.forBody, l.forCodecs-size) }, nil // only growth can fail
}

// Close gives back everything. The lease's decoders must have been closed.
func (l *Lease) Close() {
	_ = l.resize(0, 0) // only growth can fail
}

// resize is the one place where the budget is charged.
func (l *Lease) resize(forBody, forCodecs int64) error {
	if forBody == l.forBody && forCodecs == l.forCodecs {
		return nil
	}
	b := l.budget
	want := forBody + forCodecs
	b.mu.Lock()
	defer b.mu.Unlock()
	for want > l.held {
		key, full := b.fullGroup(l, want)
		if !full {
			break
		}
		if err := l.wait(key, want); err != nil {
			return err
		}
	}
	b.record(l, want)
	l.forBody = forBody
	l.forCodecs = forCodecs
	return nil
}

// wait cuts off a slow transfer of the group that is full, and lets go of the
// budget's mutex for a moment. It fails if there is no point in waiting longer.
func (l *Lease) wait(full groupKey, want int64) error {
	b := l.budget
	start := time.Now()
	patience := baseWait + time.Duration(want/waitPerSecond)*time.Second
	outOfTime := l.stalled >= patience || l.waited >= max(patience, queueWait) || l.ctx.Err() != nil
	switch {
	case want > b.ceiling(want):
		return fmt.Errorf("%w: a memory_budget of %d bytes is too small for this body", ErrBudget, b.limit)
	case outOfTime && full.scope != everyone:
		return fmt.Errorf("%w: this client holds its whole share", ErrBudget)
	case outOfTime:
		return ErrBudget
	}

	undo := b.favour(l, full.scope)
	defer undo()
	isQueued := full.scope != everyone && !b.groups[full].pace.isSlow(start)
	l.pace.since = start // waiting is not the peer's fault
	cutOff := func() {}
	if slow := b.slowest(full, start); slow != nil {
		cutOff = slow.cutOff
		slow.pace.since = start // so that the next lease to wait picks another
	}
	b.mu.Unlock()
	defer b.mu.Lock()
	cutOff()
	time.Sleep(retryEvery)
	elapsed := time.Since(start)
	l.waited += elapsed
	if !isQueued {
		l.stalled += elapsed
	}
	return nil
}

// StartTransfer marks the start of a wait for a peer, which is an upstream that
// fills the lease or a client that drains it. If the peer is slower than MinRate
// while another lease waits, cutOff is called. It is called from that lease's
// goroutine, and possibly just after the transfer has ended.
func (l *Lease) StartTransfer(cutOff func()) {
	now := time.Now()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.cutOff = cutOff
	l.pace = pace{since: now}
}

// EndTransfer marks the end of the wait for a peer.
func (l *Lease) EndTransfer() {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.cutOff = nil
}

// Moved records n bytes of progress in a transfer.
func (l *Lease) Moved(n int) {
	now := time.Now()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.pace.add(n, now)
	for _, key := range l.client.groupKeys() {
		if g := l.budget.groups[key]; g != nil {
			g.pace.add(n, now)
		}
	}
}

// pace tells whether bytes move at MinRate or faster.
type pace struct {
	// moved counts the bytes since the last time that they added up to MinRate.
	moved int
	since time.Time
}

func (p *pace) add(n int, now time.Time) {
	p.moved += n
	if p.moved >= MinRate {
		*p = pace{since: now}
	}
}

func (p *pace) isSlow(now time.Time) bool { return now.Sub(p.since) > time.Second }
