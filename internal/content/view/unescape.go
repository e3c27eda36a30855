package view

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// A codec is one family of escapes.
type codec uint8

const (
	textReferences      codec = iota // character references in HTML text
	attributeReferences              // the same, by the rules for attribute values
	xmlReferences                    // an unknown entity stands for itself
	looseReferences                  // complete references only, even if escaped twice
	scriptEscapes                    // backslashes in JavaScript and JSON
	unicodeEscapes                   // \uXXXX alone
	cssEscapes
	percentEscapes
	percentInLinks // only in words that look like links
	formEscapes    // percent escapes and '+'
	doubledQuotes  // CSV
	dataLines      // the joints between an event's data lines
)

// leadBytes holds the byte that each codec's escapes begin with.
var leadBytes = [...]byte{
	textReferences: '&', attributeReferences: '&', xmlReferences: '&', looseReferences: '&',
	scriptEscapes: '\\', unicodeEscapes: '\\', cssEscapes: '\\',
	percentEscapes: '%', percentInLinks: '%', doubledQuotes: '"',
	formEscapes: 0, dataLines: 0,
}

var formLeads = setOf("%+")

// A cursor steps through the escapes of src.
type cursor struct {
	codec    codec
	src      []byte
	entities *entityCache
	// src[start:end] is the current escape; start is len(src) after the last.
	start, end int
	// It stands for text[:size], or for itself if size is negative.
	text [8]byte
	size int
	// Percent escapes count in src[linkStart:wordEnd].
	linkStart, wordEnd int
}

// decoded returns what the current escape stands for.
func (c *cursor) decoded() []byte {
	if c.size < 0 {
		return c.src[c.start:c.end]
	}
	return c.text[:c.size]
}

// next moves to the following escape.
func (c *cursor) next() {
	for i := c.end; ; i++ {
		switch c.codec {
		case formEscapes:
			i = formLeads.find(c.src, i)
		case dataLines:
			i = lineEnds.find(c.src, i)
		default:
			if lead := leadBytes[c.codec]; i < len(c.src) && c.src[i] != lead {
				i = findByte(c.src, i, lead)
			}
		}
		c.start = i
		if i == len(c.src) || c.parse(i) {
			return
		}
	}
}

// parse reads the escape at i, if there is one.
func (c *cursor) parse(i int) bool {
	switch c.codec {
	case scriptEscapes:
		return c.scriptEscape(i)
	case unicodeEscapes:
		return c.unicodeEscape(i)
	case cssEscapes:
		return c.cssEscape(i)
	case percentEscapes, percentInLinks:
		return c.percentEscape(i) && c.inLink(i)
	case formEscapes:
		return c.src[i] == '+' && c.setByte(' ', i+1) || c.percentEscape(i)
	case doubledQuotes:
		return hasPrefix(c.src[i:], `""`) && c.setByte('"', i+2)
	case dataLines:
		return c.setByte('\n', fieldValue(c.src, skipLineEnd(c.src, i)+len("data:")))
	}
	return c.reference(i)
}

func (c *cursor) setByte(b byte, end int) bool {
	c.text[0], c.size, c.end = b, 1, end
	return true
}

func (c *cursor) setRune(r rune, end int) bool {
	c.size, c.end = utf8.EncodeRune(c.text[:], r), end
	return true
}

// number reads at most maxDigits digits. A value past Unicode stays past it.
func number(b []byte, i, maxDigits int, base rune) (value rune, end int) {
	for end = i; end < len(b) && end-i < maxDigits; end++ {
		digit := base
		if c := b[end]; isDigit(c) {
			digit = rune(c - '0')
		} else if isLetter(c) {
			digit = rune(c|0x20-'a') + 10
		}
		if digit >= base {
			break
		}
		value = min(value*base+digit, utf8.MaxRune+1)
	}
	return value, end
}

func (c *cursor) unicodeEscape(i int) bool {
	unit := func(i int) (rune, bool) {
		if !hasPrefix(c.src[i:], `\u`) {
			return 0, false
		}
		r, end := number(c.src, i+2, 4, 16)
		return r, end == i+6
	}
	r, ok := unit(i)
	if ok && utf16.IsSurrogate(r) {
		low, paired := unit(i + 6)
		if pair := utf16.DecodeRune(r, low); paired && pair != utf8.RuneError {
			return c.setRune(pair, i+12)
		}
	}
	return ok && c.setRune(r, i+6)
}

var controlEscapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

func (c *cursor) scriptEscape(i int) bool {
	if i+1 == len(c.src) {
		return false
	}
	switch b := c.src[i+1]; {
	case controlEscapes[b] != 0:
		return c.setByte(controlEscapes[b], i+2)
	case b == 'u' && c.unicodeEscape(i):
		return true
	case b == 'u' && hasPrefix(c.src[i+2:], "{"):
		if r, end := number(c.src, i+3, 16, 16); hasPrefix(c.src[end:], "}") {
			return c.setRune(r, end+1)
		}
	case b == 'x':
		if r, end := number(c.src, i+2, 2, 16); end == i+4 {
			return c.setRune(r, end)
		}
	case '0' <= b && b <= '3':
		return c.setRune(number(c.src, i+1, 3, 8))
	case '4' <= b && b <= '7':
		return c.setRune(number(c.src, i+1, 2, 8))
	}
	return c.identityEscape(i)
}

