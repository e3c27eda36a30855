package table

import "bytes"

// Delimiters lists the bytes that can separate the cells of a table in plain text.
const Delimiters = ",;|\t"

const (
	// MaxHeadingRow is the length in bytes of the longest row of headings in plain text.
	MaxHeadingRow = 16 << 10
	// MaxStrayLines is how many lines in a row may not look like rows, such as a
	// row of one cell or a comment, before a table in plain text has ended.
	MaxStrayLines = 8
)

// Reader finds the tables in plain text that use one of the Delimiters. It reads
// Markdown, CSV and its relatives, and the output of database shells.
//
// Nothing marks where such a table starts or ends. It starts at a line that has
// a heading which is wanted. It ends at a blank line, at the headings of another
// table, or after MaxStrayLines lines that do not look like its rows.
//
// Most texts have no table, so a Reader looks only where its caller points. It
// never goes back, and reports values in order.
type Reader struct {
	text      []byte
	delimiter byte
	typeOf    TypeFunc
	visit     func(Value)
	// done is the offset of the first line that has not been read, and tableEnd that after the latest table.
	done, tableEnd int
}

// NewReader returns a reader that passes each value to visit.
func NewReader(text []byte, delimiter byte, typeOf TypeFunc, visit func(Value)) *Reader {
	return &Reader{text: text, delimiter: delimiter, typeOf: typeOf, visit: visit}
}

// textTable is what a row of headings says about the rows below it.
type textTable struct {
	syntax
	// types has an entry for each column.
	types    []string
	doubtful bool
	// padded is set when some headings are empty, as beside a spreadsheet's title.
	padded bool
	// body is the offset of the line after the headings.
	body int
}

// ReadBelow reads the table whose headings are on the line at an offset, if there is one.
func (r *Reader) ReadBelow(at int) {
	if at < r.done {
		return
	}
	start := r.lineStart(at)
	r.done = nextLine(r.text, at)
	if hasOpenQuote(r.text[start:r.done]) && hasOpenQuote(previousLine(r.text, start)) && start > r.tableEnd {
		// A heading has a line break in it.
		start -= len(previousLine(r.text, start))
	}
	if t, found := r.headingsAt(start); found {
		r.tableEnd = r.readRows(t)
		r.done = max(r.done, r.tableEnd)
	}
}

// ReadAround reads the table that has a cell at an offset, if there is one, and perhaps others above it.
func (r *Reader) ReadAround(at int) {
	if at < r.done {
		return
	}
	r.done = r.blockStart(at)
	for r.done <= at && r.done < len(r.text) {
		r.ReadBelow(r.done)
	}
}

// lineStart returns the start of the line at an offset that has not been read.
func (r *Reader) lineStart(at int) int {
	unread := r.text[r.done:at]
	// A minified file is one long line, and searching forwards is many times faster.
	if bytes.IndexByte(unread, '\n') < 0 {
		return r.done
	}
	return r.done + bytes.LastIndexByte(unread, '\n') + 1
}

// blockStart returns a line at or above the start of any table that has a cell at an offset.
func (r *Reader) blockStart(at int) int {
	start := r.lineStart(at)
	line := r.text[start:at]
	for strays := 0; start > r.done && strays <= MaxStrayLines; start -= len(line) {
		if r.closesQuotedCell(line) {
			// A quoted cell may hold any lines, so nothing shows where the table starts.
			return r.done
		}
		line = previousLine(r.text, start)
		if len(bytes.TrimSpace(line)) == 0 {
			break
		}
		strays++
		if bytes.IndexByte(line, r.delimiter) >= 0 {
			strays = 0
		}
	}
	return start
}

// closesQuotedCell reports whether a line, or the start of one, may end a quoted cell that began above it.
func (r *Reader) closesQuotedCell(line []byte) bool {
	if !hasOpenQuote(line) {
		return false
	}
	return bytes.Contains(line, []byte{'"', r.delimiter}) || bytes.HasSuffix(bytes.TrimSpace(line), []byte(`"`))
}

