package secrets

import (
	"bytes"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// This file recognises code that only looks like the assignment of a secret.
// Redacting any of it would change what a program does.

// maxExpression is how far before a colon the "?" or "case" that it belongs to is looked for.
const maxExpression = 512

var (
	identifierByte = scan.NewSet("0-9A-Za-z_$")
	pathByte       = scan.NewSet("0-9A-Za-z_$.")
	operatorByte   = scan.NewSet("!%&*+./<=>^|~-")
	// continuesCode holds the bytes that follow a string in a program, and precedesString those that come before one.
	continuesCode  = scan.NewSet("+.,;)]}")
	precedesString = scan.NewSet("+.,([{=:?")
	// operatorWords may stand next to an operand without ending the expression.
	operatorWords = strings.Fields("typeof void new await in instanceof")
)

// isCodeColon reports whether the colon at an offset belongs to a conditional
// expression, a case label or a comparison, so that what precedes it is no key:
//
//	hidden ? "password" : "public"
//	case "password": return "public"
//	if kind == "password": …
func isCodeColon(text []byte, colon int) bool {
	tokens := backwardLexer{text: text[max(colon-maxExpression, 0):colon]}
	// colons counts the colons of inner conditionals, each of which takes a "?".
	colons := 0
	// inList is set after a comma, when only "case a, b:" is still possible.
	inList := false
	previous := operatorToken
	for count := 0; ; count++ {
		kind, token := tokens.next()
		switch {
		case kind == operandToken && string(token) == "case":
			return colons == 0 && tokens.atStatementStart()
		case kind == operandToken && previous == operandToken, kind == otherToken:
			// Two words in a row are prose.
			return false
		case kind == operatorToken && string(token) == "=":
			// This is a URL's query, or the right side of an assignment.
			return false
		case kind == questionToken && !inList:
			if colons == 0 {
				return isConditional(text, colon, tokens)
			}
			colons--
		case kind == colonToken && !inList:
			colons++
		case kind == questionToken, kind == colonToken:
			return false
		case kind == commaToken:
			inList = true
		case count == 1 && isComparison(token) && !tokens.crossedLine:
			return true
		}
		previous = kind
	}
}

// isConditional tells the "?" that a lexer has just read from the end of a question.
func isConditional(text []byte, colon int, tokens backwardLexer) bool {
	spacedColon := scan.Blank.At(text, colon-1)
	if tokens.crossedLine {
		return spacedColon
	}
	question := colon - tokens.consumed
	return spacedColon || quote.At(text, colon-1) || !scan.Blank.At(text, question+1)
}

func isComparison(operator []byte) bool {
	switch string(operator) {
	case "==", "===", "!=", "!==":
		return true
	}
	return false
}

type tokenKind int

const (
	// otherToken ends an expression: an opening bracket, a semicolon, or the start of the text.
	otherToken tokenKind = iota
	// operandToken is a word, a string, or a pair of brackets with the name before it.
	operandToken
	operatorToken
	questionToken
	colonToken
	commaToken
)

// backwardLexer reads the tokens of an expression from its end, in any language
// that looks like C. It need not be exact, since it gives up at whatever it does not know.
type backwardLexer struct {
	// text is what has not been read yet.
	text []byte
	// consumed counts the bytes that have been read.
	consumed    int
	crossedLine bool
}

// take reads the text from an offset on.
func (l *backwardLexer) take(start int) []byte {
	token := l.text[start:]
	l.text = l.text[:start]
	l.consumed += len(token)
	return token
}

func (l *backwardLexer) next() (tokenKind, []byte) {
	space := l.take(whiteSpace.SkipBack(l.text, len(l.text), 0))
	l.crossedLine = l.crossedLine || bytes.IndexByte(space, '\n') >= 0
	last := len(l.text) - 1
	switch b := scan.Byte(l.text, last); {
	case identifierByte[b]:
		word := l.take(identifierByte.SkipBack(l.text, last, 0))
		if isOneOf(word, operatorWords) {
			return operatorToken, word
		}
		return operandToken, word
	case quote[b]:
		if start := openingQuote(l.text, last); start >= 0 {
			return operandToken, l.take(start)
		}
	case b == ')' || b == ']' || b == '}':
		if start := openingBracket(l.text, last); start >= 0 {
			start = identifierByte.SkipBack(l.text, start, 0)
			return l.bracketed(start)
		}
	case bytes.HasSuffix(l.text, []byte("??")), bytes.HasSuffix(l.text, []byte("?.")), bytes.HasSuffix(l.text, []byte("::")):
		return operatorToken, l.take(last - 1)
	case b == '?':
		return questionToken, l.take(last)
	case b == ':':
		return colonToken, l.take(last)
	case b == ',':
		return commaToken, l.take(last)
	case operatorByte[b]:
		return operatorToken, l.take(operatorByte.SkipBack(l.text, last, 0))
	}
	return otherToken, nil
}

// bracketed reads a call, an index or an object. One that follows another, as in
// (0,f)(x), counts as an operator, so that the two are not taken for prose.
func (l *backwardLexer) bracketed(start int) (tokenKind, []byte) {
	if before := scan.Byte(l.text, start-1); before == ')' || before == ']' {
		return operatorToken, l.take(start)
	}
	return operandToken, l.take(start)
}

// atStatementStart reports whether a statement may start where the lexer stands.
func (l *backwardLexer) atStatementStart() bool {
	before := bytes.TrimRight(l.text, " \t")
	return len(before) == 0 || endsWithOneOf(before, "\n", "{", "}", ";", ":")
}

// openingQuote returns the offset at which the string that a quotation mark closes starts on the same line, or -1.
func openingQuote(text []byte, closing int) int {
	for i := closing - 1; i >= 0 && text[i] != '\n'; i-- {
		if text[i] == text[closing] && scan.Byte(text, i-1) != '\\' {
			return i
		}
	}
	return -1
}

// openingBracket returns the offset of the bracket that another closes, or -1.
func openingBracket(text []byte, closing int) int {
	depth := 0
	for i := closing; i >= 0; i-- {
		switch b := text[i]; {
		case b == ')' || b == ']' || b == '}':
			depth++
		case b == '(' || b == '[' || b == '{':
			depth--
		case quote[b]:
			i = openingQuote(text, i)
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// isOperand reports whether the value at [start, end) is compared or tested, and
// not assigned, as in `password: "english" === name` and `password = isLocal2 ? a : b`.
func isOperand(text []byte, start, end int) bool {
	if quote[text[start-1]] {
		next := scan.Blank.Skip(text, end+1, end+maxPadding)
		return scan.Byte(text, end) == text[start-1] && (scan.HasAt(text, next, "==") || scan.HasAt(text, next, "!="))
	}
	pathEnd := pathByte.Skip(text, start, end)
	if scan.Digit.At(text, start) || pathEnd == start {
		return false
	}
	for _, operator := range []string{` ? `, ` == `, ` === `, ` != `, ` !== `, `?"`, `?'`, `=="`, `==="`, `!="`, `!=="`} {
		// A value in a string may end in "?" or "==", but then no word follows the quotation mark.
		if scan.HasAt(text, pathEnd, operator) && (operator[0] == ' ' || scan.Alnum.At(text, pathEnd+len(operator))) {
			return true
		}
	}
	return false
}

// isBetweenStrings reports whether what looks like a quoted value is the code
// between two strings:
//
//	"&password=" + encode(p) + "&next="
//	'{"password":"' + p + '"}'
func (c *candidate) isBetweenStrings(text []byte) bool {
	value := text[c.valueStart:c.valueEnd]
	mark := text[c.valueStart-1]
	if quote[value[0]] {
		mark = value[0]
		value = bytes.Trim(value, string(mark))
	}
	// The name must be inside the first string.
	before := text[max(c.nameStart-maxExpression, 0):c.nameStart]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	if bytes.IndexByte(line, mark) < 0 || text[c.nameEnd] == mark {
		return false
	}
	value = bytes.TrimSpace(value)
	if !continuesCode.At(value, 0) || keyByte.All(value) && len(value) >= minKey && looksRandom(value) {
		return false
	}
	return !c.isClosed(text) || precedesString.At(value, len(value)-1)
}

// isExpression reports whether an unquoted value is code, such as env.PASSWORD,
// read(file), rsaPrivateKey2 or, in a minified script, !0,a:b.
func isExpression(value []byte, form assignmentForm) bool {
	n := pathByte.Skip(value, 0, len(value))
	path := value[:n]
	isVariable := n > 0 && !scan.Digit[path[0]] && !looksRandom(path)
	switch {
	case isVariable && n > 2 && (isCall(value[n:], form) || readsEnvironment(path)):
		return true
	case form == envLine || form == nextLine:
		return false
	case n == len(value) && form == setting:
		return isNameOfSecret(value) || bytes.IndexByte(value, '.') > 0 && !looksRandom(value)
	}
	return containsOneOf(value, ",", ";", "{", "}", "[", "]", "&&", "||") ||
		bytes.ContainsAny(value, "()") && !looksRandom(value) ||
		isVariable && bytes.IndexByte(path, '.') > 0
}

// readsEnvironment recognises a path such as process.env.PASSWORD.
func readsEnvironment(path []byte) bool {
	for start, end := range occurrences(path, "env.") {
		if isOneOf(path[start:end], []string{"env.", "dotenv.", "getenv."}) {
			return true
		}
	}
	return false
}

// isCall reports whether what follows a name is an argument list or an index.
// On a line of its own, a lone bracket is more likely part of a password.
func isCall(rest []byte, form assignmentForm) bool {
	if len(rest) == 0 || rest[0] != '(' && rest[0] != '[' {
		return false
	}
	return form != envLine || quote.At(rest, 1) || endsWithOneOf(rest, ")", "]", ",", ";")
}

// isNameOfSecret recognises an identifier such as ed25519PrivateKey. A long value
// may hold a short word by chance, so the word must be an eighth of it.
func isNameOfSecret(value []byte) bool {
	if !nameByte.All(value) {
		return false
	}
	for _, word := range []string{"Key", "Password", "Secret", "Token"} {
		for start, end := range occurrences(value, word) {
			if found := string(value[start:end]); (found == word || found == word+"s") && len(value) < 8*len(word) {
				return true
			}
		}
	}
	return false
}
