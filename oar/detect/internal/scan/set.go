// Package scan holds what the built-in detectors share: sets of bytes, word
// boundaries that respect seams, and the filters that find the few places in a
// text that deserve a closer look.
package scan

// Set is a set of bytes.
type Set [256]bool

// Sets that several detectors use.
var (
	Digit  = NewSet("0-9")
	Upper  = NewSet("A-Z")
	Lower  = NewSet("a-z")
	Letter = NewSet("A-Za-z")
	Alnum  = NewSet("0-9A-Za-z")
	Hex    = NewSet("0-9A-Fa-f")
	Blank  = NewSet(" \t")
)

// NewSet returns the set of the listed bytes. "a-z" is a range; a hyphen that
// comes first or last stands for itself.
func NewSet(members string) *Set {
	var s Set
	for i := 0; i < len(members); i++ {
		low, high := members[i], members[i]
		if i+2 < len(members) && members[i+1] == '-' {
			high = members[i+2]
			i += 2
		}
		for b := int(low); b <= int(high); b++ {
			s[b] = true
		}
	}
	return &s
}

// At reports whether text has a member at offset i, which may be out of range.
func (s *Set) At(text []byte, i int) bool {
	return uint(i) < uint(len(text)) && s[text[i]]
}

// Skip returns the end of the run of members that starts at i, at most limit.
func (s *Set) Skip(text []byte, i, limit int) int {
	text = text[:min(limit, len(text))]
	for uint(i) < uint(len(text)) && s[text[i]] {
		i++
	}
	return i
}

// SkipBack returns the start of the run of members that ends at i, at least floor.
func (s *Set) SkipBack(text []byte, i, floor int) int {
	floor = max(floor, 0)
	for i > floor && s[text[i-1]] {
		i--
	}
	return i
}

// All reports whether text holds members only.
func (s *Set) All(text []byte) bool { return s.Skip(text, 0, len(text)) == len(text) }

// Count returns how many bytes of text are members.
func (s *Set) Count(text []byte) int {
	n := 0
	for _, b := range text {
		if s[b] {
			n++
		}
	}
	return n
}
