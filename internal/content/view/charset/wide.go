package charset

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// UTF-16 and UTF-32, the wide charsets, put zeros beside each ASCII character. If
// wide text is mistaken for single-byte text, or the other way round, its ASCII is
// hidden from the detectors. This file guards against both.

// labelledUTF16 maps the encodings that labels name to those of package media.
var labelledUTF16 = map[encoding.Encoding]encoding.Encoding{
	lookUp("utf-16le"): media.UTF16LE,
	lookUp("utf-16be"): media.UTF16BE,
}

func isUTF16(labelled encoding.Encoding) bool { return labelledUTF16[labelled] != nil }

// wideEncoding returns the encoding of a body in UTF-16 or UTF-32. It returns nil for
// any other body, and for one that has single-byte text too.
func wideEncoding(body []byte, labelled encoding.Encoding) encoding.Encoding {
	wide := media.WideEncoding(body)
	// Wide text without a zero byte has no ASCII in it, not even a space.
	if wide == nil && isUTF16(labelled) && bytes.IndexByte(body, 0) >= 0 {
		wide = labelledUTF16[labelled]
	}
	if wide == nil || bytes.HasPrefix(body, utf8BOM) || hasSingleByteText(body, wide == media.UTF16BE) {
		return nil
	}
	return wide
}

func convertWide(body []byte, wide encoding.Encoding) Decoded {
	d := convert(body, wide)
	if text, hasBOM := bytes.CutPrefix(d.UTF8, utf8BOM); hasBOM {
		d.UTF8 = text
		d.bomLen = layouts[wide].size
	}
	return d
}

// A layout says where an ASCII character's byte lies in a code unit of the given size.
type layout struct{ size, offset int }

var layouts = map[encoding.Encoding]layout{
	media.UTF16LE: {2, 0}, media.UTF16BE: {2, 1}, media.UTF32LE: {4, 0}, media.UTF32BE: {4, 3},
}

// minWideRun is the length of the shortest secret, in characters.
const minWideRun = 6

// hasWideASCII reports whether the body has a run of wide ASCII that is long enough
// to be a secret, and that the encoding, which may be nil, would not show.
func hasWideASCII(body []byte, except encoding.Encoding) bool {
	if bytes.IndexByte(body, 0) < 0 {
		return false
	}
	shown := layouts[except]
	previous, length, telling := -1, 0, 0
	for i, c := range body {
		if c == 0 {
			continue
		}
		step := i - previous
		previous = i
		if c < ' ' || c > '~' || step != 2 && step != 4 || shown == (layout{step, i % step}) {
			length = 1
			telling = 0
			continue
		}
		length++
		// In the other byte order these three are "　", "一" and "─", which Chinese
		// and Japanese text has in long rows.
		if c != '0' && c != 'N' && c != '%' {
			telling++
		}
		if length >= minWideRun && telling >= 2 {
			return true
		}
	}
	return false
}

// unpad returns a body without the zeros of its wide parts. That shows all the ASCII
// of one that mixes charsets, as a log does to which two programs have written.
func unpad(body []byte) []byte {
	text := make([]byte, 0, len(body))
	for i, c := range body {
		if !isPadding(body, i) {
			text = append(text, c)
		}
	}
	return text
}

// isPadding reports whether body[i] is a zero of wide text. A lone zero is a separator.
func isPadding(body []byte, i int) bool {
	isZero := func(i int) bool { return 0 <= i && i < len(body) && body[i] == 0 }
	return isZero(i) && (isZero(i-2) || isZero(i+2) || isZero(i-1) && isZero(i+1))
}

// A padder converts changes to what unpad returned into changes to the original body.
type padder struct {
	body []byte
	// offset and unpaddedOffset are the same place in the two.
	offset, unpaddedOffset int
}

// pad converts one change, and must be given them in order. The replacement gets the
// same zeros between its bytes as the text that it replaces.
func (p *padder) pad(start, end int, text string) (bodyStart, bodyEnd int, padded string) {
	for p.unpaddedOffset < start || isPadding(p.body, p.offset) {
		p.step()
	}
	bodyStart = p.offset
	for p.unpaddedOffset < end {
		p.step()
	}
	zeros := ""
	for i := bodyStart + 1; i < min(p.offset, bodyStart+4) && isPadding(p.body, i); i++ {
		zeros += "\x00"
	}
	return bodyStart, p.offset, strings.Join(strings.Split(text, ""), zeros)
}

func (p *padder) step() {
	if !isPadding(p.body, p.offset) {
		p.unpaddedOffset++
	}
	p.offset++
}

// maxASCIIPairs is more ideographs in a row, each made of two printable ASCII
// bytes, than Chinese or Japanese in UTF-16 has by chance.
const maxASCIIPairs = 16

// hasSingleByteText reports whether the body holds ASCII that a UTF-16 decoder
// would turn into ideographs: either a long run, or most of the body.
func hasSingleByteText(body []byte, bigEndian bool) bool {
	printable := func(c byte) bool { return ' ' <= c && c <= '~' || c == '\n' || c == '\r' }
	run, longest, total := 0, 0, 0
	for i := 0; i+1 < len(body); i += 2 {
		low, high := body[i], body[i+1]
		if bigEndian {
			low, high = high, low
		}
		switch {
		case !printable(low) || !printable(high):
			run = 0
		case high < ' ' || high == 0x25 || high == 0x30 || high == 0x31:
			// Some Indian scripts, box drawing, kana and Korean letters do come in
			// long rows, so they prove nothing.
		case i > 0 && body[i] == body[i-2] && body[i+1] == body[i-1]:
			// Neither does a row of dots or dashes.
		case 0x34 <= high && high <= 0x4d:
			// These ideographs are very rare, while secrets are full of such bytes.
			// Three of them are enough.
			run += maxASCIIPairs/3 + 1
			total++
		default:
			run++
			total++
		}
		longest = max(longest, run)
	}
	return longest > maxASCIIPairs || longest >= 3 && 3*total >= len(body)-len("\xff\xfe")
}
