package pii

import (
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

const (
	// maxNumberBytes is how far from its start a seam may end a number.
	maxNumberBytes = 48
	// maxCuts is how many seams are tried as the end of one number.
	maxCuts = 4
)

// search is the state of one pass over the numbers of one content.
type search struct {
	content *detect.Content
	// last is the latest number found, wanted or not.
	last       detect.Span
	lastLayout uint64
	// lastHeaded is set when a heading labelled it.
	lastHeaded bool
	table      table
	fields     []detect.Span
	hasFields  bool
	insert     insert
	mentions   mentions

	number
	// attached is set when punctuation ties the number to a word, as in a file
	// name or an identifier; crowded, when a short number comes just before it.
	attached, crowded bool
	// cached is the number's cue, once labelled is set.
	cached   cue
	labelled bool
}

func findNumbers(c *detect.Content, report func(detect.Span)) {
	s := search{content: c}
	scan.EachNumber(c, func(at int) int {
		if found := scan.Letter.At(c.Text, at-2) && s.ibanAt(at-2) || s.mayStart(at) && s.numberAt(at); !found {
			return at
		}
		report(s.last)
		return int(s.last.End)
	})
}

// numberAt judges the number whose first digit is at an offset: first as if
// no markup interrupted it, then as if it ended at each seam.
func (s *search) numberAt(at int) bool {
	text := s.content.Text
	s.scan(text, at)
	if s.read == 0 || !s.readLeft(at) {
		return false
	}
	reach := s.groups[s.read-1].end
	if s.judge() {
		return true
	}
	if len(s.content.Seams) == 0 {
		return false
	}
	for cut, cuts := min(reach, at+maxNumberBytes), 0; cut >= at+minPhone && cuts < maxCuts; cut-- {
		if s.content.SeamAt(cut) && scan.Digit[text[cut-1]] {
			cuts++
			if s.scan(text[:cut], at); s.read > 0 && s.readLeft(at) && s.judge() {
				return true
			}
		}
	}
	return false
}

var (
	attachesLeft = scan.NewSet("_.$\\^-")
	extensionOf  = scan.NewSet("_.-")
)

// readLeft looks at what precedes the number, and reports whether one can start there.
func (s *search) readLeft(at int) bool {
	text := s.content.Text
	s.labelled, s.attached, s.crowded = false, false, false
	if s.start < int(s.last.End) {
		return false
	}
	if s.start < at && !scan.StartsWord(s.content, s.start) {
		// Tel+14155550123 and Tel(415) 555-0123, but not a sum or a call.
		return scan.Letter[text[s.start-1]] && s.labelBefore(s.start).namesPhone()
	}
	if s.content.SeamAt(s.start) && scan.Alnum.At(text, s.start-1) {
		return true
	}
	before := scan.Byte(text, s.start-1)
	s.attached = attachesLeft[before] || (before == '*' && !s.plus || before == '+') && s.read == 1 && scan.Digit.At(text, s.start-2) ||
		before == '/' && (s.read == 1 || s.groups[1].joint == slash || scan.HasAt(text, s.start-3, "://")) || before == ':' && scan.Byte(text, s.groups[0].end) == ':'
	s.crowded = s.isCrowded(s.start)
	return before != ']' || scan.StartsWord(s.content, s.start)
}

// judge tries the number and then each shorter run of its groups.
func (s *search) judge() bool {
	leftAttached := s.attached
	for count := min(s.read, maxGroups); count > 0; count-- {
		if !s.take(count) || s.digits > maxCard {
			continue
		}
		if s.digits < minPhone {
			break
		}
		end := s.end()
		extended := extensionEnd(s.text, end)
		if !s.mayEnd(extended) {
			continue
		}
		s.attached = leftAttached || extensionOf.At(s.text, extended) && scan.Letter.At(s.text, extended+1) && (count == 1 || s.text[extended] != '.')
		switch {
		case s.mayEnd(end) && s.isCard():
			s.last = scan.Span(s.start, end, Card)
		case s.mayEnd(end) && s.isSSN():
			s.last = scan.Span(s.start, end, SSN)
		case s.isPhone(extended > end):
			s.last = scan.Span(s.start, extended, Phone)
		default:
			continue
		}
		s.lastLayout, s.lastHeaded = s.layout(), s.labelled && s.cached.is(headed)
		return true
	}
	return false
}

// mayEnd reports whether a number can end at an offset: not within a word, a
// percentage or a time of day.
func (s *search) mayEnd(end int) bool {
	switch scan.Byte(s.text, end) {
	case '%':
		return scan.Hex.At(s.text, end+1)
	case ':':
		return s.groups[s.count-1].size() > 2 || !scan.Digit.At(s.text, end+1)
	}
	return end == len(s.text) || scan.EndsWord(s.content, end)
}
