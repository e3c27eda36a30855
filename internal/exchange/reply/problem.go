// Package reply writes what the gateway itself says to a client: refusals,
// verdict headers and instructions to caches.
package reply

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const problemType = "application/problem+json"

// retryAfter is the Retry-After of a 503, in seconds.
const retryAfter = "60"

// Problem is an RFC 9457 document under construction. Refusals are the hot
// path under a crawl, so it is appended to rather than marshalled.
type Problem struct {
	status int
	body   []byte
}

var problems = sync.Pool{New: func() any { return new(Problem) }}

// NewProblem starts a document, which must be finished with Write or Detach.
func NewProblem(status int, detail string) *Problem {
	p := problems.Get().(*Problem)
	p.status = status
	p.body = strconv.AppendInt(append(p.body[:0], `{"type":"about:blank","status":`...), int64(status), 10)
	return p.String("title", http.StatusText(status)).String("detail", detail)
}

// String adds a member, unless its value is empty.
func (p *Problem) String(name, value string) *Problem {
	if value != "" {
		p.name(name)
		p.quote(value)
	}
	return p
}

// JSON adds a member whose value is already JSON.
func (p *Problem) JSON(name string, value []byte) *Problem {
	p.name(name)
	p.body = append(p.body, value...)
	return p
}

func (p *Problem) name(name string) { p.raw(`,"`, name, `":`) }

func (p *Problem) raw(parts ...string) {
	body := p.body
	for _, part := range parts {
		body = append(body, part...)
	}
	p.body = body
}

func (p *Problem) quote(value string) {
	// The one possible error is invalid UTF-8, which has been replaced.
	p.body, _ = jsontext.AppendQuote(p.body, value)
}

// Write sends the document as the whole response, which no cache may store.
func (p *Problem) Write(w http.ResponseWriter) {
	p.raw("}\n")
	h := w.Header()
	dropCDNControls(h)
	Vary(h, ClientHeaders)
	delete(h, "Content-Encoding")
	delete(h, "Content-Length") // the server's own costs less
	values := []string{problemType, "no-store"}
	h["Content-Type"], h["Cache-Control"] = values[:1:1], values[1:]
	p.sayWhenToRetry(h)
	w.WriteHeader(p.status)
	_, _ = w.Write(p.body) // a client that has gone needs no refusal
	problems.Put(p)
}

// Detach returns the document on one line, for another server to send with the headers in h.
func (p *Problem) Detach(h http.Header) string {
	defer problems.Put(p)
	p.raw("}")
	p.sayWhenToRetry(h)
	return string(p.body)
}

func (p *Problem) sayWhenToRetry(h http.Header) {
	if p.status == http.StatusServiceUnavailable {
		h["Retry-After"] = []string{retryAfter}
	}
}
