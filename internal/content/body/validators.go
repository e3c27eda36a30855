package body

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// ETag returns a strong entity tag, which is an XXH3 checksum. Give it the bytes
// that are delivered: a checksum of the upstream's would let a client test
// guesses at what was redacted.
func ETag(delivered []byte) string {
	sum := xxh3.Hash128(delivered).Bytes()
	return `"` + base64.RawURLEncoding.EncodeToString(sum[:]) + `"`
}

// Preconditions are the request headers that compare validators.
var Preconditions = []string{"If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"}

// digestHeaders are computed from the bytes of a body.
var digestHeaders = []string{
	"Etag", "Content-Digest", "Repr-Digest", "Unencoded-Digest", "Digest", "Content-Md5", "Signature", "Signature-Input",
	"X-Goog-Hash", "X-Goog-Stored-Content-Length", "X-Ms-Blob-Content-Md5", "X-Bz-Content-Sha1",
}

// DropDigests removes the headers that describe bytes other than those delivered.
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
	answer := reply.NewRecorder(http.Header{"Etag": response["Etag"], "Content-Type": nil}, io.Discard)
	http.ServeContent(answer, &http.Request{Method: http.MethodHead, Header: conditions}, "", modified, strings.NewReader(""))
	if answer.Status == http.StatusOK {
		return 0
	}
	return answer.Status
}
