package odexa

import (
	"strings"
	"unicode/utf8"
)

const (
	errRelative     = requestError("the path does not start with / (Odexa §3.5)")
	errBracket      = requestError("the path has a square bracket (Odexa §3.5)")
	errEncodedASCII = requestError("the path percent-encodes an ASCII character that is not unreserved, such as a space or a slash (Odexa §3.5)")
	errUTF8         = requestError("the path's percent escapes are not well-formed UTF-8 (Odexa §3.6)")
	errSegment      = requestError("the path has an empty, . or .. segment (Odexa §3.7)")
)

// Character classes of RFC 3986, as §3 narrows them.
const (
	digit = 1 << iota
	hexDigit
	inLabel
	unreserved
	pchar // The percent sign is left out.
	inURL
	endsAuthority
)

var classes = func() (table [256]uint8) {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for class, members := range map[uint8]string{
		digit:                                digits,
		hexDigit:                             digits + "abcdefABCDEF",
		inLabel | unreserved | pchar | inURL: digits + letters + "-",
		unreserved | pchar | inURL:           "._~",
		pchar | inURL:                        "!$&'()*+,;=:@",
		inURL:                                "%[]",
		endsAuthority | inURL:                "/?#",
	} {
		for i := range len(members) {
			table[members[i]] |= class
		}
	}
	return table
}()

func allOf(s string, class uint8) bool {
	for i := range len(s) {
		if classes[s[i]]&class == 0 {
			return false
		}
	}
	return true
}

// scanPath checks the path at the start of target, and returns its length and
// whether its canonical form differs.
func scanPath(target string) (end int, needsRespelling bool, err error) {
	if target != "" && classes[target[0]]&endsAuthority == 0 {
		return 0, false, errRelative
	}
	for end < len(target) && target[end] == '/' {
		start := end + 1
		for end = start; ; {
			for end < len(target) && classes[target[end]]&pchar != 0 {
				end++
			}
			if end == len(target) || target[end] != '%' {
				break
			}
			length, differs, err := scanEscapedRune(target[end:])
			if err != nil {
				return 0, false, err
			}
			end += length
			needsRespelling = needsRespelling || differs
		}
		if isDotSegment(target[start:end]) || start == end && strings.HasPrefix(target[end:], "/") {
			return 0, false, errSegment
		}
	}
	switch {
	case end == len(target) || classes[target[end]]&endsAuthority != 0:
		return end, needsRespelling, nil
	case classes[target[end]]&inURL != 0:
		return 0, false, errBracket
	}
	return 0, false, errCharacter
}

// scanEscapedRune checks the escapes of the one code point at the start of s.
func scanEscapedRune(s string) (length int, needsRespelling bool, err error) {
	var octets [utf8.UTFMax]byte
	for n := range octets {
		octet := octetAt(s, length)
		switch {
		case octet < 0 && n == 0:
			return 0, false, errEscape
		case octet < 0:
			return 0, false, errUTF8
		case octet < utf8.RuneSelf && n == 0:
			if classes[octet]&unreserved == 0 {
				return 0, false, errEncodedASCII
			}
			return 3, true, nil
		}
		octets[n] = byte(octet)
		needsRespelling = needsRespelling || s[length+1] >= 'a' || s[length+2] >= 'a'
		length += 3
		if utf8.Valid(octets[:n+1]) {
			return length, needsRespelling, nil
		}
	}
	return 0, false, errUTF8
}

// isDotSegment reports whether a segment is . or .., with its dots encoded or not.
func isDotSegment(segment string) bool {
	for range 2 {
		switch {
		case strings.HasPrefix(segment, "."):
			segment = segment[1:]
		case octetAt(segment, 0) == '.':
			segment = segment[3:]
		default:
			return false
		}
		if segment == "" {
			return true
		}
	}
	return false
}

// octetAt returns the value of the percent escape at s[i], or -1.
func octetAt(s string, i int) int {
	if i+2 >= len(s) || s[i] != '%' || classes[s[i+1]]&classes[s[i+2]]&hexDigit == 0 {
		return -1
	}
	return int(nibble(s[i+1])<<4 | nibble(s[i+2]))
}

// nibble returns the value of a hexadecimal digit.
func nibble(hex byte) byte {
	switch {
	case hex >= 'a':
		return hex - 'a' + 10
	case hex >= 'A':
		return hex - 'A' + 10
	}
	return hex - '0'
}

// appendCanonicalPath respells a path that scanPath accepted (§3.5, §3.6).
func appendCanonicalPath(dst []byte, path string) []byte {
	for {
		i := strings.IndexByte(path, '%')
		if i < 0 {
			return append(dst, path...)
		}
		dst = appendOctet(append(dst, path[:i]...), byte(octetAt(path, i)))
		path = path[i+3:]
	}
}

// appendOctet appends a byte of a path, as an escape unless §3 lets it stand raw.
func appendOctet(dst []byte, octet byte) []byte {
	const upperHex = "0123456789ABCDEF"
	if octet == '/' || classes[octet]&pchar != 0 {
		return append(dst, octet)
	}
	return append(dst, '%', upperHex[octet>>4], upperHex[octet&0xf])
}

// EscapePath spells a decoded path, such as a router's, as §3 does. Unlike
// net/url it leaves every sub-delimiter raw. A byte that has no canonical form
// becomes an escape that ParseTarget rejects.
func EscapePath(decoded string) string {
	escaped := make([]byte, 0, len(decoded))
	for i := range len(decoded) {
		escaped = appendOctet(escaped, decoded[i])
	}
	return string(escaped)
}
