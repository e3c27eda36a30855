package body

import (
	"bytes"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// MaxRanges is how many ranges one request may ask for. Past it the whole body
// is sent, as RFC 9110 §14.2 allows.
const MaxRanges = 100

// Selectable reports whether ranges and preconditions apply to a response.
func Selectable(r *http.Request, status int) bool {
	return status == http.StatusOK && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// Serve sends data, which the lease covers, as the body of a response whose
// other headers are set. It answers ranges and entity-tag preconditions. Dates
// are not compared, because a date cannot tell two sets of rules apart.
func (l *Lease) Serve(w http.ResponseWriter, r *http.Request, status int, data []byte) {
	client := l.startSending(w)
	defer client.done()
	h := w.Header()
	if Selectable(r, status) {
		commas := strings.Count(r.Header.Get("Range"), ",")
		if commas >= MaxRanges {
			r.Header.Del("Range")
		} else if commas > 0 && cap(data) <= 1<<maxPooledBits {
			// ServeContent reads several ranges from a goroutine that may outlive it,
			// by when pooled memory could hold another client's page.
			data = bytes.Clone(data)
		}
		if r.Header["Range"] != nil || r.Header["If-None-Match"] != nil || r.Header["If-Match"] != nil {
			delete(h, "Content-Length")
			http.ServeContent(client, r, "", time.Time{}, bytes.NewReader(data))
			return
		}
		h["Accept-Ranges"] = []string{"bytes"}
	}
	h["Content-Length"] = []string{strconv.Itoa(len(data))}
	w.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = client.Write(data) // a client that left needs no answer
	}
}

// Send writes data, which the lease covers, to a client.
func (l *Lease) Send(w http.ResponseWriter, data []byte) error {
	client := l.startSending(w)
	defer client.done()
	_, err := client.Write(data)
	return err
}

// sender writes to a client that is cut off if it reads too slowly while other
// requests wait for memory.
type sender struct {
	http.ResponseWriter
	lease *Lease

	mu              sync.Mutex
	finished, isCut bool
}

func (l *Lease) startSending(w http.ResponseWriter) *sender {
	s := &sender{ResponseWriter: w, lease: l}
	l.StartTransfer(s.cutOff)
	return s
}

func (s *sender) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, MinRate/2) {
		s.mu.Lock()
		isCut := s.isCut
		s.mu.Unlock()
		if isCut {
			return written, os.ErrDeadlineExceeded
		}
		n, err := s.ResponseWriter.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
		s.lease.Moved(n)
	}
	return written, nil
}

func (s *sender) done() {
	s.lease.EndTransfer()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
}

// cutOff fails the write in progress. It sets a deadline on the server's own
// writer, because only that one may be used from another goroutine.
func (s *sender) cutOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.finished {
		return
	}
	s.isCut = true
	w := s.ResponseWriter
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // without deadlines, the next chunk fails
}
