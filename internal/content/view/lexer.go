package view

type tokenKind uint8

const (
	delimiter tokenKind = iota // quotes, comment marks, brackets and separators
	code
	quoted // the inside of a string or template
	comment
	regex
)

type token struct {
	kind       tokenKind
	start, end int
}

// A lexer follows a script or style sheet as far as the changes to it.
type lexer struct {
	rec   *recorder
	level int
	src   []byte
	css   bool

	token token
	// queue holds what follows an opening delimiter: its inside and its closer.
	queue  [2]token
	queued int
	// braces has a bit for each open brace, set if it is a template's "${".
	braces uint64
	// operand says that a slash here would divide, not begin a regex.
	operand bool
	// afterOperand is what operand was before the current code token.
	afterOperand bool
	// A slash before noRegexUntil was found to begin none.
	noRegexUntil int

	// passed is the end of the last change; wordEnd is where a closing quote
	// is owed, or -1.
	passed, wordEnd int
	// editedKeys counts the keys that were edited; the last began at lastKey.
	editedKeys, lastKey int
}

func newLexer(r *recorder, level int) *lexer {
	l := &r.layers[level]
	return &lexer{
		rec: r, level: level, src: l.src[:l.end], css: l.language == styleSheet,
		token: token{delimiter, l.start, l.start}, passed: l.start, wordEnd: -1,
	}
}

var (
	codeEnds     = setOf("\"'`/(){}[],;:=<>\r\n")
	lineEnds     = setOf("\r\n")
	regexStops   = setOf("/[]\\\r\n")
	stringStops  = setOf("\"'`$\\\r\n")
	beforeARegex = [...]string{"return", "typeof", "case", "in", "of", "else", "do", "void", "yield", "await", "throw"}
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
	case spaces[c]:
		x.token = token{delimiter, i, skipSpace(b, i)}
	case !codeEnds[c]:
		x.code(i)
	case c == '"' || c == '\'' || c == '`' && !x.css:
		x.quoted(i, c)
	case c == '}' && x.braces&1 != 0:
		x.braces >>= 1
		x.quoted(i, '`')
	case hasPrefix(b[i:], "/*"):
		x.enclose(comment, i, i+2, findString(b, i+2, "*/"), 2)
	case hasPrefix(b[i:], "//") && !x.css:
		x.enclose(comment, i, i+2, lineEnds.find(b, i), 0)
	case c == '/' && !x.css && !x.operand && x.regex(i):
	default:
		x.punctuation(i)
	}
	return true
}

func (x *lexer) punctuation(i int) {
	x.token = token{delimiter, i, i + 1}
	c := x.src[i]
	switch c {
	case '{':
		x.braces <<= 1
	case '}':
		x.braces >>= 1
	}
	// After "<" comes the end tag of JSX or of markup that is not script.
	x.operand = c == ')' || c == ']' || c == '<'
}

func (x *lexer) code(i int) {
	b, end := x.src, i
	for end < len(b) && !codeEnds[b[end]] {
		if b[end] == '\\' && end+1 < len(b) {
			end++
		}
		end++
	}
	for spaces[b[end-1]] && b[end-2] != '\\' {
		end--
	}
	x.token, x.afterOperand = token{code, i, end}, x.operand
	start := end
	for start > i && inWord(b[start-1]) {
		start--
	}
	x.operand = start < end || end-i >= 2 && (hasPrefix(b[end-2:], "++") || hasPrefix(b[end-2:], "--"))
	for _, keyword := range beforeARegex {
		x.operand = x.operand && string(b[start:end]) != keyword
	}
}

// enclose yields the opener src[i:start], the inside src[start:end] and the
// closer after it.
func (x *lexer) enclose(kind tokenKind, i, start, end, closer int) {
	x.token = token{delimiter, i, start}
	x.queue = [2]token{{kind, start, end}, {delimiter, end, min(end+closer, len(x.src))}}
	x.queued = 2
}

func (x *lexer) quoted(i int, quote byte) {
	b, end, closer := x.src, i+1, 1
	x.operand = true
	for end = stringStops.find(b, end); end < len(b); end = stringStops.find(b, end+1) {
		c := b[end]
		if c == quote || lineEnds[c] && quote != '`' {
			break
		}
		if quote == '`' && hasPrefix(b[end:], "${") {
			x.braces, x.operand, closer = x.braces<<1|1, false, 2
			break
		}
		if c == '\\' && end+1 < len(b) {
			end = max(end+1, skipLineEnd(b, end+1)-1)
		}
	}
	x.enclose(quoted, i, i+1, end, closer)
}

// regex reads the literal at i, if one ends on this line.
func (x *lexer) regex(i int) bool {
	if i < x.noRegexUntil {
		return false
	}
	b, inClass := x.src, false
	end := regexStops.find(b, i+1)
	for ; end < len(b) && !lineEnds[b[end]]; end = regexStops.find(b, end+1) {
		switch b[end] {
		case '\\':
			end = min(end+1, len(b)-1)
		case '[', ']':
			inClass = b[end] == '['
		case '/':
			if !inClass {
				x.operand = true
				x.enclose(regex, i, i+1, end, 1)
				return true
			}
		}
	}
	x.noRegexUntil = end
	return false
}
