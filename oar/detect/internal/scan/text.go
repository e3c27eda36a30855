package scan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// Marker is what a default redact leaves behind (OAR-OPS-13). It counts as part
// of a word, so that a redaction never makes a finding of its neighbours.
const Marker = "[REDACTED]"

// Byte returns text[i], or 0 when i is out of range.
func Byte(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// HasAt reports whether text holds s at offset i, which may be out of range.
func HasAt(text []byte, i int, s string) bool {
	return i >= 0 && i+len(s) <= len(text) && string(text[i:i+len(s)]) == s
}

// HasFoldAt is HasAt without regard to ASCII case; s is in lower case.
func HasFoldAt(text []byte, i int, s string) bool {
	if i < 0 || i+len(s) > len(text) {
		return false
	}
	for k := range len(s) {
		if ToLower(text[i+k]) != s[k] {
			return false
		}
	}
	return true
}

// ToLower returns the lower case of an ASCII letter, and any other byte as it is.
func ToLower(b byte) byte {
	if b-'A' < 26 {
		return b + 'a' - 'A'
	}
	return b
}

// AppendLower appends a text with its ASCII letters in lower case.
func AppendLower(to, text []byte) []byte {
	for _, b := range text {
		to = append(to, ToLower(b))
	}
	return to
}

// StartsWord reports whether a word may start at offset i: after a seam, after
// anything but a letter or digit, or after an escape that is still in the text.
func StartsWord(c *detect.Content, i int) bool {
	if c.SeamAt(i) {
		return true
	}
	if !Alnum.At(c.Text, i-1) {
		return Byte(c.Text, i-1) != ']' || !HasAt(c.Text, i-len(Marker), Marker)
	}
	return AfterEscape(c.Text, i)
}

var colourByte = NewSet("0-9;")

// AfterEscape reports whether \n, \r, \t, \u00XX, a percent escape or a terminal's
// colour code ends at offset i.
func AfterEscape(text []byte, i int) bool {
	if Byte(text, i-1) == 'm' {
		const longestColour = len("38;2;255;255;255;1")
		return HasAt(text, colourByte.SkipBack(text, i-1, i-1-longestColour)-2, "\x1b[")
	}
	if Byte(text, i-2) == '\\' {
		return text[i-1] == 'n' || text[i-1] == 'r' || text[i-1] == 't'
	}
	return (Byte(text, i-3) == '%' || HasAt(text, i-6, `\u00`)) && Digit[text[i-2]] && Hex[text[i-1]]
}

// EndsWord reports whether a word may end at offset i.
func EndsWord(c *detect.Content, i int) bool {
	next := Byte(c.Text, i)
	return !Alnum[next] && (next != '[' || !HasAt(c.Text, i, Marker)) || c.SeamAt(i)
}

// IsWordRune reports whether r is a letter, a mark or a digit, in any script.
func IsWordRune(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.Nd) }

// IsUnspaced reports whether r is of a script that puts no space between a word and what follows it.
func IsUnspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// Span returns the finding of a type at [start, end).
func Span(start, end int, kind string) detect.Span {
	return detect.Span{Range: detect.Range{Start: int32(start), End: int32(end)}, Type: kind}
}

// Choose returns the chosen types as a set, or an error that names one that is not known.
func Choose(chosen, known []string) (map[string]bool, error) {
	set := make(map[string]bool, len(chosen))
	for _, kind := range chosen {
		if !slices.Contains(known, kind) {
			return nil, fmt.Errorf("unknown type %q: the types are %s", kind, strings.Join(known, ", "))
		}
		set[kind] = true
	}
	return set, nil
}
