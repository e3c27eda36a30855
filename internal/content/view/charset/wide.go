package charset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"

	"golang.org/x/text/encoding"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// Every charset of the web but UTF-16 and UTF-32, the wide ones, writes ASCII as
// ASCII. A wrong label therefore hides a secret only if it mistakes wide text for
// single-byte text or the other way round, and this file guards against both.

// ErrMixed is the error for a body that no one charset can read.
var ErrMixed = errors.New("the body mixes UTF-16 or UTF-32 with text in another charset")

var (
	labelledUTF16LE = lookUp("utf-16le")
	labelledUTF16BE = lookUp("utf-16be")
)

func isUTF16(labelled encoding.Encoding) bool {
	return labelled == labelledUTF16LE || labelled == labelledUTF16BE
}

// wideEncoding returns the encoding of a body in UTF-16 or UTF-32, or else nil.
func wideEncoding(body []byte, labelled encoding.Encoding) (encoding.Encoding, error) {
	// Wide text without a zero byte has no ASCII in it, not even a space.
	hasZeros := bytes.IndexByte(body, 0) >= 0
	var found encoding.Encoding
	if hasZeros {
		found = findWideASCII(body)
	}
	wide := media.WideEncoding(body)
	if wide == nil && hasZeros && isUTF16(labelled) {
		wide = cmp.Or(found, labelled)
	}
	if wide != nil && hasSingleByteText(body, wide == media.UTF16BE || wide == labelledUTF16BE) {
		wide = nil
	}
	if found != nil && (found != wide || bytes.HasPrefix(body, utf8BOM)) {
		return nil, ErrMixed
	}
	return wide, nil
}

func wideBOMLen(body []byte, wide encoding.Encoding) int {
	bom, _ := wide.NewEncoder().Bytes(utf8BOM) // a wide encoding has every character
	if !bytes.HasPrefix(body, bom) {
		return 0
	}
	return len(bom)
}

// wideLayouts gives the size of each wide encoding's code unit, and how to read one.
var wideLayouts = []struct {
	encoding encoding.Encoding
	size     int
	unit     func([]byte) uint32
}{
	{media.UTF16LE, 2, func(b []byte) uint32 { return uint32(binary.LittleEndian.Uint16(b)) }},
	{media.UTF16BE, 2, func(b []byte) uint32 { return uint32(binary.BigEndian.Uint16(b)) }},
	{media.UTF32LE, 4, binary.LittleEndian.Uint32},
	{media.UTF32BE, 4, binary.BigEndian.Uint32},
}

// minWideRun is the length of the shortest secret, in characters.
const minWideRun = 6

// findWideASCII returns the wide encoding in which the body has a run of ASCII
// that is long enough to be a secret, or nil.
func findWideASCII(body []byte) encoding.Encoding {
	for _, layout := range wideLayouts {
		length, telling := 0, 0
		for i := 0; i+layout.size <= len(body); i += layout.size {
			unit := layout.unit(body[i:])
			if unit < ' ' || unit > '~' {
				length, telling = 0, 0
				continue
			}
			length++
			// In the other byte order these three are "　", "一" and "─", which
			// Chinese and Japanese text has in long rows.
			if unit != '0' && unit != 'N' && unit != '%' {
				telling++
			}
			if length >= minWideRun && telling >= 2 {
				return layout.encoding
			}
		}
	}
	return nil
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
