package view

// htmlDocument is the little state that the tokenizer of the HTML standard
// takes from the tree builder.
type htmlDocument struct {
	// foreign counts the open svg and math elements.
	foreign int
	// inBody is false while white space is not text: a replacement there
	// would end the head early.
	inBody bool
	// bodyEnd is the offset of the tag that ends the body, and unclosed that
	// of a construct that runs to the end of the input. Either may be -1.
	bodyEnd, unclosed int
}

// html reads src[i:end] and returns the offset at which the body's text ends.
func (s *scanner) html(i, end int) int {
	b := s.src[:end]
	doc := htmlDocument{inBody: s.nesting > 0, bodyEnd: -1, unclosed: -1}
	s.beginMarkup()
	if s.hiding != nil {
		defer s.closeElements(len(s.hiding.open))
	}
	for i < end && !s.done {
		if !doc.inBody {
			if i = skipSpace(b, i); i == end {
				break
			}
		} else if s.hiding == nil && s.side.n == s.side.lineStart {
			i = s.plainHTML(b, i)
		}
		switch {
		case b[i] != '<' || i+1 == end || !beginsMarkup[b[i+1]]:
			i, doc.inBody = s.htmlText(b, i), true
		case isLetter(b[i+1]):
			i = s.startTag(&doc, b, i)
		case b[i+1] == '/' && i+2 < end && isLetter(b[i+2]):
			i = s.endTag(&doc, b, i)
		default:
			i = s.htmlDeclaration(&doc, b, i)
		}
	}
	switch {
	case doc.bodyEnd >= 0:
		return doc.bodyEnd
	case doc.unclosed >= 0:
		return doc.unclosed
	}
	return end
}

var beginsMarkup = setOf("!/?abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")

// htmlText reads the text that begins at i.
func (s *scanner) htmlText(b []byte, i int) int {
	j := findByte(b, i+1, '<')
	for j < len(b) && (j+1 == len(b) || !beginsMarkup[b[j+1]]) {
		j = findByte(b, j+1, '<')
	}
	s.guarded(i, j, guard{quote: quoteText}, (*scanner).referencedText)
	return j
}

func (s *scanner) referencedText(i, j int) {
	read := (*scanner).prose
	if s.nesting > 0 {
		read = (*scanner).referencedProse // whoever embedded the HTML may have escaped it twice
	}
	s.unescape(textReferences, i, j, read)
}

// htmlDeclaration reads a comment, a doctype, or anything else that begins
// with "<!", "<?" or "</" and is no tag.
func (s *scanner) htmlDeclaration(doc *htmlDocument, b []byte, i int) int {
	start, stop, next := i+2, 0, 0
	switch {
	case hasPrefix(b[i:], "<!--"):
		start = i + 4
		stop, next = commentEnd(b, start)
	case string(b[i:]) == "</":
		s.guarded(i, len(b), guard{quote: quoteText}, (*scanner).literal)
		return doc.resume(b, i, len(b)+1)
	case doc.foreign > 0 && hasPrefix(b[i:], cdataStart):
		stop = findString(b, i, "]]>")
		s.guarded(i+len(cdataStart), stop, guard{quote: quoteCDATA}, (*scanner).loose)
		return doc.resume(b, i, stop+len("]]>"))
	default:
		stop = findByte(b, start, '>')
		next = stop + 1
		if hasPrefixFold(b[start:stop], "doctype") {
			if start = skipSpace(b[:stop], start+len("doctype")); equalFold(b[start:stop], "html") {
				start = stop
			}
		}
	}
	s.seam()
	s.aside(start, stop, guard{quote: quoteComment}, (*scanner).loose)
	return doc.resume(b, i, next)
}

// resume returns where to go on after the construct at start. next is past the
// end of b if the construct is not closed.
func (doc *htmlDocument) resume(b []byte, start, next int) int {
	if next > len(b) {
		doc.unclosed = start
		return len(b)
	}
	return next
}

// commentEnd returns the end of the comment text that begins at i, and the end
// of the comment.
func commentEnd(b []byte, i int) (stop, next int) {
	for j := findByte(b, i, '>'); j < len(b); j = findByte(b, j+1, '>') {
		switch {
		case b[j-1] == '-' && b[j-2] == '-': // the opener's dashes count: "<!-->" is a comment
			return max(i, j-2), j + 1
		case j-3 >= i && hasPrefix(b[j-3:], "--!"):
			return j - 3, j + 1
		}
	}
	return len(b), len(b) + 1
}

func (s *scanner) startTag(doc *htmlDocument, b []byte, i int) int {
	nameEnd, kind := s.tagName(b, i+1)
	t := tag{name: b[i+1 : nameEnd]}
	doc.inBody = doc.inBody || kind&metadata == 0
	next := nameEnd + 1
	if nameEnd == len(b) || b[nameEnd] != '>' {
		next = s.attributesOf(b, i, nameEnd, &t, kind)
	}
	s.markTag(&t, kind, true)
	if s.hiding != nil {
		s.openElement(&t, kind, doc.foreign > 0)
	}
	switch {
	case kind&^ordinary == 0 || next > len(b):
	case t.selfClosing && (doc.foreign > 0 || kind&foreign != 0):
	case doc.foreign > 0 && equalFold(t.name, "title"): // SVG's holds markup
	case kind&foreign != 0:
		doc.foreign++
	case kind&rawText != 0:
		next = s.rawElement(b, next, &t, kind)
	}
	return doc.resume(b, i, next)
}

func (s *scanner) endTag(doc *htmlDocument, b []byte, i int) int {
	nameEnd, kind := s.tagName(b, i+2)
	next := nameEnd + 1
	if nameEnd == len(b) || b[nameEnd] != '>' {
		next = s.attributesOf(b, i, nameEnd, &tag{}, kind)
	}
	if s.hiding != nil {
		s.closeElement(b[i+2 : nameEnd])
	}
	s.markTag(&tag{name: b[i+2 : nameEnd]}, kind, false)
	switch {
	case kind&foreign != 0 && doc.foreign > 0:
		doc.foreign--
	case kind&root != 0 && (doc.bodyEnd < 0 || b[i+2]|0x20 == 'b'):
		doc.bodyEnd = i
	}
	return doc.resume(b, i, next)
}

// markTag notes what a tag does to the running text.
func (s *scanner) markTag(t *tag, kind elementKind, opens bool) {
	if kind&block == 0 {
		s.seam()
		return
	}
	s.separate(&s.main)
	if s.kinds |= kind; s.headings != nil && kind&tabular != 0 {
		s.headings.tableTag(t, opens, s.main.n)
	}
}
