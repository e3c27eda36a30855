package filter

import (
	"errors"
	"io"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

const (
	// sniffRoom lets a buffer pass max_body by enough to learn that a body is
	// binary: a decoder may want a whole block before it yields a byte.
	sniffRoom = 256 << 10
	// maxPostponed is the most compressed text that waits for its end to be
	// decoded. A decoder's window can be a hundred times a page, so it is not
	// held while the upstream takes its time.
	maxPostponed = 1 << 20
)

var errBinary = errors.New("the body is binary")

// collector gathers a body and finds out its format.
type collector struct {
	lease       *body.Lease
	limit       int
	contentType string
	codings     []body.Coding
	// sidecar is the last of the codings, if the body is a compressed file.
	sidecar body.Coding
	// raw is the body as it came, and text is the body decoded. Without codings they are one.
	raw, text *body.Buffer
	// decoder writes to sink. It is nil while decoding is postponed.
	decoder    *body.Decoder
	sink       io.Writer
	typ        view.Type
	classified bool
	began      time.Time
}

func (c *collector) encoded() bool { return len(c.codings) > 0 }

// expect makes room for a declared length at once, when the body is known to be text.
func (c *collector) expect(length int64) error {
	switch {
	case !c.classified:
		return nil
	case length > int64(c.limit):
		return body.ErrTooLarge
	}
	return c.raw.Reserve(int(length))
}

// keep takes decoded bytes.
func (c *collector) keep(p []byte) (int, error) {
	if _, err := c.text.Write(p); err != nil {
		return 0, err
	}
	return len(p), c.check(false)
}

// check classifies the body when enough of it is there, and holds it to the limit.
func (c *collector) check(ended bool) error {
	if !c.classified && (ended || c.text.Len() >= view.SniffLen) {
		if c.typ, c.classified = view.Classify(c.contentType, c.text.Start()), true; c.typ.Format == view.Binary {
			return errBinary
		}
	}
	if c.classified && c.text.Len() > c.limit {
		return body.ErrTooLarge
	}
	return nil
}

// write returns how much of p is now in raw, even with an error.
func (c *collector) write(p []byte) (n int, err error) {
	if !c.encoded() {
		return c.keep(p)
	}
	n, err = c.raw.Write(p)
	switch {
	case err != nil, c.postpones():
		return n, err
	case c.decoder == nil:
		err = c.startDecoder()
	default:
		_, err = c.decoder.Write(p)
	}
	if c.postpones() {
		c.stopDecoder() // it was needed only to classify the body
		c.lease.Settle()
	}
	return n, err
}

func (c *collector) postpones() bool { return c.classified && c.raw.Len() <= maxPostponed }

// startDecoder decodes what has come so far, unless a decoder has kept up with it.
func (c *collector) startDecoder() error {
	if !c.encoded() || c.decoder != nil {
		return nil
	}
	c.text.Free()
	c.decoder = c.lease.NewDecoder(c.codings, c.sink)
	_, err := c.raw.WriteTo(c.decoder)
	return err
}

func (c *collector) stopDecoder() {
	if c.decoder != nil {
		_ = c.decoder.Close() // end sees any error that matters
		c.decoder = nil
	}
}

// end returns the decoded body.
func (c *collector) end() ([]byte, error) {
	if c.encoded() && c.raw.Len() > 0 {
		if err := c.startDecoder(); err != nil {
			return nil, err
		}
		if err := c.decoder.Close(); err != nil {
			return nil, err
		}
	}
	if err := c.check(true); err != nil {
		return nil, err
	}
	return c.text.Join()
}

// repack returns a sidecar's bytes: those that came, unless its text has changed.
func (c *collector) repack(delivery *inspect.Delivery) ([]byte, error) {
	if delivery.Changed {
		c.raw.Free()
		if err := c.lease.Take(body.EncoderMemory); err != nil {
			return nil, err
		}
		defer c.lease.Return(body.EncoderMemory)
		if err := c.sidecar.Encode(c.raw, body.Bytes(delivery.Data)); err != nil {
			return nil, err
		}
	}
	return c.raw.Join()
}

func (c *collector) free() {
	c.stopDecoder()
	c.raw.Free()
	c.text.Free()
}
