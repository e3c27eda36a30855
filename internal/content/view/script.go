package view

// A language is a syntax whose text is the source itself with its escapes
// undone. Only a splice needs to know its tokens.
type language uint8

const (
	javaScript language = iota + 1
	styleSheet
)

func (s *scanner) script(i, j int) {
	s.guarded(i, j, guard{language: javaScript}, func(s *scanner, i, j int) {
		s.unescape(scriptEscapes, i, j, (*scanner).loose)
	})
}

func (s *scanner) css(i, j int) {
	s.guarded(i, j, guard{language: styleSheet}, func(s *scanner, i, j int) {
		s.unescape(cssEscapes, i, j, (*scanner).loose)
	})
}

// fit passes on a change token by token. Delimiters are left in place, so a
// span that runs from one string into the next leaves two strings.
func (x *lexer) fit(c change) {
	if c.start > x.wordEnd {
		x.closeWord()
	}
	for x.token.end < c.start || x.token.end == c.start && (c.start < c.end || x.token.kind == delimiter) {
		if !x.next() {
			break
		}
	}
	for {
		start, end := max(c.start, x.token.start), min(c.end, x.token.end)
		if x.token.kind != delimiter && (start < end || c.start == c.end) {
			x.rewrite(change{start, max(start, end), c.text})
			c.text = ""
		}
		if x.token.end >= c.end || !x.next() {
			return
		}
	}
}

func (x *lexer) rewrite(c change) {
	if c.start > x.wordEnd {
		x.closeWord()
	}
	r, before, suffix := x.rec, x.src[:c.start], x.keySuffix(c)
	switch kind := x.token.kind; {
	case kind == code && x.css:
		c.text = r.escapeRunes(c.text, &notAlnum, asCSSEscape)
	case kind == code:
		c.text += suffix
		x.rewriteCode(c)
		return
	case kind == regex:
		c.text = r.escapeRunes(c.text, &notAlnum, asUnicodeEscape)
	case x.css:
		c.text = quoteCSS(r, c.text)
	default:
		c.text = quoteScript(r, c.text) + suffix
	}
	// "*" and "/", "$" and "{", or two slashes must not meet.
	if last := lastByte(before); c.text == "" && (last == '*' || last == '$' || last == '/' && x.token.kind != quoted) {
		c.text = filler
	}
	x.pass(c)
}

// keySuffix numbers the edited keys of a script after the first, so that no
// object loses a value. The object may itself be written in a string.
func (x *lexer) keySuffix(c change) string {
	if x.css || x.token.kind != quoted && x.token.kind != code {
		return ""
	}
	key := c.start
	if !isScriptKey(x.src, c.start, c.end) {
		if key = x.token.start; key == x.lastKey || !isScriptKey(x.src, key, x.token.end) {
			return ""
		}
	}
	if x.lastKey, x.editedKeys = key, x.editedKeys+1; x.editedKeys == 1 {
		return ""
	}
	return keySuffix(x.editedKeys)
}

// maxKeyPadding is how many quotes, backslashes and spaces may stand on each side of a key.
const maxKeyPadding = 128

var keyPadding = setOf(whitespace + `"'\`)

// isScriptKey reports whether b[start:end] stands between "{" or "," and ":".
func isScriptKey(b []byte, start, end int) bool {
	for floor := max(start-maxKeyPadding, 0); start > floor && keyPadding[b[start-1]]; {
		start--
	}
	for limit := min(end+maxKeyPadding, len(b)); end < limit && keyPadding[b[end]]; {
		end++
	}
	opener := lastByte(b[:start])
	return (opener == '{' || opener == ',') && hasPrefix(b[end:], ":")
}

// rewriteCode keeps a name a name, and makes anything else, such as a number,
// a string: in JSON too that is a value.
func (x *lexer) rewriteCode(c change) {
	end := c.end
	if x.wordEnd < 0 {
		start := c.start
		for start > max(x.token.start, x.passed) && inWord(x.src[start-1]) {
			start--
		}
		switch {
		case x.isScalar():
			start, end = max(x.token.start, x.passed), x.token.end
		case start < len(x.src) && !isDigit(x.src[start]) && allInWord(x.src[start:c.end]):
			c.text = filler + quoteName(x.rec, c.text, nil) // no keyword, and no global that exists
			x.pass(c)
			return
		}
		x.pass(change{start, start, `"`})
	}
	c.text = quoteScript(x.rec, c.text)
	x.pass(c)
	for x.wordEnd = max(x.wordEnd, end); x.wordEnd < x.token.end && inWord(x.src[x.wordEnd]); {
		x.wordEnd++
	}
}

// maxScalar is longer than any number that a program would write.
const maxScalar = 512

// isScalar reports whether the code token is one JSON number or literal, whose
// minus, if any, is its sign.
func (x *lexer) isScalar() bool {
	if x.token.end-x.token.start > maxScalar || x.afterOperand && x.src[x.token.start] == '-' {
		return false
	}
	_, ok := scalarEnd(x.src[:x.token.end], x.token.start)
	return ok
}

func inWord(c byte) bool { return isAlnum(c) || c == '_' || c == '$' || c == '.' || c >= 0x80 }

func allInWord(b []byte) bool {
	for _, c := range b {
		if !inWord(c) {
			return false
		}
	}
	return true
}

// closeWord ends the string that rewriteCode began.
func (x *lexer) closeWord() {
	if x.wordEnd >= 0 {
		x.pass(change{x.wordEnd, x.wordEnd, `"`})
		x.wordEnd = -1
	}
}

func (x *lexer) pass(c change) {
	x.passed = c.end
	x.rec.forward(x.level, c)
}
