package secrets

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

const (
	// maxName is the length of the longest name that is read whole.
	maxName = 64
	// maxPadding is how many blanks may stand on each side of "=" or ":".
	maxPadding = 32
)

var (
	nameByte     = scan.NewSet("0-9A-Za-z_-")
	propertyByte = scan.NewSet("0-9A-Za-z_.-")
	quote        = scan.NewSet("\"'`")
	whiteSpace   = scan.NewSet(" \t\r\n")
	// bareByte is what an unquoted value is made of.
	bareByte    = scan.NewSet("!#-&(-;=?-[]-_a-~\x80-\xff")
	visibleByte = scan.NewSet("!-~\x80-\xff")
	// closingByte ends the sentence or the expression that a value stands in.
	closingByte = scan.NewSet(",;.)}")
)

// assignmentForm is how a value is given to its name. The more often prose and
// code take a form, the more the value itself has to look like a secret.
type assignmentForm int

const (
	// envLine is DB_PASSWORD=value at the start of a line.
	envLine assignmentForm = iota
	// envWord is the same elsewhere in a line, or DB_PASSWORD: value.
	envWord
	// setting is password: "value", in a file or a program.
	setting
	// nextLine is a name with its value on the line below, which is how the text
	// of a JSON member, a table's row or a form's field reads.
	nextLine
)

// candidate is a name that may hold a secret, with the value after it. Its
// numbers are offsets in the text.
type candidate struct {
	nameStart, keywordEnd, nameEnd int
	// operator is the offset of the "=" or ":", or of the line break for nextLine.
	operator             int
	valueStart, valueEnd int
	kind                 nameKind
	form                 assignmentForm
	quoted               bool
}

// keywordAt reports the secret that belongs to a name whose keyword ends at an offset.
func (s *search) keywordAt(end int) {
	s.noteFieldName(end)
	if s.text[end] == '>' {
		s.elementAt(end)
		return
	}
	s.headingAt(end)
	s.assignmentAt(end)
}

// assignmentAt reports the value that is assigned to the name whose keyword ends at an offset.
func (s *search) assignmentAt(keywordEnd int) {
	c, found := readCandidate(s.text, keywordEnd)
	if !found {
		return
	}
	if c.valueEnd-c.valueStart > maxName {
		s.nextName = c.valueEnd
	}
	value := s.text[c.valueStart:c.valueEnd]
	fillsLine := c.valueEnd == len(s.text) || s.text[c.valueEnd] == '\n'
	switch {
	case c.isCode(s.text), c.isRowBelowHeadings(s.text):
	case (fillsLine || c.form != nextLine) && isSecretValue(value, c.kind, c.form, c.quoted):
		// After an empty value, or a table's last heading, the next line is not the value.
		if c.form != nextLine || s.content.Fields == nil || !s.content.Fields.StartsEntry(c.valueStart) {
			s.report(c.valueStart, c.valueEnd, assignment)
			s.nextName = c.valueEnd
		}
	case c.kind == passwordName && c.nameEnd == keywordEnd && c.form != nextLine:
		s.assignedField(c)
	}
}

// readCandidate reads the name whose keyword ends at an offset, and reports
// whether it may hold a secret and has a value.
func readCandidate(text []byte, keywordEnd int) (candidate, bool) {
	c := candidate{keywordEnd: keywordEnd, nameEnd: nameByte.Skip(text, keywordEnd, keywordEnd+maxName)}
	if !c.readOperator(text) {
		return c, false
	}
	suffix := text[keywordEnd:c.nameEnd]
	// A list of constants, one to a line, often has a name such as MULTI_PASS.
	if c.form == nextLine && (len(suffix) > 0 || scan.HasAt(text, keywordEnd-len("_PASS"), "_PASS")) {
		return c, false
	}
	c.nameStart = nameByte.SkipBack(text, keywordEnd, keywordEnd-maxName)
	c.kind = classify(text[c.nameStart:keywordEnd], c.inCapitals(text), publicWords)
	if c.kind == noSecret || hasWord(suffix, descriptiveWords) {
		return c, false
	}
	if c.form == envWord {
		c.form = c.envForm(text)
	}
	c.quoted = quote[text[c.valueStart-1]]
	c.valueEnd = c.findValueEnd(text)
	return c, true
}

func (c *candidate) inCapitals(text []byte) bool { return scan.Upper[text[c.keywordEnd-1]] }

