// Package charset converts a body to UTF-8 as a browser would, and converts
// changes to that UTF-8 back into changes to the body.
package charset

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	htmlcharset "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

var utf8BOM = []byte("\uFEFF")

// Decoded is a body together with its reading as UTF-8.
type Decoded struct {
	// Body holds the original bytes.
	Body []byte
	// UTF8 is the body without its byte order mark. It shares the body's memory
	// unless it had to be converted.
	UTF8 []byte

	// bomLen is the length of the body's byte order mark.
	bomLen int
	// encoding is what replacements are written in. It is nil for UTF-8.
	encoding  encoding.Encoding
	converted bool
}

// Decode reads a body as text. A label that browsers do not know is ignored, and
// so is one that would hide the body's ASCII from the detectors. Decode fails
// only if no single charset shows all of that ASCII.
func Decode(t media.Type, body []byte) (Decoded, error) {
	labelled := lookUp(t.Charset)
	wide, err := wideEncoding(body, labelled)
	switch {
	case err != nil:
		return Decoded{}, err
	case wide != nil:
		return convert(body, wide, wideBOMLen(body, wide))
	case bytes.HasPrefix(body, utf8BOM):
		return Decoded{UTF8: body[len(utf8BOM):], Body: body, bomLen: len(utf8BOM)}, nil
	}
	enc := labelled
	if enc == nil || isUTF16(enc) {
		enc = lookUp(declaredLabel(t.Format, body))
	}
	if enc == nil || isUTF16(enc) {
		enc = defaultEncoding(body)
	}
	// An event stream is always UTF-8.
	if enc == unicode.UTF8 || t.Format == media.EventStream {
		return Decoded{UTF8: body, Body: body}, nil
	}
	// Text in a legacy charset is almost never valid UTF-8 unless it is all ASCII,
	// and UTF-8 that is read as Shift_JIS would lose some of its ASCII letters.
	hasShifts := enc == japanese.ISO2022JP && bytes.IndexByte(body, shiftEscape) >= 0
	if !hasShifts && utf8.Valid(body) {
		return Decoded{UTF8: body, Body: body, encoding: enc}, nil
	}
	return convert(body, enc, 0)
}

// lookUp returns the encoding that a label names, or nil. It is nil too for labels
// such as iso-2022-kr, for which a browser shows nothing although the ASCII is there.
func lookUp(label string) encoding.Encoding {
	if label == "" {
		return nil
	}
	enc, err := htmlindex.Get(label)
	if err != nil || enc == encoding.Replacement {
		return nil
	}
	return enc
}

// declaration matches an XML declaration or an @charset rule, and captures its label.
var declaration = regexp.MustCompile(`^(?:<\?xml[^>]*\sencoding\s*=|@charset)\s*["']([^"']*)`)

// declaredLabel returns the label that a document gives itself, or "".
func declaredLabel(format media.Format, body []byte) string {
	head := body[:min(len(body), media.SniffLen)]
	switch format {
	case media.HTML:
		// If the library finds no meta element, it guesses from the head alone. Valid
		// UTF-8 beyond ASCII makes that guess Nop, which no element can name.
		head = append([]byte("é"), bytes.ToValidUTF8(head, nil)...)
		if enc, label, _ := htmlcharset.DetermineEncoding(head, ""); enc != encoding.Nop {
			return label
		}
	case media.XML, media.SVG, media.CSS:
		if match := declaration.FindSubmatch(head); match != nil {
			return string(match[1])
		}
	}
	return ""
}

// defaultEncoding returns the encoding of a body that has no usable label. It is
// UTF-8, unless the body has bytes beyond ASCII and none of them is UTF-8. Then it
// is the default of browsers.
func defaultEncoding(body []byte) encoding.Encoding {
	if utf8.Valid(body) {
		return unicode.UTF8
	}
	if bytes.ContainsFunc(body, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
		return unicode.UTF8
	}
	return charmap.Windows1252
}

func convert(body []byte, enc encoding.Encoding, bomLen int) (Decoded, error) {
	text, err := enc.NewDecoder().Bytes(body[bomLen:])
	if err != nil {
		return Decoded{}, fmt.Errorf("decoding %v: %w", enc, err)
	}
	return Decoded{UTF8: text, Body: body, bomLen: bomLen, encoding: enc, converted: true}, nil
}
