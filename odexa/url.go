package odexa

import (
	"net/netip"
	"strconv"
	"strings"
)

// MaxURLLength is the longest URL, and the longest selector path (Odexa §3.1, §3.9).
const MaxURLLength = 4096

// requestError is a reason for invalid_request. None of them quotes the request.
type requestError string

func (e requestError) Error() string { return string(e) }

const (
	errTooLong   = requestError("the URL is longer than 4096 characters (Odexa §3.1)")
	errScheme    = requestError("the URL must start with https:// (Odexa §3.1)")
	errCharacter = requestError("the URL has a character that is not allowed: non-ASCII, whitespace, a control, a backslash or one of <>\"{}|^` (Odexa §3.1)")
	errUserInfo  = requestError("the URL has user information (Odexa §3.1)")
	errHost      = requestError("the host is neither a DNS name nor a dotted-decimal IPv4 address (Odexa §3.2)")
	errPort      = requestError("the port is not a number from 1 to 65535 without leading zeroes (Odexa §3.3)")
	errEscape    = requestError("the URL has a malformed percent escape (Odexa §3.5, §3.8)")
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
// It allocates only for a part that it has to respell.
func ParseURL(raw string) (URL, error) {
	origin, target, err := splitOrigin(raw)
	if err != nil {
		return URL{}, err
	}
	return ParseTarget(strings.ToLower(origin), target)
}

// ParseOrigin canonicalises a URL that is nothing but an origin.
func ParseOrigin(raw string) (string, error) {
	origin, target, err := splitOrigin(raw)
	if err == nil && target != "" {
		return "", requestError("an origin has no path, trailing slash, query or fragment (Odexa §3.3)")
	}
	return strings.ToLower(origin), err
}

// ParseTarget is ParseURL for a path and query on an origin that is already canonical.
func ParseTarget(origin, target string) (URL, error) {
	if len(origin)+len(target) > MaxURLLength {
		return URL{}, errTooLong
	}
	path, query, needsRespelling, err := splitTarget(target)
	if err != nil {
		return URL{}, err
	}
	if needsRespelling {
		var buf [stackPath]byte
		path = string(appendCanonicalPath(buf[:0], path))
	}
	return URL{origin, path, query}, nil
}

// stackPath is the length up to which a path is respelled without allocating.
const stackPath = 256

// splitOrigin checks the scheme and authority, and returns them in canonical form,
// except that it leaves their letter case as it is.
func splitOrigin(raw string) (origin, target string, err error) {
	const scheme = "https://"
	if len(raw) > MaxURLLength {
		return "", "", errTooLong
	}
	if len(raw) < len(scheme) || !strings.EqualFold(raw[:len(scheme)], scheme) {
		return "", "", errScheme
	}
	end := len(scheme)
	for end < len(raw) && classes[raw[end]]&endsAuthority == 0 {
		end++
	}
	authority := raw[len(scheme):end]
	host, port, hasPort := strings.Cut(authority, ":")
	switch {
	case strings.IndexByte(authority, '@') >= 0:
		return "", "", errUserInfo
	case !validHost(host):
		return "", "", errHost
	case hasPort && !validPort(port):
		return "", "", errPort
	}
	return strings.TrimSuffix(raw[:end], ":443"), raw[end:], nil
}

func validHost(host string) bool {
	if len(host) > 253 {
		return false
	}
	start := 0
	for i := range len(host) {
		if host[i] == '.' && validLabel(host[start:i]) {
			start = i + 1
		} else if classes[host[i]]&inLabel == 0 {
			return false
		}
	}
	last := host[start:]
	if !validLabel(last) {
		return false
	}
	if !isNumeric(last) {
		return true
	}
	// Resolvers read a host that ends in a number as an address, in any base.
	_, err := netip.ParseAddr(host)
	return err == nil
}

func validLabel(label string) bool {
	return label != "" && len(label) <= 63 && label[0] != '-' && label[len(label)-1] != '-'
}

func isNumeric(label string) bool {
	if strings.HasPrefix(label, "0x") || strings.HasPrefix(label, "0X") {
		return allOf(label[2:], hexDigit)
	}
	return allOf(label, digit)
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil && port[0] != '0'
}

// splitTarget checks what follows the authority. It drops the fragment, and
// reports whether the path needs appendCanonicalPath.
func splitTarget(target string) (path, query string, needsRespelling bool, err error) {
	end, needsRespelling, err := scanPath(target)
	if err != nil {
		return "", "", false, err
	}
	path, rest := target[:end], target[end:]
	if !allOf(rest, inURL) {
		return "", "", false, errCharacter
	}
	query, _, _ = strings.Cut(rest, "#")
	for i := range len(query) {
		if query[i] == '%' && octetAt(query, i) < 0 {
			return "", "", false, errEscape
		}
	}
	if path == "" {
		path = "/" // §3.4
	}
	return path, query, needsRespelling, nil
}
