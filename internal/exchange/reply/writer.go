package reply

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
)

var errNoUpgrade = errors.New("this response may not take over the connection")

// Writer is an http.ResponseWriter that runs a function just before a response's
// headers go out. It is the one place that knows when that is: at the first
// final status, or with an implied 200 at the first write, copy or flush.
//
// The writer beneath it is given one final status, before any of the body.
type Writer struct {
	http.ResponseWriter

	// BeforeHeaders, if set, is called once, and may change the headers. If it
	// returns an error, nothing is sent and every write fails with that error.
	BeforeHeaders func(status int) error
	// Interim lets responses such as 103 Early Hints through. Without it they are
	// dropped, since they would speak of a response that may yet be withheld.
	Interim bool
	// Upgrades lets a handler answer 101 and take over the connection.
	Upgrades bool

	started bool
	err     error
}

// Started reports whether the response has had its final status.
func (w *Writer) Started() bool { return w.started }

// Err returns the error of BeforeHeaders.
func (w *Writer) Err() error { return w.err }

// Finish calls BeforeHeaders for a handler that has returned without writing. It
// sends nothing, so that an error page can still take the response's place.
func (w *Writer) Finish() {
	if !w.started {
		w.start(http.StatusOK)
	}
}

func (w *Writer) start(status int) {
	w.started = true
	if w.BeforeHeaders != nil {
		w.err = w.BeforeHeaders(status)
	}
}

// WriteHeader implements http.ResponseWriter.
func (w *Writer) WriteHeader(status int) {
	switch {
	case w.started, status == http.StatusSwitchingProtocols && !w.Upgrades:
	case isInterim(status):
		if w.Interim {
			w.ResponseWriter.WriteHeader(status)
		}
	default:
		w.start(status)
		if w.err == nil {
			w.ResponseWriter.WriteHeader(status)
		}
	}
}

// isInterim reports whether another status will follow this one.
func isInterim(status int) bool {
	return status < http.StatusOK && status != http.StatusSwitchingProtocols
}

// startBody implies a status of 200 if there has been none.
func (w *Writer) startBody() error {
	w.WriteHeader(http.StatusOK)
	return w.err
}

// Write implements http.ResponseWriter.
func (w *Writer) Write(p []byte) (int, error) {
	if err := w.startBody(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(p)
}

// ReadFrom implements io.ReaderFrom, which lets a file server use sendfile.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) {
	if err := w.startBody(); err != nil {
		return 0, err
	}
	return io.Copy(w.ResponseWriter, r)
}

// FlushError is the method that http.ResponseController flushes with.
func (w *Writer) FlushError() error {
	if err := w.startBody(); err != nil {
		return err
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Flush implements http.Flusher.
func (w *Writer) Flush() {
	_ = w.FlushError() // the next write reports the same error
}

// Hijack implements http.Hijacker.
func (w *Writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if w.err != nil {
		return nil, nil, w.err
	}
	if !w.Upgrades {
		return nil, nil, errNoUpgrade
	}
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap lets http.ResponseController set deadlines. It cannot be used to send
// anything, because Writer has every method that the controller sends with.
func (w *Writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }
