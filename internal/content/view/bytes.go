package view

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// byteSet is a set of byte values.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// find returns the offset of the first member in b at or after i, or len(b).
func (set *byteSet) find(b []byte, i int) int {
	for i < len(b) && !set[b[i]] {
		i++
	}
	return i
}

const whitespace = " \t\n\f\r"

var spaces = setOf(whitespace)

func skipSpace(b []byte, i int) int {
	for i < len(b) && spaces[b[i]] {
		i++
	}
	return i
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }

// lastByte returns the last byte of b, or 0.
func lastByte(b []byte) byte {
	if len(b) == 0 {
		return 0
	}
	return b[len(b)-1]
}

// findByte returns the offset of c in b at or after i, or len(b).
func findByte(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}

// findString returns the offset of s in b at or after i, or len(b).
func findString(b []byte, i int, s string) int {
	if n := bytes.Index(b[i:], []byte(s)); n >= 0 {
		return i + n
	}
	return len(b)
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// hasPrefixFold ignores ASCII case. prefix is in lower case.
func hasPrefixFold(b []byte, prefix string) bool {
	if len(b) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if c := b[i]; c != prefix[i] && (!isLetter(c) || c|0x20 != prefix[i]) {
			return false
		}
	}
	return true
}

func equalFold(b []byte, s string) bool { return len(b) == len(s) && hasPrefixFold(b, s) }

// The runs between delimiters in markup are mostly too short to repay a call
// to bytes.IndexByte, so they are searched a word at a time.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func word(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8]) }

// matches sets the high bit of the first byte of w that equals c. Bits above
// that one mean nothing.
func matches(w uint64, c byte) uint64 {
	x := w ^ lowBits*uint64(c)
	return (x - lowBits) &^ x & highBits
}

func firstMatch(m uint64) int { return bits.TrailingZeros64(m) >> 3 }

// findSpecial returns the offset of the first byte at or after i that is stop
// or may begin an escape or a tag, or len(b).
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

func specialsIn(w uint64) uint64 {
	return matches(w, '&') | matches(w, '%') | matches(w, '\\') | matches(w, '<')
}

var specials = setOf(`&%\<`)
