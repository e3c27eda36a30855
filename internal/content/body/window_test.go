package body

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func words(size int) (text []byte) {
	for random := rand.New(rand.NewPCG(4, 4)); len(text) < size; {
		text = fmt.Appendf(text, "word%d ", random.IntN(1<<random.IntN(20)))
	}
	return text
}

func brotliOf(text []byte, windowBits int) []byte {
	var out bytes.Buffer
	w := brotli.NewWriterOptions(&out, brotli.WriterOptions{Quality: 4, LGWin: windowBits})
	_, _ = w.Write(text)
	w.Close()
	return out.Bytes()
}

// zstdOf returns a frame that does not say how long its text is.
func zstdOf(text []byte, window int) []byte {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	_, _ = w.Write(text)
	_ = w.Flush()
	w.Close()
	return out.Bytes()
}

func TestDecodersAreCharged(t *testing.T) {
	small, page, large := words(10<<10), words(160<<10), words(1<<20)
	const skippable = "\x50\x2a\x4d\x18\x02\x00\x00\x00ab"
	for _, tt := range []struct {
		name       string
		coding     Coding
		data, want []byte
		most       int64
	}{
		{"gzip", Gzip, encode(t, Gzip, large), large, flateMemory},
		{"deflate", Deflate, encode(t, Deflate, large), large, flateMemory},
		{"br", Brotli, brotliOf(large, 20), large, 2 << 20},
		{"br in one meta-block", Brotli, brotliOf(small, 24), small, 576 << 10},
		{"br with a small window", Brotli, brotliOf(large, 12), large, 512 << 10},
		{"zstd", Zstd, zstdOf(large, 1<<20), large, 3 << 20},
		{"zstd that declares more than it needs", Zstd, zstdOf(page, maxZstdWindow), page, 1088 << 10},
		{"br that declares more than it needs", Brotli, brotliOf(page, 24), page, 576 << 10},
		{"zstd of known length", Zstd, encode(t, Zstd, small), small, 2 << 20},
		{"zstd whose window grows", Zstd, slices.Concat(zstdOf(small, 1<<10), []byte(skippable), zstdOf(make([]byte, 1<<20), maxZstdWindow)),
			slices.Concat(small, make([]byte, 1<<20)), 11 << 20},
	} {
		budget, before := NewBudget(DefaultBudget), liveHeap()
		var charged, uncharged int64
		rest, sampled := tt.want, 0
		d := budget.Lease(t.Context()).NewDecoder([]Coding{tt.coding}, sinkFunc(func(p []byte) {
			if rest = bytes.TrimPrefix(rest, p); len(rest)>>18 != sampled || len(rest) == 0 {
				sampled, charged, uncharged = len(rest)>>18, budget.Used(), max(uncharged, liveHeap()-before-budget.Used())
			}
		}))
		_, _ = d.Write(tt.data)
		if err := d.Close(); err != nil || len(rest) > 0 || uncharged > 0 || charged > tt.most || budget.Used() != 0 {
			t.Errorf("%s: %v with %d bytes to go; %d charged, %d more held, %d leaked", tt.name, err, len(rest), charged, uncharged, budget.Used())
		}
	}
}

func TestWindowPastTheBudget(t *testing.T) {
	text := make([]byte, 5<<20)
	for coding, data := range map[Coding][]byte{Brotli: brotliOf(text, 24), Zstd: zstdOf(text, maxZstdWindow)} {
		budget := NewBudget(8 << 20)
		d := budget.Lease(t.Context()).NewDecoder([]Coding{coding}, io.Discard)
		_, _ = d.Write(data)
		if err := d.Close(); !errors.Is(err, ErrBudget) || budget.Used() != 0 {
			t.Errorf("%s: %v, with %d bytes in use", coding, err, budget.Used())
		}
	}
}

func TestEncoderMemory(t *testing.T) {
	text := words(2 << 20)
	for _, coding := range []Coding{Gzip, Brotli, Zstd} {
		before, held, written := liveHeap(), int64(0), 0
		err := coding.Encode(sinkFunc(func(p []byte) {
			if written += len(p); written > 64<<10 {
				held, written = max(held, liveHeap()-before), 0
			}
		}), Bytes(text))
		if err != nil || held == 0 || held > EncoderMemory {
			t.Errorf("%s: %v after holding %d bytes", coding, err, held)
		}
	}
	runtime.KeepAlive(text)
}

type sinkFunc func([]byte)

func (f sinkFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// Following a stream's frames neither loses nor admits one that the library would not.
func FuzzZstdFrames(f *testing.F) {
	f.Add(slices.Concat(zstdOf(words(100), 1<<10), []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00ab"), encode(f, Zstd, make([]byte, 300))))
	f.Add(append(zstdOf(words(100), 1<<10), "\x28\xb5\x2f\xfd"...)) // cut short in its second header
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 16
		library, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			t.Fatal(err)
		}
		defer library.Close()
		want, wantErr := io.ReadAll(io.LimitReader(library, limit+1))
		if got, err := decode(t, []Coding{Zstd}, data, 5, limit); len(want) <= limit && (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("%q: got %d bytes, %v; the library %d, %v", data, len(got), err, len(want), wantErr)
		}
	})
}
