package splice

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

// filler takes the place of removed text whose neighbours must not meet, such as
// "<" and "/script".
const filler = "_"

// These are the ASCII characters that must be escaped in each context.
var (
	unsafeInText      = ascii.NewSet("&<>")
	unsafeInAttribute = ascii.NewSet(`&<>"'`)
	unsafeUnquoted    = ascii.NewSet(ascii.Whitespace + "&<>\"'=`")
	unsafeInDoctype   = ascii.NewSet(`&<>"'%`)
	unsafeInLink      = ascii.NewSet(ascii.Whitespace + "%&#+<>\"'`\\")
	unsafeInForm      = ascii.NewSet(ascii.Whitespace + "%&+=;#")
	unsafeInJSON      = ascii.NewSet("\"\\<>&\t\n")
	// One set serves strings, templates and comments, so that safety does not
	// depend on telling those apart.
	unsafeInScript = ascii.NewSet("\"'`\\<>&$/*(){};=\t\n")
	// Only letters and digits are safe in a regular expression or a CSS token.
	unsafeInToken = ascii.NewSet(ascii.Whitespace + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\x7f")
)

// escape returns text in which as has replaced the characters in unsafe, control
// characters other than tab and line feed, and whatever the body's charset lacks.
func (w *writer) escape(text string, unsafe *ascii.Set, as func(rune) string) string {
	needsEscape := func(c rune) bool {
		if c < utf8.RuneSelf {
			return unsafe[c] || c < ' ' && c != '\t' && c != '\n'
		}
		return !w.canWrite(c)
	}
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var b strings.Builder
	for _, c := range text {
		if needsEscape(c) {
			b.WriteString(as(c))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// canWrite reports whether a character beyond ASCII can be written as it is.
func (w *writer) canWrite(c rune) bool {
	switch c {
	case '\u2028', '\u2029': // these end a line in a script
		return false
	case utf8.RuneError, 0xfffe, 0xffff: // an invalid byte, and two that XML forbids
		return false
	}
	return !w.asciiOnly && w.encoder.CanWrite(c)
}

func asReference(c rune) string {
	switch {
	case c == '&':
		return "&amp;"
	case c == '<':
		return "&lt;"
	case c == '>':
		return "&gt;"
	case c < ' ' && c != '\t' && c != '\n' && c != '\r', c == 0xfffe, c == 0xffff:
		c = utf8.RuneError // XML has no way to write these
	}
	return "&#" + strconv.Itoa(int(c)) + ";"
}

func asUnicodeEscape(c rune) string {
	if high, low := utf16.EncodeRune(c); high != utf8.RuneError {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, c)
}

func asPercentEscapes(c rune) string {
	var b strings.Builder
	for _, octet := range []byte(string(c)) {
		fmt.Fprintf(&b, "%%%02X", octet)
	}
	return b.String()
}

func asCSSEscape(c rune) string { return fmt.Sprintf(`\%x `, c) }

func asFiller(rune) string { return filler }

// asName keeps to the characters that are safe in any name or identifier.
func asName(text string) string {
	if text == "" {
		return filler
	}
	return strings.Map(func(c rune) rune {
		if c < utf8.RuneSelf && ascii.IsAlnum(byte(c)) {
			return c
		}
		return '_'
	}, text)
}

// endsInOpen reports whether before ends in an unfinished tag or character
// reference, which what follows could complete. The opener is '<' or '&'.
func endsInOpen(before []byte, opener byte) bool {
	for i := len(before) - 1; i >= 0 && len(before)-i <= escape.MaxEntityName; i-- {
		c := before[i]
		if c == opener {
			return true
		}
		continuesTag := opener == '<' && (c == '/' || c == '!' || c == '-')
		if !ascii.IsAlnum(c) && c != '#' && !continuesTag {
			break
		}
	}
	return false
}

// isInert reports whether text can follow any source without completing a tag or
// a character reference.
func isInert(text string) bool {
	return text != "" && (strings.IndexByte(`[&*\`, text[0]) >= 0 || text[0] >= utf8.RuneSelf)
}

// quoteMarkup writes text with character references. If it follows an unfinished
// tag or reference, its first character becomes a reference too.
func (w *writer) quoteMarkup(text string, unsafe *ascii.Set, followsOpen bool) string {
	text = w.escape(text, unsafe, asReference)
	switch {
	case !followsOpen || isInert(text):
		return text
	case text == "":
		return filler
	}
	return asReference(rune(text[0])) + text[1:]
}

func (w *writer) quoteText(text string, before []byte) string {
	return w.quoteMarkup(text, unsafeInText, endsInOpen(before, '<') || endsInOpen(before, '&'))
}

// quoteXML is quoteText that also keeps "]]>" from forming, which XML forbids in text.
func (w *writer) quoteXML(text string, before, after []byte) string {
	text = w.quoteText(text, before)
	if text == "" && ascii.LastByte(before) == ']' {
		return filler
	}
	if rest, ok := strings.CutSuffix(text, "]"); ok && (ascii.HasPrefix(after, ">") || ascii.HasPrefix(after, "]>")) {
		return rest + asReference(']')
	}
	return text
}

// quoteCDATA closes and reopens the section around a replacement that needs escapes.
func (w *writer) quoteCDATA(text string, before, after []byte) string {
	quoted := w.quoteXML(text, before, after)
	if quoted == text {
		return text
	}
	return "]]>" + quoted + "<![CDATA["
}

// quoteRawText is for the content of an element that only its end tag ends. The
// script or markup inside has had its angle brackets escaped already, but the source
// on either side of a replacement could still join into that tag.
func quoteRawText(text string, before []byte) string {
	if !isInert(text) && endsInOpen(before, '<') {
		return filler + text
	}
	return text
}

// quoteComment keeps a replacement from ending a comment, a declaration or a
// processing instruction, alone or together with its neighbours.
func (w *writer) quoteComment(text string, before []byte) string {
	previous := ascii.LastByte(before)
	if text == "" {
		if strings.IndexByte("-!?/", previous) >= 0 || endsInOpen(before, '<') {
			return filler
		}
		return ""
	}
	text = w.escape(text, unsafeInAttribute, asReference)
	text = strings.ReplaceAll(text, "--", "-"+asReference('-'))
	if last := text[len(text)-1]; last == '-' || last == '!' || last == '?' {
		text = text[:len(text)-1] + asReference(rune(last))
	}
	if first := text[0]; first == '-' || first == '!' || previous == '!' || previous == '/' && ascii.IsLetter(first) {
		text = asReference(rune(first)) + text[1:]
	}
	return text
}

func (w *writer) quoteJSON(text string) string {
	return w.escape(text, unsafeInJSON, func(c rune) string {
		if c == '"' || c == '\\' {
			return `\` + string(c)
		}
		return asUnicodeEscape(c)
	})
}

func (w *writer) quoteScript(text string) string {
	return w.escape(text, unsafeInScript, asUnicodeEscape)
}

func (w *writer) quoteCSS(text string) string {
	return w.escape(text, unsafeInScript, asCSSEscape)
}

func doubleQuotes(cell string) string { return strings.ReplaceAll(cell, `"`, `""`) }

// These two write the line breaks of a replacement in a server-sent event.
var (
	asDataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")
	onOneLine   = strings.NewReplacer("\r", " ", "\n", " ", "\x00", " ")
)
