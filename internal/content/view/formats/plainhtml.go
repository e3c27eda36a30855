package formats

import (
	"encoding/binary"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// plainHTML is the fast path through most of a page: text, ordinary tags, and
// name="value" attributes with no escape in them. It reports exactly what the
// general scanner would, in less than half the time, and returns the offset of the
// first text or tag that it cannot take.
//
// It copies eight bytes at a time while it searches them. Bytes that it copies
// past the end of a piece fall in the stream's margin or are overwritten.
func (s *scanner) plainHTML(b []byte, i int) int {
	buf, collecting := s.main.buf, s.collecting
	n, limit := s.main.n, s.main.limit
	seams := s.seams
	end := len(b) - margin // so that a word, and the bytes after it, can be read
	for i < end {
		if b[i] != '<' {
			from, to, found := i, n, uint64(0)
			for found == 0 && from < end && to < limit {
				w := word(b, from)
				if collecting {
					binary.LittleEndian.PutUint64(buf[to:to+8], w)
				}
				found = matches(w, compare(w, '<')|compare(w, '&')|compare(w, '%'))
				from += 8
				to += 8
			}
			excess := 8 - firstMatch(found)
			from -= excess
			to -= excess
			if found == 0 || to >= limit || b[from] != '<' || !markupStarts[b[from+1]] {
				break
			}
			i, n = from, to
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
			if j < 0 {
				break
			}
		}
		i = j + 1
		if kind&block != 0 {
			s.main.n = n
			s.endLine(&s.main)
			n = s.main.n
		} else if collecting {
			seams = setBit(seams, n)
		}
	}
	s.main.n = n
	s.seams = seams
	return i
}

// plainAttributes reads the rest of a tag from i, and returns the offset of its
// ">". Unless every attribute is plain, it reports nothing and returns -1.
func (s *scanner) plainAttributes(b []byte, i int) int {
	buf, collecting := s.side.buf, s.collecting
	n, limit := s.side.n, s.side.limit
	end := len(b) - margin
	for i < end && b[i] == ' ' {
		name := i + 1
		i = vocabulary.Skip(b[:end], name)
		if i == name {
			break
		}
		if i-name >= minWordyName || b[i] != '=' || b[i+1] != '"' || mayBeginJSON(b[i+2]) {
			return -1
		}
		i += len(`="`)
		to, found := n, uint64(0)
		for found == 0 && i < end && to < limit {
			w := word(b, i)
			if collecting {
				binary.LittleEndian.PutUint64(buf[to:to+8], w)
			}
			found = matches(w, compare(w, '"')|compareSpecials(w))
			i += 8
			to += 8
		}
		excess := 8 - firstMatch(found)
		i -= excess
		to -= excess
		if found == 0 || to >= limit || b[i] != '"' {
			return -1
		}
		i++
		if to > n {
			if collecting {
				buf[to] = '\n'
			}
			n = to + 1
		}
	}
	if b[i] == '/' {
		i++
	}
	if b[i] != '>' {
		return -1
	}
	s.side.n = n
	s.side.lineStart = n
	return i
}
