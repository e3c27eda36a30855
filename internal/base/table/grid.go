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
// header cells directly below that. In a table without header cells, the row below
// one that spans columns can name them too. A nested table is read on its own, and those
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
	// coveredUntil holds, for each column, the number of the first row that no cell from above spans.
	coveredUntil []int
	// rowNumber counts the rows that have ended.
	rowNumber int
	// hasHeadings is set once a row of several cells has ended, and hasData once a later row of data has.
	hasHeadings, hasData bool
	hasHeaderCell        bool
	// belowGroups is set when the row above names groups of columns, so that more headings may follow.
	belowGroups bool

	row  openRow
	cell openCell
}

type column struct {
	kind string
	// hasHeader is set when a header cell names the column, whether or not it is wanted.
	hasHeader bool
	// isGroup is set when its heading spans several columns.
	isGroup bool
}

func (c column) isWanted() bool { return c.kind != "" }

type openRow struct {
	isOpen bool
	// cells counts the cells so far, and nextColumn is the column after the last.
	cells, nextColumn int
	hasDataCell       bool
	// hasGroup is set once a cell spans several columns, or is padding under PaddedTitles.
	hasGroup bool
	// names holds what the cells would say of their columns if this turns out to be a row of headings.
	names []column
}

type openCell struct {
	Cell
	isOpen bool
	// column is the cell's first column, and start the offset of its text.
	column, start int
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

// StartTable begins a table. If another is open but none of its cells is, that one ends first, as in a browser.
func (g *Grid) StartTable(text []byte) {
	if t := g.current(); t != nil && !t.cell.isOpen {
		g.EndTable(text)
	}
	if len(g.tables) == MaxDepth {
		g.tooDeep++
		return
	}
	var inner openTable
	if outer := g.current(); outer != nil {
		g.report(&outer.cell, text)
		inner.outerType = outer.cell.value.Type
	}
	g.tables = append(g.tables, inner)
}

// EndTable ends the innermost table. The cell that holds it goes on.
func (g *Grid) EndTable(text []byte) {
	if g.current() == nil {
		g.tooDeep = max(g.tooDeep-1, 0)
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

// StartRow begins a row. It matters only for a row without cells, since a cell begins one where none is open.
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
	t.nameColumns()
	t.belowGroups = t.row.hasGroup && (!t.hasHeadings || t.belowGroups) && t.rowNumber < MaxTitleRows
	t.hasHeadings = t.hasHeadings || t.row.cells > 1
	t.rowNumber++
	t.row = openRow{names: t.row.names[:0]}
}

// StartCell begins a cell in the next column that no cell from above spans.
func (g *Grid) StartCell(text []byte, cell Cell) {
	g.EndCell(text)
	t := g.current()
	if t == nil {
		return
	}
	first := t.place(cell)
	value := Value{Start: len(text), Type: t.outerType, StartsRow: t.hasHeadings && t.row.cells == 0}
	above := t.columnOf(first)
	switch {
	case cell.Header && (!t.hasHeadings || t.belowGroups && above.isGroup):
		value.Type = "" // This cell is a heading itself.
	case above.kind != "" || above.hasHeader:
		value.Type = above.kind
	}
	t.cell = openCell{Cell: cell, isOpen: true, column: first, start: len(text), value: value}
	t.row.isOpen = true
	t.row.cells++
	t.hasHeaderCell = t.hasHeaderCell || cell.Header
	t.row.hasDataCell = t.row.hasDataCell || !cell.Header
}

// EndCell ends the open cell, if there is one.
func (g *Grid) EndCell(text []byte) {
	t := g.current()
	if t == nil || !t.cell.isOpen {
		return
	}
	cell, row := &t.cell, &t.row
	g.report(cell, text)
	cell.isOpen = false
	mayBeHeading := !t.hasHeadings || !row.hasDataCell || t.belowGroups && (g.PaddedTitles || !t.hasHeaderCell)
	if !mayBeHeading {
		return
	}
	heading := bytes.TrimSpace(text[cell.start:])
	row.hasGroup = row.hasGroup || cell.Columns > 1 || g.PaddedTitles && cell.column > 0 && len(heading) == 0
	name := column{kind: g.typeOf.of(heading), hasHeader: cell.Header, isGroup: cell.Columns > 1}
	row.names = extend(row.names, row.nextColumn)
	for i := cell.column; i < row.nextColumn; i++ {
		row.names[i] = name
	}
}

// report passes on the text that a cell has gained.
func (g *Grid) report(cell *openCell, text []byte) {
	value := cell.value
	value.Start, value.End = trim(text, value.Start, len(text))
	if value.isReported() {
		g.visit(value)
		cell.value.StartsRow = false
	}
}

// place returns the first column of the next cell, and notes the columns and rows that it covers.
func (t *openTable) place(cell Cell) int {
	first := t.row.nextColumn
	for first < len(t.coveredUntil) && t.coveredUntil[first] > t.rowNumber {
		first++
	}
	t.row.nextColumn = min(first+max(cell.Columns, 1), MaxColumns)
	if cell.Rows > 1 {
		t.coveredUntil = extend(t.coveredUntil, t.row.nextColumn)
		for i := first; i < t.row.nextColumn; i++ {
			t.coveredUntil[i] = t.rowNumber + min(cell.Rows, math.MaxInt-t.rowNumber)
		}
	}
	return first
}

// columnOf returns the column that labels the latest cell, given its first one.
// A cell that spans several takes the first wanted heading among them, unless it
// starts the row, where it is usually a subtitle.
func (t *openTable) columnOf(first int) column {
	if first >= len(t.columns) {
		return column{}
	}
	spanned := t.columns[first:min(t.row.nextColumn, len(t.columns))]
	if i := slices.IndexFunc(spanned, column.isWanted); i > 0 && first > 0 {
		return spanned[i]
	}
	return spanned[0]
}

// nameColumns takes the headings of the row that is ending, if it has any.
func (t *openTable) nameColumns() {
	row := &t.row
	switch {
	case !t.hasHeadings && row.cells == 1 && (row.hasDataCell || row.nextColumn > 1):
		// A single cell is a title, unless it is the header of a single column.
		return
	case !t.hasHeadings && row.cells > 1 && !row.hasDataCell:
		t.columns = t.columns[:0]
	case t.hasHeadings && row.hasDataCell:
		t.hasData = true
		// Below the names of groups, a row of data cells may hold the real headings.
		if !t.belowGroups || len(row.names) < row.nextColumn {
			return
		}
	case t.hasData:
		// Further down, header cells usually hold a subtitle or a total. They
		// start a new part of the table only if they have a heading that is wanted.
		if row.cells < 2 || !slices.ContainsFunc(row.names, column.isWanted) {
			return
		}
		t.columns = t.columns[:0]
	}
	// A heading that is not wanted leaves the one above it in force, so that "Home" under "Phone" is still a phone.
	t.columns = extend(t.columns, len(row.names))
	for i, name := range row.names {
		if name.kind != "" || t.columns[i].kind == "" && name.hasHeader {
			t.columns[i] = name
		}
	}
}