// readOperator reads from the end of the name to the start of the value, and reports whether there is one.
func (c *candidate) readOperator(text []byte) bool {
	if scan.Byte(text, c.nameEnd) == '\n' {
		c.operator = c.nameEnd
		c.valueStart = c.nameEnd + 1
		c.form = nextLine
		return true
	}
	c.operator = scan.Blank.Skip(text, quote.Skip(text, c.nameEnd, c.nameEnd+1), c.nameEnd+maxPadding)
	operator := scan.Byte(text, c.operator)
	end := c.operator + 1
	switch {
	case operator != ':' && operator != '=', scan.HasAt(text, c.operator, "=="), scan.HasAt(text, c.operator, "::"):
		return false
	case scan.HasAt(text, c.operator, "=>"), scan.HasAt(text, c.operator, ":="):
		end++
	}
	start := scan.Blank.Skip(text, end, end+maxPadding)
	c.valueStart = quote.Skip(text, start, start+1)
	c.form = setting
	// An environment is written NAME=value in a shell, and NAME: value in YAML.
	if padded := start > end; c.operator == c.nameEnd && padded == (operator == ':') {
		c.form = envWord
	}
	return true
}

// envForm returns the form of an assignment that is spaced as an environment's is.
func (c *candidate) envForm(text []byte) assignmentForm {
	equals := text[c.operator] == '='
	switch {
	case !c.inCapitals(text) && equals && c.isProperty(text):
		return envWord
	case !c.inCapitals(text), !isStage(text[c.keywordEnd:c.nameEnd]), scan.Byte(text, c.nameStart-1) == '.':
		return setting
	case !equals && startsSentence(text, c.valueStart):
		return setting
	case equals && startsLine(text, c.nameStart):
		return envLine
	}
	return envWord
}

// isProperty recognises a line such as db.password=winter2024. Unlike a
// variable in a program, the value has a digit or is long.
func (c *candidate) isProperty(text []byte) bool {
	value := text[c.valueStart:bareByte.Skip(text, c.valueStart, c.valueStart+maxName)]
	return startsLine(text, propertyByte.SkipBack(text, c.nameStart, c.nameStart-maxName)) &&
		(scan.Digit.Count(value) > 0 || len(value) >= minKey && scan.Lower.All(value))
}

// isCode reports whether the candidate is part of an expression, and assigns no literal value.
func (c *candidate) isCode(text []byte) bool {
	value := text[c.valueStart:c.valueEnd]
	switch {
	case len(value) == 0:
		return false
	case !c.quoted && isExpression(value, c.form):
		return true
	case c.form == envLine || c.form == nextLine:
		return false
	case c.quoted && c.isBetweenStrings(text), isOperand(text, c.valueStart, c.valueEnd):
		return true
	}
	return text[c.operator] == ':' && text[c.operator+1] != '=' && c.hasCodeColon(text)
}

// isRowBelowHeadings recognises "user,password" with a whole row such as "ann,hunter2" as its next line.
func (c *candidate) isRowBelowHeadings(text []byte) bool {
	if c.form != nextLine {
		return false
	}
	delimiter := scan.Byte(text, headingByte.SkipBack(text, c.nameStart, c.nameStart-maxName)-1)
	isProse := scan.HasAt(text, c.nameStart-2, ", ")
	return isDelimiter(delimiter) && !isProse && bytes.IndexByte(text[c.valueStart:c.valueEnd], delimiter) >= 0
}

// isClosed reports whether a quoted value ends at its closing quotation mark.
func (c *candidate) isClosed(text []byte) bool {
	return scan.Byte(text, c.valueEnd) == text[c.valueStart-1]
}

// findValueEnd returns the end of the value: its closing quotation mark, if it has one.
func (c *candidate) findValueEnd(text []byte) int {
	start := c.valueStart
	if c.quoted {
		for end := start; end < len(text) && text[end] != '\n'; end++ {
			if text[end] == text[start-1] && text[end-1] != '\\' {
				return end
			}
		}
	}
	if c.kind == passwordName && (c.form == envLine || c.form == nextLine) {
		return visibleByte.Skip(text, start, len(text))
	}
	end := start
	for bareByte.At(text, end) && !startsParameter(text, end) {
		end++
	}
	return closingByte.SkipBack(text, end, start)
}

// startsSentence tells "NO_PASSWORD: Indicates that…" from a setting.
func startsSentence(text []byte, i int) bool {
	end := scan.Letter.Skip(text, i, i+maxName)
	return scan.Byte(text, end) == ' ' && scan.Alnum.At(text, end+1)
}

// startsLine reports whether an offset starts a line, or follows a shell's "export".
func startsLine(text []byte, i int) bool {
	return i == 0 || text[i-1] == '\n' || scan.HasAt(text, i-len("export "), "export ")
}

// startsParameter reports whether the next part of a query or a connection string starts at an offset.
func startsParameter(text []byte, i int) bool {
	if text[i] != '&' && text[i] != ';' {
		return false
	}
	end := nameByte.Skip(text, i+1, i+maxName)
	next := scan.Byte(text, end)
	return end > i+1 && (next == '=' || text[i] == ';' && next == ' ')
}
