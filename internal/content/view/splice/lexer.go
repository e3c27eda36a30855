package splice

import (
	"bytes"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

type tokenKind uint8

const (
	code    tokenKind = iota // names, numbers and operators
	quoted                   // the inside of a string or a template
	comment                  // the inside of a comment
	regex                    // the inside of a regular expression
)

type token struct {
	kind       tokenKind
	start, end int
	// followsOperand is set for code that comes after a value.
	followsOperand bool
}

// A lexer divides a script or a style sheet into tokens. It tells apart only what
// decides how a replacement must be escaped, and skips white space, quotes, comment
// marks, brackets and separators, which are never edited.
type lexer struct {
	src   []byte
	isCSS bool

	// visit takes each token that is not a delimiter.
	visit func(token)

	// braces is a stack with a bit for each open brace, set if it is a template's "${".
	braces uint64
	// afterOperand is set where a slash would divide, and not begin a regular expression.
	afterOperand bool
	// No slash before noRegexUntil begins a regular expression. Remembering that
	// keeps a long line from being searched once for each slash.
	noRegexUntil int
}

var (
	codeEnds    = ascii.NewSet("\"'`/(){}[],;:=<>\r\n")
	regexStops  = ascii.NewSet("/[]\\\r\n")
	stringStops = ascii.NewSet("\"'`$\\\r\n")
	// wordBytes holds the bytes of a name or a number, with the dots between its parts.
	wordBytes = func() *ascii.Set {
		set := ascii.NewSet(ascii.Letters + ascii.Digits + "_$.")
		for c := utf8.RuneSelf; c < len(set); c++ {
			set[c] = true
		}
		return set
	}()
)

// next reads the token or delimiter at i, and returns its end.
func (x *lexer) next(i int) int {
	b := x.src
	switch c := b[i]; {
	case ascii.Spaces[c]:
		return i + 1
	case !codeEnds[c]:
		return x.readCode(i)
	case c == '"' || c == '\'' || c == '`' && !x.isCSS:
		return x.readString(i, c)
	case c == '}' && x.braces&1 != 0: // the template goes on
		x.braces >>= 1
		return x.readString(i, '`')
	case ascii.HasPrefix(b[i:], "/*"):
		return x.emit(comment, i+len("/*"), ascii.Find(b, i+len("/*"), "*/")) + len("*/")
	case ascii.HasPrefix(b[i:], "//") && !x.isCSS:
		return x.emit(comment, i+len("//"), ascii.LineEnds.Find(b, i))
	case c == '/' && !x.isCSS && !x.afterOperand && i >= x.noRegexUntil:
		return x.readRegex(i)
	}
	return x.readPunctuation(i)
}

// emit visits a token and returns its end.
func (x *lexer) emit(kind tokenKind, start, end int) int {
	x.visit(token{kind, start, end, x.afterOperand})
	return end
}

func (x *lexer) readPunctuation(i int) int {
	c := x.src[i]
	switch c {
	case '{':
		x.braces <<= 1
	case '}':
		x.braces >>= 1
	}
	// A slash after "<" belongs to an end tag in JSX, or in markup that is not script.
	x.afterOperand = c == ')' || c == ']' || c == '<'
	return i + 1
}

func (x *lexer) readCode(i int) int {
	b, end := x.src, i
	for end < len(b) && !codeEnds[b[end]] {
		if b[end] == '\\' && end+1 < len(b) {
			end++
		}
		end++
	}
	for ascii.Spaces[b[end-1]] && b[end-2] != '\\' {
		end--
	}
	x.emit(code, i, end)
	x.afterOperand = endsInOperand(b[i:end])
	return end
}

// endsInOperand reports whether a piece of code ends in a value.
func endsInOperand(code []byte) bool {
	start := len(code)
	for start > 0 && wordBytes[code[start-1]] {
		start--
	}
	switch string(code[start:]) {
	case "":
		return bytes.HasSuffix(code, []byte("++")) || bytes.HasSuffix(code, []byte("--"))
	case "return", "typeof", "case", "in", "of", "else", "do", "void", "yield", "await", "throw":
		return false
	}
	return true
}

// readString reads a string, or a template up to its next "${".
func (x *lexer) readString(i int, quote byte) int {
	b := x.src
	x.afterOperand = true
	end := stringStops.Find(b, i+1)
	for ; end < len(b); end = stringStops.Find(b, end+1) {
		c := b[end]
		if c == quote || ascii.LineEnds[c] && quote != '`' {
			break
		}
		if quote == '`' && ascii.HasPrefix(b[end:], "${") {
			x.braces = x.braces<<1 | 1
			x.afterOperand = false
			return x.emit(quoted, i+1, end) + len("${")
		}
		if c == '\\' && end+1 < len(b) {
			end = max(end+1, ascii.SkipLineEnd(b, end+1)-1)
		}
	}
	return x.emit(quoted, i+1, end) + 1
}

// readRegex reads the regular expression at i. If none ends on this line, the
// slash is punctuation.
func (x *lexer) readRegex(i int) int {
	b, inClass := x.src, false
	end := regexStops.Find(b, i+1)
	for ; end < len(b) && !ascii.LineEnds[b[end]]; end = regexStops.Find(b, end+1) {
		switch b[end] {
		case '\\':
			end = min(end+1, len(b)-1)
		case '[', ']':
			inClass = b[end] == '['
		case '/':
			if !inClass {
				x.afterOperand = true
				return x.emit(regex, i+1, end) + 1
			}
		}
	}
	x.noRegexUntil = end
	return x.readPunctuation(i)
}
