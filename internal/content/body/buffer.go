package body

import (
	"io"
	"math/bits"
	"sync"
)

const (
	// minBlock is the smallest block that a Buffer holds.
	minBlock = 4 << 10
	// segment is the size past which a Buffer grows by adding blocks, not by
	// copying, so that a body of unknown length leaves no trail of outgrown ones.
	segment = 256 << 10
)

// Each power of two has 1<<n size classes. Small blocks have few, so that they
// are often reused, and waste at most a quarter; large ones a thirty-second.
const (
	coarseClasses = 2
	fineClasses   = 5
)

// pools keeps blocks by size class.
var pools [bits.UintSize << fineClasses]sync.Pool

// sizeClass returns the smallest class that holds n bytes, and its size.
func sizeClass(n int) (class, size int) {
	n = max(n, minBlock) - 1
	power := bits.Len(uint(n)) - 1
	shift := power - coarseClasses
	if n >= segment {
		shift = power - fineClasses
	}
	return power<<fineClasses + (n-1<<power)>>shift, (n>>shift + 1) << shift
}

// Buffer collects bytes in pooled memory that is charged to a lease.
type Buffer struct {
	lease         *Lease
	limit, length int
	blocks        []*[]byte // all but the last are full
}

// NewBuffer returns an empty buffer that will hold at most limit bytes.
func (l *Lease) NewBuffer(limit int) *Buffer { return &Buffer{lease: l, limit: limit} }

// Len returns how many bytes were written.
func (b *Buffer) Len() int { return b.length }

// Start returns the first bytes, of which there are 4 KiB or more unless that is all.
func (b *Buffer) Start() []byte {
	if len(b.blocks) == 0 {
		return nil
	}
	return *b.blocks[0]
}

// Join returns all the bytes in one piece, which is valid until the next write or Free.
func (b *Buffer) Join() ([]byte, error) {
	err := b.Reserve(b.length)
	return b.Start(), err
}

// Reserve makes room for n bytes in all, in one piece.
func (b *Buffer) Reserve(n int) error {
	if n > b.limit {
		return ErrTooLarge
	}
	if n <= cap(b.Start()) {
		return nil
	}
	block, err := b.take(max(n, b.length))
	if err != nil {
		return err
	}
	for _, old := range b.blocks {
		*block = append(*block, *old...)
	}
	b.Free()
	b.blocks, b.length = append(b.blocks, block), len(*block)
	return nil
}

func (b *Buffer) take(n int) (*[]byte, error) {
	class, size := sizeClass(n)
	if err := b.lease.Take(size); err != nil {
		return nil, err
	}
	if block, ok := pools[class].Get().(*[]byte); ok {
		return block, nil
	}
	return new(make([]byte, 0, size)), nil
}

// Write appends all of p, or nothing.
func (b *Buffer) Write(p []byte) (int, error) {
	total := b.length + len(p)
	switch {
	case total > b.limit:
		return 0, ErrTooLarge
	case len(p) == 0:
		return 0, nil
	case len(b.blocks) == 0 || total <= segment && total > cap(b.Start()):
		if err := b.Reserve(min(max(total, 2*b.length), b.limit)); err != nil {
			return 0, err
		}
	}
	last := b.blocks[len(b.blocks)-1]
	fits := min(len(p), cap(*last)-len(*last))
	if fits < len(p) {
		next, err := b.take(max(len(p)-fits, segment))
		if err != nil {
			return 0, err
		}
		*next = append(*next, p[fits:]...)
		b.blocks = append(b.blocks, next)
	}
	*last, b.length = append(*last, p[:fits]...), total
	return len(p), nil
}

// WriteTo implements io.WriterTo, and leaves the buffer as it is.
func (b *Buffer) WriteTo(w io.Writer) (written int64, err error) {
	for _, block := range b.blocks {
		n, err := w.Write(*block)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// Free empties the buffer and gives its memory back. A nil buffer is ignored.
func (b *Buffer) Free() {
	if b == nil || len(b.blocks) == 0 {
		return
	}
	total := 0
	for _, block := range b.blocks {
		class, size := sizeClass(cap(*block))
		*block, total = (*block)[:0], total+size
		pools[class].Put(block)
	}
	b.lease.Return(total)
	b.blocks, b.length = nil, 0
}
