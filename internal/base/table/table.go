// Package table tells which heading each cell of a table is under, so that a
// detector knows that "sunshine" in the column "Password" is a password.
//
// A [Grid] places the cells that a parser of HTML or CSV gives it. A [Reader]
// finds the Markdown and delimited tables in plain text. Both take a [TypeFunc], which
// says what headings the caller wants, and both report each cell as a [Value].
package table

import "bytes"

const (
	// MaxColumns is how many columns of a table can have a heading.
	MaxColumns = 1024
	// MaxHeading is the length in bytes of the longest heading that labels a column.
	MaxHeading = 80
)

// TypeFunc returns the type of the values under a heading, or "" if the caller
// does not want them. It must not keep the heading.
type TypeFunc func(heading []byte) string

// Value is the text of one cell, without the white space around it. A cell is
// reported only if it is not empty, and has a type or starts a row.
type Value struct {
	// Start and End are byte offsets in the text.
	Start, End int
	// Type is what the TypeFunc returned for the cell's heading.
	Type string
	// StartsRow is set for the first cell of a row in a table of several columns.
	// The text before such a cell belongs to the row above, so it is not its label.
	StartsRow bool
	// Doubtful is set by a Reader when the row of headings could also be prose or
	// code, as in "user, password, host".
	Doubtful bool
}

func (v Value) isReported() bool { return v.Start < v.End && (v.Type != "" || v.StartsRow) }

// of returns the type of a heading, which may be padded or too long.
func (typeOf TypeFunc) of(heading []byte) string {
	heading = bytes.TrimSpace(heading)
	if len(heading) == 0 || len(heading) > MaxHeading {
		return ""
	}
	return typeOf(heading)
}

// trim returns the range [start, end) of text without the white space around it.
func trim(text []byte, start, end int) (int, int) {
	for start < end && isSpace(text[start]) {
		start++
	}
	for start < end && isSpace(text[end-1]) {
		end--
	}
	return start, end
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

// extend pads a list with zero values to a length of at least n.
func extend[T any](list []T, n int) []T {
	return append(list, make([]T, max(n-len(list), 0))...)
}
