package view

import "encoding/binary"

// plainHTML is the quick way through most of a page: text, ordinary tags and
// name="value" attributes with no escape in them. It reports exactly what the
// general scanner would, and returns the offset of the first text or tag that
// it cannot take. Its state is local and it copies whole words as it searches
// them, which the streams' margins allow.
func (s *scanner) plainHTML(b []byte, i int) int {
	buf, collect := s.buf, !s.dry
	n, limit := s.main.n, s.main.limit
	// Whole words, and the bytes after a match in one, can be read before end.
	end := len(b) - 16
	for i < end {
		if b[i] != '<' {
			j, m, found := i, n, uint64(0)
			for ; found == 0 && j < end && m < limit; j, m = j+8, m+8 {
				w := word(b, j)
				if collect {
					binary.LittleEndian.PutUint64(buf[m:m+8], w)
				}
				found = matches(w, '<') | matches(w, '&') | matches(w, '%')
			}
			back := 8 - firstMatch(found)
			if j, m = j-back, m-back; found == 0 || m >= limit || b[j] != '<' || !beginsMarkup[b[j+1]] {
				break
			}
			i, n = j, m
		}
		name := i + 1
		if b[name] == '/' {
			name++
		}
		key, j := scanKey(b, name)
		if j >= end || j-name > maxKeyedName || !isLetter(b[name]) {
			break
		}
		kind := key.kind()
		if s.needsAttention(kind) {
			break
		}
		if b[j] != '>' {
			if j = s.plainAttributes(b, j); j < 0 {
				break
			}
		}
		i = j + 1
		switch {
		case kind&block != 0:
			s.main.n, s.kinds = n, s.kinds|kind
			s.separate(&s.main)
			n = s.main.n
		case collect:
			s.seamAt(n)
		}
	}
	s.main.n = n
	return i
}

// needsAttention reports whether a tag must be left to the general scanner.
func (s *scanner) needsAttention(kind elementKind) bool {
	return kind&(^ordinary|tabular) != 0 && (kind&^ordinary != 0 || s.headings != nil)
}

// plainAttributes reads the rest of a tag from i and returns the offset of its
// ">". Unless every attribute is plain, it reports nothing and returns -1.
func (s *scanner) plainAttributes(b []byte, i int) int {
	buf, collect := s.buf, !s.dry
	n, limit, end := s.side.n, s.side.limit, len(b)-16
	for i < end && b[i] == ' ' {
		name := i + 1
		for i = name; i < end && vocabulary[b[i]]; {
			i++
		}
		if i == name {
			break
		}
		// '['|0x20 is '{' too: either may begin JSON.
		if i-name >= minWordyName || b[i] != '=' || b[i+1] != '"' || b[i+2]|0x20 == '{' {
			return -1
		}
		m, found := n, uint64(0)
		for i += 2; found == 0 && i < end && m < limit; i, m = i+8, m+8 {
			w := word(b, i)
			if collect {
				binary.LittleEndian.PutUint64(buf[m:m+8], w)
			}
			found = matches(w, '"') | specialsIn(w)
		}
		back := 8 - firstMatch(found)
		if i, m = i-back, m-back; found == 0 || m >= limit || b[i] != '"' {
			return -1
		}
		if i++; m > n {
			if collect {
				buf[m] = '\n'
			}
			n = m + 1
		}
	}
	if b[i] == '/' {
		i++
	}
	if b[i] != '>' {
		return -1
	}
	s.side.n, s.side.lineStart = n, n
	return i
}
