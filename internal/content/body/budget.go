// Package body holds response bodies in memory under a shared budget, undoes
// their content codings, and serves them with ranges and validators.
package body

import (
	"context"
	"sync"
	"time"
)

const (
	// DefaultBudget is how many bytes all inspections together may hold.
	DefaultBudget = 256 << 20
	// maxWait is how long one lease waits for memory, all its waits together.
	maxWait = 3 * time.Second
	// MinRate is the bytes per second below which a transfer is cut off when
	// another request waits for the memory that it holds.
	MinRate = 256 << 10
	// smallLease is the most that a lease may hold and still draw on the
	// sixteenth of the budget that is kept for ordinary pages.
	smallLease = 1 << 20
	// patrolEvery is how often a waiting lease looks for slow transfers.
	patrolEvery = 100 * time.Millisecond
)

// Budget bounds the memory of all leases drawn on it.
//
// Leases grow while they hold memory, so they could all end up waiting on each
// other. To rule that out, large leases share only nine sixteenths of the
// budget. Six more are open to one of them at a time, the leader, which can
// therefore always finish.
type Budget struct {
	mu        sync.Mutex
	limit     int64
	used      int64
	leader    *Lease
	transfers map[*Lease]struct{}
	freed     chan struct{} // closed when memory returns; nil while nobody waits

	// garbage is what huge leases have given back since the last reclaim.
	garbage    int64
	reclaiming sync.Mutex
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	return &Budget{limit: limit, transfers: map[*Lease]struct{}{}}
}

// SetLimit changes the limit. Leases keep what they hold.
func (b *Budget) SetLimit(limit int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	b.wake()
}

// Used returns the bytes that leases hold now.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Lease opens an empty account for one response. Waiting ends with ctx.
func (b *Budget) Lease(ctx context.Context) *Lease { return &Lease{budget: b, ctx: ctx} }

func (b *Budget) wake() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// grant gives n bytes to l if its share of the budget has them.
func (b *Budget) grant(l *Lease, n int64) bool {
	total := b.used + n
	switch {
	case total <= b.limit/16*9:
	case l.held+n <= smallLease && total <= b.limit:
	case (b.leader == nil || b.leader == l) && total <= b.largest():
		b.leader = l
	default:
		return false
	}
	b.used = total
	l.held += n
	return true
}

// largest returns the most that one large lease can hold.
func (b *Budget) largest() int64 { return b.limit / 16 * 15 }

// slowest returns the largest transfer that has fallen below MinRate, if any.
func (b *Budget) slowest(now time.Time) *Lease {
	var found *Lease
	for l := range b.transfers {
		if l.held > 0 && !l.waiting && now.Sub(l.mark) > time.Second && (found == nil || l.held > found.held) {
			found = l
		}
	}
	return found
}

// Lease is the memory that one response holds.
type Lease struct {
	budget *Budget
	ctx    context.Context
	waited time.Duration

	// Guarded by the budget's mutex.
	held    int64
	waiting bool
	cut     func()
	mark    time.Time // when the transfer last completed MinRate bytes
	moved   int       // bytes since mark
}

// Take adds n bytes to the lease. It waits for them up to maxWait, cutting off
// slow transfers meanwhile, and then fails with ErrBudget.
func (l *Lease) Take(n int) error {
	b := l.budget
	b.mu.Lock()
	for !b.grant(l, int64(n)) {
		if l.waited >= maxWait || l.held+int64(n) > b.largest() || l.ctx.Err() != nil {
			b.mu.Unlock()
			return ErrBudget
		}
		l.wait()
	}
	mustReclaim := l.held > smallLease && b.overgrown()
	if b.mu.Unlock(); mustReclaim {
		b.reclaim()
	}
	return nil
}

// wait gives up the budget's mutex until memory may have become free.
func (l *Lease) wait() {
	b, start := l.budget, time.Now()
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	freed, cut := b.freed, func() {}
	l.waiting = true
	if slow := b.slowest(start); slow != nil {
		cut, slow.mark = slow.cut, start
	}
	b.mu.Unlock()
	cut()
	select {
	case <-freed:
	case <-l.ctx.Done():
	case <-time.After(patrolEvery):
	}
	b.mu.Lock()
	l.waiting, l.mark = false, time.Now()
	l.waited += l.mark.Sub(start)
}

// Return gives back n bytes.
func (l *Lease) Return(n int) {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.discard(l, int64(n))
}

// Transfer marks the start of a wait on a peer: an upstream that fills the
// lease or a client that drains it. If the peer is slower than MinRate while
// another lease waits, cut is called, from that lease's goroutine and possibly
// just after the transfer ended. A nil cut ends the transfer.
func (l *Lease) Transfer(cut func()) {
	b, now := l.budget, time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	l.cut, l.mark, l.moved = cut, now, 0
	if cut == nil {
		delete(b.transfers, l)
	} else {
		b.transfers[l] = struct{}{}
	}
}

// Moved records n bytes of progress in a transfer.
func (l *Lease) Moved(n int) {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if l.moved += n; l.moved >= MinRate {
		l.mark, l.moved = time.Now(), 0
	}
}

// Settle declares that the lease has stopped growing, so that another may lead.
func (l *Lease) Settle() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.leader == l {
		b.leader = nil
		b.wake()
	}
}

// Close gives back everything.
func (l *Lease) Close() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.transfers, l)
	b.discard(l, l.held)
}
