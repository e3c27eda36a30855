package view

import (
	"bytes"
	"strconv"
)

// tag is what a start tag says about the content of its element.
type tag struct {
	name        []byte
	scriptType  []byte
	colspan     []byte
	selfClosing bool
	// hides is worked out only while looking for hidden text.
	hides bool
}

var (
	tagNameEnds       = setOf(whitespace + "/>")
	attributeNameEnds = setOf(whitespace + "/>=")
	unquotedValueEnds = setOf(whitespace + ">")
	vocabulary        = setOf("-:abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
)

// A name is content when it does not look like vocabulary, as in
// "Ann <ann@example.org>" left unescaped. One of letters, hyphens and colons
// must be minWordyName long for that, and any other minOddName.
const (
	minOddName   = 6
	minWordyName = 20
)

func isOddName(name []byte) bool {
	if len(name) < minOddName || len(name) >= minWordyName {
		return len(name) >= minWordyName
	}
	for _, c := range name {
		if !vocabulary[c] {
			return true
		}
	}
	return false
}

// editedPrefix keeps a replacement from making a script element or an event handler.
const editedPrefix = "x-"

var nameGuard = guard{
	quote: quoteName,
	wrap:  func(*recorder, editedToken) (string, string) { return editedPrefix, "" },
}

// attributeNameGuard numbers the edited names, since a parser drops or refuses
// an attribute whose name it has seen. A data attribute stays one, and a name
// that begins with "=" would become the value of a prefix.
var attributeNameGuard = guard{
	quote: quoteName,
	wrap: func(r *recorder, t editedToken) (prefix, suffix string) {
		if start, _ := r.window(t.Output, 0); !hasPrefixFold(start, "data-") && !hasPrefix(start, "=") {
			prefix = editedPrefix
		}
		if r.editedNames++; r.editedNames > 1 {
			suffix = "-" + strconv.Itoa(r.editedNames)
		}
		return prefix, suffix
	},
}

// tagName reads the HTML tag name at i.
func (s *scanner) tagName(b []byte, i int) (end int, kind elementKind) {
	key, end := scanKey(b, i)
	if end < len(b) && tagNameEnds[b[end]] && end-i <= maxKeyedName {
		return end, key.kind()
	}
	if end = tagNameEnds.find(b, end); isOddName(b[i:end]) {
		s.name(i, end, nameGuard)
	}
	return end, 0
}

// An attribute holds offsets. quote is 0 if the value has none.
type attribute struct {
	name, nameEnd, value, valueEnd int
	quote                          byte
}

// nextAttribute reads the attribute whose name begins at i, and returns it
// with its end.
func nextAttribute(b []byte, i int) (a attribute, next int) {
	a.name, a.nameEnd = i, attributeNameEnds.find(b, i+1)
	i = skipSpace(b, a.nameEnd)
	if i == len(b) || b[i] != '=' {
		a.value, a.valueEnd = i, i
		return a, i
	}
	i = skipSpace(b, i+1)
	if i < len(b) && (b[i] == '"' || b[i] == '\'') {
		a.quote, a.value, a.valueEnd = b[i], i+1, findByte(b, i+1, b[i])
		return a, min(a.valueEnd+1, len(b))
	}
	a.value, a.valueEnd = i, unquotedValueEnds.find(b, i)
	return a, a.valueEnd
}

// attributesOf is attributes for the tag at start. One that matters to what
// follows is looked at again, and so is left in place.
func (s *scanner) attributesOf(b []byte, start, i int, t *tag, kind elementKind) int {
	if kind&^ordinary != 0 || kind&tabular != 0 {
		s.pass(start)
		s.overlay.pins++
		defer func() { s.overlay.pins-- }()
	}
	return s.attributes(b, i, t)
}

// attributes reads from i to the end of an HTML tag and returns that end,
// which is past len(b) if the tag is not closed.
func (s *scanner) attributes(b []byte, i int, t *tag) int {
	for i < len(b) {
		switch c := b[i]; {
		case c == '>':
			return i + 1
		case c == '/' || spaces[c]:
			i++
			t.selfClosing = c == '/' && i < len(b) && b[i] == '>'
		default:
			var a attribute
			a, i = nextAttribute(b, i)
			s.htmlAttribute(b, a, t)
		}
	}
	return len(b) + 1
}

func (s *scanner) htmlAttribute(b []byte, a attribute, t *tag) {
	name, value := b[a.name:a.nameEnd], b[a.value:a.valueEnd]
	if isOddName(name) {
		s.name(a.name, a.nameEnd, attributeNameGuard)
	}
	if t.scriptType == nil && equalFold(name, "type") {
		t.scriptType = value
	}
	if s.headings != nil && equalFold(name, "colspan") {
		t.colspan = value
	}
	if s.hiding != nil && hides(name, value) {
		t.hides = true
	}
	g := guard{quote: quoteAttribute}
	if a.quote == 0 {
		g = guard{quote: quoteUnquoted, wrap: keepUnquotedValue}
	}
	s.attributeValue(b, a, g, attributeReferences)
}

// keepUnquotedValue stops an edited value from taking in what follows it.
func keepUnquotedValue(_ *recorder, t editedToken) (prefix, suffix string) {
	if c := t.first(""); t.Len() == 0 || c == '"' || c == '\'' {
		return filler, ""
	}
	return "", ""
}

func (s *scanner) attributeValue(b []byte, a attribute, g guard, references codec) {
	if b = b[:a.valueEnd]; a.value < len(b) && b[a.value]|0x20 != '{' && findSpecial(b, a.value, '<') == len(b) &&
		s.put(&s.side, a.value, len(b)) {
		s.separate(&s.side)
		return
	}
	read := valueReader(b[a.name:a.nameEnd])
	s.aside(a.value, a.valueEnd, g, func(s *scanner, i, j int) { s.unescape(references, i, j, read) })
}

// valueReader chooses how to read the value of the named attribute. All
// readers must agree on a value that plainAttributes would take.
func valueReader(name []byte) reader {
	switch {
	case hasPrefixFold(name, "on"):
		return (*scanner).script
	case equalFold(name, "style"):
		return (*scanner).css
	case equalFold(name, "srcdoc"):
		return (*scanner).sourceDocument
	}
	name = name[bytes.LastIndexAny(name, ":-")+1:]
	for _, link := range [...]string{"href", "src", "srcset", "action", "formaction", "cite", "poster", "ping", "url", "data"} {
		if equalFold(name, link) {
			return (*scanner).linkValue
		}
	}
	return (*scanner).dataValue
}

func (s *scanner) sourceDocument(i, j int) {
	if findSpecial(s.src[:j], i, '<') == j {
		s.guarded(i, j, guard{quote: quoteText}, (*scanner).literal)
		return
	}
	s.nestedHTML(i, j)
}

// dataValue reads a value that may be JSON.
func (s *scanner) dataValue(i, j int) {
	if looksLikeJSON(s.src[i:j]) {
		s.embedded(i, j)
		return
	}
	s.loose(i, j)
}

func (s *scanner) linkValue(i, j int) {
	g := guard{quote: quoteLink, wrap: keepScheme}
	switch {
	case looksLikeJSON(s.src[i:j]):
		s.embedded(i, j)
	case hasScheme(unpatched(s.src[i:j]), "javascript:"):
		s.guarded(i, j, g, func(s *scanner, i, j int) { s.unescape(percentEscapes, i, j, (*scanner).script) })
	default:
		s.guarded(i, j, g, (*scanner).link)
	}
}

// hasScheme ignores the white space that URL parsers drop.
func hasScheme(url Output, scheme string) bool {
	for piece := range url.pieces {
		for _, c := range piece {
			if c <= ' ' {
				continue
			}
			if c|0x20 != scheme[0] {
				return false
			}
			if scheme = scheme[1:]; scheme == "" {
				return true
			}
		}
	}
	return false
}

// keepScheme turns a link that an edit has made executable into a fragment.
func keepScheme(_ *recorder, t editedToken) (prefix, suffix string) {
	for _, scheme := range [...]string{"javascript:", "vbscript:", "data:"} {
		if hasScheme(t.Output, scheme) && !hasScheme(unpatched(t.body), scheme) {
			return "#", ""
		}
	}
	return "", ""
}
