package body

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestZstdWindowLimit(t *testing.T) {
	const eightMiB = 13 << 3 // a window descriptor: one more adds an eighth (RFC 8878 §3.1.1.1.2)
	for descriptor, want := range map[byte]bool{eightMiB: true, eightMiB + 1: false} {
		frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, descriptor, 1<<3 | 1, 0, 0, 'a'}
		text, err := decode(t, []Coding{Zstd}, frame, len(frame), 1<<10)
		if accepted := string(text) == "a" && err == nil; accepted != want || !want && !strings.Contains(fmt.Sprint(err), "window size exceeded") {
			t.Errorf("window %#x: %q, %v", descriptor, text, err)
		}
	}
}

// The inner coding is empty members, so no limit on the text would ever stop it.
func TestExpansionLimit(t *testing.T) {
	const outerSize = 1000
	for past, want := range map[int]error{0: nil, 1: errExpansion} {
		empty := encode(t, Gzip, nil)
		members, rest := (outerSize*maxExpansion+past)/len(empty)-1, (outerSize*maxExpansion+past)%len(empty)
		const nameFlag, headerSize = 8, 10
		named := slices.Concat(empty[:headerSize], bytes.Repeat([]byte("n"), len(empty)+rest-1), []byte{0}, empty[headerSize:])
		named[3] |= nameFlag
		outer := encode(t, Zstd, append(bytes.Repeat(empty, members-1), named...))
		padding := outerSize - len(outer) - 8 // as a skippable frame (RFC 8878 §3.1.2)
		outer = slices.Concat(outer, binary.LittleEndian.AppendUint32([]byte("\x50\x2a\x4d\x18"), uint32(padding)), make([]byte, padding))
		if _, err := decode(t, []Coding{Gzip, Zstd}, outer, outerSize, 1<<10); !errors.Is(err, want) {
			t.Errorf("%d bytes past the limit: %v", past, err)
		}
	}
}

func TestRangeLimit(t *testing.T) {
	for ranges, want := range map[int]int{MaxRanges: http.StatusPartialContent, MaxRanges + 1: http.StatusOK} {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.Header.Set("Range", "bytes=0-0"+strings.Repeat(",1-1", ranges-1))
		if NewBudget(DefaultBudget).Lease(t.Context()).Serve(w, r, http.StatusOK, make(Bytes, 1000)); w.Code != want {
			t.Errorf("%d ranges: status %d", ranges, w.Code)
		}
	}
}

func TestDefaultBudgetLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(DefaultBudget)
		for range DefaultBudget / smallLease {
			if err := budget.Lease(t.Context()).Take(smallLease); err != nil {
				t.Fatalf("%v at %d bytes", err, budget.Used())
			}
		}
		start := time.Now()
		if err := budget.Lease(t.Context()).Take(1); !errors.Is(err, ErrBudget) || time.Since(start) != 3*time.Second || budget.Used() != 256<<20 {
			t.Errorf("%v after %v, at %d bytes", err, time.Since(start), budget.Used())
		}
	})
}
