package media

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MagicLen is the length of the longest magic number. Text may begin with one,
// so only what follows it can show that a body is binary.
const MagicLen = 16

// IsText reports whether the start of a body reads as text in some charset.
func IsText(head []byte) bool {
	head = asUTF8(head[:min(len(head), HeadLen)])
	// One byte in ten of compressed or random data is a control character. A log
	// may have a few. Data that is well-formed UTF-8 is not random, and may have
	// more, as a list of variables separated by NULs does.
	if countControls(head) <= len(head)/32 {
		return true
	}
	if len(head) >= 2*MagicLen {
		head = head[MagicLen:]
	}
	return countControls(head) <= len(head)/12 && isUTF8(head)
}

// IsCleanText reports whether the start of a body is UTF-8 without a control
// character, which the output of a compressor is not.
func IsCleanText(head []byte) bool {
	head = head[:min(len(head), HeadLen)]
	return countControls(head) == 0 && isUTF8(head)
}

// countControls counts the control characters other than white space and the
// escape that terminals and ISO-2022 use.
func countControls(b []byte) int {
	const escape = 0x1b
	count := 0
	for _, c := range b {
		if c < ' ' && c != escape && (c < '\t' || c > '\r') {
			count++
		}
	}
	return count
}

// isUTF8 is utf8.Valid for a piece of text that may be cut inside a character at either end.
func isUTF8(b []byte) bool {
	const margin = utf8.UTFMax - 1
	for range margin {
		if len(b) > 0 && !utf8.RuneStart(b[0]) {
			b = b[1:]
		}
	}
	for cut := range min(margin, len(b)) + 1 {
		if utf8.Valid(b[:len(b)-cut]) {
			return true
		}
	}
	return false
}

// KnownBinary reports whether the start of a body has the structure of a binary
// format, even if it is mostly text, as a photograph that begins with its
// metadata is. The head may be of any length.
func KnownBinary(contentType string, head []byte) bool {
	head = head[:min(len(head), HeadLen)]
	sub := subtype(contentType)
	switch {
	case strings.HasPrefix(sub, "grpc"), strings.HasPrefix(sub, "connect+proto"):
		// A message begins with a byte of flags. A call may have no message at all.
		if len(head) == 0 || head[0]&0x7c == 0 {
			return true
		}
	case strings.HasPrefix(sub, "git-"):
		if gitPacket.Match(head) {
			return true
		}
	case strings.HasSuffix(sub, "protobuf"), sub == "proto":
		if !IsCleanText(head) {
			return true
		}
	}
	if bytes.IndexByte(head[:min(len(head), MagicLen)], '%') >= 0 && pageDescription.Match(head) {
		return true
	}
	if hasSignature(head, textlikeMagic) {
		return true
	}
	// Each of the other formats has a zero in a size or a flag soon after its magic number.
	return len(head) > MagicLen && bytes.IndexByte(head[MagicLen:], 0) >= 0 && hasMagic(head)
}

var (
	// gitPacket matches the length that begins each line of git's protocol.
	gitPacket = regexp.MustCompile(`^[0-9a-f]{4}`)
	// pageDescription matches PDF and PostScript, which can be all ASCII. A PDF's
	// first line is followed by a comment of bytes above ASCII, or by an object.
	pageDescription = regexp.MustCompile(`^\x{FEFF}?\s*(%PDF-\d\.\d[\w ]*\s+(% ?[^\x00-\x7f]{2}|(%[^\r\n]*\s+)*\d+\s+\d+\s+obj)|%!PS-Adobe[^\r\n]*\s+%)`)
)

// signature is a magic number, and its place in a file.
type signature struct {
	offset int
	magic  string
}

func hasSignature(head []byte, signatures []signature) bool {
	return slices.ContainsFunc(signatures, func(s signature) bool {
		return len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic))
	})
}

// textlikeMagic lists formats whose first kilobytes may have no zero after the magic number.
var textlikeMagic = []signature{
	{0, "\x47\x1f\xff\x10\xff\xff\xff\xff"}, // an MPEG transport stream that begins with padding
	{0, "YUV4MPEG2 W"},                      // raw video
	{3, "\x00\x00\x00\x00\x00{\""},          // safetensors, which begins with a length and a JSON index
}

// moreMagic lists formats that http.DetectContentType does not know, and that
// may have text or padding near their start.
var moreMagic = []signature{
	{4, "ftyp"}, {4, "styp"}, {4, "moof"}, // QuickTime, AVIF, HEIC and segments of MP4
	{0, "II*\x00"}, {0, "MM\x00*"}, // TIFF
	{0, "\xff\xfb"}, {0, "\xff\xf3"}, // MP3 without tags
	{0, "fLaC"}, {0, "FLV\x01"}, {0, "8BPS"}, {0, "glTF"}, {0, "GGUF"}, {0, "PAR1"}, {0, "\x93NUMPY"},
	{0, "\x7fELF"}, {0, "!<arch>\n"}, {0, "SQLite format 3\x00"}, {257, "ustar"},
}

// isTransportStream reports whether head holds MPEG packets, with so many bytes before each.
func isTransportStream(head []byte, prefix int) bool {
	const sync = 0x47 // begins every packet
	step := prefix + 188
	return len(head) > prefix+2*step && head[prefix] == sync && head[prefix+step] == sync && head[prefix+2*step] == sync
}

// hasMagic reports whether head begins like a binary format other than a compressed stream.
func hasMagic(head []byte) bool {
	// Blu-ray and camcorders put four bytes before each packet of a transport stream.
	if hasSignature(head, moreMagic) || isTransportStream(head, 0) || isTransportStream(head, 4) {
		return true
	}
	// Some of net/http's magic numbers are ordinary letters, such as "BM" and "ID3".
	if IsCleanText(head[:min(len(head), MagicLen)]) {
		return false
	}
	detected := http.DetectContentType(head)
	return !strings.HasPrefix(detected, "text/") && detected != "application/octet-stream" && detected != "application/x-gzip"
}
