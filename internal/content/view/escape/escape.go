// Package escape undoes the escapes of web formats, such as "&#64;", "\u0040" and
// "%40", and maps offsets in the unescaped text back to the source.
package escape

import (
	"bytes"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// Codec is one family of escapes.
type Codec uint8

// The codecs.
const (
	// TextReferences are the character references of HTML text.
	TextReferences Codec = iota
	// AttributeReferences follow HTML's stricter rules for attribute values.
	AttributeReferences
	// XMLReferences need a semicolon. An unknown entity stands for itself.
	XMLReferences
	// LooseReferences need a semicolon, and may have been escaped again, as in "&amp;#64;".
	LooseReferences
	// Script is the backslash escapes of JavaScript and JSON.
	Script
	// Unicode is \uXXXX alone.
	Unicode
	// CSS is the backslash escapes of a style sheet.
	CSS
	// Percent is the percent escapes of text that is known to be a URL.
	Percent
	// PercentInLinks undoes percent escapes only in words that look like links.
	PercentInLinks
	// Form is percent escapes, and "+" for a space.
	Form
	// DoubledQuotes is how a quoted CSV cell holds a quote.
	DoubledQuotes
	// DataLines takes a line break and the "data:" after it for one line feed,
	// which joins the data lines of a server-sent event.
	DataLines
)

// firstBytes holds the bytes with which the escapes of each codec can begin.
var firstBytes = [...]string{
	TextReferences:      "&",
	AttributeReferences: "&",
	XMLReferences:       "&",
	LooseReferences:     "&",
	Script:              `\`,
	Unicode:             `\`,
	CSS:                 `\`,
	Percent:             "%",
	PercentInLinks:      "%",
	Form:                "%+",
	DoubledQuotes:       `"`,
	DataLines:           "\r\n",
}

// Index returns the offset of the first byte in b that could begin an escape, or -1.
func (codec Codec) Index(b []byte) int {
	first := firstBytes[codec]
	if len(first) == 1 {
		return bytes.IndexByte(b, first[0])
	}
	return bytes.IndexAny(b, first)
}

// Unescape returns a copy of src with its escapes undone.
func (codec Codec) Unescape(src []byte) []byte {
	d := codec.NewDecoder(src, 0)
	return d.Append(nil, len(src))
}

// A Decoder steps through the escapes of a source. A copy goes on from the same place.
type Decoder struct {
	codec Codec
	src   []byte
	// offset is how much of src has been decoded.
	offset int

	// src[start:end] is the next escape. After the last, start is len(src).
	start, end int
	// The escape stands for text[:size], or for itself if size is negative.
	text [8]byte
	size int

	// In the word that ends at wordEnd, percent escapes are undone from linkStart on.
	linkStart, wordEnd int
}

// NewDecoder returns a decoder for src[i:].
func (codec Codec) NewDecoder(src []byte, i int) Decoder {
	d := Decoder{codec: codec, src: src, offset: i, end: i, wordEnd: i}
	d.findNext()
	return d
}

// HasEscape reports whether the rest of the source holds an escape.
func (d *Decoder) HasEscape() bool { return d.start < len(d.src) }

// Offset returns the offset in the source up to which Append has read.
func (d *Decoder) Offset() int { return d.offset }

// Append decodes the source up to the offset stop, and appends the text to dst.
// It reads past stop only to finish an escape.
func (d *Decoder) Append(dst []byte, stop int) []byte {
	for d.start < stop {
		dst = append(dst, d.src[d.offset:d.start]...)
		dst = append(dst, d.decoded()...)
		d.offset = d.end
		d.findNext()
	}
	if d.offset < stop {
		dst = append(dst, d.src[d.offset:stop]...)
		d.offset = stop
	}
	return dst
}

// A Mapper converts offsets in unescaped text to offsets in its source.
type Mapper struct {
	decoder Decoder
	// textOffset is the place in the text that matches the decoder's offset.
	textOffset int
}

// Mapper returns a mapper for the text that Append would produce from here on.
func (d *Decoder) Mapper() Mapper { return Mapper{decoder: *d} }

// SourceOffset converts an offset, which must not be less than the one before.
// An offset inside an escape's text becomes the start of the escape, or its end
// if roundUp is set.
func (m *Mapper) SourceOffset(offset int, roundUp bool) int {
	d := &m.decoder
	for {
		escapeStart := m.textOffset + d.start - d.offset
		if offset <= escapeStart {
			return d.offset + offset - m.textOffset
		}
		escapeEnd := escapeStart + len(d.decoded())
		if offset < escapeEnd {
			if roundUp {
				return d.end
			}
			return d.start
		}
		m.textOffset = escapeEnd
		d.offset = d.end
		d.findNext()
	}
}

// decoded returns what the next escape stands for.
func (d *Decoder) decoded() []byte {
	if d.size < 0 {
		return d.src[d.start:d.end]
	}
	return d.text[:d.size]
}

// findNext moves to the first escape after the current one.
func (d *Decoder) findNext() {
	for from := d.end; ; from = d.start + 1 {
		n := d.codec.Index(d.src[from:])
		if n < 0 {
			d.start = len(d.src)
			return
		}
		d.start = from + n
		if d.parse(d.start) {
			return
		}
	}
}

// parse reports whether an escape begins at i. If so, it has set end, text and size.
func (d *Decoder) parse(i int) bool {
	switch d.codec {
	case Script:
		return d.scriptEscape(i)
	case Unicode:
		return d.unicodeEscape(i)
	case CSS:
		return d.cssEscape(i)
	case Percent, PercentInLinks:
		return d.percentEscape(i) && d.inLink(i)
	case Form:
		if d.src[i] == '+' {
			return d.acceptByte(' ', i+1)
		}
		return d.percentEscape(i)
	case DoubledQuotes:
		return ascii.HasPrefix(d.src[i:], `""`) && d.acceptByte('"', i+2)
	case DataLines:
		end := ascii.SkipLineEnd(d.src, i) + len("data:")
		if ascii.HasPrefix(d.src[end:], " ") {
			end++
		}
		return d.acceptByte('\n', end)
	}
	return d.reference(i)
}

// acceptByte records an escape that stands for b and ends at end. It returns true.
func (d *Decoder) acceptByte(b byte, end int) bool {
	d.text[0] = b
	d.size = 1
	d.end = end
	return true
}

// acceptRune is acceptByte for a character.
func (d *Decoder) acceptRune(r rune, end int) bool {
	d.size = utf8.EncodeRune(d.text[:], r)
	d.end = end
	return true
}

// number reads at most maxDigits digits from b[i:]. A value that is too large
// for a character becomes utf8.MaxRune + 1, so it cannot overflow.
func number(b []byte, i, maxDigits int, base rune) (value rune, end int) {
	for end = i; end < len(b) && end-i < maxDigits; end++ {
		digit := base
		switch c := b[end]; {
		case ascii.IsDigit(c):
			digit = rune(c - '0')
		case ascii.IsLetter(c):
			digit = rune(ascii.Lower(c)-'a') + 10
		}
		if digit >= base {
			break
		}
		value = min(value*base+digit, utf8.MaxRune+1)
	}
	return value, end
}
