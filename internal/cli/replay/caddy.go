package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
)

var (
	errJSON      = errors.New("it is cut short, or is not one JSON object")
	errNoHeaders = errors.New("its request has no method, uri or headers; the log must not filter them out")
	accessLogger = []byte("http.log.access")
)

// parseCaddy reads a line of Caddy's JSON log.
func (e *entry) parseCaddy(line []byte) error {
	s := scanner{data: line}
	var isRequest, isOther, hasHeaders bool
	for s.open(); s.next(); {
		switch string(s.name) {
		case "logger": // an error's entry repeats its request
			isOther = !bytes.HasPrefix(s.text(), accessLogger)
		case "request":
			isRequest, hasHeaders = true, e.readRequest(&s)
		default:
			s.skip()
		}
	}
	switch {
	case s.failed || s.at != len(line):
		return errJSON
	case isOther || !isRequest:
		return errNoRequest
	case len(e.method) == 0 || len(e.target) == 0 || !hasHeaders:
		return errNoHeaders
	}
	return nil
}

func (e *entry) readRequest(s *scanner) (hasHeaders bool) {
	for s.open(); s.next(); {
		switch string(s.name) {
		case "method":
			e.method = s.text()
		case "host":
			e.host = s.text()
		case "uri":
			e.target = s.text()
		case "headers":
			e.readHeaders(s)
			hasHeaders = true
		default:
			s.skip()
		}
	}
	return hasHeaders
}

// judgedHeaders are the request headers that a verdict can turn on.
var judgedHeaders = []string{"User-Agent", identity.UseHeader, "Signature-Agent", "Signature-Input", "Upgrade"}

func (e *entry) readHeaders(s *scanner) {
	for s.open(); s.next(); {
		name := ""
		for _, judged := range judgedHeaders {
			if len(s.name) == len(judged) && bytes.EqualFold(s.name, []byte(judged)) {
				name = judged
			}
		}
		if name == "" {
			s.skip()
			continue
		}
		for s.expect('['); s.more(']'); {
			value := s.text()
			if name == "User-Agent" && e.userAgent == nil {
				e.userAgent = value
				continue
			}
			if e.header == nil {
				e.header = http.Header{}
			}
			e.header[name] = append(e.header[name], string(value))
		}
	}
}

// scanner steps through JSON, and checks of what it skips only that quotes and
// brackets are closed. A validating decoder takes several times as long over a
// line, nearly all of which is of no interest.
type scanner struct {
	data   []byte
	at     int
	name   []byte // of the current member
	failed bool
}

// peek returns the next byte that is not white space, or 0.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b > ' ' {
			return b
		}
	}
	return 0
}

func (s *scanner) fail() { s.failed, s.at = true, len(s.data) }

func (s *scanner) expect(b byte) {
	if s.peek() == b {
		s.at++
	} else {
		s.fail()
	}
}

func (s *scanner) open() { s.expect('{') }

// more reports whether an element comes before the closing bracket.
func (s *scanner) more(closing byte) bool {
	switch s.peek() {
	case closing:
		s.at++
		return false
	case ',':
		s.at++
	case 0:
		s.fail()
	}
	return !s.failed
}

// next moves to the value of an object's next member.
func (s *scanner) next() bool {
	if !s.more('}') {
		return false
	}
	s.name = s.quoted()
	s.expect(':')
	return !s.failed
}

// quoted returns a string's content as it is written.
func (s *scanner) quoted() []byte {
	s.expect('"')
	start, end := s.at, closingQuote(s.data, s.at)
	if end < 0 {
		s.fail()
		return nil
	}
	s.at = end + 1
	return s.data[start:end]
}

func (s *scanner) text() []byte {
	raw := s.quoted()
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	var text string
	if json.Unmarshal(s.data[s.at-len(raw)-2:s.at], &text) != nil {
		s.fail()
	}
	return []byte(text)
}

// skip moves to the comma or bracket that ends a value.
func (s *scanner) skip() {
	for i, depth := s.at, 0; i < len(s.data); i++ {
		switch b := s.data[i]; b {
		case '"':
			if i = closingQuote(s.data, i+1); i < 0 {
				s.fail()
				return
			}
		case '{', '[':
			depth++
		case '}', ']', ',':
			if depth == 0 {
				s.at = i
				return
			}
			if b != ',' {
				depth--
			}
		}
	}
	s.fail()
}
