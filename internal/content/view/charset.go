package view

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// errCharset is returned by [New] when the body's bytes cannot be read as text
// with certainty.
var errCharset = errors.New("unreadable charset")

var (
	utf8BOM = []byte("\uFEFF")
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	utf32LE = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	utf32BE = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
)

// A source is a body and its reading as UTF-8.
type source struct {
	body []byte
	// text is body[bom:], converted if transcoded is set.
	// It is nil again once a view's text has overwritten it.
	text []byte
	// size is the length of a converted text, or 0 until it is measured.
	size       int
	bom        int
	transcoded bool
	// charset is what replacements are written in. It is nil for UTF-8.
	charset encoding.Encoding
}

func (src *source) overwritten() bool { return src.transcoded && src.text == nil }

// decodeCharset trusts the bytes over the label, since a reader who wants the
// text will do the same.
func decodeCharset(t Type, body []byte) (source, error) {
	if rest, ok := bytes.CutPrefix(body, utf8BOM); ok && wideEncoding(rest) == nil {
		return source{body: body, text: rest, bom: len(utf8BOM)}, nil
	} else if ok {
		return source{}, fmt.Errorf("%w: a UTF-8 byte order mark precedes UTF-16", errCharset)
	}
	if t.Format == EventStream {
		return source{body: body, text: body}, nil
	}
	if wide := wideEncoding(body); wide != nil {
		return decodeWide(body, wide)
	}
	label := t.Charset
	if label == "" {
		label = declaredCharset(t.Format, body[:min(len(body), SniffLen)])
	}
	return decodeLabelled(body, label)
}

func decodeLabelled(body []byte, label string) (source, error) {
	src := source{body: body, text: body}
	if label == "" || label == "utf-8" {
		return src, nil
	}
	charset, err := htmlindex.Get(label)
	switch {
	case err != nil && harmlessLabels[label]:
		return src, nil
	case err != nil, charset == encoding.Replacement:
		return source{}, fmt.Errorf("%w: %.40q is not supported", errCharset, label)
	case charset == unicode.UTF8:
		return src, nil
	case strings.Contains(label, "16") && !strings.Contains(label, "8859"), strings.Contains(label, "unicode"), label == "ucs-2":
		// Without a zero byte, UTF-16 has no ASCII in it: not even a space.
		if bytes.IndexByte(body, 0) < 0 {
			return src, nil
		}
		if label == "utf-16be" || label == "unicodefffe" {
			return decodeWide(body, utf16BE)
		}
		return decodeWide(body, utf16LE)
	}
	src.charset = charset
	// Legacy text beyond ASCII is next to never valid UTF-8, while UTF-8 read
	// as Shift_JIS would lose letters to the characters before them.
	if utf8.Valid(body) && (charset != japanese.ISO2022JP || bytes.IndexByte(body, 0x1b) < 0) {
		return src, nil
	}
	src.transcoded = true
	return src, nil
}

// harmlessLabels name no charset, and are what servers send for bytes that
// they pass on as they are.
var harmlessLabels = map[string]bool{"binary": true, "none": true, "utf8mb4": true, "utf_8": true, "utf-8-sig": true}

// measure returns the length of the text of a source that is not UTF-8. Measuring
// first costs time, but growing the text would cost memory.
func (src *source) measure() int {
	var scratch [4096]byte
	decoder := src.charset.NewDecoder()
	for rest, more := src.body[src.bom:], src.size == 0; more; {
		n, used, err := decoder.Transform(scratch[:], rest, true)
		src.size, rest, more = src.size+n, rest[used:], errors.Is(err, transform.ErrShortDst)
	}
	return src.size
}

// transcode makes that text, at offset lead of the buffer that it returns.
func (src *source) transcode(account Account, lead int) ([]byte, error) {
	size := lead + src.measure() + utf8.UTFMax
	if err := account.Take(size); err != nil {
		return nil, err
	}
	return src.convert(make([]byte, lead, size))
}

// restore makes the text again, in the buffer that transcode returned.
func (src *source) restore(buf []byte) {
	_, _ = src.convert(buf[:len(buf)-src.size]) // it has succeeded before
}

