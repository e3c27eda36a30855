package body

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Coding names a way of compressing a body, as Content-Encoding does (RFC 9110 §8.4.1).
type Coding string

// The codings that can be undone.
const (
	Gzip    Coding = "gzip"
	Deflate Coding = "deflate"
	Brotli  Coding = "br"
	Zstd    Coding = "zstd"
)

const (
	// usualZstdWindow is the largest window that HTTP allows (RFC 9659). A file may
	// ask for up to maxZstdWindow, which is what the zstd command accepts.
	usualZstdWindow = 8 << 20
	maxZstdWindow   = 128 << 20

	// encoderWindowBits is the logarithm of the window that Encode uses, and
	// encoderMemory is the most that it then holds.
	encoderWindowBits = 18
	encoderMemory     = 4 << 20
)

// errTrailing takes the place of io.EOF when other bytes follow the compressed
// data. Browsers ignore them.
var errTrailing = errors.New("bytes follow the compressed data")

var gzipMagic = []byte("\x1f\x8b")

// codingByMagic returns the coding whose magic number data begins with, or "".
func codingByMagic(data []byte) Coding {
	var frame zstd.Header
	switch {
	case bytes.HasPrefix(data, gzipMagic):
		return Gzip
	case frame.Decode(data) == nil:
		return Zstd
	}
	return ""
}

// LooksCompressed reports whether data begins like gzip or zstd.
func LooksCompressed(data []byte) bool { return codingByMagic(data) != "" }

// decoderMemory returns what a decoder needs for the stream that begins with start.
func (c Coding) decoderMemory(start []byte) int64 {
	switch c {
	case Brotli:
		// The first four bits give the window, if it is over 128 KiB (RFC 7932 §9.1).
		window := int64(128 << 10)
		if start[0]&1 == 1 {
			window <<= start[0] >> 1 & 7
		}
		return window + 384<<10
	case Zstd:
		return int64(zstdWindow(start)) + 3<<20
	default:
		return 128 << 10
	}
}

// zstdWindow returns the largest window that the frames of a stream may have.
func zstdWindow(start []byte) uint64 {
	var frame zstd.Header
	_ = frame.Decode(start) // the decoder reports a broken header
	window := frame.WindowSize
	if frame.SingleSegment {
		window = frame.FrameContentSize
	}
	return min(max(window, usualZstdWindow), maxZstdWindow)
}

// newReader undoes the coding of r, whose first bytes are start.
func (c Coding) newReader(r *bufio.Reader, start []byte) (io.Reader, error) {
	switch c {
	case Brotli:
		// The library does not export its error for trailing bytes.
		return endingAt(brotli.NewReader(r), func(err error) bool { return err.Error() == "brotli: excessive input" }), nil
	case Zstd:
		// With a concurrency of 1 the decoder starts no goroutine, and needs no closing.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(zstdWindow(start)))
		return endingAt(decoder, func(err error) bool { return errors.Is(err, zstd.ErrMagicMismatch) }), err
	case Gzip:
		members := &gzipReader{source: r, data: flate.NewReader(r)}
		return members, members.header.Reset(r)
	default:
		// Deflate should have zlib's two-byte header, but some servers leave it out
		// (RFC 9110 §8.4.1.2).
		header, err := r.Peek(2)
		if err == nil && header[0]&0x0f == 8 && (int(header[0])<<8|int(header[1]))%31 == 0 {
			_, _ = r.Discard(2) // they are buffered
		}
		return flate.NewReader(r), nil
	}
}

// endingAt returns a reader that reports errTrailing for the errors of r that mean it.
func endingAt(r io.Reader, isTrailing func(error) bool) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if err != nil && isTrailing(err) {
			err = errTrailing
		}
		return n, err
	})
}

// gzipReader reads the members of a gzip stream. Unlike gzip.Reader, and like a
// browser, it does not mind a missing or wrong checksum, or bytes after the end.
type gzipReader struct {
	source *bufio.Reader
	header gzip.Reader // only ever reads a member's header
	data   io.Reader
}

func (g *gzipReader) Read(p []byte) (int, error) {
	for {
		n, err := g.data.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 {
			return n, nil // a stream's next member may be long in coming
		}
		if err := g.nextMember(); err != nil {
			return 0, err
		}
	}
}

func (g *gzipReader) nextMember() error {
	const checksumAndSize = 8
	if _, err := g.source.Discard(checksumAndSize); err != nil {
		return err
	}
	next, err := g.source.Peek(len(gzipMagic))
	if err != nil {
		return err
	}
	if !bytes.Equal(next, gzipMagic) {
		return errTrailing
	}
	if err := g.header.Reset(g.source); err != nil {
		return errTrailing
	}
	return g.data.(flate.Resetter).Reset(g.source, nil)
}

// Encode writes data to w in a coding that files are stored in: Gzip, Brotli or Zstd.
func (c Coding) Encode(w io.Writer, data []byte) (err error) {
	var encoder io.WriteCloser
	switch c {
	case Brotli:
		encoder = brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 3, LGWin: encoderWindowBits})
	case Zstd:
		encoder, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<encoderWindowBits), zstd.WithLowerEncoderMem(true))
	default:
		encoder = gzip.NewWriter(w)
	}
	if err != nil {
		return err
	}
	_, err = encoder.Write(data)
	return errors.Join(err, encoder.Close())
}

// Compress applies codings, which are listed outermost first, to a body that the lease covers.
func (l *Lease) Compress(codings []Coding, data []byte) ([]byte, error) {
	release, err := l.addCodec(encoderMemory)
	if err != nil {
		return nil, err
	}
	defer release()
	for i := len(codings) - 1; i >= 0; i-- {
		var out bytes.Buffer
		if err := codings[i].Encode(&out, data); err != nil {
			return nil, err
		}
		data = out.Bytes()
	}
	return data, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
