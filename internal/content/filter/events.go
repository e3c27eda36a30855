package filter

import (
	"bytes"
	"errors"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

// relay is a stream under inspection, of server-sent events or of JSON Lines.
type relay struct {
	typ      view.Type
	splitter interface {
		Feed(chunk []byte, yield func(event []byte) error) error
		Rest() []byte
	}
	decoder *body.Decoder
	// charged is what the splitter's buffer has drawn on the lease.
	charged int
	// unread is set once the rules have let the stream pass uninspected.
	unread bool
}

func (w *writer) beginEvents(codings []body.Coding) {
	w.events = &relay{typ: view.Type{Format: view.EventStream}, splitter: &view.Splitter{Limit: w.MaxBody}}
	if len(codings) > 0 {
		w.events.decoder = w.lease.NewDecoder(codings, writerFunc(w.split))
	}
	w.beginRelay()
}

// beginRelay sends the head at once, since a client waits for it to know that
// the stream is open. The rules see the head first, so that a block by media
// type is a 403, unless that would count one occurrence more than there are events.
func (w *writer) beginRelay() {
	if !w.needs.SideEffects && !w.judge(inspect.Content{}) {
		return
	}
	h := w.client.Header()
	w.head.Header = h.Clone()
	body.DropDigests(h)
	body.DropTrailers(h)
	for _, name := range []string{"Content-Encoding", "Content-Length", "Last-Modified", "Accept-Ranges"} {
		delete(h, name)
	}
	w.length = -1
	w.commit(w.head.Status, relaying)
	_ = w.flush() // a client that left fails the first write
}

// relay passes on the events that p completes.
func (w *writer) relay(p []byte) (n int, err error) {
	if w.events.decoder != nil {
		n, err = w.events.decoder.Write(p)
		w.lease.Settle() // the decoder may have drawn its window
	} else {
		n, err = w.split(p)
	}
	return n, w.relayed(err)
}

// relayed sends on the events so far, and ends the stream after an error or a block.
func (w *writer) relayed(err error) error {
	if errors.Is(err, body.ErrCoding) {
		w.in.Respond(w.head, inspect.Content{Err: err}) // for the record: nothing more can be sent
	}
	if err = errors.Join(err, w.flush()); err == nil {
		return nil
	}
	// An event stream may end anywhere, but a list of records must not look complete.
	if w.events.typ.Format == view.EventStream {
		w.drop(answered)
	} else {
		w.drop(brokenOff)
	}
	return err
}

// split takes decoded bytes of the stream.
func (w *writer) split(p []byte) (int, error) {
	e := w.events
	if e.unread {
		return w.client.Write(p)
	}
	sent := -len(e.splitter.Rest())
	err := e.splitter.Feed(p, func(event []byte) error {
		sent += len(event)
		return w.sendEvent(event)
	})
	rest := p[max(sent, 0):]
	if grown := cap(e.splitter.Rest()) - e.charged; err == nil && grown > 0 {
		if err, rest = w.lease.Take(grown), nil; err == nil {
			e.charged += grown
		}
		w.lease.Settle()
	} else if grown < 0 {
		w.lease.Return(-grown)
		e.charged += grown
	}
	if errors.Is(err, view.ErrEventTooLarge) || errors.Is(err, body.ErrBudget) {
		err = w.giveUpEvents(err, rest)
	}
	return len(p), err
}

// giveUpEvents handles an event that cannot be held. If the rules fail open, the
// stream goes on without them, from that event to its end.
func (w *writer) giveUpEvents(cause error, rest []byte) error {
	if w.in.Respond(w.head, inspect.Content{Err: cause}).Refusal != nil {
		return errUnwanted
	}
	e := w.events
	err := errors.Join(w.send(body.Bytes(e.splitter.Rest())), w.send(body.Bytes(rest)))
	w.lease.Return(e.charged)
	*e = relay{typ: e.typ, decoder: e.decoder, unread: true}
	return err
}

func (w *writer) sendEvent(event []byte) error {
	if len(bytes.TrimSpace(event)) == 0 {
		return w.send(body.Bytes(event))
	}
	content := inspect.Content{Type: w.events.typ, Data: event}
	if content.Type.Format == view.JSON && bytes.IndexByte(event, 0) >= 0 {
		content.Err = errWideLines // a line of UTF-16 is cut in the middle of a character
	}
	delivery := w.in.Respond(w.head, content)
	if delivery.Refusal != nil {
		return errUnwanted
	}
	return w.send(body.Bytes(delivery.Data))
}

// finishEvents sends a last event that lacks its blank line, unless the stream
// broke off there: half a credential is not found, and still tells something.
func (w *writer) finishEvents(aborted bool) {
	if aborted {
		return
	}
	var err error
	if w.events.decoder != nil {
		err = w.events.decoder.Close()
	}
	if err == nil && !w.events.unread {
		err = w.sendEvent(w.events.splitter.Rest())
	}
	_ = w.relayed(err) // the upstream has returned
	body.DropTrailers(w.client.Header())
}
