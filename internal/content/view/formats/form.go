package formats

import (
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

var formSeparators = ascii.NewSet("&=")

// form puts each name and value of a URL-encoded form on a line of its own.
func (s *scanner) form() {
	b := s.src
	s.hasKeys = true
	for i := 0; i < len(b) && !s.done; {
		valueType := ""
		if end := formSeparators.Find(b, i); end < len(b) && b[end] == '=' {
			from := s.formField(i, end)
			if s.fields != nil {
				valueType = s.fields.key(&s.main, from)
			}
			i = end + 1
		}
		end := ascii.FindByte(b, i, '&')
		from := s.formField(i, end)
		if s.fields != nil {
			s.fields.value(&s.main, from, valueType)
			s.endEmbeddedTables()
		}
		i = end + 1
	}
}

// formField reads a name or a value, and returns the offset of its text.
func (s *scanner) formField(i, j int) int {
	from := s.main.n
	s.withinEscaped(FormField, escape.Form, i, j, (*scanner).embedded)
	s.endLine(&s.main)
	return from
}
