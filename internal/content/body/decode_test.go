package body

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// rawDeflate is Deflate without zlib's wrapper.
const rawDeflate Coding = "raw deflate"

var someText = []byte(strings.Repeat("some text, and some more. ", 4000))

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func newLease(t testing.TB) *Lease { return NewBudget(DefaultBudget).Lease(t.Context(), Client{}) }

// encode applies codings, which are listed outermost first.
func encode(t testing.TB, data []byte, codings ...Coding) []byte {
	t.Helper()
	for _, coding := range slices.Backward(codings) {
		var out bytes.Buffer
		var err error
		switch coding {
		case Deflate:
			w := zlib.NewWriter(&out)
			_, _ = w.Write(data)
			err = w.Close()
		case rawDeflate:
			w, _ := flate.NewWriter(&out, flate.BestSpeed)
			_, _ = w.Write(data)
			err = w.Close()
		default:
			err = coding.Encode(&out, data)
		}
		if err != nil {
			t.Fatal(err)
		}
		data = out.Bytes()
	}
	return data
}

// decodeInSteps decodes data that arrives step bytes at a time.
func decodeInSteps(t testing.TB, codings []Coding, data []byte, step, limit int) ([]byte, error) {
	lease := newLease(t)
	out := lease.NewBuffer(limit)
	d := lease.NewStreamDecoder(out, codings)
	for chunk := range slices.Chunk(data, step) {
		if _, err := d.Write(chunk); err != nil {
			break
		}
	}
	err := d.Close()
	if lease.forCodecs != 0 {
		t.Errorf("the decoder keeps %d bytes", lease.forCodecs)
	}
	return out.Bytes(), err
}

func TestDecode(t *testing.T) {
	for _, codings := range [][]Coding{{Gzip}, {Deflate}, {Brotli}, {Zstd}, {Brotli, Gzip}, {Deflate, Zstd}} {
		coded := encode(t, someText, codings...)
		for _, after := range []string{"", "\n", "\r\n", "\x00\x00\x00\x00\x00", "<!-- served in 3 ms -->"} {
			if slices.Equal(codings, []Coding{Zstd}) && strings.HasSuffix(after, "\n") {
				continue // it reads as a frame that is cut short, and browsers refuse it too
			}
			for _, step := range []int{1, 7, 1 << 20} {
				got, err := decodeInSteps(t, codings, slices.Concat(coded, []byte(after)), step, len(someText))
				if err != nil || !bytes.Equal(got, someText) {
					t.Errorf("%v and %q, in steps of %d: %d bytes, %v", codings, after, step, len(got), err)
				}
			}
		}
		if _, err := decodeInSteps(t, codings, coded, 512, len(someText)-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%v one byte past the limit: %v", codings, err)
		}
		if _, err := decodeInSteps(t, codings, coded[:len(coded)/2], 512, len(someText)); !errors.Is(err, ErrCoding) {
			t.Errorf("%v cut short: %v", codings, err)
		}
	}
}

func TestGzipAsBrowsersReadIt(t *testing.T) {
	member := encode(t, []byte("hello "), Gzip)
	data := member[:len(member)-8]
	for name, tt := range map[string]struct {
		coded    []byte
		want     string
		trailing bool
	}{
		"two members":      {slices.Concat(member, member), "hello hello ", false},
		"no checksum":      {data, "hello ", false},
		"a wrong checksum": {slices.Concat(data, make([]byte, 8)), "hello ", false},
		"text after it":    {slices.Concat(member, []byte("more")), "hello ", true},
	} {
		var out bytes.Buffer
		trailing, err := newLease(t).Decode(&out, bytes.NewReader(tt.coded), []Coding{Gzip})
		if err != nil || out.String() != tt.want || trailing != tt.trailing {
			t.Errorf("%s: got %q, trailing %v, %v", name, &out, trailing, err)
		}
	}
}

