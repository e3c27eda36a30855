package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenInt
	tokenDouble
	tokenString
	tokenSymbol // an operator, a bracket or a reserved word
)

type token struct {
	kind tokenKind
	pos  int
	// text is the token as written, or a string literal's value.
	text string
}

// maxQuoted is how many code points of the source a message repeats. It is long
// enough to quote all 309 digits of a literal that is just too large for a double.
const maxQuoted = 1000

func (t token) String() string {
	switch t.kind {
	case tokenEnd:
		return "the end of the condition"
	case tokenString:
		return fmt.Sprintf("the string %.*q", maxQuoted, t.text)
	}
	return fmt.Sprintf("%.*q", maxQuoted, t.text)
}

const whitespace = " \t\n\r"

// symbols lists the operators and brackets. One that begins with another, as <=
// does with <, comes first.
var symbols = []string{"||", "&&", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":", "(", ")", "[", "]", ","}

// text is source text that errors point into.
type text string

// errorf returns an error at a byte position. clauses is separated by spaces.
func (t text) errorf(pos int, clauses, format string, args ...any) error {
	return &Error{
		Offset:  utf8.RuneCountInString(string(t[:pos])),
		Message: fmt.Sprintf(format, args...),
		Clauses: strings.Fields(clauses),
	}
}

// locate gives a Scope's error its position.
func (t text) locate(pos int, err error) error {
	if cause, ok := errors.AsType[*Error](err); ok {
		return t.errorf(pos, strings.Join(cause.Clauses, " "), "%s", cause.Message)
	}
	return t.errorf(pos, "", "%v", err)
}

type lexer struct {
	text
	pos int
}

func (l *lexer) rest() string { return string(l.text[l.pos:]) }

// take returns the next length bytes as a token, and moves past them.
func (l *lexer) take(kind tokenKind, length int) token {
	t := token{kind, l.pos, l.rest()[:length]}
	l.pos += length
	return t
}

func (l *lexer) next() (token, error) {
	rest := strings.TrimLeft(l.rest(), whitespace)
	l.pos = len(l.text) - len(rest)
	switch {
	case rest == "":
		return l.take(tokenEnd, 0), nil
	case isLetter(rest[0]):
		return l.name(), nil
	case isDigit(rest[0]):
		return l.number(), nil
	case rest[0] == '"' || rest[0] == '\'':
		return l.quoted()
	case rest[0] == '#' || strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
		return token{}, l.errorf(l.pos, "OAR-EXPR-6 OAR-EXPR-1", "a comment (//, /* or #) is not part of the language")
	case rest[0] == '.':
		return token{}, l.errorf(l.pos, "OAR-EXPR-2 OAR-EXPR-1", `unexpected ".": there is no field selection and no member call`)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return l.take(tokenSymbol, len(symbol)), nil
		}
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return token{}, l.errorf(l.pos, "OAR-EXPR-1", "unexpected character %q", r)
}

func isLetter(c byte) bool { return c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// identifierLength measures the identifier that s begins with. Names are
// greedy (OAR-EXPR-24), and dots join them into one (OAR-EXPR-2).
func identifierLength(s string) int {
	if s == "" || !isLetter(s[0]) {
		return 0
	}
	n := 1
	for n < len(s) && (isLetter(s[n]) || isDigit(s[n]) || s[n] == '.' && n+1 < len(s) && isLetter(s[n+1])) {
		n++
	}
	return n
}

func (l *lexer) name() token {
	t := l.take(tokenName, identifierLength(l.rest()))
	if slices.Contains([]string{"true", "false", "in"}, t.text) {
		t.kind = tokenSymbol
	}
	return t
}

func digits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

func (l *lexer) number() token {
	rest := l.rest()
	n := digits(rest)
	if fraction, ok := strings.CutPrefix(rest[n:], "."); ok && digits(fraction) > 0 {
		return l.take(tokenDouble, n+1+digits(fraction))
	}
	return l.take(tokenInt, n)
}

func (l *lexer) quoted() (token, error) {
	start := l.pos
	quote := l.text[start]
	l.pos++
	var value []byte
	for l.pos < len(l.text) {
		switch c := l.text[l.pos]; c {
		case quote:
			l.pos++
			return token{tokenString, start, string(value)}, nil
		case '\n', '\r':
			return token{}, l.errorf(l.pos, "OAR-EXPR-1", `a line break inside a string literal: write \n`)
		case '\\':
			r, err := l.escape()
			if err != nil {
				return token{}, err
			}
			value = appendCodePoint(value, r)
		default:
			value = append(value, c)
			l.pos++
		}
	}
	return token{}, l.errorf(start, "OAR-EXPR-1", "unterminated string literal")
}

// escape reads one escape of OAR-EXPR-3. A surrogate pair is one code point,
// as in JSON.
func (l *lexer) escape() (rune, error) {
	if r, ok := unicodeEscape(l.rest()); ok {
		l.pos += len(`\u0000`)
		low, _ := unicodeEscape(l.rest())
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			l.pos += len(`\u0000`)
			return pair, nil
		}
		return r, nil
	}
	r, size := utf8.DecodeRuneInString(l.rest()[1:])
	i := strings.IndexRune(`\"'nrt`, r)
	if i < 0 {
		return 0, l.errorf(l.pos, "OAR-EXPR-3 OAR-EXPR-1",
			`unsupported escape %#q: the escapes are \\ \" \' \n \r \t and \u with four hexadecimal digits`, l.rest()[:1+size])
	}
	l.pos += 2
	return rune("\\\"'\n\r\t"[i]), nil
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < len(`\u0000`) || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// appendCodePoint appends r as UTF-8. The grammar allows a lone surrogate, which
// UTF-8 does not. It gets the three bytes that follow from its number, so that
// strings that hold one still compare by code point.
func appendCodePoint(b []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(b, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
	}
	return utf8.AppendRune(b, r)
}

// codePoints counts the code points of s. A lone surrogate from appendCodePoint
// counts as one, although package utf8 sees three invalid bytes in it.
func codePoints(s string) int {
	n := utf8.RuneCountInString(s)
	for {
		_, after, found := strings.Cut(s, "\xED")
		if !found || len(after) < 2 {
			return n
		}
		if after[0]&0xE0 == 0xA0 && after[1]&0xC0 == 0x80 {
			n -= 2
		}
		s = after
	}
}
