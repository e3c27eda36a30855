package table

import (
	"bytes"
	"math"
	"slices"
)

const (
	// MaxDepth is how many tables can be inside each other. The text of a deeper
	// table counts as part of the cell that holds it.
	MaxDepth = 64
	// MaxTitleRows is how many padded rows can be above a row of headings.
	MaxTitleRows = 16
	// ToEndOfGroup is the Rows of a cell with rowspan="0".
	ToEndOfGroup = math.MaxInt32
)

// Cell describes a cell that is about to start.
type Cell struct {
	// Header is set for a th element, and for the first row of a CSV file.
	Header bool
	// Columns and Rows say how far the cell spans. Zero means one.
	Columns, Rows int
}

// HTMLCell returns the Cell for a td or th element, given the values of its
// colspan and rowspan attributes. A missing or invalid value means one.
func HTMLCell(header bool, colspan, rowspan []byte) Cell {
	// These limits are those of the HTML standard, section 4.9.11.
	const maxColspan, maxRowspan = 1000, 65534
	cell := Cell{Header: header}
	cell.Columns, _ = parseSpan(colspan, maxColspan)
	rows, valid := parseSpan(rowspan, maxRowspan)
	cell.Rows = rows
	if valid && rows == 0 {
		cell.Rows = ToEndOfGroup
	}
	return cell
}

// parseSpan reads the digits at the start of an attribute, as a browser does.
func parseSpan(attribute []byte, limit int) (n int, valid bool) {
	for _, b := range bytes.TrimPrefix(bytes.TrimSpace(attribute), []byte("+")) {
		if b < '0' || b > '9' {
			break
		}
		n = min(n*10+int(b-'0'), limit)
		valid = true
	}
	return n, valid
}

// Grid places the cells of the tables in one document, and reports them in order.
//
// A parser calls a method for each tag, and passes the text that it has produced
// so far, whose length is the offset of the tag. End tags may be left out, as in HTML.
//
// A table's headings are its first row of more than one cell, and the rows of
// header cells directly below that. A nested table is read on its own, and those
// of its columns that have no header cell take the type of the cell around them.
type Grid struct {
	// PaddedTitles is for CSV, in which a spreadsheet pads a title or the names of
	// groups with empty cells. The rows down to the first that has no such padding can
	// then name columns too, although they are also reported as data.
	PaddedTitles bool

	typeOf TypeFunc
	visit  func(Value)
	// tables holds the open tables, the innermost last.
	tables []openTable
	// tooDeep counts the open tables beyond MaxDepth.
	tooDeep int
}

// NewGrid returns a grid that passes each value to visit. Values do not overlap.
func NewGrid(typeOf TypeFunc, visit func(Value)) *Grid {
	return &Grid{typeOf: typeOf, visit: visit}
}

// openTable is the state of a table whose end has not been reached.
type openTable struct {
	// outerType is the type of the cell that holds this table.
	outerType string
	columns   []column
	// hasHeadings is set once a row of several cells has ended, and hasData once
	// a later row has ended that was not a row of headings.
	hasHeadings, hasData bool
	// pastTitles is set once a row without padding has ended, or too many others.
	pastTitles bool
	// rowNumber counts the rows that have ended.
	rowNumber int
	// coveredUntil holds, for each column, the number of the first row that no
	// cell from above spans.
	coveredUntil []int

	row  openRow
	cell openCell
}

type column struct {
	kind string
	// hasHeader is set when a header cell names the column, wanted or not.
	hasHeader bool
}

type openRow struct {
	isOpen bool
	// cells counts the cells so far, and nextColumn is the column after the last.
	cells, nextColumn int
	// hasDataCell is set once a cell was not a header cell.
	hasDataCell bool
	isPadded    bool
	// headings holds what the cells would say of their columns if this turns out
	// to be a row of headings.
	headings []heading
	// held keeps the values of header cells until it is known that they are data.
	held []Value
}

