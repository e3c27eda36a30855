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
	// done is the offset of the first line that has not been read.
	done int
	// cells is the buffer of the latest row that was split.
	cells []extent
}

// NewReader returns a reader that passes each value to visit.
func NewReader(text []byte, delimiter byte, typeOf TypeFunc, visit func(Value)) *Reader {
	return &Reader{text: text, delimiter: delimiter, typeOf: typeOf, visit: visit}
}

// ReadBelow reads the table whose headings are on the line at an offset, if there is one.
func (r *Reader) ReadBelow(at int) {
	if at < r.done {
		return
	}
	t, found := r.headingsAt(r.lineStart(at))
	if found {
		r.done = r.readRows(t)
	} else {
		r.done = nextLine(r.text, at)
	}
}

// ReadAround reads the table that has a cell at an offset, if there is one. It
// may read other tables above that one.
func (r *Reader) ReadAround(at int) {
	if at < r.done {
		return
	}
	for r.done = r.blockStart(at); r.done <= at && r.done < len(r.text); {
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
	for strays := 0; start > r.done && strays <= MaxStrayLines; {
		if bytes.Count(line, []byte(`"`))%2 == 1 {
			// A quoted cell may hold any lines, so nothing shows where the table starts.
			return r.done
		}
		line = previousLine(r.text, start)
		switch {
		case len(bytes.TrimSpace(line)) == 0:
			return start
		case bytes.IndexByte(line, r.delimiter) < 0:
			strays++
		default:
			strays = 0
		}
		start -= len(line)
	}
	return start
}

// readRows reports the rows of a table, and returns the offset after the last one.
func (r *Reader) readRows(t textTable) int {
	// strays holds the offsets of the lines that are rows only if a clear row follows.
	var strays []int
	end := t.body
	for at := t.body; at < len(r.text) && len(strays) <= MaxStrayLines; {
		row := r.split(at, t.syntax)
		switch {
		case row.isBlank(), r.startsAnotherTable(t, row, len(strays) > 0):
			return end
		case isRule(r.text[row.start:row.next]):
			if len(strays) == 0 {
				end = row.next
			}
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
func (r *Reader) startsAnotherTable(t textTable, row row, afterStray bool) bool {
	width := len(t.types)
	misfit := row.used > width || afterStray && !row.fills(width)
	aboveRule := r.delimiter == '|' && isMarkdownRule(r.text[row.next:nextLine(r.text, row.next)])
	if !row.hasDelimiter || !misfit && !t.doubtful && !aboveRule {
		return false
	}
	// A row of data may hold a word such as "phone", but then it has digits too.
	if bytes.ContainsAny(r.text[row.start:row.next], "0123456789") {
		return false
	}
	other := r.withOwnBuffer()
	next, found := other.headingsAt(row.start)
	return found && !next.doubtful
}

// withOwnBuffer returns a reader that can split a row without overwriting the latest one.
func (r *Reader) withOwnBuffer() Reader {
	other := *r
	other.cells = nil
	return other
}

// reportStrays reports those of the lines at some offsets that are short rows.
// The cells of a row that is too long cannot be matched with their headings.
func (r *Reader) reportStrays(t textTable, offsets []int) {
	other := r.withOwnBuffer()
	for _, at := range offsets {
		if row := other.split(at, t.syntax); row.used <= len(t.types) {
			r.report(t, row)
		}
	}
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
