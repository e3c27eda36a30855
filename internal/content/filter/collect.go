package filter

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

var errCutShort = body.ErrCutShort

// beginBody starts to collect or relay a body whose content a rule reads.
func (w *writer) beginBody(contentType string, sidecar body.Coding) {
	codings, err := body.Codings(w.client.Header())
	if err != nil {
		w.release(inspect.Content{Err: err})
		return
	}
	if sidecar != "" {
		codings = append(codings, sidecar)
	}
	c := &collector{
		lease: w.lease, limit: w.MaxBody, contentType: contentType, codings: codings, sidecar: sidecar,
		began: time.Now(), classified: !view.NeedsHead(contentType),
	}
	if c.classified {
		if c.typ = view.Classify(contentType, nil); c.typ.Format == view.EventStream {
			w.beginEvents(codings)
			return
		}
	}
	c.raw = w.lease.NewBuffer(c.limit + sniffRoom)
	if c.text = c.raw; c.encoded() {
		c.text, c.sink = w.lease.NewBuffer(c.limit+sniffRoom), writerFunc(w.decoded)
	}
	w.body, w.state = c, collecting
	w.lease.Transfer(w.yieldMemory)
	w.after(briefHold, w.checkPace)
	if err := c.expect(w.length); err != nil {
		w.abandon(err)
	}
}

// decoded takes a decoder's output, which may go from a collector to a relay.
func (w *writer) decoded(p []byte) (int, error) {
	if w.events != nil {
		return w.split(p)
	}
	return w.body.keep(p)
}

// collect returns how much of p it dealt with. It takes less only when it has
// given up collecting.
func (w *writer) collect(p []byte) (taken int) {
	for chunk := range slices.Chunk(p, chunkSize) {
		n, err := w.body.write(chunk)
		if taken += n; err != nil {
			w.abandon(err)
			return taken
		}
	}
	w.lease.Moved(taken)
	return taken
}

// sniffType names the type that a client would take a body without one for.
func (w *writer) sniffType() {
	if text := w.body.text.Start(); w.head.MediaType == "" && len(text) > 0 {
		sniffed := http.DetectContentType(text)
		w.head.MediaType = essence(sniffed)
		// The server would do the same, but not for HEAD. A nil value forbids it
		// a guess that could make an upload a page.
		if _, set := w.client.Header()["Content-Type"]; w.needs.Body && (!set || w.head.MediaType == "text/plain") {
			w.client.Header().Set("Content-Type", sniffed)
		}
	}
}

// abandon gives up collecting a body that is binary or cannot be inspected.
func (w *writer) abandon(cause error) {
	if errors.Is(cause, errBinary) {
		w.passOn(inspect.Content{Binary: true})
		return
	}
	w.passOn(inspect.Content{Err: cause})
}

// passOn sends what was collected as it came, if the rules let it go. Any more follows.
func (w *writer) passOn(content inspect.Content) {
	defer w.body.free()
	w.lease.Transfer(nil)
	w.sniffType()
	if w.release(content); w.state == streaming && w.send(w.body.raw) != nil {
		w.drop(answered)
	}
}

// finishBody inspects and delivers a collected body.
func (w *writer) finishBody(aborted bool) {
	c := w.body
	w.lease.Transfer(nil)
	if aborted || w.length >= 0 && w.length != int64(c.raw.Len()) {
		w.ranged = false
		w.abandon(errCutShort)
		return
	}
	text, err := c.end()
	if err != nil {
		w.abandon(err)
		return
	}
	if c.encoded() && (w.monitoring || w.needs.Body && c.sidecar == "") {
		c.raw.Free() // it will not be sent
	}
	if !w.needs.Body {
		w.passOn(inspect.Content{Type: c.typ, Data: text})
		return
	}
	w.sniffType()
	delivery := w.in.Respond(w.head, inspect.Content{Type: c.typ, Data: text})
	w.state = answered
	if w.refusal = delivery.Refusal; w.refusal != nil {
		w.state = refusing
	} else {
		w.deliver(&delivery)
	}
}

// deliver sends an inspected body, with validators that describe it.
func (w *writer) deliver(delivery *inspect.Delivery) {
	c, h := w.body, w.client.Header()
	data, intact := body.Bytes(delivery.Data), !delivery.Changed
	switch {
	case c.sidecar != "":
		file, err := c.repack(delivery)
		if err != nil {
			w.state, w.refusal = refusing, w.in.Undeliverable(err)
			return
		}
		data = body.Bytes(file)
	case c.encoded():
		delete(h, "Content-Encoding")
		intact = false
	}
	body.DropTrailers(h)
	delete(h, "Last-Modified")
	if !intact {
		body.DropDigests(h)
	}
	// The upstream's own tag still describes an intact body, and a client that
	// writes with If-Match needs that one.
	if body.Selectable(w.request, w.head.Status) && !strings.HasPrefix(h.Get("Etag"), `"`) {
		h["Etag"] = []string{body.ChecksumOf(data).ETag()}
	}
	w.in.Stamp(h)
	w.lease.Serve(w.client, w.request, w.head.Status, data)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
