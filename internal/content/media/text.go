package media

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const whitespace = " \t\r\n\f"

var xmlStart = regexp.MustCompile(`^<[?!a-z]`)

// sniffFormat guesses the format of a text from its start.
func sniffFormat(head []byte) Format {
	head = asUTF8(head[:min(len(head), SniffLen)])
	head = bytes.TrimPrefix(head, []byte("\uFEFF"))
	head = bytes.TrimLeft(head, whitespace)
	start := strings.ToLower(string(head[:min(len(head), len("<meta"))]))
	switch {
	case strings.HasPrefix(http.DetectContentType(head), "text/html"), start == "<meta":
		return HTML
	case strings.HasPrefix(start, "<svg"):
		return SVG
	case xmlStart.MatchString(start):
		return XML
	case LooksLikeJSON(head):
		return JSON
	}
	return Plain
}

// scalarInArray matches the first member of an array of numbers or literals. If
// that is the only one, nothing may follow, as it does in "[1700000000] started".
var scalarInArray = regexp.MustCompile(`^([-+.\deE]+|true|false|null|NaN|-?Infinity)\s*(,|\]\s*$)`)

// LooksLikeJSON tells a JSON object or array from "[section]" and "{{ template }}".
func LooksLikeJSON(b []byte) bool {
	if len(b) == 0 || b[0] != '{' && b[0] != '[' {
		return false
	}
	b = bytes.TrimLeft(b, "["+whitespace)
	if members, isObject := bytes.CutPrefix(b, []byte("{")); isObject {
		members = bytes.TrimLeft(members, whitespace)
		return len(members) > 0 && (members[0] == '"' || members[0] == '}')
	}
	return len(b) > 0 && (b[0] == '"' || scalarInArray.Match(b))
}

// The encodings that WideEncoding returns. They leave a byte order mark in the text.
var (
	UTF16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	UTF16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	UTF32LE = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	UTF32BE = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
)

// WideEncoding recognises UTF-16 and UTF-32 by a byte order mark, or by the zero
// bytes that they put beside each ASCII character. It returns nil for other text.
func WideEncoding(b []byte) encoding.Encoding {
	b = b[:min(len(b), SniffLen)]
	var zeros [4]int // by position within a group of four bytes
	if bytes.IndexByte(b, 0) >= 0 {
		for i, c := range b {
			if c == 0 {
				zeros[i%4]++
			}
		}
	}
	groups := len(b) / 4
	even := zeros[0] + zeros[2]
	odd := zeros[1] + zeros[3]
	switch {
	case bytes.HasPrefix(b, []byte("\xff\xfe\x00\x00")), groups > 1 && zeros[2]+zeros[3] >= 2*groups && zeros[0] == 0:
		return UTF32LE
	case bytes.HasPrefix(b, []byte("\x00\x00\xfe\xff")), groups > 1 && zeros[0]+zeros[1] >= 2*groups && zeros[3] == 0:
		return UTF32BE
	case odd > max(groups, 1) && even <= odd/16:
		return UTF16LE
	case even > max(groups, 1) && odd <= even/16:
		return UTF16BE
	case bytes.HasPrefix(b, []byte("\xff\xfe")):
		return UTF16LE
	case bytes.HasPrefix(b, []byte("\xfe\xff")):
		return UTF16BE
	}
	return nil
}

// asUTF8 converts the start of a body from UTF-16 or UTF-32, if it is in one of those.
func asUTF8(head []byte) []byte {
	wide := WideEncoding(head)
	if wide == nil {
		return head
	}
	// Random data can begin like a byte order mark, but much of it decodes to U+FFFD.
	text, _ := wide.NewDecoder().Bytes(head)
	if bytes.Count(text, []byte("\uFFFD")) > 1+len(head)/512 {
		return head
	}
	return text
}
