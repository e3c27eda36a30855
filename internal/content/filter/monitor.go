package filter

import (
	"io"
	"maps"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// serveUnchanged serves a response that no rule can change. If observe is set, it
// is told the status just before the headers go out.
func serveUnchanged(w http.ResponseWriter, r *http.Request, in *inspect.Inspection, up Upstream, observe func(status int)) error {
	out := &reply.Writer{ResponseWriter: w, Interim: true, Upgrades: true, BeforeHeaders: func(status int) error {
		if observe != nil {
			observe(status)
		}
		in.Stamp(w.Header())
		return nil
	}}
	err := up.Serve(out, r)
	if !out.Started() {
		in.Stamp(w.Header())
	}
	return err
}

// monitor serves a response that only monitored rules are selected for. They are
// shown a copy, so that they neither delay nor alter it.
func (j *job) monitor(client http.ResponseWriter) error {
	j.monitoring = true
	header := http.Header{}
	shadow := j.newWriter(reply.NewRecorder(header, io.Discard), stepWhole)
	aborted := true
	defer func() {
		shadow.upstreamReturned()
		if shadow.state != undecided {
			shadow.finish(aborted)
		}
		shadow.close()
		if shadow.panicked != nil {
			panic(shadow.panicked)
		}
	}()
	err := serveUnchanged(&tee{client, shadow}, j.request, j.inspection, j.upstream, func(status int) {
		maps.Copy(header, client.Header().Clone())
		shadow.WriteHeader(status)
	})
	aborted = false
	return err
}

// tee writes to a client, and to the shadow for as long as that wants the body.
type tee struct {
	http.ResponseWriter
	shadow *writer
}

func (t *tee) Write(p []byte) (int, error) {
	n, err := t.ResponseWriter.Write(p)
	if t.shadow.wantsBody() {
		_, _ = t.shadow.Write(p) // it fails only when it has seen enough
	}
	return n, err
}

// ReadFrom hands a download to the client's writer as soon as the shadow has seen enough.
func (t *tee) ReadFrom(r io.Reader) (int64, error) {
	return readFrom(t, t.ResponseWriter, r, func() bool { return !t.shadow.wantsBody() })
}

// Unwrap lets http.ResponseController flush, hijack and set deadlines.
func (t *tee) Unwrap() http.ResponseWriter { return t.ResponseWriter }
