package filter

import (
	"io"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
)

// passWriter carries a response that no rule can change. Monitored rules are
// shown a copy, so that they neither delay nor alter it.
type passWriter struct {
	http.ResponseWriter
	in        *inspect.Inspection
	shadow    *writer // nil when no rule is selected
	committed bool
}

func (w *passWriter) serve(r *http.Request, up Upstream) error {
	aborted := true
	if w.shadow != nil {
		defer func() {
			if w.shadow.upstreamReturned(); w.shadow.state != undecided {
				w.shadow.finish(aborted)
			}
			if w.shadow.close(); w.shadow.panicked != nil {
				panic(w.shadow.panicked)
			}
		}()
	}
	err := up.Serve(w, r)
	if aborted = false; !w.committed {
		w.in.Stamp(w.Header())
	}
	return err
}

func (w *passWriter) commit(status int) {
	if w.committed {
		return
	}
	w.committed = true
	if w.shadow != nil {
		w.shadow.client = &nowhere{w.Header().Clone()}
		w.shadow.WriteHeader(status)
	}
	w.in.Stamp(w.Header())
}

func (w *passWriter) copying() bool {
	if w.shadow == nil {
		return false
	}
	state := w.shadow.currentState()
	return state == collecting || state == relaying
}

func (w *passWriter) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.commit(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *passWriter) Write(p []byte) (int, error) {
	w.commit(http.StatusOK)
	n, err := w.ResponseWriter.Write(p)
	if w.copying() {
		_, _ = w.shadow.Write(p) // it fails only when it has seen enough
	}
	return n, err
}

// ReadFrom keeps sendfile within reach of a file server.
func (w *passWriter) ReadFrom(r io.Reader) (int64, error) {
	if w.commit(http.StatusOK); w.copying() {
		return io.Copy(writerFunc(w.Write), r)
	}
	return io.Copy(w.ResponseWriter, r)
}

func (w *passWriter) FlushError() error {
	w.commit(http.StatusOK)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *passWriter) Flush() { _ = w.FlushError() }

// Unwrap is for deadlines and Hijack.
func (w *passWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// nowhere is the client of a monitored copy.
type nowhere struct{ header http.Header }

func (n *nowhere) Header() http.Header       { return n.header }
func (*nowhere) WriteHeader(int)             {}
func (*nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (*nowhere) Flush()                      {}
