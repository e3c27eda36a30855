package table

import (
	"bytes"
	"slices"
)

// Delimiters lists the bytes that can separate the cells of a table in plain text.
const Delimiters = ",;|\t"

const (
	// MaxHeadingRow is the length in bytes of the longest row of headings in plain text.
	MaxHeadingRow = 16 << 10
	// MaxStrayLines is how many lines in a row may not look like rows, such as a
	// row of one cell or a comment, before a table in plain text has ended.
	MaxStrayLines = 8
)

// Read finds the tables in plain text that use one of the Delimiters, and passes
// their values to visit, in order. It reads Markdown, CSV and its relatives, and
// the output of database shells.
//
// Nothing marks where such a table starts or ends. It starts at a line that has
// a heading which typeOf wants. It ends at a blank line, at the headings of
// another table, or after MaxStrayLines lines that do not look like its rows.
func Read(text []byte, delimiter byte, typeOf TypeFunc, visit func(Value)) {
	r := reader{text: text, delimiter: delimiter, typeOf: typeOf, visit: visit}
	for at := 0; at < len(text); {
		n := bytes.IndexByte(text[at:], delimiter)
		if n < 0 {
			return
		}
		start := at + bytes.LastIndexByte(text[at:at+n], '\n') + 1
		if t, found := r.headingsAt(start); found {
			at = r.readRows(t)
		} else {
			at = nextLine(text, at+n)
		}
	}
}

// reader is the state of one call of Read.
type reader struct {
	text      []byte
	delimiter byte
	typeOf    TypeFunc
	visit     func(Value)
	// cells is the buffer of the latest row that was split.
	cells []extent
}

// textTable is what a row of headings says about the rows below it.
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
func (r *reader) headingsAt(start int) (textTable, bool) {
	lineEnd := nextLine(r.text, start)
	line := bytes.TrimSpace(r.text[start:lineEnd])
	if len(line) > MaxHeadingRow || lineEnd == len(r.text) {
		return textTable{}, false
	}
	var t textTable
	if r.delimiter == '|' {
		below := r.text[lineEnd:nextLine(r.text, lineEnd)]
		if !isMarkdownRule(below) && r.continuesTable(start, line) {
			return textTable{}, false
		}
		t.bordered = bytes.HasPrefix(line, []byte("|"))
		t.ruled = isRule(below)
	}
	headings := r.split(start, t.syntax)
	t.body = headings.next
	t.doubtful = !t.ruled && !r.looksLikeHeadings(headings)
	if t.doubtful && !r.hasRowOfWidth(t, len(headings.cells)) {
		return textTable{}, false
	}
	if t.doubtful {
		headings = r.split(start, t.syntax)
	}
	for i, cell := range headings.cells {
		if kind := r.typeOf.of(r.content(cell)); kind != "" {
			t.types = extend(t.types, len(headings.cells))
			t.types[i] = kind
		}
	}
	return t, t.types != nil
}

// continuesTable reports whether the line at an offset is a row of a table with
// pipes that started further up. Such a row is data, whatever words it has.
func (r *reader) continuesTable(start int, line []byte) bool {
	above := previousLine(r.text, start)
	if isRule(above) {
		above = previousLine(r.text, start-len(above))
	}
	return bytes.Count(above, []byte("|")) == bytes.Count(line, []byte("|"))
}

// looksLikeHeadings reports whether a row is made of names, and is not spaced or
// punctuated as prose, code and comments are.
func (r *reader) looksLikeHeadings(row row) bool {
	line := r.text[row.start:row.next]
	isIndented := line[0] == ' ' || line[0] == '\t'
	if row.spaced || line[0] == '\t' && r.delimiter == '\t' || isIndented && bytes.HasSuffix(bytes.TrimSpace(line), []byte(",")) {
		return false
	}
	if r.delimiter == '|' && bytes.Contains(line, []byte(" || ")) {
		return false
	}
	return !slices.ContainsFunc(row.cells, func(cell extent) bool { return looksLikeCode(r.text[cell.start:cell.end]) })
}

