package escape

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// unicodeEscape reads \uXXXX, or two of them that form a surrogate pair.
func (d *Decoder) unicodeEscape(i int) bool {
	const length = len(`\uXXXX`)
	r, ok := codeUnit(d.src[i:])
	if !ok {
		return false
	}
	if utf16.IsSurrogate(r) {
		low, paired := codeUnit(d.src[i+length:])
		if pair := utf16.DecodeRune(r, low); paired && pair != utf8.RuneError {
			return d.acceptRune(pair, i+2*length)
		}
	}
	return d.acceptRune(r, i+length)
}

// codeUnit returns the value of the \uXXXX with which b begins.
func codeUnit(b []byte) (rune, bool) {
	if !ascii.HasPrefix(b, `\u`) {
		return 0, false
	}
	r, end := number(b, 2, 4, 16)
	return r, end == len(`\uXXXX`)
}

var controlEscapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

func (d *Decoder) scriptEscape(i int) bool {
	if i+1 == len(d.src) {
		return false
	}
	switch c := d.src[i+1]; {
	case controlEscapes[c] != 0:
		return d.acceptByte(controlEscapes[c], i+2)
	case c == 'u' && ascii.HasPrefix(d.src[i+2:], "{"):
		if r, end := number(d.src, i+3, 16, 16); ascii.HasPrefix(d.src[end:], "}") {
			return d.acceptRune(r, end+1)
		}
	case c == 'u':
		return d.unicodeEscape(i) || d.identityEscape(i)
	case c == 'x':
		if r, end := number(d.src, i+2, 2, 16); end == i+4 {
			return d.acceptRune(r, end)
		}
	case '0' <= c && c <= '3': // an octal escape stops below 256
		return d.acceptRune(number(d.src, i+1, 3, 8))
	case '4' <= c && c <= '7':
		return d.acceptRune(number(d.src, i+1, 2, 8))
	}
	return d.identityEscape(i)
}

func (d *Decoder) cssEscape(i int) bool {
	r, end := number(d.src, i+1, 6, 16)
	if end == i+1 {
		return end < len(d.src) && d.identityEscape(i)
	}
	// One white space character after the digits is part of the escape.
	if end < len(d.src) && ascii.Spaces[d.src[end]] {
		end = max(end+1, ascii.SkipLineEnd(d.src, end))
	}
	return d.acceptRune(r, end)
}

// identityEscape reads a backslash that continues a line or protects the next byte.
func (d *Decoder) identityEscape(i int) bool {
	if ascii.LineEnds[d.src[i+1]] {
		d.size = 0
		d.end = ascii.SkipLineEnd(d.src, i+1)
		return true
	}
	return d.acceptByte(d.src[i+1], i+2)
}