func (c *cursor) cssEscape(i int) bool {
	r, end := number(c.src, i+1, 6, 16)
	if end == i+1 {
		return end < len(c.src) && c.identityEscape(i)
	}
	if end < len(c.src) && spaces[c.src[end]] {
		end = max(end+1, skipLineEnd(c.src, end))
	}
	return c.setRune(r, end)
}

// identityEscape reads a backslash that continues a line or protects one byte.
func (c *cursor) identityEscape(i int) bool {
	if lineEnds[c.src[i+1]] {
		c.size, c.end = 0, skipLineEnd(c.src, i+1)
		return true
	}
	return c.setByte(c.src[i+1], i+2)
}

func (c *cursor) percentEscape(i int) bool {
	b, end := number(c.src, i+1, 2, 16)
	return end == i+3 && c.setByte(byte(b), end)
}

var (
	wordEnds      = setOf(whitespace + "\"'`<>")
	authorityEnds = setOf("/?#")
)

// inLink reports whether the percent escape at i is to be undone. One in a
// URL's password is not: "%2F" as a slash would hide that it is a password.
func (c *cursor) inLink(i int) bool {
	if i >= c.wordEnd {
		start := i
		for start > c.wordEnd && !wordEnds[c.src[start-1]] {
			start--
		}
		c.wordEnd = wordEnds.find(c.src, i)
		c.linkStart = start + escapedFrom(c.src[start:c.wordEnd], c.codec == percentEscapes)
	}
	return i >= c.linkStart
}

// escapedFrom returns the offset in word from which percent escapes count.
func escapedFrom(word []byte, isLink bool) int {
	if scheme := findString(word, 0, "://"); scheme < len(word) && findByte(word, 0, '?') > scheme {
		authority := word[:authorityEnds.find(word, scheme+3)]
		return bytes.LastIndexByte(authority, '@') + 1
	}
	if isLink || word[0] == '/' || bytes.Contains(word, []byte("%40")) || findByte(word, findByte(word, 0, '?'), '=') < len(word) {
		return 0
	}
	for colon := findByte(word, 0, ':'); colon < len(word); colon = findByte(word, colon+1, ':') {
		for _, scheme := range [...]string{"mailto", "tel", "sms"} {
			if colon >= len(scheme) && equalFold(word[colon-len(scheme):colon], scheme) {
				return colon
			}
		}
	}
	return len(word)
}

// chunkSize bounds the scratch memory of each layer of escapes. A longer run
// is unescaped in parts.
const chunkSize = 256 << 10

// chunkEnd returns where to cut a run, at or after i. Each part is read alone, so
// the cut is before a tag, however that is escaped, or else between words.
func chunkEnd(b []byte, i int) int {
	for _, opener := range [...]string{"<", "&lt;", `\u003c`, `\u003C`} {
		if at := findString(b, i, opener); at < len(b) {
			return at
		}
	}
	return wordEnds.find(b, i)
}

// unescape undoes the escapes of src[i:j] and hands the result to read.
func (s *scanner) unescape(codec codec, i, j int, read reader) {
	src := s.src
	if lead := leadBytes[codec]; lead != 0 && bytes.IndexByte(src[i:j], lead) < 0 {
		read(s, i, j)
		return
	}
	c := cursor{codec: codec, src: src[:j], entities: &s.entities, end: i, wordEnd: i}
	if c.next(); c.start == j {
		read(s, i, j)
		return
	}
	level := s.unescaping
	for i < j && !s.done {
		stop := j
		if j-i > chunkSize {
			stop = chunkEnd(src[:min(j, i+chunkSize+chunkSize/4)], i+chunkSize)
		}
		if s.rec != nil {
			l := s.rec.push()
			l.src, l.start, l.mapped, l.cursor = src, i, true, c
		}
		s.src, i = c.appendUnescaped(s.scratchFor(level, stop-i), i, stop)
		s.pass(i) // the cursor is past it too
		s.unescaping++
		read(s, 0, len(s.src))
		s.unescaping--
		s.src = src
		if s.rec != nil {
			s.rec.pop()
		}
	}
}

// appendUnescaped appends src[i:stop], and returns where it ended: past stop
// if an escape straddles it.
func (c *cursor) appendUnescaped(dst []byte, i, stop int) ([]byte, int) {
	for ; c.start < stop; c.next() {
		if dst = append(dst, c.src[i:c.start]...); c.size == 1 {
			dst = append(dst, c.text[0]) // the commonest, without a call
		} else {
			dst = append(dst, c.decoded()...)
		}
		i = c.end
	}
	stop = max(i, stop)
	return append(dst, c.src[i:stop]...), stop
}
