package outbound

import (
	"io"
	"maps"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// Handler is an HTTP handler that leaves its failures to its caller.
type Handler func(http.ResponseWriter, *http.Request) error

// fromOrigin is a header name that marks an answer as the origin's. A filter's
// own refusal lacks it, since that starts from clean headers. No origin can send
// this name, and net/http writes no header that has no value.
const fromOrigin = "(from origin)"

// Serve answers one request to the proxy. The filter wraps the handler that
// fetches from the origin, so it runs after the verdict and before the ledger is
// written. The client has been told of any error, which is returned for the log.
func (f *Fetch) Serve(w http.ResponseWriter, r *http.Request, filter func(fetch Handler) Handler) error {
	delete(w.Header(), "Alt-Svc") // the proxy's own, which a client would take for the origin's
	if f.Refused() {
		f.Refuse(w)
		return nil
	}
	var before reply.Snapshot
	before.Take(w.Header())
	fail := func(err error) {
		before.Restore(w.Header())
		f.Fail(w, err)
	}
	out := &reply.Writer{ResponseWriter: w, BeforeHeaders: func(status int) error {
		err := f.beforeHeaders(status, w.Header())
		if err != nil {
			fail(err)
		}
		return err
	}}
	err := filter(f.relay)(out, r)
	switch {
	case out.Err() != nil:
		return out.Err()
	case err == nil:
		out.WriteHeader(http.StatusOK) // in case the filters wrote nothing
		return out.Err()
	case out.Started():
		abort(w)
	}
	fail(err)
	return err
}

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
	h[fromOrigin] = nil
	h["Content-Type"] = nil // keeps net/http from guessing a type
	maps.Copy(h, resp.Header)
	w.WriteHeader(resp.StatusCode)
	return copyBody(w, resp)
}

// copyBody passes on each piece of a stream as it arrives. When the origin
// breaks off it panics as a reverse proxy does, which filters know to expect.
func copyBody(w http.ResponseWriter, resp *http.Response) error {
	const chunkSize = 32 << 10
	buffer := body.Allocate(chunkSize)[:chunkSize]
	defer body.Recycle(buffer)
	for {
		if resp.ContentLength < 0 {
			flush(w)
		}
		n, readErr := resp.Body.Read(buffer)
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return nil
		}
		if readErr != nil {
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

// beforeHeaders is the last step before the client. It lets an origin's answer
// out only once the ledger has it, and marks any other answer as the proxy's own.
func (f *Fetch) beforeHeaders(status int, h http.Header) error {
	_, fetched := h[fromOrigin]
	delete(h, fromOrigin)
	// A filter that refuses a request always does so with an error status.
	if fetched || status < http.StatusBadRequest {
		return f.Deliver(status, h)
	}
	f.Label(h)
	if status >= http.StatusInternalServerError {
		InternalError.Mark(h)
	} else {
		Denied.Mark(h)
	}
	return nil
}
