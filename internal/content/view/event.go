package view

import (
	"bytes"
	"strings"
)

func skipLineEnd(b []byte, i int) int {
	switch {
	case hasPrefix(b[i:], "\r\n"):
		return i + 2
	case i < len(b) && lineEnds[b[i]]:
		return i + 1
	}
	return i
}

// fieldValue skips the one space that may follow a field's colon.
func fieldValue(b []byte, i int) int {
	if i < len(b) && b[i] == ' ' {
		return i + 1
	}
	return i
}

func (s *scanner) event() {
	b := s.src
	var read reader
	for i := 0; i < len(b); {
		end := lineEnds.find(b, i)
		if !hasPrefix(b[i:], "data:") {
			s.field(i, end)
			i = skipLineEnd(b, end)
			continue
		}
		for next := skipLineEnd(b, end); hasPrefix(b[next:], "data:"); next = skipLineEnd(b, end) {
			end = lineEnds.find(b, next)
		}
		i = fieldValue(b, i+len("data:"))
		if read == nil {
			read, s.noteAt = (*scanner).prose, end
			if holdsJSON(b[i:end]) {
				read, s.noteAt = (*scanner).json, -1
			} else if findString(b[:end], i, "</") < end {
				read = (*scanner).nestedHTML
			}
		} else if s.noteAt >= 0 {
			s.noteAt = end
		}
		s.guarded(i, end, guard{quote: quoteData}, func(s *scanner, i, j int) { s.unescape(dataLines, i, j, read) })
		s.separate(&s.main)
		i = skipLineEnd(b, end)
	}
}

// holdsJSON looks at the start of an event's data, which may span lines.
func holdsJSON(data []byte) bool {
	if end := lineEnds.find(data, 0); end < len(data) {
		first := bytes.TrimSpace(data[:end])
		return string(first) == "{" || string(first) == "[" || looksLikeJSON(first)
	}
	data = bytes.TrimSpace(data)
	return looksLikeJSON(data) || hasPrefix(data, `"`) && stringEnd(data, 1) == len(data)-1
}

// field reads a line that is not data.
func (s *scanner) field(i, end int) {
	line := s.src[i:end]
	g := guard{quote: func(_ *recorder, text string, _ []byte) string { return onOneLine.Replace(text) }}
	switch name, _, hasValue := bytes.Cut(line, []byte(":")); string(name) {
	case "", "event", "id", "retry", "data":
		if !hasValue {
			return
		}
		i = fieldValue(s.src, i+len(name)+1)
	default:
		// Clients ignore this line. As a comment it stays ignored, whatever
		// an edit makes of its name.
		g.wrap = func(*recorder, editedToken) (string, string) { return ":", "" }
	}
	s.aside(i, end, g, (*scanner).loose)
}

var (
	onOneLine   = strings.NewReplacer("\r", " ", "\n", " ", "\x00", " ")
	asDataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")
)

func quoteData(_ *recorder, text string, _ []byte) string { return asDataLines.Replace(text) }
