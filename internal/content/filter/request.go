package filter

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
)

// step is one way of putting a request to the upstream.
type step uint8

const (
	stepAsked step = iota // with the client's method and range
	stepWhole             // for the whole body
	stepRange             // for the range again, now that the whole needs no inspection
)

var (
	rangeHeaders = []string{"Range", "If-Range"}
	identity     = []string{"identity"}
)

// asked is the part of a client's request that the upstream is not always shown.
type asked struct {
	method string
	// header holds the client's values, with nil for a header that it did not send.
	header http.Header
	// inspecting is set when an enforced rule may read the body.
	inspecting bool
	// repeatable is set when the request asks for less than a body, and can be made again.
	repeatable bool
	// conditional is set when the gateway, not the upstream, compares validators.
	conditional bool
}

func (a *asked) take(r *http.Request, needs inspect.Needs) {
	inspecting := needs.Body
	safe := r.Method == http.MethodGet || r.Method == http.MethodHead
	*a = asked{method: r.Method, inspecting: inspecting, conditional: safe && (inspecting || needs.Head)}
	hasBody := r.ContentLength > 0 || len(r.TransferEncoding) > 0
	a.repeatable = safe && !hasBody && (r.Header["Range"] != nil || inspecting && r.Method == http.MethodHead)

	a.header = http.Header{}
	keep := func(names ...string) {
		for _, name := range names {
			if values, sent := r.Header[name]; sent {
				a.header[name] = values
			}
		}
	}
	keep(rangeHeaders...)
	if inspecting {
		a.header["Accept-Encoding"] = r.Header["Accept-Encoding"]
	}
	// The upstream's 304 would vouch for a copy made under other rules.
	if a.conditional {
		keep(body.Preconditions...)
	}
	// After a switch to h2c or the like, pages would flow past the rules.
	if !isWebSocket(r) {
		keep("Upgrade")
	}
}

func isWebSocket(r *http.Request) bool {
	upgrade := r.Header["Upgrade"]
	return len(upgrade) == 1 && strings.EqualFold(upgrade[0], "websocket")
}

// show changes the request for a step. It does so in place, because Caddy's
// placeholders and the handlers outside ours keep pointers into it.
func (a *asked) show(r *http.Request, s step) {
	for name := range a.header {
		if s == stepWhole || !slices.Contains(rangeHeaders, name) {
			delete(r.Header, name)
		}
	}
	if a.inspecting {
		r.Header["Accept-Encoding"] = identity[:1:1]
		if s != stepAsked && a.method == http.MethodHead {
			r.Method = http.MethodGet
		}
	}
}

// restore undoes show.
func (a *asked) restore(r *http.Request) {
	r.Method = a.method
	for name, values := range a.header {
		if r.Header[name] = values; values == nil {
			delete(r.Header, name)
		}
	}
}

// checkpoint returns a function that undoes what the upstream does to a request.
func checkpoint(r *http.Request, up Upstream) (rewind func()) {
	request, url, header := *r, *r.URL, r.Header.Clone()
	rest := func() {}
	if up.Checkpoint != nil {
		rest = up.Checkpoint(r)
	}
	return func() {
		*r = request
		*r.URL = url
		clear(r.Header)
		maps.Copy(r.Header, header.Clone())
		rest()
	}
}