// headingsAt reports whether the row at an offset holds a table's headings, of which one is wanted.
func (r *Reader) headingsAt(start int) (t textTable, found bool) {
	line := r.lineAt(start)
	if len(bytes.TrimSpace(line)) > MaxHeadingRow || bytes.IndexByte(line, r.delimiter) < 0 && !hasOpenQuote(line) {
		return t, false
	}
	below := r.lineAt(start + len(line))
	if r.delimiter == '|' {
		t.bordered = bytes.HasPrefix(bytes.TrimSpace(line), []byte("|"))
		t.ruled = isRule(below)
		if !isMarkdownRule(below) && r.continuesTable(start) {
			return t, false
		}
	}
	headings := r.split(start, t.syntax)
	if !headings.hasDelimiter {
		return t, false
	}
	width := len(headings.cells)
	for i, cell := range headings.cells {
		cell = r.unwrap(cell)
		t.padded = t.padded || i > 0 && cell.start == cell.end && !t.bordered
		if kind := r.typeOf.of(r.text[cell.start:cell.end]); kind != "" {
			t.types = extend(t.types, width)
			t.types[i] = kind
		}
	}
	if t.types == nil {
		return t, false
	}
	t.body = headings.next
	t.doubtful = !t.ruled && r.looksLikeProseOrCode(headings)
	if t.doubtful && r.continuesTable(start) {
		return t, false
	}
	// Doubtful headings count only if one of the first two rows is as wide.
	first := r.split(t.body, t.syntax)
	return t, !t.doubtful || len(first.cells) == width || !first.isBlank() && len(r.split(first.next, t.syntax).cells) == width
}

// continuesTable reports whether the line at an offset has as many delimiters as
// the line above it, and so is probably a row of data, whatever words it has.
func (r *Reader) continuesTable(start int) bool {
	above := previousLine(r.text, start)
	if isRule(above) {
		above = previousLine(r.text, start-len(above))
	}
	return bytes.Count(above, []byte{r.delimiter}) == bytes.Count(r.lineAt(start), []byte{r.delimiter})
}

// readRows reports the rows of a table, and returns the offset after the last one.
func (r *Reader) readRows(t textTable) int {
	// strays holds the lines that are rows only if a clear row follows.
	var strays []row
	end := t.body
	for at := t.body; at < len(r.text) && len(strays) <= MaxStrayLines; {
		row := r.split(at, t.syntax)
		at = row.next
		switch {
		case row.isBlank(), r.startsAnotherTable(t, row, len(strays) > 0):
			return end
		case isRule(r.text[row.start:row.next]):
		case t.isClearRow(row, len(strays) > 0):
			for _, stray := range strays {
				r.report(t, stray)
			}
			r.report(t, row)
			strays = strays[:0]
			end = row.next
		default:
			strays = append(strays, row)
		}
	}
	return end
}

// isClearRow reports whether a line belongs to the table whatever follows it.
func (t textTable) isClearRow(row row, afterStray bool) bool {
	switch width := len(t.types); {
	case t.bordered || t.ruled:
		return row.hasDelimiter
	case row.fills(width):
		return t.doubtful || !afterStray || !row.spaced
	default:
		return !t.doubtful && row.hasDelimiter && row.used < width && !row.spaced
	}
}

// startsAnotherTable reports whether a line within a table holds the headings of the next one.
func (r *Reader) startsAnotherTable(t textTable, row row, afterStray bool) bool {
	width := len(t.types)
	misfit := row.used > width || afterStray && !row.fills(width)
	aboveRule := r.delimiter == '|' && isMarkdownRule(r.lineAt(row.next))
	mayStart := misfit || aboveRule || t.doubtful || t.padded
	// A row of data may hold a word such as "phone", but then it has digits too.
	if !mayStart || bytes.ContainsAny(r.text[row.start:row.next], "0123456789") {
		return false
	}
	next, found := r.headingsAt(row.start)
	return found && !next.doubtful
}

func (r *Reader) report(t textTable, row row) {
	// Two lines with one comma each may be a sentence, which does run on from one to the next.
	hasRows := len(t.types) > 2 || len(t.types) == 2 && r.delimiter != ','
	for i, cell := range row.cells[:min(len(row.cells), len(t.types))] {
		cell = r.unwrap(cell)
		value := Value{Start: cell.start, End: cell.end, Type: t.types[i], StartsRow: i == 0 && hasRows, Doubtful: t.doubtful}
		if value.isReported() {
			r.visit(value)
		}
	}
}