type heading struct {
	column
	// first and end are the columns [first, end) that the heading spans.
	first, end int
}

type openCell struct {
	isOpen bool
	header bool
	// first and end are the columns [first, end) that the cell spans.
	first, end int
	// start is the offset of the cell's text.
	start int
	// value is the part of the text that has not been reported yet.
	value Value
}

// current returns the table to which a row or a cell belongs, or nil.
func (g *Grid) current() *openTable {
	if len(g.tables) == 0 || g.tooDeep > 0 {
		return nil
	}
	return &g.tables[len(g.tables)-1]
}

// StartTable begins a table. If another is open but none of its cells is, that
// one ends first, as in a browser.
func (g *Grid) StartTable(text []byte) {
	if t := g.current(); t != nil && !t.cell.isOpen {
		g.EndTable(text)
	}
	if len(g.tables) == MaxDepth {
		g.tooDeep++
		return
	}
	inner := openTable{pastTitles: !g.PaddedTitles}
	if outer := g.current(); outer != nil {
		g.reportCell(outer, text)
		g.releaseHeld(outer)
		inner.outerType = outer.cell.value.Type
	}
	g.tables = append(g.tables, inner)
}

// EndTable ends the innermost table. The cell that holds it goes on.
func (g *Grid) EndTable(text []byte) {
	if g.tooDeep > 0 {
		g.tooDeep--
		return
	}
	if len(g.tables) == 0 {
		return
	}
	g.EndRow(text)
	g.tables = g.tables[:len(g.tables)-1]
	if outer := g.current(); outer != nil {
		outer.cell.value.Start = len(text)
	}
}

// Close ends every table that is still open.
func (g *Grid) Close(text []byte) {
	for len(g.tables) > 0 {
		g.EndTable(text)
	}
}

// EndGroup takes a start or end tag of thead, tbody or tfoot. No cell spans past one.
func (g *Grid) EndGroup(text []byte) {
	g.EndRow(text)
	if t := g.current(); t != nil {
		t.coveredUntil = t.coveredUntil[:0]
	}
}

// StartRow begins a row. It matters only for a row that has no cell of its own,
// since a cell begins a row where none is open.
func (g *Grid) StartRow(text []byte) {
	g.EndRow(text)
	if t := g.current(); t != nil {
		t.row.isOpen = true
	}
}

// EndRow ends the open row, if there is one.
func (g *Grid) EndRow(text []byte) {
	g.EndCell(text)
	t := g.current()
	if t == nil || !t.row.isOpen {
		return
	}
	if t.isHeadingRow() {
		t.applyHeadings()
	} else {
		g.releaseHeld(t)
		t.hasData = t.hasData || t.hasHeadings && t.row.cells > 0
		if t.hasHeadings && !t.pastTitles {
			t.row.headings = slices.DeleteFunc(t.row.headings, func(h heading) bool { return h.kind == "" })
			t.nameColumns()
		}
	}
	t.pastTitles = t.pastTitles || t.row.cells > 1 && !t.row.isPadded || t.rowNumber >= MaxTitleRows
	t.hasHeadings = t.hasHeadings || t.row.cells > 1
	t.rowNumber++
	t.row = openRow{headings: t.row.headings[:0], held: t.row.held[:0]}
}

// StartCell begins a cell in the next column that no cell from above spans.
func (g *Grid) StartCell(text []byte, cell Cell) {
	g.EndCell(text)
	t := g.current()
	if t == nil {
		return
	}
	first, end := t.place(cell)
	value := Value{
		Start:     len(text),
		Type:      t.typeOfColumn(first),
		StartsRow: t.hasHeadings && t.row.cells == 0,
	}
	t.cell = openCell{isOpen: true, header: cell.Header, first: first, end: end, start: len(text), value: value}
	t.row.isOpen = true
	t.row.cells++
	t.row.nextColumn = end
	if !cell.Header {
		t.row.hasDataCell = true
		g.releaseHeld(t)
	}
}

