package alias

import (
	"errors"
	"net/http"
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
		if name, _, found := strings.Cut(segment, ";"); found {
			if name = DecodeDots(name); name == "" || name == "." || name == ".." {
				return errSegment
			}
		}
	}
	return nil
}

var encodedDots = strings.NewReplacer("%2e", ".", "%2E", ".")

// DecodeDots undoes the escapes that hide a dot segment, and no others.
func DecodeDots(segment string) string { return encodedDots.Replace(segment) }

// DropRerouting removes the request headers that make some origins serve
// another URL, or use another method, than the one that was examined.
func DropRerouting(header http.Header) {
	for name := range header {
		switch name {
		case "X-Original-Url", "X-Original-Uri", "X-Rewrite-Url", "X-Override-Url", "X-Forwarded-Uri", "X-Forwarded-Path",
			"X-Http-Method", "X-Http-Method-Override", "X-Method-Override", "X-Middleware-Subrequest":
			delete(header, name)
		}
	}
}

// IsUpgrade reports whether a request asks to leave HTTP for a protocol in
// which no URL can be examined.
func IsUpgrade(header http.Header) bool {
	return len(header["Upgrade"]) > 0 || len(header[":protocol"]) > 0
}
