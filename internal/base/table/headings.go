package table

import (
	"bytes"
	"slices"
)

// textTable is what a row of headings in plain text says about the rows below it.
type textTable struct {
	syntax
	// types has an entry for each column.
	types    []string
	doubtful bool
	// body is the offset of the line after the headings.
	body int
}

// headingsAt reads the line at an offset as a row of headings, and reports
// whether it is one and has a heading that is wanted.
func (r *Reader) headingsAt(start int) (textTable, bool) {
	lineEnd := nextLine(r.text, start)
	line := bytes.TrimSpace(r.text[start:lineEnd])
	if len(line) > MaxHeadingRow || lineEnd == len(r.text) || bytes.IndexByte(r.text[start:lineEnd], r.delimiter) < 0 {
		return textTable{}, false
	}
	var t textTable
	if r.delimiter == '|' {
		below := r.text[lineEnd:nextLine(r.text, lineEnd)]
		if !isMarkdownRule(below) && r.continuesTable(start, line) {
			return textTable{}, false
		}
		t.bordered = line[0] == '|'
		t.ruled = isRule(below)
	}
	headings := r.split(start, t.syntax)
	width := len(headings.cells)
	for i, cell := range headings.cells {
		if kind := r.typeOf.of(r.content(cell)); kind != "" {
			t.types = extend(t.types, width)
			t.types[i] = kind
		}
	}
	if t.types == nil {
		return textTable{}, false
	}
	t.body = headings.next
	t.doubtful = !t.ruled && !r.looksLikeHeadings(headings)
	return t, !t.doubtful || r.hasRowOfWidth(t, width) && !r.continuesTable(start, line)
}

// continuesTable reports whether the line at an offset has as many delimiters as
// the line above it, and so is probably a row of data, whatever words it has.
func (r *Reader) continuesTable(start int, line []byte) bool {
	above := previousLine(r.text, start)
	if isRule(above) {
		above = previousLine(r.text, start-len(above))
	}
	return bytes.Count(above, []byte{r.delimiter}) == bytes.Count(line, []byte{r.delimiter})
}

// looksLikeHeadings reports whether a row is made of names, and is not spaced or
// punctuated as prose, code and comments are.
func (r *Reader) looksLikeHeadings(row row) bool {
	line := r.text[row.start:row.next]
	isIndented := line[0] == ' ' || line[0] == '\t'
	switch {
	case row.spaced,
		r.delimiter == '\t' && line[0] == '\t',
		r.delimiter == '|' && bytes.Contains(line, []byte(" || ")),
		isIndented && bytes.HasSuffix(bytes.TrimSpace(line), []byte(",")):
		return false
	}
	return !slices.ContainsFunc(row.cells, func(cell extent) bool { return looksLikeCode(r.text[cell.start:cell.end]) })
}

// looksLikeCode reports whether a cell has punctuation that a heading would have only in quotation marks.
func looksLikeCode(cell []byte) bool {
	if len(cell) == 0 || cell[0] == '"' {
		return false
	}
	unbalanced := bytes.Count(cell, []byte("(")) != bytes.Count(cell, []byte(")"))
	return unbalanced || bytes.ContainsAny(cell, "!,:;<=>[]^{}~\t") || cell[0] == '/' || cell[len(cell)-1] == '\''
}

// hasRowOfWidth reports whether one of a table's first two rows has so many
// cells. It keeps most lines of prose and code from being taken for headings.
func (r *Reader) hasRowOfWidth(t textTable, width int) bool {
	first := r.split(t.body, t.syntax)
	return len(first.cells) == width || !first.isBlank() && len(r.split(first.next, t.syntax).cells) == width
}

// isRule reports whether a line only separates rows, as "|---|:-:|" and "+====+" do.
func isRule(line []byte) bool {
	isOther := func(b byte) bool { return b != '-' && b != '=' && b != '+' && b != '|' && b != ':' && !isSpace(b) }
	return !slices.ContainsFunc(line, isOther) && bytes.ContainsAny(line, "-=")
}

// isMarkdownRule recognises the line below a Markdown table's headings. Rules
// with a plus sign also stand between rows of data.
func isMarkdownRule(line []byte) bool {
	return isRule(line) && bytes.Contains(line, []byte("--")) && bytes.Contains(line, []byte("|")) && !bytes.Contains(line, []byte("+"))
}
