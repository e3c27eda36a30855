package view

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// filler stands between two pieces of source that must not meet, such as "<"
// and "/script", when the text between them is removed.
const filler = "_"

// escapeRunes rewrites the ASCII characters in unsafe, control characters
// other than white space, and what the body's charset cannot hold.
func (r *recorder) escapeRunes(text string, unsafe *byteSet, escape func(rune) string) string {
	var b strings.Builder
	copied := 0
	for i, c := range text {
		if c < utf8.RuneSelf && !unsafe[c] && (c >= ' ' || c == '\t' || c == '\n') || c >= utf8.RuneSelf && r.canWrite(c) {
			continue
		}
		b.WriteString(text[copied:i])
		b.WriteString(escape(c))
		_, size := utf8.DecodeRuneInString(text[i:])
		copied = i + size
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}

func (r *recorder) canWrite(c rune) bool {
	switch c {
	case '\u2028', '\u2029', utf8.RuneError, 0xfffe, 0xffff: // line ends in scripts; not characters in XML
		return false
	}
	return !r.asciiOnly && r.encoder.canWrite(c)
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

var (
	unsafeInText      = setOf("&<>")
	unsafeInAttribute = setOf(`&<>"'`)
	unsafeUnquoted    = setOf(whitespace + "&<>\"'=`")
	unsafeInLink      = setOf(whitespace + "%&#+<>\"'`\\")
	unsafeInJSON      = setOf("\"\\<>&\t\n")
	// The same escapes serve strings, templates and comments, so that nothing
	// rests on telling those apart.
	unsafeInScript = setOf("\"'`\\<>&$/*(){};=\t\n")
	notAlnum       = func() (set byteSet) {
		for c := range set {
			set[c] = !isAlnum(byte(c))
		}
		return set
	}()
)

// dangles reports whether before ends in lead and then what may be the start
// of a name, which the next bytes could complete.
func dangles(before []byte, lead byte) bool {
	for i := len(before) - 1; i >= 0 && len(before)-i <= maxEntityName; i-- {
		if c := before[i]; c == lead {
			return true
		} else if !isAlnum(c) && c != '#' && (lead != '<' || c != '/' && c != '!' && c != '-') {
			break
		}
	}
	return false
}

// inert reports whether text can follow any source without completing a tag or
// a reference.
func inert(text string) bool {
	return text != "" && (text[0] == '[' || text[0] == '&' || text[0] == '*' || text[0] == '\\' || text[0] >= utf8.RuneSelf)
}

func (r *recorder) quoteMarkup(text string, before []byte, unsafe *byteSet, afterOpener bool) string {
	text = r.escapeRunes(text, unsafe, asReference)
	switch {
	case inert(text) || !afterOpener && !dangles(before, '&'):
		return text
	case text == "":
		return filler
	}
	return asReference(rune(text[0])) + text[1:]
}

func quoteText(r *recorder, text string, before []byte) string {
	return r.quoteMarkup(text, before, &unsafeInText, dangles(before, '<'))
}

func quoteAttribute(r *recorder, text string, before []byte) string {
	return r.quoteMarkup(text, before, &unsafeInAttribute, false)
}

func quoteUnquoted(r *recorder, text string, before []byte) string {
	return r.quoteMarkup(text, before, &unsafeUnquoted, false)
}

// quoteXML also keeps "]]>" from forming, which XML forbids in text.
func quoteXML(r *recorder, text string, before []byte) string {
	text = quoteText(r, text, before)
	if text == "" && lastByte(before) == ']' {
		return filler
	}
	if rest, ok := strings.CutSuffix(text, "]"); ok && (hasPrefix(r.after, ">") || hasPrefix(r.after, "]>")) {
		return rest + "&#93;"
	}
	return text
}

// quoteCDATA leaves the section for a replacement that it cannot hold.
func quoteCDATA(r *recorder, text string, before []byte) string {
	quoted := quoteXML(r, text, before)
	if quoted == text {
		return text
	}
	return "]]>" + quoted + "<![CDATA["
}

// quoteRaw is for text inside which only an end tag means anything. Inner
// guards have escaped angle brackets, but source on either side could meet.
func quoteRaw(_ *recorder, text string, before []byte) string {
	if !inert(text) && dangles(before, '<') {
		return filler + text
	}
	return text
}

// quoteComment serves comments, declarations and processing instructions.
func quoteComment(r *recorder, text string, before []byte) string {
	if text == "" {
		if c := lastByte(before); c == '-' || c == '!' || c == '?' || c == '/' || dangles(before, '<') {
			return filler
		}
		return ""
	}
	text = strings.ReplaceAll(r.escapeRunes(text, &unsafeInAttribute, asReference), "--", "-&#45;")
	if last := text[len(text)-1]; last == '-' || last == '!' || last == '?' {
		text = text[:len(text)-1] + asReference(rune(last))
	}
	if c := lastByte(before); text[0] == '-' || text[0] == '!' || c == '!' || c == '/' && isLetter(text[0]) {
		text = asReference(rune(text[0])) + text[1:]
	}
	return text
}

// quoteName keeps to what is safe in any name or identifier.
func quoteName(_ *recorder, text string, _ []byte) string {
	if text == "" {
		return filler
	}
	return strings.Map(func(c rune) rune {
		if c < utf8.RuneSelf && isAlnum(byte(c)) {
			return c
		}
		return '_'
	}, text)
}

func quoteLink(r *recorder, text string, _ []byte) string {
	return r.escapeRunes(text, &unsafeInLink, asPercentEscapes)
}

func quoteJSON(r *recorder, text string, _ []byte) string {
	return r.escapeRunes(text, &unsafeInJSON, func(c rune) string {
		if c == '"' || c == '\\' {
			return `\` + string(c)
		}
		return asUnicodeEscape(c)
	})
}

func quoteScript(r *recorder, text string) string {
	return r.escapeRunes(text, &unsafeInScript, asUnicodeEscape)
}

func asCSSEscape(c rune) string { return fmt.Sprintf(`\%x `, c) }

func quoteCSS(r *recorder, text string) string {
	return r.escapeRunes(text, &unsafeInScript, asCSSEscape)
}

// refuse is the quoting of places that cannot be edited.
func refuse(r *recorder, _ string, _ []byte) string {
	r.err = errStructure
	return ""
}
