package view

var formSeparators = setOf("&=")

// form reads names and values, as JSON's are read.
func (s *scanner) form() {
	s.owner.hasKeys = true
	for i := 0; i < len(s.src) && !s.done; i++ {
		end, id := formSeparators.find(s.src, i), uint16(0)
		if end < len(s.src) && s.src[end] == '=' {
			if from := s.formField(i, end); s.headings != nil {
				id = s.headings.key(&s.main, from)
			}
			i, end = end+1, findByte(s.src, end, '&')
		}
		if from := s.formField(i, end); id != 0 {
			s.headings.addField(&s.main, id, from)
		}
		i = end
	}
}

var unsafeInForm = setOf(whitespace + "%&+=;#")

// formField reads a name or a value, and returns where its text begins.
func (s *scanner) formField(i, j int) int {
	from, g := s.main.n, guard{quote: quoteForm}
	s.guarded(i, j, g, func(s *scanner, i, j int) { s.unescape(formEscapes, i, j, (*scanner).embedded) })
	s.separate(&s.main)
	return from
}

func quoteForm(r *recorder, text string, _ []byte) string {
	return r.escapeRunes(text, &unsafeInForm, asPercentEscapes)
}
