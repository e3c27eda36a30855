package body

import (
	"net/http"
	"strings"
)

// Preconditions are the request headers that compare validators.
var Preconditions = []string{"If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"}

// digestHeaders are computed from the bytes of a body.
var digestHeaders = []string{
	"Etag", "Content-Digest", "Repr-Digest", "Unencoded-Digest", "Digest", "Content-Md5", "Signature", "Signature-Input",
	"X-Goog-Hash", "X-Goog-Stored-Content-Length", "X-Ms-Blob-Content-Md5", "X-Bz-Content-Sha1",
}

// DropDigests removes the headers that describe bytes no longer delivered.
func DropDigests(h http.Header) {
	for _, name := range digestHeaders {
		delete(h, name)
	}
	for name := range h {
		if strings.HasPrefix(name, "X-Amz-Checksum-") || strings.HasPrefix(name, "X-Checksum") {
			delete(h, name)
		}
	}
}

// DropTrailers removes trailers, announced or not, from a response's headers.
func DropTrailers(h http.Header) {
	for _, line := range h["Trailer"] {
		for name := range strings.SplitSeq(line, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	delete(h, "Trailer")
	for name := range h {
		if strings.HasPrefix(name, http.TrailerPrefix) {
			delete(h, name)
		}
	}
}

// Precondition evaluates a GET or HEAD request's preconditions against the
// validators of a response (RFC 9110 §13.2.2). It returns 304 or 412, or 0 when
// the response should be sent.
func Precondition(request, response http.Header) int {
	conditions := http.Header{}
	for _, name := range Preconditions {
		if values, ok := request[name]; ok {
			conditions[name] = values
		}
	}
	if len(conditions) == 0 {
		return 0
	}
	// net/http exposes its evaluation only through ServeContent.
	modified, _ := http.ParseTime(response.Get("Last-Modified"))
	probe := &statusProbe{header: http.Header{"Etag": response["Etag"], "Content-Type": nil}}
	http.ServeContent(probe, &http.Request{Method: http.MethodHead, Header: conditions}, "", modified, strings.NewReader(""))
	if probe.status == http.StatusOK {
		return 0
	}
	return probe.status
}

type statusProbe struct {
	header http.Header
	status int
}

func (p *statusProbe) Header() http.Header         { return p.header }
func (p *statusProbe) WriteHeader(status int)      { p.status = status }
func (p *statusProbe) Write(b []byte) (int, error) { return len(b), nil }
