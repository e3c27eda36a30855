package outbound

import (
	"io"
	"net/http"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// Handler is an HTTP handler that leaves its failures to its caller.
type Handler func(http.ResponseWriter, *http.Request) error

// fromOrigin marks the headers of an origin's answer on their way out through
// the filters, whose own refusals start from clean headers. No origin can send
// this name, and net/http writes no header that has no value.
const fromOrigin = "(from origin)"

// Serve answers a request of the proxy's. Filter runs whatever must come
// between the verdict and the ledger, around the handler that fetches. The
// error, which has been answered, is for the log.
func (f *Fetch) Serve(w http.ResponseWriter, r *http.Request, filter func(fetch Handler) Handler) error {
	delete(w.Header(), "Alt-Svc") // the proxy's own, which a client would take for the origin's
	if f.Refused() {
		f.Refuse(w)
		return nil
	}
	out := &delivery{ResponseWriter: w, fetch: f}
	out.before.Take(w.Header())
	err := filter(f.relay)(out, r)
	switch {
	case out.err != nil:
		return out.err
	case err == nil:
		out.WriteHeader(http.StatusOK) // in case nothing has
		return out.err
	case out.started:
		abort(w)
	}
	out.fail(err)
	return err
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// relay copies the origin's answer to w, without its trailers.
func (f *Fetch) relay(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength == 0 {
		r.Body = http.NoBody // over HTTP/2 even a GET has one
	}
	resp, err := f.Send(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	h := w.Header()
	delete(h, "Server")
	h[fromOrigin], h["Content-Type"] = nil, nil // the second keeps net/http from guessing a type
	for name, values := range resp.Header {
		h[name] = values
	}
	w.WriteHeader(resp.StatusCode)
	return copyBody(w, resp)
}

// copyBody passes on each piece of a stream as it arrives. When the origin
// breaks off it panics as a reverse proxy does, which filters know to expect.
func copyBody(w http.ResponseWriter, resp *http.Response) error {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for {
		if resp.ContentLength < 0 {
			flush(w)
		}
		n, readErr := resp.Body.Read(buffer[:])
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return nil
		} else if readErr != nil {
			abort(w)
		}
	}
}

func flush(w http.ResponseWriter) {
	_ = http.NewResponseController(w).Flush() // the next write reports a client that has gone
}

// abort breaks the connection, which alone can tell a client that a body is not whole.
func abort(w http.ResponseWriter) {
	flush(w)
	panic(http.ErrAbortHandler)
}

// delivery is the last step before the client: it lets an origin's answer out
// only once the ledger has it, and marks any other answer as ours.
type delivery struct {
	http.ResponseWriter
	fetch   *Fetch
	before  reply.Snapshot
	started bool
	// err is set when the answer was withheld.
	err error
}

func (d *delivery) WriteHeader(status int) {
	if d.started || status < http.StatusOK {
		return
	}
	d.started = true
	h := d.Header()
	if _, fetched := h[fromOrigin]; fetched || status < http.StatusBadRequest { // no filter refuses with less
		delete(h, fromOrigin)
		if d.err = d.fetch.Deliver(status, h); d.err != nil {
			d.fail(d.err)
			return
		}
	} else {
		d.fetch.Label(h)
		filterRefusal(status).Mark(h)
	}
	d.ResponseWriter.WriteHeader(status)
}

func filterRefusal(status int) ErrorType {
	if status >= http.StatusInternalServerError {
		return InternalError
	}
	return Denied
}

func (d *delivery) fail(err error) {
	d.before.Restore(d.Header())
	d.fetch.Fail(d.ResponseWriter, err)
}

func (d *delivery) Write(p []byte) (int, error) {
	if d.WriteHeader(http.StatusOK); d.err != nil {
		return 0, d.err
	}
	return d.ResponseWriter.Write(p)
}

// FlushError serves http.ResponseController.
func (d *delivery) FlushError() error {
	if d.WriteHeader(http.StatusOK); d.err != nil {
		return d.err
	}
	return http.NewResponseController(d.ResponseWriter).Flush()
}

// Unwrap lets http.ResponseController set deadlines.
func (d *delivery) Unwrap() http.ResponseWriter { return d.ResponseWriter }
