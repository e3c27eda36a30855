package body

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// maxExpansion bounds what an outer coding may expand to, as a multiple of its
// input. That output never reaches a buffer, so max_body does not limit it.
const maxExpansion = 1 << 10

var errExpansion = fmt.Errorf("an outer coding expands more than %d times", maxExpansion)

// Decode copies src to dst, undoing codings, which are listed outermost first.
// It reports whether it ignored bytes that follow the compressed data. An error
// is that of dst, ErrBudget or ErrCoding.
func (l *Lease) Decode(dst io.Writer, src io.Reader, codings []Coding) (trailing bool, err error) {
	input := &countingReader{Reader: src}
	var decoded io.Reader = input
	for i, coding := range codings {
		if i > 0 {
			decoded = limitExpansion(decoded, input)
		}
		buffered := bufio.NewReader(decoded)
		if _, err := buffered.Peek(1); err != nil {
			return endOfInput(err) // an empty body is empty in any coding
		}
		start, _ := buffered.Peek(buffered.Buffered())
		release, err := l.addCodec(coding.decoderMemory(start))
		if err != nil {
			return false, err
		}
		defer release()
		decoded, err = coding.newReader(buffered, start)
		if err != nil {
			return false, fmt.Errorf("%w: %w", ErrCoding, err)
		}
	}
	chunk := make([]byte, 16<<10)
	for {
		n, readErr := decoded.Read(chunk)
		if _, err := dst.Write(chunk[:n]); err != nil {
			return false, err
		}
		if readErr != nil {
			return endOfInput(readErr)
		}
	}
}

// endOfInput turns the error that ended a decoder's output into the results of Decode.
func endOfInput(readErr error) (trailing bool, err error) {
	switch {
	case errors.Is(readErr, io.EOF):
		return false, nil
	case errors.Is(readErr, errTrailing):
		return true, nil
	}
	return false, fmt.Errorf("%w: %w", ErrCoding, readErr)
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// limitExpansion fails once r has given more than maxExpansion times what input has.
func limitExpansion(r io.Reader, input *countingReader) io.Reader {
	output := &countingReader{Reader: r}
	return readerFunc(func(p []byte) (int, error) {
		n, err := output.Read(p)
		if output.count > input.count*maxExpansion {
			return 0, errExpansion
		}
		return n, err
	})
}

// decodeStart returns at most limit bytes of what data decodes to. It returns
// what it has even with an error, which is ErrTooLarge if there is more.
func (l *Lease) decodeStart(data []byte, codings []Coding, limit int) ([]byte, error) {
	var start []byte
	_, err := l.Decode(reply.WriterFunc(func(p []byte) (int, error) {
		start = append(start, p...)
		if len(start) > limit {
			return 0, ErrTooLarge
		}
		return len(p), nil
	}), bytes.NewReader(data), codings)
	return start[:min(len(start), limit)], err
}

// Decompress undoes the compression of a small file that the gateway reads for
// itself, such as robots.txt, outside any budget. If the result is longer than
// limit, it returns that much of it with ErrTooLarge.
func Decompress(h http.Header, data []byte, limit int) ([]byte, error) {
	lease := NewBudget(math.MaxInt64).Lease(context.Background(), Client{})
	labels := Labels{ContentType: "text/plain", ContentEncoding: h["Content-Encoding"]}
	layout, err := lease.Sniff(labels, data, true)
	if err != nil {
		return nil, err
	}
	// A crawler could not read such a file, and taking it for one without rules would permit too much.
	if declared, _, _ := labels.Codings(); len(layout.Transport) < len(declared) && len(data) > 0 {
		return nil, fmt.Errorf("%w: the file is not in the coding that it claims", ErrCoding)
	}
	return lease.decodeStart(data, layout.Codings(), limit)
}

// StreamDecoder is Decode for a stream whose bytes are written to it. The
// libraries pull their input, so they run as a coroutine. By the time Write
// returns, the destination has everything that can be decoded so far.
type StreamDecoder struct {
	input  []byte
	resume func() (struct{}, bool)
	stop   func()
	err    error
}

// NewStreamDecoder returns a decoder that writes to dst. It must be closed.
func (l *Lease) NewStreamDecoder(dst io.Writer, codings []Coding) *StreamDecoder {
	d := &StreamDecoder{}
	d.resume, d.stop = iter.Pull(func(yield func(struct{}) bool) {
		src := readerFunc(func(p []byte) (int, error) {
			for len(d.input) == 0 {
				if !yield(struct{}{}) {
					return 0, io.EOF
				}
			}
			n := copy(p, d.input)
			d.input = d.input[n:]
			return n, nil
		})
		_, d.err = l.Decode(dst, src, codings)
	})
	return d
}

// Write decodes p. After an error, every call returns that error.
func (d *StreamDecoder) Write(p []byte) (int, error) {
	d.input = p
	d.resume()
	if d.err != nil {
		return 0, d.err
	}
	return len(p), nil
}

// Close ends the input, and returns an error if it was not complete.
func (d *StreamDecoder) Close() error {
	d.input = nil
	d.stop()
	return d.err
}
