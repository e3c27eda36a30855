package filter

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

var (
	errWideLines   = errors.New("a stream of JSON Lines is not in UTF-8")
	errCodedStream = fmt.Errorf("%w: the stream is not text", body.ErrCoding)
)

// stream is a body that is inspected and sent one event at a time. Its events
// are server-sent events or the lines of JSON Lines.
type stream struct {
	typ      media.Type
	splitter body.Splitter
	// decoder is nil if the stream is not compressed.
	decoder *body.StreamDecoder
	// unknownCoding is set if the stream claims a coding that cannot be undone.
	unknownCoding bool
	// event holds the event that is not yet complete.
	event *body.Buffer
	// unread is set once the rules have let the stream pass uninspected.
	unread bool
}

// beginStream sends the headers at once, since a client waits for them to know
// that the stream is open.
func (w *writer) beginStream(typ media.Type, splitter body.Splitter) {
	codings, unknown, err := w.labels.Codings()
	if err != nil {
		w.release(inspect.Content{Err: err})
		return
	}
	// The rules see the headers first, so that a block by media type is a 403. That
	// is skipped if they have side effects, which would then count one event too many.
	if !w.needs.SideEffects {
		w.judge(inspect.Content{})
	}
	if w.state == refusing {
		return
	}
	w.stream = &stream{typ: typ, splitter: splitter, unknownCoding: unknown != "", event: w.lease.NewBuffer(w.MaxBody)}
	if len(codings) > 0 {
		w.stream.decoder = w.lease.NewStreamDecoder(reply.WriterFunc(w.split), codings)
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

// beginLines turns JSON Lines that is still arriving into a stream.
func (w *writer) beginLines(typ media.Type) {
	w.lease.EndTransfer()
	defer w.raw.Free()
	w.beginStream(typ, body.LineSplitter{})
	if w.state == relaying {
		_ = w.relay(w.raw.Bytes()) // after an error, the upstream's next write fails
	}
}

// relay passes on the events that p completes.
func (w *writer) relay(p []byte) (err error) {
	if w.stream.decoder != nil {
		_, err = w.stream.decoder.Write(p)
	} else {
		_, err = w.split(p)
	}
	w.lease.Shrink(body.Multiple * w.stream.event.Len())
	return w.flushStream(err)
}

// flushStream sends the events so far, and ends the stream if there was an error or a block.
func (w *writer) flushStream(err error) error {
	if errors.Is(err, body.ErrCoding) || errors.Is(err, body.ErrBudget) {
		// Nothing more can be decoded, so the rules are told only for the log.
		w.inspection.Respond(w.head, inspect.Content{Err: err})
	}
	err = errors.Join(err, w.flush())
	switch {
	case err == nil:
	case w.stream.typ.Format == media.EventStream:
		w.drop(answered) // an event stream may end anywhere
	default:
		w.drop(brokenOff) // a list of records must not look complete
	}
	return err
}

// split takes decoded bytes of the stream, and sends each event that they complete.
func (w *writer) split(p []byte) (int, error) {
	s := w.stream
	rest := p
	for len(rest) > 0 && !s.unread {
		n, complete := s.splitter.Cut(rest)
		if _, cause := s.event.Write(rest[:n]); cause != nil {
			if err := w.giveUpStream(cause); err != nil {
				return 0, err
			}
			break
		}
		rest = rest[n:]
		if complete {
			if err := w.sendEvent(); err != nil {
				return 0, err
			}
		}
	}
	if len(rest) == 0 {
		return len(p), nil
	}
	return len(p), w.lease.Send(w.client, rest)
}

// giveUpStream handles an event that cannot be held. If the rules fail open, the
// stream goes on without them, from that event to its end.
func (w *writer) giveUpStream(cause error) error {
	s := w.stream
	defer s.event.Free()
	delivery := w.inspection.Respond(w.head, inspect.Content{Err: cause})
	if delivery.Refusal != nil {
		return errUnwanted
	}
	s.unread = true
	return w.lease.Send(w.client, s.event.Bytes())
}

// sendEvent runs the rules on the event that has been collected, and sends the result.
func (w *writer) sendEvent() error {
	s := w.stream
	defer s.event.Free()
	event := s.event.Bytes()
	if len(bytes.TrimSpace(event)) == 0 {
		return w.lease.Send(w.client, event)
	}
	content := inspect.Content{Type: s.typ, Data: event}
	switch {
	case body.LooksCompressed(event), s.unknownCoding && !media.IsCleanText(event):
		content.Err = errCodedStream
	case s.typ.Format == media.JSON && bytes.IndexByte(event, 0) >= 0:
		content.Err = errWideLines // a line of UTF-16 is cut in the middle of a character
	}
	delivery := w.inspection.Respond(w.head, content)
	if delivery.Refusal != nil {
		return errUnwanted
	}
	if delivery.Changed {
		defer body.Recycle(delivery.Data)
	}
	return w.lease.Send(w.client, delivery.Data)
}

// endStream sends a last event that lacks its blank line. It does not if the stream
// broke off there, because half a credential is not found but still tells something.
func (w *writer) endStream(aborted bool) {
	if aborted {
		return
	}
	var err error
	if w.stream.decoder != nil {
		err = w.stream.decoder.Close()
	}
	if err == nil {
		err = w.sendEvent()
	}
	_ = w.flushStream(err) // the upstream has returned, and needs no error
	body.DropTrailers(w.client.Header())
}
