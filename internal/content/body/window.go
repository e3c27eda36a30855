package body

import (
	"bufio"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// flateMemory is what gzip and deflate need: a 32 KiB window, tables and buffers.
	flateMemory = 128 << 10
	// brotliTables and zstdTables are what those decoders need besides a window.
	brotliTables = 256 << 10
	zstdTables   = 512 << 10

	// encoderWindowBits is the logarithm of the window that Encode uses.
	encoderWindowBits = 18
	// EncoderMemory is the most that Encode holds.
	EncoderMemory = 4 << 20
)

// A window is the memory of one decoder. The data says how much that is, and a
// few bytes can ask for megabytes.
type window struct {
	lease   *Lease
	charged int
	// besides is for a copy of the input.
	besides int
}

// need makes sure that n bytes have been drawn for the decoder itself.
func (w *window) need(n int) error {
	if n += w.besides; n <= w.charged {
		return nil
	}
	err := w.lease.Take(n - w.charged)
	if err == nil {
		w.charged = n
	}
	return err
}

func (w *window) free() { w.lease.Return(w.charged) }

// A zstd frame begins with a magic number, flags and, unless one of those says
// that it is a single segment, its window (RFC 8878 §3.1.1.1).
const (
	zstdMagic         = "\x28\xb5\x2f\xfd"
	zstdSingleSegment = 0x20
	zstdWindowAt      = len(zstdMagic) + 1
)

func zstdWindowByte(windowBits int) byte { return byte(windowBits-10) << 3 }

// brotliWindowBits reads a stream's first byte (RFC 7932 §9.1). It returns 17 for that or less.
func brotliWindowBits(first byte) int { return 17 + int(first&1*(first>>1&7)) }

// narrow lowers the window that the start of a stream declares, if it is larger
// than one of windowBits. One that HTTP does not allow is left to be refused.
func (c Coding) narrow(head []byte, windowBits int) bool {
	switch last := &head[len(head)-1]; {
	case c == Brotli && brotliWindowBits(*last) > windowBits:
		*last -= byte(brotliWindowBits(*last)-windowBits) << 1
	case c == Zstd && string(head[:len(zstdMagic)]) == zstdMagic && head[len(zstdMagic)]&zstdSingleSegment == 0 &&
		zstdWindowByte(windowBits) < *last && *last <= zstdWindowByte(maxZstdWindowBits):
		*last = zstdWindowByte(windowBits)
	default:
		return false
	}
	return true
}

// memory returns what a decoder needs at the start of a stream. For zstd, each frame adds its window.
func (c Coding) memory(head []byte) int {
	if c == Brotli {
		return brotliTables + 1<<brotliWindowBits(head[0])
	}
	return zstdTables
}

// zstdFrames passes on a stream, and draws the window of each frame before the
// decoder sees its header (RFC 8878 §3.1). What it cannot follow is an error.
type zstdFrames struct {
	r      *bufio.Reader
	window *window
	// left is the rest of the present header or block.
	left              int64
	inFrame, checksum bool
}

func (z *zstdFrames) Read(p []byte) (n int, err error) {
	switch {
	case z.left > 0:
	case z.inFrame:
		err = z.nextBlock()
	default:
		err = z.nextFrame()
	}
	if err == nil {
		n, err = z.r.Read(p[:min(int64(len(p)), z.left)])
		z.left -= int64(n)
	}
	return n, err
}

func (z *zstdFrames) nextFrame() error {
	var h zstd.Header
	// An event stream must not wait for bytes beyond the header.
	for size, err := 1, io.ErrUnexpectedEOF; err != nil; size++ {
		head, readErr := z.r.Peek(size)
		switch err = h.Decode(head); {
		case len(head) == 0:
			return readErr
		case err != nil && (readErr != nil || size > zstd.HeaderMaxSize):
			// Between frames, the decoder would take a bare io.ErrUnexpectedEOF for a clean end.
			return fmt.Errorf("a frame's header: %w", err)
		}
	}
	z.left, z.inFrame, z.checksum = int64(h.HeaderSize)+int64(h.SkippableSize), !h.Skippable, h.HasCheckSum
	size := h.WindowSize
	if h.SingleSegment {
		size = h.FrameContentSize
	}
	if size > maxZstdWindow {
		return zstd.ErrWindowSizeExceeded
	}
	// The decoder keeps as much again, up to 2 MiB, so as to move its history seldom.
	return z.window.need(zstdTables + int(size+min(size, 2<<20)))
}

func (z *zstdFrames) nextBlock() error {
	const headerSize, checksumSize, repeatedByte = 3, 4, 1
	head, err := z.r.Peek(headerSize)
	if err != nil {
		return io.ErrUnexpectedEOF
	}
	header := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
	if z.left = headerSize + header>>3; header>>1&3 == repeatedByte {
		z.left = headerSize + 1
	}
	if z.inFrame = header&1 == 0; !z.inFrame && z.checksum {
		z.left += checksumSize
	}
	return nil
}
