package body

import (
	"bufio"
	"bytes"
	"io"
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

// Source is a body that is ready to be sent. Reading it does not use it up.
type Source interface {
	io.ReaderAt
	io.WriterTo
	Len() int64
}

// Bytes is a Source in one piece.
type Bytes []byte

// Len returns the number of bytes.
func (b Bytes) Len() int64 { return int64(len(b)) }

// ReadAt implements io.ReaderAt.
func (b Bytes) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(b).ReadAt(p, offset)
}

// WriteTo implements io.WriterTo.
func (b Bytes) WriteTo(w io.Writer) (int64, error) { return bytes.NewReader(b).WriteTo(w) }

// gatherers join the pieces of a Source, so that it reaches the socket in few writes.
var gatherers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// Selectable reports whether ranges and preconditions apply to a response.
func Selectable(r *http.Request, status int) bool {
	return status == http.StatusOK && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// Serve sends data, which the lease holds, as the body of a response whose
// other headers are set. It answers ranges and entity-tag preconditions. Dates
// are not compared, because a date cannot tell two sets of rules apart.
func (l *Lease) Serve(w http.ResponseWriter, r *http.Request, status int, data Source) {
	client := l.Client(w)
	defer client.Done()
	h := w.Header()
	if Selectable(r, status) {
		if strings.Count(r.Header.Get("Range"), ",") >= MaxRanges {
			r.Header.Del("Range")
		}
		if r.Header["Range"] != nil || r.Header["If-None-Match"] != nil || r.Header["If-Match"] != nil {
			delete(h, "Content-Length")
			// ServeContent may leave a goroutine reading a multipart body.
			content := &revocable{SectionReader: io.NewSectionReader(data, 0, data.Len())}
			defer content.revoke()
			http.ServeContent(client, r, "", time.Time{}, content)
			return
		}
		h["Accept-Ranges"] = []string{"bytes"}
	}
	h["Content-Length"] = []string{strconv.FormatInt(data.Len(), 10)}
	w.WriteHeader(status)
	if r.Method == http.MethodHead {
		return
	}
	gatherer := gatherers.Get().(*bufio.Writer)
	gatherer.Reset(client)
	if _, err := data.WriteTo(gatherer); err == nil {
		_ = gatherer.Flush() // a client that left needs no answer
	}
	gatherer.Reset(nil)
	gatherers.Put(gatherer)
}

// revocable reads pooled memory until it is revoked.
type revocable struct {
	*io.SectionReader
	mu      sync.Mutex
	revoked bool
}

func (r *revocable) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.revoked {
		return 0, os.ErrClosed
	}
	return r.SectionReader.Read(p)
}

func (r *revocable) revoke() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revoked = true
}

// Client writes leased memory to a client that is cut off if it reads too
// slowly while other requests wait.
type Client struct {
	http.ResponseWriter
	lease *Lease

	mu        sync.Mutex
	done, cut bool
}

// Client settles the lease and starts its transfer to w. Call Done afterwards.
func (l *Lease) Client(w http.ResponseWriter) *Client {
	c := &Client{ResponseWriter: w, lease: l}
	l.Settle()
	l.Transfer(c.interrupt)
	return c
}

func (c *Client) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, MinRate) {
		c.mu.Lock()
		cut := c.cut
		c.mu.Unlock()
		if cut {
			return written, os.ErrDeadlineExceeded
		}
		n, err := c.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
		c.lease.Moved(n)
	}
	return written, nil
}

// Done ends the transfer.
func (c *Client) Done() {
	c.lease.Transfer(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done = true
}

// interrupt fails the write in progress. It goes to the server's own writer,
// because only that one may be used from another goroutine.
func (c *Client) interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return
	}
	c.cut = true
	w := c.ResponseWriter
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // without deadlines, the next chunk fails
}
