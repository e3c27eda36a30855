package filter

import (
	"bytes"
	"errors"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// maxSniffed is the most of a body that is collected to learn whether it is
// text. A decoder may want a whole block before it yields a byte.
const maxSniffed = 256 << 10

// received is a body as it came from the upstream.
type received struct {
	*body.Buffer
	began time.Time
	// sniffed is the length at which the body was last sniffed.
	sniffed int
	// layout is known once the writer has left the state of sniffing.
	layout body.Layout
}

// beginBody starts on a body that a rule reads.
func (w *writer) beginBody() {
	if typ := media.Declared(w.labels.ContentType); typ.Format == media.EventStream && !w.partial {
		w.beginStream(media.Type{Format: media.EventStream}, &body.EventSplitter{})
		return
	}
	// Compressed data can be a little longer than what it holds.
	w.raw = received{Buffer: w.lease.NewBuffer(w.MaxBody + w.MaxBody/64 + maxSniffed), began: time.Now()}
	w.state = sniffing
	w.lease.StartTransfer(w.yieldMemory)
	w.after(briefHold, w.checkPace)
}

// isReceiving reports whether the upstream's bytes are being collected.
func (w *writer) isReceiving() bool { return w.state == sniffing || w.state == collecting }

// receive collects p, and returns what is left of it if it stops collecting.
func (w *writer) receive(p []byte) (rest []byte) {
	w.lease.Moved(len(p))
	for len(p) > 0 && w.isReceiving() {
		n := len(p)
		sniffAt := min(max(2*w.raw.sniffed, media.HeadLen), maxSniffed)
		if w.state == sniffing {
			n = min(n, sniffAt-w.raw.Len())
		}
		if err := w.makeRoom(w.raw.Len() + n); err != nil {
			w.giveUp(err)
			break
		}
		_, _ = w.raw.Write(p[:n]) // there is room
		p = p[n:]
		if w.state == sniffing && w.raw.Len() == sniffAt {
			w.sniff(sniffAt == maxSniffed)
		}
	}
	return p
}

// makeRoom prepares for a body of a size, unless it is text that is over max_body.
func (w *writer) makeRoom(size int) error {
	if w.state == collecting && size > w.MaxBody && !w.raw.layout.Compressed() {
		return body.ErrTooLarge
	}
	return w.raw.Grow(size)
}

// sniff tries to tell whether the body is text. If it is, the rest is collected,
// and if it is not, the response is passed on. Final says that it must decide.
func (w *writer) sniff(final bool) {
	w.raw.sniffed = w.raw.Len()
	layout, err := w.lease.Sniff(w.labels, w.raw.Bytes(), final)
	switch {
	case errors.Is(err, body.ErrNeedMore):
	case err != nil:
		w.giveUp(err)
	default:
		w.settle(layout)
	}
}

// settle acts on the layout that the body turned out to have.
func (w *writer) settle(layout body.Layout) {
	w.raw.layout = layout
	w.adoptType(layout.GuessedType)
	switch {
	case layout.Type.Format == media.Binary:
		w.passOn(inspect.Content{Binary: true})
	case w.partial:
		w.giveUp(body.ErrPartial)
	default:
		// Making room for a declared length at once saves copying, and fails early.
		w.state = collecting
		if err := w.makeRoom(int(min(max(w.length, int64(w.raw.Len())), 1<<30))); err != nil {
			w.giveUp(err)
		}
	}
}

// adoptType gives a response without a Content-Type the one that a client would guess.
func (w *writer) adoptType(guessed string) {
	if guessed == "" || w.head.MediaType != "" {
		return
	}
	w.head.MediaType = media.Essence(guessed)
	// The server would do the same, but not for HEAD. A handler that sets the header
	// to nil forbids any guess that could turn an upload into a page.
	_, forbidden := w.head.Header["Content-Type"]
	if w.needs.Body && (!forbidden || w.head.MediaType == "text/plain") {
		w.head.Header.Set("Content-Type", guessed)
	}
}

// endBody deals with the end of a body that is being received.
func (w *writer) endBody(aborted bool) {
	w.lease.EndTransfer()
	if aborted || w.length >= 0 && w.length != int64(w.raw.Len()) {
		w.servesRanges = false // there is no resource to take a range of
		w.giveUp(body.ErrCutShort)
		return
	}
	if w.state == sniffing {
		w.sniff(true)
	}
	if w.state == collecting {
		w.deliver()
	}
}

// giveUp stops collecting a body that cannot be inspected. The rules' on_error decides its fate.
func (w *writer) giveUp(cause error) {
	start := w.raw.Bytes()[:min(w.raw.Len(), media.HeadLen)]
	w.passOn(inspect.Content{Err: cause, Start: bytes.Clone(start)})
}

// passOn sends what was collected as it came, if the rules let it go. The rest of the body follows.
func (w *writer) passOn(content inspect.Content) {
	w.lease.EndTransfer()
	w.release(content)
	w.lease.Shrink(w.raw.Cap())
	if w.state == streaming {
		if err := w.lease.Send(w.client, w.raw.Bytes()); err != nil {
			w.drop(answered)
		}
	}
	w.raw.Free()
	w.lease.Shrink(0)
}
