package body

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// firstWindowBits is the logarithm of the window that a decoder starts with,
	// and each next one has stepBits more.
	firstWindowBits, stepBits = 18, 2
	// windowGap is the part of a window that br cannot refer to (RFC 7932 §9.1).
	windowGap = 16
	// copyShare is how many times a window is larger than the copy of its input.
	copyShare = 4
)

var errCopyFull = errors.New("the input has outgrown its copy")

// growing decodes br or zstd in a window that grows with the text. Streaming
// encoders declare megabytes before they know that the text is a few events,
// and a decoder allocates what is declared.
//
// Any window that holds all the text so far gives the same text, so the decoder
// is shown a header that declares a smaller one. When that is outgrown, another
// decoder starts again, from a copy of the input.
type growing struct {
	coding Coding
	source io.Reader
	window *window
	// head declares the window, and input is what has followed it.
	head, input []byte

	decoder io.ReadCloser
	// If narrowed, the decoder's window has bits, and is less than was declared.
	bits     int
	narrowed bool
	// at is how much text the decoder has made, and sent the most that any has.
	at, sent int64
}

func newGrowing(c Coding, r io.Reader, w *window) (*growing, error) {
	g := &growing{coding: c, source: r, window: w, head: make([]byte, 1)}
	if c == Zstd {
		g.head = make([]byte, zstdWindowAt+1)
	}
	if _, err := io.ReadFull(r, g.head); err != nil {
		return nil, err
	}
	return g, g.start(firstWindowBits)
}

func (g *growing) start(bits int) (err error) {
	head, rest := bytes.Clone(g.head), g.source
	if g.bits, g.narrowed, g.at = bits, g.coding.narrow(head, bits), 0; g.narrowed {
		g.window.besides, rest = 1<<bits/copyShare, readerFunc(g.readAndCopy)
	}
	if err := g.window.need(g.coding.memory(head)); err != nil {
		return err
	}
	g.input = slices.Grow(g.input, g.window.besides-len(g.input))
	g.decoder, err = g.coding.windowed(io.MultiReader(bytes.NewReader(head), bytes.NewReader(g.input), rest), g.window)
	return err
}

func (g *growing) readAndCopy(p []byte) (int, error) {
	room := g.window.besides - len(g.input)
	if room == 0 {
		return 0, errCopyFull
	}
	n, err := g.source.Read(p[:min(len(p), room)])
	g.input = append(g.input, p[:n]...)
	return n, err
}

func (g *growing) Read(p []byte) (int, error) {
	for {
		n, err := g.decoder.Read(p)
		repeated := min(int64(n), g.sent-g.at)
		if g.at += int64(n); g.outgrown(err) {
			if err := errors.Join(g.Close(), g.start(g.bits+stepBits)); err != nil {
				return 0, err
			}
		} else if g.sent = max(g.sent, g.at); int64(n) > repeated || err != nil {
			return copy(p, p[repeated:n]), err
		}
	}
}

// outgrown reports whether the latest read may be wrong for want of a window. A
// decoder works ahead of its output, so it can fail before that has passed it.
func (g *growing) outgrown(err error) bool {
	switch {
	case !g.narrowed:
		return false
	case g.at > 1<<g.bits-windowGap, err != nil && len(g.input) == g.window.besides:
		return true
	}
	return err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, ErrBudget)
}

func (g *growing) Close() error { return g.decoder.Close() }
