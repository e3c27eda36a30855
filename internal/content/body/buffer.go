package body

import (
	"math/bits"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// maxPooledBits is the logarithm of the largest capacity that is pooled.
const maxPooledBits = 20

// pools keeps the memory of pages, by the logarithm of its capacity. Without it, a
// page of 100 KiB takes about 30 µs longer (see BenchmarkPageSeenBefore in filter).
var pools [maxPooledBits + 1]sync.Pool

// Buffer collects a body, and makes its lease cover it.
type Buffer struct {
	lease *Lease
	limit int
	data  []byte
}

// NewBuffer returns an empty buffer that will hold at most limit bytes.
func (l *Lease) NewBuffer(limit int) *Buffer { return &Buffer{lease: l, limit: limit} }

// Bytes returns what was written. It is valid until the next Write, Grow or Free.
func (b *Buffer) Bytes() []byte { return b.data }

// Len returns how many bytes were written.
func (b *Buffer) Len() int { return len(b.data) }

// Cap returns how much memory the buffer holds.
func (b *Buffer) Cap() int { return cap(b.data) }

// Grow makes room for size bytes in all.
func (b *Buffer) Grow(size int) error {
	if size > b.limit {
		return ErrTooLarge
	}
	if err := b.lease.Reserve(size); err != nil {
		return err
	}
	if size > cap(b.data) {
		capacity := min(max(size, cap(b.data)/2*3), b.limit)
		grown := append(Allocate(capacity), b.data...)
		b.Free()
		b.data = grown
	}
	return nil
}

// Write appends all of p, or nothing.
func (b *Buffer) Write(p []byte) (int, error) {
	if err := b.Grow(len(b.data) + len(p)); err != nil {
		return 0, err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// Truncate keeps only the first n bytes.
func (b *Buffer) Truncate(n int) { b.data = b.data[:n] }

// Free empties the buffer, and lets another response use its memory.
func (b *Buffer) Free() {
	Recycle(b.data)
	b.data = nil
}

// Recycle lets Allocate hand out the memory of data, which must not be used afterwards.
func Recycle(data []byte) {
	if capacity := uint(cap(data)); capacity <= 1<<maxPooledBits && bits.OnesCount(capacity) == 1 {
		pools[bits.TrailingZeros(capacity)].Put(new(data[:0]))
	}
}

// Allocate returns an empty slice with at least the given capacity.
func Allocate(capacity int) []byte {
	log := bits.Len(uint(max(capacity, media.HeadLen) - 1))
	if log > maxPooledBits {
		return make([]byte, 0, capacity)
	}
	if pooled, ok := pools[log].Get().(*[]byte); ok {
		return *pooled
	}
	return make([]byte, 0, 1<<log)
}
