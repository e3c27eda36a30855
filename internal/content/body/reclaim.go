package body

import (
	"runtime"
	"runtime/debug"
)

// hugeLease is the size above which the memory that a lease gives back counts
// against the budget until it has been collected. Smaller blocks are soon reused.
const hugeLease = 8 << 20

// discard takes n bytes off a lease.
func (b *Budget) discard(l *Lease, n int64) {
	if l.held > hugeLease {
		b.garbage += n
	}
	l.held -= n
	b.used -= n
	if l.held == 0 && b.leader == l {
		b.leader = nil
	}
	b.wake()
}

// overgrown reports whether the leases and their garbage together pass the budget.
func (b *Budget) overgrown() bool { return b.garbage > 0 && b.used+b.garbage > b.largest() }

// reclaim collects the garbage of huge leases before more memory is allocated.
// Left to its own pace, the collector lets the heap grow to twice what is live.
// It runs at most once for each huge block given back.
func (b *Budget) reclaim() {
	b.reclaiming.Lock()
	defer b.reclaiming.Unlock()
	b.mu.Lock()
	garbage, overgrown := b.garbage, b.overgrown()
	b.mu.Unlock()
	if !overgrown {
		return // another lease has just done it
	}
	runtime.GC() // a sync.Pool keeps its blocks through one collection
	debug.FreeOSMemory()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.garbage -= garbage
}
