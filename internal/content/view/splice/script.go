package splice

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

// scriptWriter fits changes to the tokens of a script or a style sheet.
type scriptWriter struct {
	*writer
	lexer
	token token
	// pending holds the changes that have not been written to out.
	pending, out []formats.Change
	// written is the end of the last change in out.
	written int
	// closeQuoteAt is where a string that rewriteCode has opened must end, or -1.
	closeQuoteAt int
	// editedKeys counts the keys that were edited. The last began at lastKey.
	editedKeys, lastKey int
}

func (w *writer) rewriteScript(region formats.Region, changes []formats.Change) []formats.Change {
	s := &scriptWriter{writer: w, pending: changes, written: region.Start, closeQuoteAt: -1}
	s.lexer = lexer{src: region.Source[:region.End], isCSS: region.Context == formats.CSS, visit: s.takeToken}
	s.out = make([]formats.Change, 0, len(changes))
	for i := region.Start; i < region.End && len(s.pending) > 0; {
		i = s.next(i)
	}
	s.closeQuote()
	return s.out
}

// takeToken writes the parts of the pending changes that lie in a token. A change
// gives its text to the first token that it touches, and an insertion at a delimiter
// goes to the next token. Delimiters stay in place, so a span that runs from one
// string into the next leaves two strings.
func (s *scriptWriter) takeToken(t token) {
	s.token = t
	for len(s.pending) > 0 && s.pending[0].Start <= t.end {
		c := &s.pending[0]
		start, end := max(c.Start, t.start), min(c.End, t.end)
		if start < end || c.Start == c.End {
			s.rewriteInToken(formats.Change{Start: start, End: max(start, end), Text: c.Text})
			c.Text = ""
		}
		if c.End > t.end {
			return
		}
		s.pending = s.pending[1:]
	}
}

// rewriteInToken escapes a change that lies inside the current token.
func (s *scriptWriter) rewriteInToken(c formats.Change) {
	if c.Start > s.closeQuoteAt {
		s.closeQuote()
	}
	switch kind := s.token.kind; {
	case s.isCSS && kind == code:
		c.Text = s.escape(c.Text, unsafeInToken, asCSSEscape)
	case s.isCSS:
		c.Text = s.quoteCSS(c.Text)
	case kind == code:
		c.Text += s.numberKey(c)
		s.rewriteCode(c)
		return
	case kind == regex:
		c.Text = s.escape(c.Text, unsafeInToken, asUnicodeEscape)
	case kind == quoted:
		c.Text = s.quoteScript(c.Text) + s.numberKey(c)
	default:
		c.Text = s.quoteScript(c.Text)
	}
	// Removing text must not leave "*/", "${" or "//" behind.
	last := ascii.LastByte(s.src[:c.Start])
	if c.Text == "" && (last == '*' || last == '$' || last == '/' && s.token.kind != quoted) {
		c.Text = filler
	}
	s.write(c)
}

// numberKey returns the suffix for a change that edits a key. Every edited key after
// the first gets one, so that no object loses a value. The object may itself be
// written inside a string.
func (s *scriptWriter) numberKey(c formats.Change) string {
	key := c.Start
	if !isScriptKey(s.src, c.Start, c.End) {
		key = s.token.start
		if key == s.lastKey || !isScriptKey(s.src, key, s.token.end) {
			return ""
		}
	}
	s.lastKey = key
	s.editedKeys++
	if s.editedKeys == 1 {
		return ""
	}
	return keySuffix(s.editedKeys)
}

// maxKeyPadding is how many quotes, backslashes and spaces may stand on each side of a key.
const maxKeyPadding = 128

const keyPadding = ascii.Whitespace + `"'\`

// isScriptKey reports whether b[start:end] stands between "{" or "," and ":".
func isScriptKey(b []byte, start, end int) bool {
	before := bytes.TrimRight(b[max(start-maxKeyPadding-1, 0):start], keyPadding)
	after := bytes.TrimLeft(b[end:min(end+maxKeyPadding+1, len(b))], keyPadding)
	opener := ascii.LastByte(before)
	return (opener == '{' || opener == ',') && ascii.HasPrefix(after, ":")
}

// rewriteCode keeps a name a name. It turns anything else, such as a number, into a
// string, which is a value in JSON too.
func (s *scriptWriter) rewriteCode(c formats.Change) {
	end := c.End
	if s.closeQuoteAt < 0 {
		floor := max(s.token.start, s.written)
		start := c.Start
		for start > floor && wordBytes[s.src[start-1]] {
			start--
		}
		switch {
		case s.isScalar():
			start, end = floor, s.token.end
		case start < len(s.src) && !ascii.IsDigit(s.src[start]) && wordBytes.Skip(s.src[:c.End], start) == c.End:
			c.Text = filler + asName(c.Text) // the filler keeps it from being a keyword or a known global
			s.write(c)
			return
		}
		s.write(insertion(start, `"`))
	}
	c.Text = s.quoteScript(c.Text)
	s.write(c)
	s.closeQuoteAt = wordBytes.Skip(s.src[:s.token.end], max(s.closeQuoteAt, end))
}

// maxScalar is longer than any number that a program would write.
const maxScalar = 512

// isScalar reports whether the current token is one JSON number or literal. A minus
// after an operand is a subtraction, and so is not part of the number.
func (s *scriptWriter) isScalar() bool {
	if s.token.end-s.token.start > maxScalar || s.token.followsOperand && s.src[s.token.start] == '-' {
		return false
	}
	_, ok := formats.ScalarEnd(s.src[:s.token.end], s.token.start)
	return ok
}

// closeQuote ends the string that rewriteCode has opened, if there is one.
func (s *scriptWriter) closeQuote() {
	if s.closeQuoteAt >= 0 {
		s.write(insertion(s.closeQuoteAt, `"`))
		s.closeQuoteAt = -1
	}
}

func (s *scriptWriter) write(c formats.Change) {
	s.written = c.End
	s.out = append(s.out, c)
}
