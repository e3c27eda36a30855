package odexa

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxURLLength is the longest URL, and the longest selector path (Odexa §3.1, §3.9).
const MaxURLLength = 4096

// requestError is a reason for invalid_request. None of them quotes the request.
type requestError string

func (e requestError) Error() string { return string(e) }

const (
	errTooLong      = requestError("the URL is longer than 4096 characters (Odexa §3.1)")
	errScheme       = requestError("the URL must start with https:// (Odexa §3.1)")
	errCharacter    = requestError("the URL has a character that is not allowed: non-ASCII, whitespace, a control, a backslash or one of <>\"{}|^` (Odexa §3.1)")
	errUserInfo     = requestError("the URL has user information (Odexa §3.1)")
	errHost         = requestError("the host is neither a DNS name nor a dotted-decimal IPv4 address (Odexa §3.2)")
	errPort         = requestError("the port is not a number from 1 to 65535 without leading zeroes (Odexa §3.3)")
	errEscape       = requestError("the URL has a malformed percent escape (Odexa §3.5, §3.8)")
	errRelative     = requestError("the path does not start with / (Odexa §3.5)")
	errBracket      = requestError("the path has a square bracket (Odexa §3.5)")
	errEncodedASCII = requestError("the path percent-encodes an ASCII character that is not unreserved, such as a space or a slash (Odexa §3.5)")
	errUTF8         = requestError("the path's percent escapes are not well-formed UTF-8 (Odexa §3.6)")
	errSegment      = requestError("the path has an empty, . or .. segment (Odexa §3.7)")
)

// URL is a URL in the canonical form of Odexa §3, without its fragment.
type URL struct {
	// Origin is https://, the host, and the port unless it is 443.
	Origin string
	Path   string
	// Query includes its "?", which denotes a query even when nothing follows.
	Query string
}

func (u URL) String() string { return u.Origin + u.Path + u.Query }

// ParseURL canonicalises an absolute URL, or says which rule of §3 it breaks.
func ParseURL(raw string) (URL, error) {
	origin, target, err := splitOrigin(raw)
	if err != nil {
		return URL{}, err
	}
	return ParseTarget(origin, target)
}

// ParseOrigin canonicalises a URL that is nothing but an origin.
func ParseOrigin(raw string) (string, error) {
	origin, target, err := splitOrigin(raw)
	if err == nil && target != "" {
		return "", requestError("an origin has no path, trailing slash, query or fragment (Odexa §3.3)")
	}
	return origin, err
}

// ParseTarget is ParseURL for a path and query on an origin that is already canonical.
func ParseTarget(origin, target string) (URL, error) {
	if len(origin)+len(target) > MaxURLLength {
		return URL{}, errTooLong
	}
	for _, b := range []byte(target) {
		if forbidden[b] {
			return URL{}, errCharacter
		}
	}
	target, _, _ = strings.Cut(target, "#")
	rawPath, _, _ := strings.Cut(target, "?")
	query := target[len(rawPath):]
	path, err := canonicalPath(rawPath)
	if err != nil {
		return URL{}, err
	}
	if _, err := url.PathUnescape(query); err != nil {
		return URL{}, errEscape
	}
	return URL{Origin: origin, Path: path, Query: query}, nil
}

// canonicalPath applies §3.4 to §3.7 to a path that has no forbidden character.
func canonicalPath(path string) (string, error) {
	switch {
	case path == "":
		return "/", nil
	case path[0] != '/':
		return "", errRelative
	case strings.Contains(path, "["), strings.Contains(path, "]"):
		return "", errBracket
	case strings.Contains(path, "%"):
		decoded, err := decodePath(path)
		if err != nil {
			return "", err
		}
		path = EscapePath(decoded)
	}
	if strings.Contains(path, "//") || hasDotSegment(path) {
		return "", errSegment
	}
	return path, nil
}

func hasDotSegment(path string) bool {
	if !strings.Contains(path, ".") {
		return false
	}
	return strings.Contains(path, "/./") || strings.Contains(path, "/../") || strings.HasSuffix(path, "/.") || strings.HasSuffix(path, "/..")
}

// decodePath decodes a path whose escapes are all of the kinds that §3.5 and §3.6 accept.
func decodePath(path string) (string, error) {
	decoded, err := url.PathUnescape(path)
	if err != nil {
		return "", errEscape
	}
	for _, afterPercent := range strings.Split(path, "%")[1:] {
		octet, _ := strconv.ParseUint(afterPercent[:2], 16, 8) // PathUnescape has checked it.
		if octet < utf8.RuneSelf && !isUnreserved(rune(octet)) {
			return "", errEncodedASCII
		}
	}
	if !utf8.ValidString(decoded) {
		return "", errUTF8
	}
	return decoded, nil
}

// EscapePath spells a decoded path, such as a router's, as §3 does. Unlike
// net/url it leaves every sub-delimiter raw. A byte that has no canonical form
// becomes an escape that ParseTarget rejects.
func EscapePath(decoded string) string {
	const upperHex = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(decoded))
	for _, b := range []byte(decoded) {
		if isUnreserved(rune(b)) || strings.IndexByte("/!$&'()*+,;=:@", b) >= 0 {
			escaped = append(escaped, b)
		} else {
			escaped = append(escaped, '%', upperHex[b>>4], upperHex[b&0xf])
		}
	}
	return string(escaped)
}

// forbidden marks the bytes that §3.1 rejects anywhere in a URL.
var forbidden = func() (table [256]bool) {
	for b := range table {
		table[b] = b <= ' ' || b > '~' || strings.ContainsRune("\\<>\"{}|^`", rune(b))
	}
	return table
}()

func isUnreserved(r rune) bool { return isInLabel(r) || r == '.' || r == '_' || r == '~' }

func isInLabel(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-'
}

// splitOrigin returns a URL's canonical origin, and whatever follows it.
func splitOrigin(raw string) (origin, target string, err error) {
	const scheme = "https://"
	if len(raw) > MaxURLLength {
		return "", "", errTooLong
	}
	if len(raw) < len(scheme) || !strings.EqualFold(raw[:len(scheme)], scheme) {
		return "", "", errScheme
	}
	authority := raw[len(scheme):]
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	host, port, hasPort := strings.Cut(authority, ":")
	switch {
	case strings.Contains(authority, "@"):
		return "", "", errUserInfo
	case !isHost(host):
		return "", "", errHost
	case hasPort && !isPort(port):
		return "", "", errPort
	}
	end := len(scheme) + len(authority)
	return strings.ToLower(strings.TrimSuffix(raw[:end], ":443")), raw[end:], nil
}

func isHost(host string) bool {
	var last string
	for last = range strings.SplitSeq(host, ".") {
		if !isLabel(last) {
			return false
		}
	}
	if isNumber(last) {
		// Resolvers read a host that ends in a number as an address, in any base.
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return len(host) <= 253
}

func isLabel(label string) bool {
	if label == "" || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' {
		return false
	}
	return !strings.ContainsFunc(label, func(r rune) bool { return !isInLabel(r) })
}

func isNumber(label string) bool {
	if digits, isHex := strings.CutPrefix(strings.ToLower(label), "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

func isPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil && port[0] != '0'
}
