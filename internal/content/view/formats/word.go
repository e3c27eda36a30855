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

// matches sets the high bit of the first byte of w that equals c. The bits above
// that one mean nothing. It returns 0 if no byte equals c.
func matches(w uint64, c byte) uint64 {
	x := w ^ lowBits*uint64(c)
	return (x - lowBits) &^ x & highBits
}

// firstMatch returns the index of the byte that matches has marked.
func firstMatch(m uint64) int { return bits.TrailingZeros64(m) >> 3 }

// specials holds the bytes that may begin an escape or a tag.
var specials = ascii.NewSet(`&%\<`)

// specialsIn is matches for all the specials at once.
func specialsIn(w uint64) uint64 {
	return matches(w, '&') | matches(w, '%') | matches(w, '\\') | matches(w, '<')
}

// findSpecial returns the offset of the first byte in b[i:] that is a special or
// equals stop, or len(b).
func findSpecial(b []byte, i int, stop byte) int {
	for ; i+8 <= len(b); i += 8 {
		w := word(b, i)
		if m := matches(w, stop) | specialsIn(w); m != 0 {
			return i + firstMatch(m)
		}
	}
	for i < len(b) && b[i] != stop && !specials[b[i]] {
		i++
	}
	return i
}

func hasSpecial(b []byte) bool { return findSpecial(b, 0, '<') < len(b) }