// convert appends the text to lead.
func (src *source) convert(lead []byte) ([]byte, error) {
	buf, _, err := transform.Append(src.charset.NewDecoder(), lead, src.body[src.bom:])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCharset, err)
	}
	src.text = buf[len(lead):]
	return buf, nil
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, or by the
// zero bytes that they put beside ASCII.
func wideEncoding(b []byte) encoding.Encoding {
	b = b[:min(len(b), SniffLen)]
	var zeros [4]int
	if bytes.IndexByte(b, 0) >= 0 {
		for i, c := range b {
			if c == 0 {
				zeros[i%4]++
			}
		}
	}
	even, odd, quads := zeros[0]+zeros[2], zeros[1]+zeros[3], len(b)/4
	switch {
	case hasPrefix(b, "\xff\xfe\x00\x00"), quads > 1 && zeros[2]+zeros[3] >= 2*quads && zeros[0] == 0:
		return utf32LE
	case hasPrefix(b, "\x00\x00\xfe\xff"), quads > 1 && zeros[0]+zeros[1] >= 2*quads && zeros[3] == 0:
		return utf32BE
	case odd > max(quads, 1) && even <= odd/16:
		return utf16LE
	case even > max(quads, 1) && odd <= even/16:
		return utf16BE
	case hasPrefix(b, "\xff\xfe"):
		return utf16LE
	case hasPrefix(b, "\xfe\xff"):
		return utf16BE
	}
	return nil
}

func decodeWide(body []byte, charset encoding.Encoding) (source, error) {
	src := source{body: body, charset: charset}
	if bom, _ := charset.NewEncoder().Bytes(utf8BOM); bytes.HasPrefix(body, bom) {
		src.bom = len(bom)
	}
	mostly, longest := narrowText(body[src.bom:], charset == utf16BE)
	switch {
	case mostly && bytes.IndexByte(body, 0) < 0:
		return source{body: body, text: body}, nil // what looked like a mark is two invalid bytes
	case mostly, longest > maxNarrowPairs:
		return source{}, fmt.Errorf("%w: the body is marked as UTF-16 but holds single-byte text", errCharset)
	}
	src.transcoded = true
	return src, nil
}

// maxNarrowPairs is more pairs of printable ASCII bytes than Chinese or
// Japanese in UTF-16 has in a row, kana aside.
const maxNarrowPairs = 16

// narrowText looks for ASCII that UTF-16 would turn into ideographs. It reports
// whether b is mostly that, and its longest run in pairs of bytes.
func narrowText(b []byte, bigEndian bool) (mostly bool, longest int) {
	printable := func(c byte) bool { return ' ' <= c && c <= '~' || c == '\n' || c == '\r' }
	run, total := 0, 0
	for i := 0; i+1 < len(b); i += 2 {
		low, high := b[i], b[i+1]
		if bigEndian {
			low, high = high, low
		}
		switch {
		case !printable(low) || !printable(high):
			run = 0
		case high != 0x30: // the page of the kana
			run, total = run+1, total+1
			longest = max(longest, run)
		}
	}
	return longest >= 3 && 3*total >= len(b), longest
}

// declaredCharset returns the label that a document gives itself. One that is
// unknown is ignored, as browsers ignore it.
func declaredCharset(f Format, head []byte) string {
	var label string
	switch {
	case f == HTML:
		label = metaCharset(head)
	case (f == XML || f == SVG) && hasPrefix(head, "<?xml"):
		declaration := head[:findByte(head, 0, '>')]
		label = labelAt(declaration, findString(declaration, 0, "encoding")+len("encoding"))
	case f == CSS && hasPrefix(head, "@charset"):
		label = labelAt(head, len("@charset"))
	}
	if label != "" && label != "utf-8" && f == HTML {
		if _, err := htmlindex.Get(label); err != nil {
			return ""
		}
	}
	return label
}

func metaCharset(head []byte) string {
	for i := findByte(head, 0, '<'); i < len(head); i = findByte(head, i+1, '<') {
		if hasPrefix(head[i:], "<!--") {
			i = min(findString(head, i, "-->"), len(head)-1)
		} else if hasPrefixFold(head[i:], "<meta") {
			for tag := head[:findByte(head, i, '>')]; i < len(tag)-1; i++ {
				if tag[i]|0x20 == 'c' && hasPrefixFold(tag[i:], "charset") {
					return labelAt(tag, i+len("charset"))
				}
			}
		}
	}
	return ""
}

var (
	labelPadding = setOf(whitespace + `="'`)
	labelEnds    = setOf(whitespace + `"';/>?`)
)

func labelAt(b []byte, i int) string {
	for i < len(b) && labelPadding[b[i]] {
		i++
	}
	if i >= len(b) {
		return ""
	}
	label := b[i:labelEnds.find(b, i)]
	if equalFold(label, "utf-8") {
		return "utf-8" // without allocating
	}
	return strings.ToLower(string(label))
}
