package pii

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// maxColumnList is how many bytes before a number the list of its statement's columns may start.
const maxColumnList = 2048

// insert follows an SQL statement "(a, b) VALUES (1, 2), (3, 4)", whose list of
// columns labels its values. It never goes back, so its time is linear in the text.
type insert struct {
	// offset is how far the text has been read.
	offset int
	// inRows is set when that is among a statement's rows.
	inRows   bool
	inString bool
	// depth counts the open brackets, and column the values so far in the row.
	depth, column int
	columns       []label
}

// labelAt returns what its column says of the value at an offset, if that is in a statement's row.
func (n *insert) labelAt(text []byte, at int) label {
	for n.offset < at {
		if n.inRows {
			n.readByte(text)
		} else {
			n.findStatement(text, at)
		}
	}
	switch {
	case !n.inRows || n.depth == 0:
		return label{}
	case n.column >= len(n.columns):
		return label{traits: fromHeading}
	}
	return n.columns[n.column].with(fromHeading, true)
}

// findStatement reads on to the next closing bracket. If that is before an
// offset and VALUES follows, it reads the list of columns.
func (n *insert) findStatement(text []byte, at int) {
	floor := max(at-maxColumnList, 0)
	closing := indexFrom(text, max(n.offset, floor), ')')
	if closing >= at {
		n.offset = closing
		return
	}
	n.offset = closing + 1
	keyword := whiteSpace.Skip(text, n.offset, n.offset+maxWord)
	if !scan.HasFoldAt(text, keyword, "values") {
		return
	}
	list := text[floor:closing]
	opening := bytes.LastIndexAny(list, "()")
	if opening < 0 || list[opening] != '(' {
		return
	}
	*n = insert{offset: keyword + len("values"), inRows: true, columns: n.columns[:0]}
	for name := range bytes.SplitSeq(list[opening+1:], []byte(",")) {
		n.columns = append(n.columns, headingLabel(name))
	}
}

// readByte reads one byte of the rows. Anything between rows but a comma ends the statement.
func (n *insert) readByte(text []byte) {
	b := text[n.offset]
	n.offset++
	switch {
	case n.inString && b == '\\':
		n.offset++
	case n.inString:
		n.inString = b != '\''
	case b == '(':
		if n.depth == 0 {
			n.column = 0
		}
		n.depth++
	case n.depth == 0:
		n.inRows = b == ',' || whiteSpace[b]
	case b == '\'':
		n.inString = true
	case b == ')':
		n.depth--
	case b == ',' && n.depth == 1:
		n.column++
	case b == ';':
		n.inRows = false
	}
}

// indexFrom returns the offset of the next b, or the end of the text.
func indexFrom(text []byte, at int, b byte) int {
	if n := bytes.IndexByte(text[at:], b); n >= 0 {
		return at + n
	}
	return len(text)
}
