package formats

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

const dataField = "data:"

// event reads one server-sent event. Its data is the running text, and its other
// fields and comments are the side text.
func (s *scanner) event() {
	b := s.src
	var read reader
	takesNote := false
	for i := 0; i < len(b); {
		end := ascii.LineEnds.Find(b, i)
		if !ascii.HasPrefix(b[i:], dataField) {
			s.eventField(i, end)
			i = ascii.SkipLineEnd(b, end)
			continue
		}
		// Data lines that follow each other are read as one text.
		for next := ascii.SkipLineEnd(b, end); ascii.HasPrefix(b[next:], dataField); next = ascii.SkipLineEnd(b, end) {
			end = ascii.LineEnds.Find(b, next)
		}
		i = skipOneSpace(b, i+len(dataField))
		if read == nil {
			read, takesNote = dataReader(b[i:end])
		}
		if takesNote {
			s.noteAt = end
		}
		s.withinEscaped(EventData, escape.DataLines, i, end, read)
		s.endLine(&s.main)
		i = ascii.SkipLineEnd(b, end)
	}
}

// skipOneSpace skips the space that may follow a field's colon.
func skipOneSpace(b []byte, i int) int {
	if i < len(b) && b[i] == ' ' {
		return i + 1
	}
	return i
}

// dataReader chooses how to read an event's data, and reports whether a note can
// be appended to it.
func dataReader(data []byte) (read reader, takesNote bool) {
	switch {
	case isJSONData(data):
		return (*scanner).json, false
	case bytes.Contains(data, []byte("</")):
		return (*scanner).nestedHTML, true
	}
	return (*scanner).prose, true
}

func isJSONData(data []byte) bool {
	lineEnd := ascii.LineEnds.Find(data, 0)
	first := bytes.TrimSpace(data[:lineEnd])
	if media.LooksLikeJSON(first) {
		return true
	}
	if lineEnd < len(data) {
		return string(first) == "{" || string(first) == "["
	}
	return ascii.HasPrefix(first, `"`) && stringEnd(first, 1) == len(first)-1
}

// eventField reads a line that holds no data.
func (s *scanner) eventField(i, end int) {
	name, _, hasValue := bytes.Cut(s.src[i:end], []byte(":"))
	switch string(name) {
	case "", "event", "id", "retry", "data":
		if hasValue {
			s.aside(EventField, skipOneSpace(s.src, i+len(name)+1), end, (*scanner).loose)
		}
	default:
		s.aside(UnknownEventField, i, end, (*scanner).loose)
	}
}
