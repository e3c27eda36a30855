package body

import "bytes"

// Splitter finds where the events of a stream end.
type Splitter interface {
	// Cut takes the next bytes of the stream. It returns how many of them belong
	// to the current event, and whether they complete it.
	Cut(p []byte) (n int, complete bool)
}

// LineSplitter is the Splitter of JSON Lines, in which each line is an event.
type LineSplitter struct{}

// Cut implements Splitter.
func (LineSplitter) Cut(p []byte) (n int, complete bool) {
	if end := bytes.IndexByte(p, '\n'); end >= 0 {
		return end + 1, true
	}
	return len(p), false
}

// EventSplitter is the Splitter of text/event-stream, in which a blank line ends
// an event. A line may end in CR, LF or both. An event does not wait for the LF
// that may follow its last CR, so that LF can come as an event by itself.
type EventSplitter struct {
	// inEvent and inLine are set once the current event or line has a character.
	inEvent, inLine bool
	// afterCR is set when the last byte was a CR.
	afterCR bool
}

// Cut implements Splitter.
func (s *EventSplitter) Cut(p []byte) (n int, complete bool) {
	for i, c := range p {
		endsCRLF := s.afterCR && c == '\n'
		s.afterCR = c == '\r'
		switch {
		case c != '\r' && c != '\n':
			s.inEvent = true
			s.inLine = true
		case s.inLine, endsCRLF && s.inEvent:
			s.inLine = false
		case bytes.HasPrefix(p[i:], []byte("\r\n")):
			*s = EventSplitter{}
			return i + 2, true
		default:
			s.inEvent = false
			return i + 1, true
		}
	}
	return len(p), false
}
