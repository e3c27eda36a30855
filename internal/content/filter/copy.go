package filter

import (
	"errors"
	"io"
	"sync"
)

const chunkSize = 32 << 10

// chunks is pooled because every response of a file server needs one.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// copyUntil copies r to first until handOver reports true. It copies the rest to
// second in one call, which lets a file server use sendfile.
func copyUntil(first, second io.Writer, r io.Reader, handOver func() bool) (total int64, err error) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for !handOver() {
		n, readErr := r.Read(chunk[:])
		n, err = first.Write(chunk[:n])
		total += int64(n)
		if err != nil || errors.Is(readErr, io.EOF) {
			return total, err
		}
		if readErr != nil {
			return total, readErr
		}
	}
	n, err := io.CopyBuffer(second, r, chunk[:])
	return total + n, err
}
