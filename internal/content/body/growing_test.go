package body

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// Text that refers far back, or to br's dictionary, comes out right on both sides of each window's end.
func TestGrowingWindowGivesTheSameText(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(5, 5)), make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	const dictionary = " international government, development of the university"
	for _, window := range []int{1 << firstWindowBits, 1 << (firstWindowBits + stepBits)} {
		for _, past := range []int{-2000, -windowGap - 1, -windowGap, -windowGap + 1, -1, 0, 1, 5000} {
			for _, opening := range [][]byte{noise[:1000], noise} { // the second fills the first copy
				text := slices.Concat(opening, make([]byte, window+past-len(opening)), opening[:500], []byte(dictionary))
				for coding, data := range map[Coding][]byte{Brotli: brotliOf(text, 24), Zstd: zstdOf(text, maxZstdWindow)} {
					step := 1 + random.IntN(1<<random.IntN(18))
					if got, err := decode(t, []Coding{coding}, data, step, len(text)); err != nil || !bytes.Equal(got, text) {
						t.Errorf("%s, %d bytes in steps of %d: got %d, %v", coding, len(text), step, len(got), err)
					}
					if _, err := decode(t, []Coding{coding}, data[:len(data)-1], step, len(text)); err == nil {
						t.Errorf("%s, %d bytes: no error when cut short", coding, len(text))
					}
				}
			}
		}
	}
}
