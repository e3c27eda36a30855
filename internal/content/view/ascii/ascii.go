// Package ascii searches text for the ASCII delimiters of a format. Unlike those
// of package bytes, its searches start at an offset and return the length of the
// text when they find nothing, which spares a scanner most of its special cases.
package ascii

import "bytes"

// Set is a set of byte values.
type Set [256]bool

// NewSet returns the set of the bytes in members.
func NewSet(members string) *Set {
	var set Set
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// Find returns the offset of the first member of the set in b[i:], or len(b).
func (set *Set) Find(b []byte, i int) int {
	for i < len(b) && !set[b[i]] {
		i++
	}
	return i
}

// Skip returns the offset of the first byte in b[i:] that is not in the set, or len(b).
func (set *Set) Skip(b []byte, i int) int {
	for i < len(b) && set[b[i]] {
		i++
	}
	return i
}

// Classes of characters, for building sets.
const (
	// Whitespace is white space as HTML defines it.
	Whitespace = " \t\n\f\r"
	Letters    = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	Digits     = "0123456789"
)

// Sets that most formats need.
var (
	Spaces   = NewSet(Whitespace)
	LineEnds = NewSet("\r\n")
)

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return Lower(c)-'a' < 26 }

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsAlnum reports whether c is an ASCII letter or a digit.
func IsAlnum(c byte) bool { return IsLetter(c) || IsDigit(c) }

// Lower returns a letter in lower case. No other byte becomes a letter.
func Lower(letter byte) byte { return letter | 0x20 }

// LastByte returns the last byte of b, or 0 if b is empty.
func LastByte(b []byte) byte {
	if len(b) == 0 {
		return 0
	}
	return b[len(b)-1]
}

// FindByte returns the offset of the first c in b[i:], or len(b).
func FindByte(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}

// Find returns the offset of the first s in b[i:], or len(b).
func Find(b []byte, i int, s string) int {
	if n := bytes.Index(b[i:], []byte(s)); n >= 0 {
		return i + n
	}
	return len(b)
}

// SkipLineEnd returns the offset after the CR, LF or CRLF at i, or i if there is none.
func SkipLineEnd(b []byte, i int) int {
	switch {
	case HasPrefix(b[i:], "\r\n"):
		return i + 2
	case i < len(b) && LineEnds[b[i]]:
		return i + 1
	}
	return i
}

// HasPrefix reports whether b begins with prefix.
func HasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// HasPrefixFold is HasPrefix without regard to case. The prefix must be in lower case.
func HasPrefixFold(b []byte, prefix string) bool {
	if len(b) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if c := b[i]; c != prefix[i] && (!IsLetter(c) || Lower(c) != prefix[i]) {
			return false
		}
	}
	return true
}

// EqualFold reports whether b is one of the words, without regard to case. The
// words must be in lower case.
func EqualFold(b []byte, words ...string) bool {
	for _, word := range words {
		if len(b) == len(word) && HasPrefixFold(b, word) {
			return true
		}
	}
	return false
}