// looksLikeCode reports whether a cell has punctuation that a heading would have only in quotation marks.
func looksLikeCode(cell []byte) bool {
	if bytes.HasPrefix(cell, []byte(`"`)) {
		return false
	}
	unbalanced := bytes.Count(cell, []byte("(")) != bytes.Count(cell, []byte(")"))
	return unbalanced || bytes.ContainsAny(cell, "!,:;<=>[]^{}~\t") || bytes.HasPrefix(cell, []byte("/")) || bytes.HasSuffix(cell, []byte("'"))
}

// hasRowOfWidth reports whether one of a table's first two rows has so many
// cells. It keeps most lines of prose and code from being taken for headings.
func (r *reader) hasRowOfWidth(t textTable, width int) bool {
	first := r.split(t.body, t.syntax)
	return len(first.cells) == width || !first.isBlank() && len(r.split(first.next, t.syntax).cells) == width
}

// readRows reports the rows of a table, and returns the offset after the last one.
func (r *reader) readRows(t textTable) int {
	// strays holds the offsets of the lines that are rows only if a clear row follows.
	var strays []int
	end := t.body
	for at := t.body; at < len(r.text) && len(strays) <= MaxStrayLines; {
		row := r.split(at, t.syntax)
		switch {
		case row.isBlank(), r.startsAnotherTable(t, row, len(strays) > 0):
			return end
		case isRule(r.text[row.start:row.next]):
		case t.isClearRow(row, len(strays) > 0):
			r.reportStrays(t, strays)
			r.report(t, row)
			strays = strays[:0]
			end = row.next
		default:
			strays = append(strays, at)
		}
		at = row.next
	}
	return end
}

// isClearRow reports whether a line belongs to the table whatever follows it.
func (t textTable) isClearRow(row row, afterStray bool) bool {
	switch width := len(t.types); {
	case t.bordered || t.ruled:
		return row.hasDelimiter
	case t.doubtful:
		return row.fills(width)
	case row.fills(width):
		return !afterStray || !row.spaced
	default:
		return row.hasDelimiter && row.used < width && !row.spaced
	}
}

// startsAnotherTable reports whether a line within a table holds the headings of the next one.
func (r *reader) startsAnotherTable(t textTable, row row, afterStray bool) bool {
	width := len(t.types)
	misfit := row.used > width || afterStray && !row.fills(width)
	if !misfit && !t.doubtful && !(r.delimiter == '|' && isMarkdownRule(r.text[row.next:nextLine(r.text, row.next)])) {
		return false
	}
	// A row of data may hold a word such as "phone", but then it has digits too.
	if !row.hasDelimiter || bytes.ContainsAny(r.text[row.start:row.next], "0123456789") {
		return false
	}
	other := r.withOwnBuffer()
	next, found := other.headingsAt(row.start)
	return found && !next.doubtful
}

// withOwnBuffer returns a reader that can split a row without overwriting the latest one.
func (r *reader) withOwnBuffer() reader {
	other := *r
	other.cells = nil
	return other
}

// reportStrays reports those of the lines at some offsets that are short rows.
// The cells of a row that is too long cannot be matched with their headings.
func (r *reader) reportStrays(t textTable, offsets []int) {
	other := r.withOwnBuffer()
	for _, at := range offsets {
		if row := other.split(at, t.syntax); row.used <= len(t.types) {
			r.report(t, row)
		}
	}
}

func (r *reader) report(t textTable, row row) {
	for i, cell := range row.cells[:min(len(row.cells), len(t.types))] {
		cell = r.unwrap(cell)
		value := Value{Start: cell.start, End: cell.end, Type: t.types[i], Doubtful: t.doubtful}
		// Two lines with one comma each may be a sentence, whose start does label its end.
		value.StartsRow = i == 0 && len(t.types) > 1 && (len(t.types) > 2 || r.delimiter != ',')
		if value.isReported() {
			r.visit(value)
		}
	}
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
