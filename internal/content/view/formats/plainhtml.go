package formats

import (
	"encoding/binary"
	"math/bits"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// plainHTML is the fast path through most of a page: text, ordinary tags, and
// name="value" attributes with no escape in them. It reports exactly what the
// general scanner would, in less than half the time, and returns the offset of the
// first text or tag that it cannot take.
func (s *scanner) plainHTML(b []byte, i int) int {
	end := len(b) - margin // so that a word, and the bytes after it, can be read
	for i < end {
		if b[i] != '<' {
			j := s.main.copyPlain(b, i, '<')
			if j < 0 || !markupStarts[b[j+1]] {
				break
			}
			s.main.n += j - i
			i = j
		}
		name := i + 1
		if b[name] == '/' {
			name++
		}
		key, j := scanKey(b, name)
		if j >= end || j-name > maxKeyedName || !ascii.IsLetter(b[name]) {
			break
		}
		kind := key.kind()
		if kind&^ordinary != 0 || kind&tabular != 0 && (s.fields != nil || !s.hasColumns) {
			break
		}
		if b[j] != '>' {
			j = s.plainAttributes(b, j)
		}
		if j < 0 {
			break
		}
		i = j + 1
		if kind&block != 0 {
			s.endLine(&s.main)
		} else {
			s.markSeam()
		}
	}
	return i
}

// plainAttributes reads the rest of a tag from i, and returns the offset of its
// ">". Unless every attribute is plain, it reports nothing and returns -1.
func (s *scanner) plainAttributes(b []byte, i int) int {
	w, end := &s.side, len(b)-margin
	before := w.n
	for i < end && b[i] == ' ' {
		name := i + 1
		i = vocabulary.Skip(b[:end], name)
		if i == name {
			break
		}
		quote := -1
		value := i + len(`="`)
		if i-name < minWordyName && b[i] == '=' && b[i+1] == '"' && !mayBeginJSON(b[value]) {
			quote = w.copyPlain(b, value, '"')
		}
		if quote < 0 {
			i = name // which is not ">"
			break
		}
		w.n += quote - value
		s.endLine(w)
		i = quote + 1
	}
	if b[i] == '/' {
		i++
	}
	if b[i] != '>' {
		w.n, w.lineStart = before, before
		return -1
	}
	return i
}

// copyPlain copies b[i:] to the stream up to the byte stop, and returns the offset of
// that, without advancing the stream. It returns -1 if it first meets a special, the
// stream's limit or the margin of b. It copies whole words, so it may write too much.
func (w *stream) copyPlain(b []byte, i int, stop byte) int {
	buf, limit := w.buf, w.limit
	for to := w.n; i < len(b)-margin && to < limit; i, to = i+8, to+8 {
		word := binary.LittleEndian.Uint64(b[i : i+8])
		if buf != nil {
			binary.LittleEndian.PutUint64(buf[to:to+8], word)
		}
		if n := firstSpecial(word, stop); n < 8 {
			if b[i+n] != stop || to+n >= limit {
				break
			}
			return i + n
		}
	}
	return -1
}

// firstSpecial returns the index of the first of eight bytes that equals stop or is a
// special, one that may begin an escape or a tag. It returns 8 if there is none.
//
// Runs of plain text are mostly too short to repay a call to bytes.IndexByte for each
// special. XOR makes the matching bytes zero, and subtracting one sets their high bit.
func firstSpecial(word uint64, stop byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	matches := ((word ^ ones*uint64(stop)) - ones) |
		((word ^ ones*'&') - ones) | ((word ^ ones*'%') - ones) | ((word ^ ones*'\\') - ones) | ((word ^ ones*'<') - ones)
	return bits.TrailingZeros64(matches&^word&highBits) / 8
}

var specials = ascii.NewSet(`&%\<`)

// findSpecial returns the offset of the first byte in b[i:] that is a special or
// equals stop, or len(b).
func findSpecial(b []byte, i int, stop byte) int {
	for ; i+8 <= len(b); i += 8 {
		if n := firstSpecial(binary.LittleEndian.Uint64(b[i:i+8]), stop); n < 8 {
			return i + n
		}
	}
	for i < len(b) && b[i] != stop && !specials[b[i]] {
		i++
	}
	return i
}

func hasSpecial(b []byte) bool { return findSpecial(b, 0, '<') < len(b) }
