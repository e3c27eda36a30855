package filter

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// maxDrained is the largest unwanted body that is read to its end, to keep the
// upstream's connection for the next request.
const maxDrained = 128 << 10

var errUnwanted = errors.New("the rest of the response is not wanted")

// state is what a writer does with the upstream's bytes.
type state uint8

const (
	undecided   state = iota // no status yet
	collecting               // holds them for the rules
	streaming                // passes them on
	relaying                 // passes them on event by event
	answered                 // drops them: the client has all it will get
	brokenOff                // drops them: the client must see that its body is cut short
	refusing                 // drops them: a refusal will be sent
	askingAgain              // drops them: the next step will be tried
)

// writer takes one response from the upstream.
type writer struct {
	*job
	// mu is held by each of the upstream's calls, and by meanwhile.
	mu       sync.Mutex
	timer    *time.Timer
	returned bool
	panicked any

	client http.ResponseWriter
	step   step
	state  state
	before reply.Snapshot
	// stop ends the upstream's work, even if it is idle.
	stop context.CancelFunc
	// draining is set when unwanted bytes are accepted and dropped.
	draining bool

	head inspect.Head
	// needs is what the rules ask of a body of the head's type.
	needs inspect.Needs
	// trailers takes what the upstream sets after a head that has not gone straight out.
	trailers http.Header
	// length is the declared Content-Length, or -1.
	length  int64
	refusal *inspect.Refusal
	body    *collector
	events  *relay
}

func (j *job) newWriter(client http.ResponseWriter, s step) *writer {
	return &writer{job: j, client: client, step: s, stop: func() {}}
}

// serve runs the upstream once, and sends what the rules make of its response.
func (w *writer) serve() error {
	defer w.close()
	w.before.Take(w.client.Header())
	aborted, err := w.run()
	switch {
	case w.state == undecided && aborted:
		panic(http.ErrAbortHandler)
	case err != nil && w.state <= collecting:
		if w.state == collecting {
			w.before.Restore(w.client.Header())
		}
		w.in.Stamp(w.client.Header())
		return err
	}
	w.finish(aborted)
	switch w.state {
	case refusing:
		w.before.Restore(w.client.Header())
		w.refusal.Write(w.client)
	case askingAgain:
		w.before.Restore(w.client.Header())
	case brokenOff:
		panic(http.ErrAbortHandler)
	case streaming, relaying:
		if aborted {
			_ = w.flush() // the client must see that the body is cut short
			panic(http.ErrAbortHandler)
		}
		if w.state == streaming && len(w.trailers) > 0 {
			_ = w.flush() // or HTTP/1.1 might send a length, and have no place for them
			maps.Copy(w.client.Header(), w.trailers)
		}
		return err
	}
	return nil
}

// run calls the upstream, and reports whether it broke off its response.
func (w *writer) run() (aborted bool, err error) {
	r, parent := w.request, w.request.Context()
	ctx, stop := context.WithCancel(parent)
	w.stop = stop
	*r = *r.WithContext(ctx)
	w.asked.show(r, w.step)
	defer func() {
		stop()
		w.upstreamReturned()
		*r = *r.WithContext(parent)
		w.asked.restore(r)
		p := recover()
		if w.panicked != nil {
			panic(w.panicked)
		}
		if p != nil {
			if aborted = p == http.ErrAbortHandler; !aborted || parent.Err() != nil { //nolint:errorlint // net/http compares it so
				panic(p)
			}
		}
	}()
	return false, w.up.Serve(w, r)
}

// finish deals with the end of the upstream's response.
func (w *writer) finish(aborted bool) {
	w.writeHeader(http.StatusOK)
	switch w.state {
	case collecting:
		w.finishBody(aborted)
	case relaying:
		w.finishEvents(aborted)
	}
}

// close ends the decoders, whose coroutines would otherwise never return.
func (w *writer) close() {
	if w.body != nil {
		w.body.free()
	}
	if w.events != nil && w.events.decoder != nil {
		_ = w.events.decoder.Close() // finishEvents has seen any error that matters
	}
}

// drop stops taking the upstream's response.
func (w *writer) drop(next state) {
	w.state, w.draining = next, w.length >= 0 && w.length <= maxDrained
	if !w.draining {
		w.stop()
	} else if !w.returned {
		w.after(briefHold, w.stop)
	}
}

// send writes leased memory to the client.
func (w *writer) send(data io.WriterTo) error {
	client := w.lease.Client(w.client)
	defer client.Done()
	_, err := data.WriteTo(client)
	return err
}

// Header gives the upstream a map of its own once the head is in our hands.
func (w *writer) Header() http.Header {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.state == undecided || w.state == streaming {
		return w.client.Header()
	}
	if w.trailers == nil {
		w.trailers = http.Header{}
	}
	return w.trailers
}

func (w *writer) currentState() state {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state
}

func (w *writer) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writeHeader(status)
}

// writeHeader drops interim responses: early hints would speak of a response
// that may yet be withheld, and the server sends 100 Continue by itself.
func (w *writer) writeHeader(status int) {
	if (status >= http.StatusOK || status == http.StatusSwitchingProtocols) && w.state == undecided {
		w.begin(status)
	}
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writeHeader(http.StatusOK)
	taken := 0
	if w.state == collecting {
		if taken = w.collect(p); w.state == collecting {
			return taken, nil
		}
	}
	switch {
	case w.state == streaming:
		n, err := w.client.Write(p[taken:])
		return taken + n, err
	case w.state == relaying:
		return w.relay(p)
	case w.draining:
		return len(p), nil
	}
	return 0, errUnwanted
}

// chunkSize is how much is read or decoded at a time.
const chunkSize = 32 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// ReadFrom hands a download to the client's writer, and so to sendfile, as soon
// as it is known to be one.
func (w *writer) ReadFrom(r io.Reader) (total int64, err error) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for w.currentState() != streaming {
		n, readErr := r.Read(chunk[:])
		n, err = w.Write(chunk[:n])
		if total += int64(n); err != nil || readErr == io.EOF {
			return total, err
		}
		if readErr != nil {
			return total, readErr
		}
	}
	n, err := io.CopyBuffer(w.client, r, chunk[:])
	return total + n, err
}

func (w *writer) FlushError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writeHeader(http.StatusOK)
	return w.flush()
}

// flush sends only what is already on its way (OAR-OPS-8).
func (w *writer) flush() error {
	if w.state != streaming && w.state != relaying {
		return nil
	}
	return http.NewResponseController(w.client).Flush()
}

func (w *writer) Flush() { _ = w.FlushError() }

// Hijack gives up the connection for a WebSocket or a proxy tunnel, and for
// nothing else, since no rule would see what is written to it.
func (w *writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.state != undecided:
	case opensTunnel(w.request):
		w.state = streaming
	case isWebSocket(w.request): // the handler will write its own 101
		w.head = inspect.Head{Status: http.StatusSwitchingProtocols, Header: w.client.Header()}
		if w.judge(inspect.Content{}) {
			w.state = streaming
		}
	}
	if w.state != streaming {
		return nil, nil, errUnwanted
	}
	return http.NewResponseController(w.client).Hijack()
}

// Unwrap is for deadlines. Every method that sends is defined above.
func (w *writer) Unwrap() http.ResponseWriter { return w.client }
