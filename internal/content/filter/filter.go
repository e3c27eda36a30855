// Package filter puts Open Agent Rules between a client and an inner handler.
// It holds back what the rules must see, streams the rest, and answers ranges
// and preconditions from the bytes that it delivers.
package filter

import (
	"context"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
)

// DefaultMaxBody is the decoded size above which a body cannot be inspected.
const DefaultMaxBody = 32 << 20

// Filter holds a site's limits.
type Filter struct {
	Budget  *body.Budget
	MaxBody int
}

// Upstream is whatever answers a request behind the filter.
type Upstream struct {
	// Serve may be called more than once for a GET or HEAD. It may end a response
	// early by panicking with http.ErrAbortHandler.
	Serve func(http.ResponseWriter, *http.Request) error
	// Checkpoint, if set, saves the state outside the request that Serve changes,
	// and returns a function that puts it back.
	Checkpoint func(*http.Request) (rewind func())
	// Tunnels, if set, reports whether the success that Serve has just given to a
	// CONNECT request opens a tunnel, rather than being a page.
	Tunnels func(r *http.Request, response http.Header) bool
}

// Serve answers a request. It returns the upstream's error if the upstream wrote
// no response, so that the caller may serve an error page, with the same
// inspection. The request is as it was by then.
func (f *Filter) Serve(w http.ResponseWriter, r *http.Request, in *inspect.Inspection, up Upstream) error {
	// The rules apply to the requests inside a proxy tunnel, not to the tunnel.
	// Should the answer turn out to be a page, the request is examined then.
	if opensTunnel(r) {
		return f.hold(w, r, in, up, in.Needs(""))
	}
	if refusal := in.Admit(); refusal != nil {
		refusal.Write(w)
		return nil
	}
	needs := in.Needs("")
	if needs.Enforced {
		return f.hold(w, r, in, up, needs)
	}
	pass := &passWriter{ResponseWriter: w, in: in}
	if needs.Rules {
		j := &job{Filter: f, request: r, in: in, up: up, lease: f.lease(r, needs), monitoring: true}
		defer j.lease.Close()
		pass.shadow = j.newWriter(&nowhere{}, stepWhole)
	}
	return pass.serve(r, up)
}

// lease opens a response's account. Monitored rules must not delay a response, so
// they never wait for memory.
func (f *Filter) lease(r *http.Request, needs inspect.Needs) *body.Lease {
	ctx := r.Context()
	if !needs.Body {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		cancel()
	}
	return f.Budget.Lease(ctx)
}

func opensTunnel(r *http.Request) bool {
	return r.Method == http.MethodConnect && r.URL.Path == "" && r.Header[":protocol"] == nil
}

// job is the handling of one request whose response must wait for the rules.
type job struct {
	*Filter
	request *http.Request
	in      *inspect.Inspection
	up      Upstream
	lease   *body.Lease
	asked   asked
	// monitoring is set when the job sees a copy of the response, and delivers nothing.
	monitoring bool
	// ranged is set once the upstream has answered the client's Range with a part.
	ranged bool
	// whole is what the whole response showed, when the range is asked for again.
	whole wholeResponse
}

// hold asks the upstream until it has an answer that can be judged.
//
// A range of a video must be fetched as a range, and a range of a page cut from
// the inspected whole. Which it is shows only in the answer, so the request goes
// up as the client made it, and again for the whole if that was not enough.
func (f *Filter) hold(w http.ResponseWriter, r *http.Request, in *inspect.Inspection, up Upstream, needs inspect.Needs) error {
	j := &job{Filter: f, request: r, in: in, up: up, lease: f.lease(r, needs)}
	defer j.lease.Close()
	j.asked.take(r, needs)
	in.Withheld = j.asked.header
	step, rewind := stepWhole, func() {}
	if j.asked.repeatable {
		step, rewind = stepAsked, checkpoint(r, up)
	}
	for {
		attempt := j.newWriter(w, step)
		if err := attempt.serve(); attempt.state != askingAgain {
			return err
		}
		step++
		rewind()
	}
}
