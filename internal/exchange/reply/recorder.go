package reply

import (
	"io"
	"net/http"
)

// Recorder is an http.ResponseWriter with no client. It keeps the status and the
// headers, and copies the body to an io.Writer.
type Recorder struct {
	Writer
	// Status is 0 until the response has a final one.
	Status int
}

// NewRecorder returns a Recorder whose headers are h.
func NewRecorder(h http.Header, body io.Writer) *Recorder {
	r := &Recorder{}
	r.Writer = Writer{ResponseWriter: sink{body, h}, BeforeHeaders: func(status int) error {
		r.Status = status
		return nil
	}}
	return r
}

// sink is what a Recorder writes to.
type sink struct {
	io.Writer
	header http.Header
}

func (s sink) Header() http.Header { return s.header }
func (sink) WriteHeader(int)       {}

// Flush lets a reverse proxy flush without logging that it could not.
func (sink) Flush() {}

// WriterFunc lets a function be an io.Writer.
type WriterFunc func([]byte) (int, error)

// Write implements io.Writer.
func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
