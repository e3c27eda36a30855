package splice

import (
	"bytes"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

type tokenKind uint8

const (
	delimiter tokenKind = iota // white space, a quote, a comment mark, a bracket or a separator
	code                       // names, numbers and operators
	quoted                     // the inside of a string or a template
	comment                    // the inside of a comment
	regex                      // the inside of a regular expression
)

type token struct {
	kind       tokenKind
	start, end int
	// followsOperand is set for code that comes after a value.
	followsOperand bool
}

// A lexer divides a script or a style sheet into tokens. It tells apart only what
// decides how a replacement must be escaped.
type lexer struct {
	src   []byte
	isCSS bool

	token token
	// After an opening delimiter, queue holds the inside and the closing delimiter.
	// The last queued of them are still to come.
	queue  [2]token
	queued int
	// braces is a stack with a bit for each open brace, set if it is a template's "${".
	braces uint64
	// afterOperand is set where a slash would divide, and not begin a regular expression.
	afterOperand bool
	// No slash before noRegexUntil begins a regular expression. Remembering that
	// keeps a long line from being searched once for each slash.
	noRegexUntil int
}

func newLexer(region formats.Region) lexer {
	return lexer{
		src:   region.Source[:region.End],
		isCSS: region.Context == formats.CSS,
		token: token{kind: delimiter, start: region.Start, end: region.Start},
	}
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

// next moves to the following token, and reports whether there is one.
func (x *lexer) next() bool {
	if x.queued > 0 {
		x.token = x.queue[len(x.queue)-x.queued]
		x.queued--
		return true
	}
	b, i := x.src, x.token.end
	if i == len(b) {
		return false
	}
	switch c := b[i]; {
	case ascii.Spaces[c]:
		x.token = token{kind: delimiter, start: i, end: ascii.Spaces.Skip(b, i)}
	case !codeEnds[c]:
		x.readCode(i)
	case c == '"' || c == '\'' || c == '`' && !x.isCSS:
		x.readString(i, c)
	case c == '}' && x.braces&1 != 0: // the template goes on
		x.braces >>= 1
		x.readString(i, '`')
	case ascii.HasPrefix(b[i:], "/*"):
		x.enclose(comment, i, i+len("/*"), ascii.Find(b, i+len("/*"), "*/"), len("*/"))
	case ascii.HasPrefix(b[i:], "//") && !x.isCSS:
		x.enclose(comment, i, i+len("//"), ascii.LineEnds.Find(b, i), 0)
	case c == '/' && !x.isCSS && !x.afterOperand && i >= x.noRegexUntil:
		x.readRegex(i)
	default:
		x.readPunctuation(i)
	}
	return true
}

func (x *lexer) readPunctuation(i int) {
	x.token = token{kind: delimiter, start: i, end: i + 1}
	c := x.src[i]
	switch c {
	case '{':
		x.braces <<= 1
	case '}':
		x.braces >>= 1
	}
	// A slash after "<" belongs to an end tag in JSX, or in markup that is not script.
	x.afterOperand = c == ')' || c == ']' || c == '<'
}

func (x *lexer) readCode(i int) {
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
	x.token = token{kind: code, start: i, end: end, followsOperand: x.afterOperand}
	x.afterOperand = endsInOperand(b[i:end])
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

// enclose makes three tokens: the opening delimiter src[i:start], the inside
// src[start:end], and the closing delimiter after it.
func (x *lexer) enclose(kind tokenKind, i, start, end, closerLen int) {
	x.token = token{kind: delimiter, start: i, end: start}
	x.queue[0] = token{kind: kind, start: start, end: end}
	x.queue[1] = token{kind: delimiter, start: end, end: min(end+closerLen, len(x.src))}
	x.queued = len(x.queue)
}

// readString reads a string, or a template up to its next "${".
func (x *lexer) readString(i int, quote byte) {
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
			x.enclose(quoted, i, i+1, end, len("${"))
			return
		}
		if c == '\\' && end+1 < len(b) {
			end = max(end+1, ascii.SkipLineEnd(b, end+1)-1)
		}
	}
	x.enclose(quoted, i, i+1, end, 1)
}

// readRegex reads the regular expression at i. If none ends on this line, the
// slash is punctuation.
func (x *lexer) readRegex(i int) {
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
				x.enclose(regex, i, i+1, end, 1)
				return
			}
		}
	}
	x.noRegexUntil = end
	x.readPunctuation(i)
}
