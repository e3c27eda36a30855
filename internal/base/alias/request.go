package alias

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
)

var (
	errFragment = errors.New("the request target has a #, which servers read as part of the path")
	errSegment  = errors.New("the path has a segment that is empty, . or .. once its ;parameters are removed")
)

// CheckTarget refuses the request targets that Odexa §3 accepts but that a
// server may resolve to some other path, whatever the policy.
func CheckTarget(target string) error {
	if strings.IndexByte(target, '#') >= 0 {
		return errFragment
	}
	path, _, _ := strings.Cut(target, "?")
	if strings.IndexByte(path, ';') < 0 {
		return nil
	}
	for segment := range strings.SplitSeq(path, "/") {
		name, _, hasParameters := strings.Cut(DecodeDots(segment), ";")
		if hasParameters && (name == "" || name == "." || name == "..") {
			return errSegment
		}
	}
	return nil
}

var encodedDots = strings.NewReplacer("%2e", ".", "%2E", ".")

// DecodeDots undoes the escapes that hide a dot segment, and no others.
func DecodeDots(segment string) string { return encodedDots.Replace(segment) }

// reroutingHeaders make some origins serve another URL, or use another method,
// than the one that was examined.
var reroutingHeaders = []string{
	"X-Original-Url", "X-Original-Uri", "X-Rewrite-Url", "X-Override-Url", "X-Forwarded-Uri", "X-Forwarded-Path",
	"X-Http-Method", "X-Http-Method-Override", "X-Method-Override", "X-Middleware-Subrequest",
}

// Reroutes reports whether a request has a header that DropRerouting would remove.
func Reroutes(header http.Header) bool {
	for name := range header {
		if slices.Contains(reroutingHeaders, name) {
			return true
		}
	}
	return false
}

// DropRerouting removes the request headers that could change the URL or the method.
func DropRerouting(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool { return slices.Contains(reroutingHeaders, name) })
}

// IsUpgrade reports whether a request asks to leave HTTP for a protocol in
// which no URL can be examined.
func IsUpgrade(header http.Header) bool {
	return len(header["Upgrade"]) > 0 || len(header[":protocol"]) > 0
}