func TestSniff(t *testing.T) {
	const html, generic = "text/html", "application/octet-stream"
	page := []byte("<p>" + string(someText))
	latin := bytes.ReplaceAll(page, []byte("e"), []byte("\xe9"))
	picture := slices.Concat([]byte("\x89PNG\r\n\x1a\n"), noise(5000))
	for _, tt := range []struct {
		contentType, encoding, name string
		data                        []byte
		want                        string // the transport codings, the file's codings and whether it is text
	}{
		{html, "X-Gzip", "", encode(t, page, Gzip), "[gzip] [] true"},
		{html, "gzip, br", "", encode(t, page, Brotli, Gzip), "[br gzip] [] true"},
		{html, "aws-chunked,gzip", "", encode(t, page, Gzip), "[gzip] [] true"},
		{html, "deflate", "", encode(t, page, rawDeflate), "[deflate] [] true"},
		{html, "UTF-8", "", page, "[] [] true"},
		{html, "anything", "", latin, "[] [] true"},
		{html, "gzip", "", page, "[] [] true"},
		{generic, "deflate", "", latin, "[] [] true"},
		{generic, "br", "", latin, "[] [] true"},
		{html, "gzip", "", nil, "[] [] true"},
		{html, "none", "", encode(t, page, Gzip), "[] [gzip] true"},
		{html, "gzip", "", encode(t, page, Gzip, Gzip), "[gzip] [gzip] true"},
		{html, "none", "", encode(t, noise(500), Brotli), "unreadable"},
		{html, "gzip", "", noise(500), "unreadable"},
		{generic, "compress", "", noise(500), "unreadable"},
		{html, "gzip,gzip,gzip", "", encode(t, page, Gzip, Gzip, Gzip), "unreadable"},
		{generic, "", "", encode(t, page, Gzip, Gzip, Gzip), "unreadable"},
		{generic, "aws-chunked", "", noise(500), "[] [] false"},
		{generic, "anything", "", picture, "[] [] false"},
		{"image/png", "", "a.png", encode(t, page, Zstd), "[] [zstd] true"},
		{generic, "", "a.BR", encode(t, page, Brotli), "[] [br] true"},
		{"application/x-brotli", "", "", encode(t, page, Brotli), "[] [br] true"},
		{html, "", "example.com.br", latin, "[] [] true"},
		{generic, "", "a.gz", encode(t, make([]byte, 1<<20), Gzip), "[] [gzip] false"},
		{generic, "", "a.log.1.gz", encode(t, slices.Concat(make([]byte, 1<<20), page), Gzip), "[] [gzip] true"},
		{generic, "", "a.log", slices.Concat(make([]byte, 600), page), "[] [] true"},
		{generic, "", "a.log", noise(5000), "[] [] false"},
		{generic, "", "a.gz", slices.Concat(gzipMagic, page), "[] [] true"},
	} {
		labels := Labels{ContentType: tt.contentType, ContentEncoding: []string{tt.encoding}, FileName: tt.name}
		describe := func(layout Layout, err error) string {
			if errors.Is(err, ErrCoding) {
				return "unreadable"
			}
			return fmt.Sprint(layout.Transport, layout.File, err == nil && layout.Type.Format != media.Binary)
		}
		if got := describe(newLease(t).Sniff(labels, tt.data, true)); got != tt.want {
			t.Errorf("%+v: got %s, want %s", labels, got, tt.want)
		}
		// No start of the body may give another answer.
		for n := 0; n < len(tt.data); n += 1 + n/4 {
			layout, err := newLease(t).Sniff(labels, tt.data[:n], false)
			if got := describe(layout, err); !errors.Is(err, ErrNeedMore) && got != tt.want {
				t.Errorf("%+v, after %d bytes: got %s, want %s", labels, n, got, tt.want)
			}
		}
	}
}

