package view

import "bytes"

const cdataStart = "<![CDATA["

// xml reads src[i:end]. It needs no more of XML than its tokens, so a feed
// that is not well formed is read all the same.
func (s *scanner) xml(i, end int) {
	b := s.src[:end]
	s.beginMarkup()
	text := (*scanner).embedded
	for i < end && !s.done {
		switch rest := b[i:]; {
		case !beginsXMLMarkup(b, i):
			i = s.xmlText(b, i, text)
		case hasPrefix(rest, cdataStart):
			stop := findString(b, i, "]]>")
			s.seam()
			s.guarded(i+len(cdataStart), stop, guard{quote: quoteCDATA}, text)
			s.seam()
			i = stop + len("]]>")
		case hasPrefix(rest, "<!--"):
			i = s.xmlComment(b, i+len("<!--"), "-->")
		case rest[1] == '?':
			i = s.instruction(b, i+len("<?"))
		case rest[1] == '!':
			i = s.xmlDeclaration(b, i+len("<!"))
		default:
			i, text = s.xmlTag(b, i)
		}
	}
	if s.rec != nil && len(s.rec.renamed.open) > 0 {
		s.rec.err = errStructure // an end tag keeps its name
	}
}

func beginsXMLMarkup(b []byte, i int) bool {
	return b[i] == '<' && i+1 < len(b) && (beginsMarkup[b[i+1]] || b[i+1] == '_' || b[i+1] == ':' || b[i+1] >= 0x80)
}

func (s *scanner) xmlText(b []byte, i int, read reader) int {
	j := findSpecial(b, i, '<')
	// Indentation between elements is common, and needs no second look.
	if j < len(b) && beginsXMLMarkup(b, j) && b[i]|0x20 != '{' && s.put(&s.main, i, j) {
		return j
	}
	for j = findByte(b, j, '<'); j < len(b) && !beginsXMLMarkup(b, j); {
		j = findByte(b, j+1, '<')
	}
	s.guarded(i, j, guard{quote: quoteXML}, func(s *scanner, i, j int) { s.unescape(xmlReferences, i, j, read) })
	return j
}

func (s *scanner) xmlComment(b []byte, i int, closer string) int {
	stop := findString(b, i, closer)
	s.seam()
	s.aside(i, stop, guard{quote: quoteComment}, (*scanner).loose)
	return stop + len(closer)
}

var targetEnds = setOf(whitespace + "?")

// instruction reads the processing instruction whose target begins at i.
func (s *scanner) instruction(b []byte, i int) int {
	end := targetEnds.find(b, i)
	if equalFold(b[i:end], "xml") {
		stop := findByte(b, end, '>')
		s.aside(end, stop, guard{quote: refuse}, (*scanner).literal)
		return stop + 1
	}
	s.xmlName(b, i, end, guard{quote: refuse}, "@")
	return s.xmlComment(b, min(skipSpace(b, end), findString(b, end, "?>")), "?>")
}

var (
	declarationStops = setOf(`"'[>`)
	unsafeInLiteral  = setOf(`&<>"'%`)
)

// xmlDeclaration reads a doctype up to its internal subset, or a declaration
// in that. Only its quoted literals can be edited.
func (s *scanner) xmlDeclaration(b []byte, i int) int {
	literal := guard{quote: func(r *recorder, text string, _ []byte) string {
		return r.escapeRunes(text, &unsafeInLiteral, func(rune) string { return filler })
	}}
	for i < len(b) {
		stop := declarationStops.find(b, i)
		s.aside(i, stop, guard{quote: refuse}, (*scanner).loose)
		if stop == len(b) || b[stop] == '>' {
			return stop + 1
		}
		if b[stop] == '[' {
			return s.internalSubset(b, stop+1)
		}
		end := findByte(b, stop+1, b[stop])
		s.aside(stop+1, end, literal, func(s *scanner, i, j int) { s.unescape(xmlReferences, i, j, (*scanner).loose) })
		i = end + 1
	}
	return i
}

// internalSubset reads the declarations of a doctype, and the "]>" after them.
func (s *scanner) internalSubset(b []byte, i int) int {
	if s.nesting > 0 {
		return i
	}
	s.nesting++
	defer func() { s.nesting-- }()
	for i < len(b) && b[i] != ']' {
		switch rest := b[i:]; {
		case spaces[b[i]]:
			i++
		case hasPrefix(rest, "<!--"):
			i = s.xmlComment(b, i+len("<!--"), "-->")
		case hasPrefix(rest, "<?"):
			i = s.instruction(b, i+len("<?"))
		case hasPrefix(rest, "<!"):
			i = s.xmlDeclaration(b, i+len("<!"))
		default:
			end := subsetStops.find(b, i+1)
			s.aside(i, end, guard{quote: refuse}, (*scanner).loose)
			i = end
		}
	}
	if i < len(b) {
		return s.xmlDeclaration(b, i+1)
	}
	return i
}

var subsetStops = setOf("<]")

// xmlTag reads a start or end tag. It returns its end, and how to read the
// text after it.
func (s *scanner) xmlTag(b []byte, i int) (int, reader) {
	closing := b[i+1] == '/'
	if i++; closing {
		i++
	}
	end := tagNameEnds.find(b, i)
	s.xmlName(b, i, end, elementNameGuard, ":@")
	t := tag{name: b[i:end]}
	kind := kindOf(t.name[bytes.LastIndexByte(t.name, ':')+1:])
	var heading uint16
	if !closing {
		heading = s.declare(t.name)
	}
	next := s.xmlAttributes(b, end, &t)
	if s.rec != nil {
		s.rec.pairNames(closing, t.selfClosing)
	}
	if s.hiding != nil && closing {
		s.closeElement(t.name)
	}
	if kind&inline != 0 {
		s.seam()
	} else {
		s.separate(&s.main)
	}
	if h := s.headings; h != nil && t.selfClosing {
		h.xmlTag(0)
	} else if h != nil {
		h.xmlTag(heading)
	}
	if s.hiding != nil && !closing {
		s.openElement(&t, 0, true)
	}
	switch {
	case closing || t.selfClosing:
	case kind&script != 0:
		return next, (*scanner).script
	case kind&style != 0:
		return next, (*scanner).css
	}
	return next, (*scanner).embedded
}

func (s *scanner) xmlAttributes(b []byte, i int, t *tag) int {
	for i < len(b) && b[i] != '>' {
		if t.selfClosing = b[i] == '/'; t.selfClosing || spaces[b[i]] {
			i++
			continue
		}
		var a attribute
		a, i = nextAttribute(b, i)
		name := b[a.name:a.nameEnd]
		s.xmlName(b, a.name, a.nameEnd, attributeNameGuard, ":")
		t.hides = t.hides || s.hiding != nil && hides(name, b[a.value:a.valueEnd])
		start, heading := s.side.len(), s.declare(name)
		s.attributeValue(b, a, guard{quote: quoteAttribute}, xmlReferences)
		if h := s.headings; h != nil {
			h.put(&s.side, heading, start)
		}
	}
	return i + 1
}
