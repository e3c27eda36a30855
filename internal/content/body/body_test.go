package body

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func encode(t testing.TB, coding Coding, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	if coding == Deflate {
		w := zlib.NewWriter(&out)
		_, _ = w.Write(data)
		w.Close()
	} else if err := coding.Encode(&out, Bytes(data)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func decode(t testing.TB, codings []Coding, data []byte, step, limit int) ([]byte, error) {
	lease := NewBudget(DefaultBudget).Lease(t.Context())
	out := lease.NewBuffer(limit)
	d := lease.NewDecoder(codings, out)
	for chunk := range slices.Chunk(data, step) {
		if _, err := d.Write(chunk); err != nil {
			break
		}
	}
	err := d.Close()
	text, _ := out.Join()
	return text, err
}

func TestDecoder(t *testing.T) {
	text := []byte(strings.Repeat("some text, and some more. ", 4000))
	for _, codings := range [][]Coding{{Gzip}, {Deflate}, {Brotli}, {Zstd}, {Gzip, Brotli}, {Zstd, Deflate}} {
		coded := text
		for _, coding := range codings {
			coded = encode(t, coding, coded)
		}
		for _, step := range []int{1, 7, len(coded)} {
			if got, err := decode(t, codings, coded, step, len(text)); err != nil || !bytes.Equal(got, text) {
				t.Errorf("%v in steps of %d: %d bytes, %v", codings, step, len(got), err)
			}
		}
		if _, err := decode(t, codings, coded, 512, len(text)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%v one byte past the limit: %v", codings, err)
		}
		if _, err := decode(t, codings, coded[:len(coded)/2], 512, len(text)); !errors.Is(err, ErrCoding) {
			t.Errorf("%v cut short: %v", codings, err)
		}
		if _, err := decode(t, codings, text, 512, len(text)); err == nil {
			t.Errorf("%v accepted plain text", codings)
		}
	}
}

func TestDecoderIsIndifferentToWhereInputIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 15 {
		text := []byte(strings.Repeat(strings.Repeat("word ", random.IntN(2000))+fmt.Sprint(random.Uint64()), 1+random.IntN(5)))
		for _, coding := range []Coding{Gzip, Deflate, Brotli, Zstd} {
			coded := encode(t, coding, text)
			for step := 1; step <= 12; step++ {
				if got, err := decode(t, []Coding{coding}, coded, step, len(text)); err != nil || !bytes.Equal(got, text) {
					t.Fatalf("%s in steps of %d: %d of %d bytes, %v", coding, step, len(got), len(text), err)
				}
			}
		}
	}
}

func TestDeflateWithoutWrapper(t *testing.T) {
	var coded bytes.Buffer
	w, _ := flate.NewWriter(&coded, flate.BestSpeed)
	_, _ = io.WriteString(w, "hello")
	w.Close()
	if got, err := decode(t, []Coding{Deflate}, coded.Bytes(), 1, 100); err != nil || string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCodings(t *testing.T) {
	for header, want := range map[string][]Coding{
		"identity": {}, "GZIP": {Gzip}, "x-gzip , br": {Gzip, Brotli}, "compress": nil, "gzip,gzip,gzip": nil,
	} {
		got, err := Codings(http.Header{"Content-Encoding": {header}})
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %v, %v", header, got, err)
		}
	}
}

func TestSizeClassesWasteLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		n := minBlock + random.IntN(1<<(1+random.IntN(28)))
		class, size := sizeClass(n)
		if again, same := sizeClass(size); size < n || size > n+n/4 || n > segment && size > n+n/32 || again != class || same != size {
			t.Fatalf("%d: class %d of size %d", n, class, size)
		}
	}
}

func TestBufferKeepsWhatIsWritten(t *testing.T) {
	random, all := rand.New(rand.NewPCG(2, 2)), make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(all)
	for range 100 {
		budget, want := NewBudget(DefaultBudget), all[:random.IntN(1<<random.IntN(23))]
		buffer := budget.Lease(t.Context()).NewBuffer(len(want))
		for rest := want; len(rest) > 0; {
			n, err := buffer.Write(rest[:min(len(rest), random.IntN(1<<random.IntN(21)))])
			if rest = rest[n:]; err != nil || len(buffer.Start()) < min(buffer.Len(), minBlock) {
				t.Fatalf("%v, with a start of %d bytes", err, len(buffer.Start()))
			}
		}
		if _, err := buffer.Write([]byte{0}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("one byte past the limit: %v", err)
		}
		sum := ChecksumOf(buffer)
		if got, err := buffer.Join(); err != nil || !bytes.Equal(got, want) || sum != ChecksumOf(Bytes(want)) {
			t.Fatalf("%d bytes came back as %d, %v", len(want), len(got), err)
		}
		if buffer.Free(); budget.Used() != 0 {
			t.Fatalf("%d bytes leaked", budget.Used())
		}
	}
}

func TestGrowingBuffersDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 32 << 20
		budget, chunk := NewBudget(limit), make([]byte, 256<<10)
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() {
				lease := budget.Lease(t.Context())
				defer lease.Close()
				buffer := lease.NewBuffer(4 << 20)
				for range 16 {
					if _, err := buffer.Write(chunk); err != nil || budget.Used() > limit {
						t.Errorf("%v with %d bytes in use", err, budget.Used())
						return
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		all.Wait()
		if budget.Used() != 0 {
			t.Errorf("%d bytes leaked", budget.Used())
		}
	})
}

func TestGarbageStaysWithinTheBudget(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	const limit = 64 << 20
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	runtime.GC()
	budget, before := NewBudget(limit), heap()
	for size := 10 << 20; size < 50<<20; size += size / 4 { // no block can be reused
		buffer := budget.Lease(t.Context()).NewBuffer(size)
		if err := buffer.Reserve(size); err != nil || heap()-before > limit {
			t.Fatalf("at %d bytes the heap has grown by %d, %v", size, heap()-before, err)
		}
		buffer.Free()
	}
}

func TestSpentBudget(t *testing.T) {
	for _, tt := range []struct {
		name string
		rate int // of the transfer that holds the memory, per second
		need int
		want error
		wait time.Duration
	}{
		{"a small body has a share of its own", MinRate * 2, smallLease, nil, 0},
		{"a steady transfer is left alone", MinRate, 8 << 20, ErrBudget, maxWait},
		{"a slow transfer is cut off", MinRate - 8, 8 << 20, nil, time.Second + patrolEvery},
		{"more than there is fails at once", MinRate * 2, 32 << 20, ErrBudget, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := NewBudget(32 << 20)
				holder := budget.Lease(t.Context())
				if err := holder.Take(30 << 20); err != nil {
					t.Fatal(err)
				}
				holder.Settle()
				holder.Transfer(holder.Close)
				var transfer sync.WaitGroup
				defer transfer.Wait()
				transfer.Go(func() {
					for range 40 {
						time.Sleep(time.Second / 8)
						holder.Moved(tt.rate / 8)
					}
				})
				start := time.Now()
				if err := budget.Lease(t.Context()).Take(tt.need); !errors.Is(err, tt.want) || time.Since(start) != tt.wait {
					t.Errorf("got %v after %v", err, time.Since(start))
				}
			})
		})
	}
}

func TestPrecondition(t *testing.T) {
	const date = "Mon, 02 Jan 2006 15:04:05 GMT"
	response := http.Header{"Etag": {`"a"`}, "Last-Modified": {date}}
	for _, tt := range []struct {
		name, value string
		want        int
	}{
		{"If-None-Match", `"b", W/"a"`, 304}, {"If-None-Match", `"b"`, 0}, {"If-Modified-Since", date, 304},
		{"If-Match", `"b"`, 412}, {"If-Match", `"a"`, 0}, {"Accept", "*/*", 0},
	} {
		if got := Precondition(http.Header{tt.name: {tt.value}}, response); got != tt.want {
			t.Errorf("%s: %s: got %d", tt.name, tt.value, got)
		}
	}
}

// What any bytes decode to does not depend on how they arrive.
func FuzzDecoder(f *testing.F) {
	codings := []Coding{Gzip, Deflate, Brotli, Zstd}
	for i, coding := range codings {
		f.Add(uint8(i), encode(f, coding, []byte("some text, some text")))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		coding := []Coding{codings[int(which)%len(codings)]}
		whole, wholeErr := decode(t, coding, data, len(data)+1, 1<<16)
		if pieces, err := decode(t, coding, data, 3, 1<<16); err == nil && wholeErr == nil && !bytes.Equal(whole, pieces) {
			t.Errorf("%v: %q in one write, %q in pieces", coding, whole, pieces)
		}
	})
}
