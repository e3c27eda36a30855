// Package charset converts a body to UTF-8 as a browser would, and converts
// changes to that UTF-8 back into changes to the body.
package charset

import (
	"bytes"
	"cmp"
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
	// Doubtful is set if the body is not in a form of Unicode, so that nothing in its
	// bytes confirms the charset in which it was read.
	Doubtful bool

	// unpadded is what was decoded in place of Body, if that mixes charsets.
	unpadded []byte
	// bomLen is the length of the body's byte order mark.
	bomLen int
	// readAs is what the body was converted from, and writeAs is what replacements
	// are written in. Each is nil for UTF-8.
	readAs, writeAs encoding.Encoding
}

// Decode reads any body as text. It ignores a label that browsers do not know, and
// one that the bytes contradict, since that could hide the body's ASCII.
func Decode(t media.Type, body []byte) Decoded {
	wide := wideEncoding(body, lookUp(t.Charset))
	switch {
	case hasWideASCII(body, wide):
		d := decodeNarrow(t, unpad(body))
		d.unpadded = d.Body
		d.Body = body
		return d
	case wide != nil:
		return convertWide(body, wide)
	}
	return decodeNarrow(t, body)
}

// decodeNarrow reads a body that is not in UTF-16 or UTF-32.
func decodeNarrow(t media.Type, body []byte) Decoded {
	if text, hasBOM := bytes.CutPrefix(body, utf8BOM); hasBOM || t.Format == media.EventStream {
		return Decoded{Body: body, UTF8: text, bomLen: len(body) - len(text), Doubtful: !utf8.Valid(text)}
	}
	enc := legacyEncoding(t, body)
	// ISO-2022-JP has only ASCII bytes, so it also passes for any other charset.
	if bytes.Contains(body, []byte(shiftToKanji)) {
		d := convert(body, japanese.ISO2022JP)
		if valid, invalid := countBeyondASCII(d.UTF8); invalid == 0 || enc == japanese.ISO2022JP && valid > likelyValid*invalid {
			return d
		}
	}
	// Text in a legacy charset is almost never valid UTF-8 unless it is all ASCII.
	if utf8.Valid(body) {
		return Decoded{Body: body, UTF8: body, writeAs: enc}
	}
	d := Decoded{Body: body, UTF8: body}
	if enc != nil {
		d = convert(body, enc)
	}
	// Western text that is read as Shift_JIS, say, loses the letter after each accent
	// or quotation mark. Windows-1252, the default of browsers, loses nothing.
	if valid, invalid := countBeyondASCII(d.UTF8); valid == 0 || enc != nil && valid <= likelyValid*invalid {
		d = convert(body, charmap.Windows1252)
		d.writeAs = enc
	}
	d.Doubtful = true
	return d
}

// legacyEncoding returns the charset that the header or the document names. It
// returns nil if neither names one, or if that is a form of Unicode.
func legacyEncoding(t media.Type, body []byte) encoding.Encoding {
	enc := lookUp(t.Charset)
	if enc == nil || isUTF16(enc) {
		enc = lookUp(declaredLabel(t.Format, body))
	}
	if enc == unicode.UTF8 || isUTF16(enc) {
		return nil
	}
	return enc
}

// likelyValid is how many valid characters a body must have for each invalid one,
// beyond ASCII, if it is to count as damaged and not as falsely labelled.
const likelyValid = 3

// countBeyondASCII counts the characters of a text that are not ASCII.
func countBeyondASCII(text []byte) (valid, invalid int) {
	for _, r := range string(text) {
		if r == utf8.RuneError {
			invalid++
		} else if r >= utf8.RuneSelf {
			valid++
		}
	}
	return valid, invalid
}

func convert(body []byte, enc encoding.Encoding) Decoded {
	text, _ := enc.NewDecoder().Bytes(body) // a decoder writes U+FFFD for what it cannot read
	return Decoded{Body: body, UTF8: text, readAs: enc, writeAs: enc}
}

// codePages holds the Windows names of the double-byte charsets. Browsers do not
// know these labels, and recognise such text by statistics instead.
var codePages = map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5"}

// lookUp returns the encoding that a label names, or nil. It is nil too for labels
// such as iso-2022-kr, for which a browser shows nothing although the ASCII is there.
func lookUp(label string) encoding.Encoding {
	enc, err := htmlindex.Get(cmp.Or(codePages[label], label))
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
