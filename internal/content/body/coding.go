package body

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxCodings is how many content codings one body may be wrapped in.
	maxCodings = 2
	// maxZstdWindow is the largest window that HTTP allows (RFC 9659).
	maxZstdWindow     = 1 << maxZstdWindowBits
	maxZstdWindowBits = 23
	// maxExpansion bounds what an outer coding may expand to, as a multiple of
	// its input, since that output never reaches a buffer that would limit it.
	maxExpansion = 1 << 10
)

var errExpansion = fmt.Errorf("the outer coding expands more than %d times", maxExpansion)

// Coding names a content coding (RFC 9110 §8.4.1).
type Coding string

// The codings that can be undone.
const (
	Gzip    Coding = "gzip"
	Deflate Coding = "deflate"
	Brotli  Coding = "br"
	Zstd    Coding = "zstd"
)

// Codings lists a response's content codings in the order they were applied.
func Codings(h http.Header) ([]Coding, error) {
	var codings []Coding
	for _, line := range h["Content-Encoding"] {
		for name := range strings.SplitSeq(line, ",") {
			switch coding := Coding(strings.ToLower(strings.TrimSpace(name))); coding {
			case "", "identity":
			case "x-gzip":
				codings = append(codings, Gzip)
			case Gzip, Deflate, Brotli, Zstd:
				codings = append(codings, coding)
			default:
				return nil, fmt.Errorf("%w: %.32q is unknown", ErrCoding, coding)
			}
		}
	}
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("%w: more than %d are stacked", ErrCoding, maxCodings)
	}
	return codings, nil
}

// reader undoes the coding. It draws on w before the library allocates.
func (c Coding) reader(r io.Reader, w *window) (io.ReadCloser, error) {
	if err := w.need(flateMemory); err != nil {
		return nil, err
	}
	if c == Brotli || c == Zstd {
		return newGrowing(c, r, w)
	}
	buffered := bufio.NewReader(r)
	if c == Gzip {
		return gzip.NewReader(buffered)
	}
	// Some servers leave out the zlib wrapper (RFC 9110 §8.4.1.2).
	if head, err := buffered.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

// windowed undoes br or zstd in the window that the data declares.
func (c Coding) windowed(r io.Reader, w *window) (io.ReadCloser, error) {
	if c == Brotli {
		return io.NopCloser(brotliReader(r)), nil
	}
	decoder, err := zstd.NewReader(&zstdFrames{r: bufio.NewReader(r), window: w},
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// brotliReader ends at the end of the stream. The library reports "excessive
// input" there, with all the output made, when the last bytes of a sound stream
// arrive in separate reads; it does not export that error.
func brotliReader(r io.Reader) io.Reader {
	decoder := brotli.NewReader(r)
	return readerFunc(func(p []byte) (int, error) {
		n, err := decoder.Read(p)
		if err != nil && err.Error() == "brotli: excessive input" {
			err = io.EOF
		}
		return n, err
	})
}

// Encode writes data to w in a coding that files are stored in: Gzip, Brotli or
// Zstd. It needs up to EncoderMemory.
func (c Coding) Encode(w io.Writer, data io.WriterTo) (err error) {
	var encoder io.WriteCloser
	switch c {
	case Brotli:
		encoder = brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 3, LGWin: encoderWindowBits})
	case Zstd:
		if encoder, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<encoderWindowBits), zstd.WithLowerEncoderMem(true)); err != nil {
			return err
		}
	default:
		encoder = gzip.NewWriter(w)
	}
	_, err = data.WriteTo(encoder)
	return errors.Join(err, encoder.Close())
}

// Decoder undoes codings as bytes are written to it. The libraries pull their
// input, so they run as a coroutine: by the time Write returns, the sink has
// everything that can be decoded so far.
type Decoder struct {
	lease   *Lease
	input   []byte
	written int64
	resume  func() (struct{}, bool)
	stop    func()
	err     error
}

// NewDecoder is [Lease.NewDecoder] for work that is no inspection, and has no budget.
func NewDecoder(codings []Coding, sink io.Writer) *Decoder {
	return NewBudget(math.MaxInt64).Lease(context.Background()).NewDecoder(codings, sink)
}

// NewDecoder returns a Decoder that writes to sink, and draws its windows on the
// lease. It must be closed.
func (l *Lease) NewDecoder(codings []Coding, sink io.Writer) *Decoder {
	d := &Decoder{lease: l}
	d.resume, d.stop = iter.Pull(func(yield func(struct{}) bool) {
		d.err = d.decode(codings, sink, readerFunc(func(p []byte) (int, error) {
			for len(d.input) == 0 {
				if !yield(struct{}{}) {
					return 0, io.EOF
				}
			}
			n := copy(p, d.input)
			d.input = d.input[n:]
			return n, nil
		}))
	})
	return d
}

// decode returns the sink's error as it is, and any other as ErrCoding.
func (d *Decoder) decode(codings []Coding, sink io.Writer, r io.Reader) error {
	for i, coding := range slices.Backward(codings) {
		w := &window{lease: d.lease}
		defer w.free()
		layer, err := coding.reader(r, w)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrCoding, err)
		}
		defer layer.Close()
		if r = layer; i > 0 {
			r = d.bounded(layer)
		}
	}
	_, err := io.Copy(sink, readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // io.Reader returns it bare
			err = fmt.Errorf("%w: %w", ErrCoding, err)
		}
		return n, err
	}))
	return err
}

func (d *Decoder) bounded(r io.Reader) io.Reader {
	var total int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if total += int64(n); total > d.written*maxExpansion {
			return 0, errExpansion
		}
		return n, err
	})
}

// Write decodes p. After an error, every call returns that error.
func (d *Decoder) Write(p []byte) (int, error) {
	d.input = p
	d.written += int64(len(p))
	if d.resume(); d.err != nil {
		return 0, d.err
	}
	return len(p), nil
}

// Close ends the input, and reports whether it was complete.
func (d *Decoder) Close() error {
	d.input = nil
	d.stop()
	return d.err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