// EndCell ends the open cell, if there is one.
func (g *Grid) EndCell(text []byte) {
	t := g.current()
	if t == nil || !t.cell.isOpen {
		return
	}
	g.reportCell(t, text)
	cell := &t.cell
	cell.isOpen = false
	if !t.pastTitles && cell.first > 0 && len(bytes.TrimSpace(text[cell.start:])) == 0 {
		t.row.isPadded = true
	}
	if cell.first < MaxColumns && (!t.hasHeadings || !t.pastTitles || !t.row.hasDataCell) {
		named := column{kind: g.typeOf.of(text[cell.start:]), hasHeader: cell.header}
		t.row.headings = append(t.row.headings, heading{named, cell.first, cell.end})
	}
}

// reportCell reports the text that the open cell has gained.
func (g *Grid) reportCell(t *openTable, text []byte) {
	value := t.cell.value
	value.Start, value.End = trim(text, value.Start, len(text))
	if !value.isReported() {
		return
	}
	t.cell.value.StartsRow = false
	if t.row.hasDataCell {
		g.visit(value)
	} else {
		t.row.held = append(t.row.held, value)
	}
}

func (g *Grid) releaseHeld(t *openTable) {
	for _, value := range t.row.held {
		g.visit(value)
	}
	t.row.held = t.row.held[:0]
}

// place returns the columns [first, end) of the next cell, and notes the rows that it covers.
func (t *openTable) place(cell Cell) (first, end int) {
	first = t.row.nextColumn
	for first < len(t.coveredUntil) && t.coveredUntil[first] > t.rowNumber {
		first++
	}
	end = min(first+max(cell.Columns, 1), MaxColumns)
	if cell.Rows > 1 {
		t.coveredUntil = extend(t.coveredUntil, end)
		for i := first; i < end; i++ {
			t.coveredUntil[i] = t.rowNumber + min(cell.Rows, math.MaxInt-t.rowNumber)
		}
	}
	return first, end
}

func (t *openTable) typeOfColumn(i int) string {
	if i < len(t.columns) && t.columns[i] != (column{}) {
		return t.columns[i].kind
	}
	return t.outerType
}

// isHeadingRow reports whether the row that is ending names the columns.
func (t *openTable) isHeadingRow() bool {
	row := &t.row
	switch {
	case len(row.headings) == 0:
		return false
	case !t.hasHeadings && row.cells == 1:
		// A single cell is a title, unless it is the header of a single column.
		return !row.hasDataCell && row.nextColumn == 1
	case !t.hasHeadings:
		return true
	case row.hasDataCell:
		return false
	case !t.hasData:
		return true
	}
	// Further down, header cells usually hold a subtitle or a total. They start
	// a new part of the table only if they have a heading that is wanted.
	return row.cells > 1 && slices.ContainsFunc(row.headings, func(h heading) bool { return h.kind != "" })
}

// applyHeadings takes a row of headings.
func (t *openTable) applyHeadings() {
	if t.hasData || !t.hasHeadings && !t.row.hasDataCell && t.row.cells > 1 {
		t.columns = t.columns[:0]
		t.hasData = false
	}
	t.nameColumns()
}

// nameColumns names the columns after the row's cells. A heading that is not wanted
// leaves the one above it in force, so that "Home" under "Phone" is still a phone.
func (t *openTable) nameColumns() {
	for _, h := range t.row.headings {
		if h.column == (column{}) {
			continue
		}
		t.columns = extend(t.columns, h.end)
		for i := h.first; i < h.end; i++ {
			if h.kind != "" || t.columns[i].kind == "" {
				t.columns[i] = h.column
			}
		}
	}
}

// extend pads a list with zero values to a length of at least n.
func extend[T any](list []T, n int) []T {
	return append(list, make([]T, max(n-len(list), 0))...)
}
