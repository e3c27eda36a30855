package scan

import (
	"encoding/binary"
	"math/bits"
)

// Width is how many bytes of each pattern a Filter compares.
const Width = 5

// Buckets is how many groups of patterns a Filter tells apart.
const Buckets = 8

// Pattern holds the bytes that are allowed at each of its positions.
type Pattern [Width]*Set

// Filter finds where any of many patterns may start, in one pass. It is a
// shift-or automaton over pairs of bytes, which tell far more patterns apart
// than single bytes do. It never misses a match. The patterns in one bucket
// share their bits, so it also hits on mixtures of them, and a hit needs checking.
type Filter struct {
	// pairs has an entry for each pair of bytes. Bit 8k+b of an entry is clear
	// when a pattern of bucket b has that pair as its k-th from the end.
	pairs [1 << 16]uint32
}

// NewFilter returns a filter that matches nothing.
func NewFilter() *Filter {
	f := new(Filter)
	for i := range f.pairs {
		f.pairs[i] = ^uint32(0)
	}
	return f
}

// Add adds a pattern to a bucket.
func (f *Filter) Add(bucket int, pattern Pattern) {
	for k := range Width - 1 {
		bit := uint32(1) << (8*(Width-2-k) + bucket)
		for first, allowed := range pattern[k] {
			for second := 0; allowed && second < 256; second++ {
				if pattern[k+1][second] {
					f.pairs[first|second<<8] &^= bit
				}
			}
		}
	}
}

// Each calls hit, in order, with each offset at which Width bytes may match a
// pattern, and with that pattern's bucket.
func (f *Filter) Each(text []byte, hit func(at, bucket int)) {
	// All bits are set at first, because no pattern starts before the text.
	state := uint64(1<<24 - 1)
	for i := 0; i < len(text); i += 8 {
		var misses uint64
		i, misses, state = f.skip(text, i, state)
		if misses == ^uint64(0) {
			// This is the last block, which is read from a padded copy.
			var tail [9]byte
			copy(tail[:], text[i:])
			_, misses, state = f.skip(tail[:], 0, state)
		}
		for hits := ^misses; hits != 0; hits &= hits - 1 {
			bit := bits.TrailingZeros64(hits)
			if at := i + bit/8 - (Width - 2); at+Width <= len(text) {
				hit(at, bit%8)
			}
		}
	}
}

// skip advances eight bytes at a time to a block with a hit, or to the last
// block, which it leaves unread. In misses, bit 8k+b is clear if the last pair of
// a pattern of bucket b starts at byte k of the block. This loop is half of a
// scan's time, and is apart from Each so that its variables stay in registers.
func (f *Filter) skip(text []byte, i int, state uint64) (block int, misses, next uint64) {
	pairs := &f.pairs
	for ; i < len(text)-8; i += 8 {
		b := (*[9]byte)(text[i : i+9])
		at := func(k int) uint64 { return uint64(pairs[binary.LittleEndian.Uint16(b[k:])]) }
		low := state | at(0) | at(1)<<8 | at(2)<<16 | at(3)<<24
		high := low>>32 | at(4) | at(5)<<8 | at(6)<<16 | at(7)<<24
		state = high >> 32
		if uint32(low&high) != ^uint32(0) {
			return i, uint64(uint32(low)) | high<<32, state
		}
	}
	return i, ^uint64(0), state
}