func TestDecompressKeepsTheStartOfALongFile(t *testing.T) {
	got, err := Decompress(http.Header{"Content-Encoding": {"br"}}, encode(t, someText, Brotli), 100)
	if !errors.Is(err, ErrTooLarge) || !bytes.Equal(got, someText[:100]) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestZstdWindowLimit(t *testing.T) {
	const largest = 17 << 3 // describes 128 MiB, and one more adds an eighth (RFC 8878 §3.1.1.1.2)
	for descriptor, want := range map[byte]error{largest: nil, largest + 1: ErrCoding} {
		frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, descriptor, 1<<3 | 1, 0, 0, 'a'}
		if _, err := newLease(t).Sniff(Labels{}, frame, true); !errors.Is(err, want) {
			t.Errorf("window %#x: %v", descriptor, err)
		}
	}
}

// The inner coding is empty members, so no limit on the text would ever stop it.
func TestExpansionLimit(t *testing.T) {
	const outerSize = 1000
	const nameFlag, headerSize = 8, 10
	empty := encode(t, nil, Gzip)
	for past, want := range map[int]error{0: nil, 1: errExpansion} {
		innerSize := outerSize*maxExpansion + past
		// The last member has a file name, which makes up the exact size.
		name := bytes.Repeat([]byte("n"), len(empty)+innerSize%len(empty)-1)
		named := slices.Concat(empty[:headerSize], name, []byte{0}, empty[headerSize:])
		named[3] |= nameFlag
		outer := encode(t, append(bytes.Repeat(empty, innerSize/len(empty)-2), named...), Zstd)
		padding := outerSize - len(outer) - 8 // as a skippable frame (RFC 8878 §3.1.2)
		outer = slices.Concat(outer, binary.LittleEndian.AppendUint32([]byte("\x50\x2a\x4d\x18"), uint32(padding)), make([]byte, padding))
		if _, err := decodeInSteps(t, []Coding{Zstd, Gzip}, outer, outerSize, 1<<10); !errors.Is(err, want) {
			t.Errorf("%d bytes past the limit: %v", past, err)
		}
	}
}

func TestDecodersAreChargedWhatTheyHold(t *testing.T) {
	text := bytes.Repeat(someText, 200)
	var wideBrotli, wideZstd bytes.Buffer
	brotliWriter := brotli.NewWriterOptions(&wideBrotli, brotli.WriterOptions{Quality: 2, LGWin: 24})
	zstdWriter, _ := zstd.NewWriter(&wideZstd, zstd.WithWindowSize(16<<20), zstd.WithEncoderConcurrency(1))
	_, _ = brotliWriter.Write(text)
	_, _ = zstdWriter.Write(text)
	if err := errors.Join(brotliWriter.Close(), zstdWriter.Close()); err != nil {
		t.Fatal(err)
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for coding, coded := range map[Coding][]byte{Gzip: encode(t, text, Gzip), Brotli: wideBrotli.Bytes(), Zstd: wideZstd.Bytes()} {
		lease := newLease(t)
		before := heap()
		d := lease.NewStreamDecoder(io.Discard, []Coding{coding})
		_, err := d.Write(coded[:len(coded)-1])
		if held := heap() - before; err != nil || held > lease.held {
			t.Errorf("%s holds %d bytes, and is charged %d: %v", coding, held, lease.held, err)
		}
		_ = d.Close()
	}
}

// What any bytes decode to does not depend on how they arrive, and sniffing them never panics.
func FuzzDecode(f *testing.F) {
	codings := []Coding{Gzip, Deflate, Brotli, Zstd}
	for i, coding := range codings {
		f.Add(uint8(i), encode(f, []byte("some text, some text"), coding))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		coding := codings[int(which)%len(codings)]
		_, _ = newLease(t).Sniff(Labels{ContentEncoding: []string{string(coding)}}, data, true)
		whole, wholeErr := decodeInSteps(t, []Coding{coding}, data, len(data)+1, 1<<16)
		pieces, piecesErr := decodeInSteps(t, []Coding{coding}, data, 3, 1<<16)
		if wholeErr == nil && piecesErr == nil && !bytes.Equal(whole, pieces) {
			t.Errorf("%v: %q in one write, %q in pieces", coding, whole, pieces)
		}
	})
}
