package view

import (
	"bytes"
	"errors"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// ErrEventTooLarge is returned by a splitter's Feed past its limit.
var ErrEventTooLarge = errors.New("an event is larger than the limit")

// Splitter cuts a text/event-stream into events. Set Limit before use.
type Splitter struct {
	// Limit is the size of the largest event, in bytes.
	Limit int

	pending []byte
	// midLine says that the current line is not empty; afterCR, that an LF
	// would only complete the last line end.
	midLine, afterCR bool
}

// Feed takes the next bytes of the stream and calls yield with each event that
// they complete, blank line included. The slice is valid only during the call.
// What is yielded, followed by Rest, is exactly the stream. No event waits for
// the LF that may follow a CR, so that LF can come as an event with no text.
func (p *Splitter) Feed(chunk []byte, yield func(event []byte) error) error {
	start := 0
	for i := 0; i < len(chunk); {
		end := ascii.LineEnds.Find(chunk, i)
		if end > i {
			p.midLine, p.afterCR = true, false
		}
		if end == len(chunk) {
			break
		}
		lateLF := p.afterCR && chunk[end] == '\n'
		complete := !p.midLine && (!lateLF || len(p.pending) == 0 && start == end)
		i = ascii.SkipLineEnd(chunk, end)
		p.midLine, p.afterCR = false, chunk[i-1] == '\r'
		if complete {
			if err := p.deliver(chunk[start:i], yield); err != nil {
				return err
			}
			start = i
		}
	}
	if len(p.pending)+len(chunk)-start > p.Limit {
		return ErrEventTooLarge
	}
	p.pending = append(p.pending, chunk[start:]...)
	return nil
}

func (p *Splitter) deliver(tail []byte, yield func([]byte) error) error {
	if len(p.pending)+len(tail) > p.Limit {
		return ErrEventTooLarge
	}
	if len(p.pending) == 0 {
		return yield(tail)
	}
	event := append(p.pending, tail...) //nolint:gocritic // the buffer is kept, emptied, on the next line
	p.pending = reusable(event)
	return yield(event)
}

// maxReused is the most memory that a stream keeps between events.
const maxReused = 64 << 10

// reusable returns the emptied buffer of an event, or nil if that was a long one.
func reusable(event []byte) []byte {
	if cap(event) > maxReused {
		return nil
	}
	return event[:0]
}

// Rest returns the bytes of the event that is not yet complete. At the end of
// the stream they must be inspected like any other event, or dropped.
func (p *Splitter) Rest() []byte { return p.pending }

// LineSplitter is a [Splitter] whose events are lines.
type LineSplitter struct {
	Limit   int
	pending []byte
}

// Feed calls yield with each line that the chunk completes.
func (p *LineSplitter) Feed(chunk []byte, yield func(line []byte) error) error {
	for line := range bytes.Lines(chunk) {
		if len(p.pending)+len(line) > p.Limit {
			return ErrEventTooLarge
		}
		if p.pending = append(p.pending, line...); line[len(line)-1] != '\n' {
			break
		}
		line, p.pending = p.pending, reusable(p.pending)
		if err := yield(line); err != nil {
			return err
		}
	}
	return nil
}

// Rest returns the line that is not yet complete.
func (p *LineSplitter) Rest() []byte { return p.pending }
