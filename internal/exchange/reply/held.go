package reply

import "net/http"

// HeldHead is the part of an http.ResponseWriter that keeps a response's status
// and headers, and sends nothing. A type that embeds it adds Write.
type HeldHead struct {
	Fields http.Header
	// Status is 0 until one is written. An interim status is replaced by the next.
	Status int
}

// Header implements http.ResponseWriter.
func (h *HeldHead) Header() http.Header { return h.Fields }

// WriteHeader implements http.ResponseWriter.
func (h *HeldHead) WriteHeader(status int) {
	if isInterim(h.Status) {
		h.Status = status
	}
}

// Flush lets a reverse proxy flush without logging that it could not.
func (*HeldHead) Flush() {}

// Discard is an http.ResponseWriter that keeps the status and headers, and drops the body.
type Discard struct{ HeldHead }

// Write implements http.ResponseWriter.
func (*Discard) Write(p []byte) (int, error) { return len(p), nil }
