package formats

import (
	"encoding/binary"
	"math/bits"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// Most runs between two delimiters are too short to repay a call to
// bytes.IndexByte, and several delimiters are wanted at once. These functions
// search a word of eight bytes at a time instead.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func word(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8]) }

// compare subtracts one from each byte of w after making those that equal c zero.
// A byte that equals c then has its high bit set. The results for several ASCII
// characters can be combined with "|" and passed to matches.
func compare(w, c uint64) uint64 { return (w ^ lowBits*c) - lowBits }

// matches keeps the high bits that compare has set in the ASCII bytes of w. Only the
// lowest of them is reliable. The result is 0 if no byte matched.
func matches(w, compared uint64) uint64 { return compared &^ w & highBits }

// firstMatch returns the index of the byte that matches has marked.
func firstMatch(m uint64) int { return bits.TrailingZeros64(m) >> 3 }

// specials holds the bytes that may begin an escape or a tag.
var specials = ascii.NewSet(`&%\<`)

// compareSpecials is compare for all the specials at once.
func compareSpecials(w uint64) uint64 {
	return compare(w, '&') | compare(w, '%') | compare(w, '\\') | compare(w, '<')
}

// findSpecial returns the offset of the first byte in b[i:] that is a special or
// equals stop, or len(b).
func findSpecial(b []byte, i int, stop byte) int {
	for ; i+8 <= len(b); i += 8 {
		w := word(b, i)
		if m := matches(w, compare(w, uint64(stop))|compareSpecials(w)); m != 0 {
			return i + firstMatch(m)
		}
	}
	for i < len(b) && b[i] != stop && !specials[b[i]] {
		i++
	}
	return i
}

func hasSpecial(b []byte) bool { return findSpecial(b, 0, '<') < len(b) }
