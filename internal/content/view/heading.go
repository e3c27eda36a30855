package view

import (
	"bytes"
	"math"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const (
	// maxColumns is how many columns of a table have headings.
	maxColumns = 1024
	// maxHeading is the length in bytes of the longest heading.
	maxHeading = 80
	// maxHeadings is how many different headings one body has.
	maxHeadings = math.MaxUint16
	// nameHeader is about what a list and a map spend on a heading.
	nameHeader = 80
	// pageSteps is how many steps of text share a page of labels.
	pageSteps = 2 << 10
)

// labels holds an index into the names for every detect.HeadingStep bytes of a
// stream. Its low and high bytes are kept apart, in pages that exist only where
// they are not zero: most bodies have few names.
type labels [2][]*[pageSteps]uint8

func (l *labels) at(offset int) (id uint16) {
	step := stepAt(offset)
	for i, pages := range l {
		if n := step / pageSteps; n < len(pages) && pages[n] != nil {
			id |= uint16(pages[n][step%pageSteps]) << (8 * i)
		}
	}
	return id
}

// headings notes which column heading or XML name each part of the text is under.
// In a search, its names are the types of the wanted ones.
type headings struct {
	owner      *View
	search     *fieldSearch
	main, side labels
	names      []string
	index      map[string]uint16

	// columns holds the headings in the table's first row.
	columns []uint16
	// column is the next in this row, which has had so many cells.
	row, column, cells int
	// The open cell, or XML text, began at start and spans so many columns.
	start, span int
	element     uint16
}

// heading implements detect.Content.Heading. The first call scans the body again.
func (v *View) heading(offset int) string {
	if v.format == HTML && offset >= v.mainLen {
		return ""
	}
	if v.headings == nil {
		v.headings = v.followNames(nil)
	}
	h := v.headings
	if offset >= v.mainLen {
		return h.names[h.side.at(offset-v.mainLen)]
	}
	return h.names[h.main.at(offset)]
}

// followNames scans the body again, to make labels or else for a search.
func (v *View) followNames(search *fieldSearch) *headings {
	s, h := v.scanner, &headings{owner: v, search: search, names: []string{""}, index: map[string]uint16{"": 0}}
	if s.headings = h; v.source.overwritten() {
		v.source.restore(s.buf)
		v.rebuildText() // a dry run would not have the text of headings
	} else {
		s.startDryRun()
		s.document(v.format)
		s.separate(&s.main)
	}
	h.closeCell()
	h.xmlTag(0)
	s.headings = nil
	return h
}

// stepAt numbers the first step at or after an offset.
func stepAt(offset int) int { return (offset + detect.HeadingStep - 1) / detect.HeadingStep }

// intern returns the index of a name, which is 0 if it labels nothing.
func (h *headings) intern(name []byte) uint16 {
	if name = bytes.TrimSpace(name); len(name) == 0 || len(name) > maxHeading {
		return 0
	}
	if h.search != nil {
		if name = []byte(h.search.typeOf(name)); len(name) == 0 {
			return 0
		}
	}
	id, known := h.index[string(name)]
	if !known && len(h.names) <= maxHeadings && h.owner.take(nameHeader+len(name)) {
		id = uint16(len(h.names))
		h.names = append(h.names, string(name))
		h.index[h.names[id]] = id
	}
	return id
}

// put takes what a stream has gained since it had start bytes, as a value of the name id.
func (h *headings) put(w *stream, id uint16, start int) {
	if h.search != nil {
		h.addField(w, id, start)
		return
	}
	l, end := &h.main, w.len()
	if w == &h.owner.scanner.side {
		l = &h.side
	}
	for i, part := range [...]uint8{uint8(id), uint8(id >> 8)} {
		for step := stepAt(start); part != 0 && step < stepAt(end); step++ {
			n := step / pageSteps
			for len(l[i]) <= n {
				l[i] = append(l[i], nil)
			}
			if l[i][n] == nil {
				if !h.owner.take(pageSteps) {
					return
				}
				l[i][n] = new([pageSteps]uint8)
			}
			l[i][n][step%pageSteps] = part
		}
	}
}

// closeCell ends the open cell, if there is one.
func (h *headings) closeCell() {
	switch s := h.owner.scanner; {
	case h.span == 0:
	case h.row == 0:
		id := h.intern(s.buf[h.start:s.main.n])
		for range min(h.span, maxColumns-len(h.columns)) {
			h.columns = append(h.columns, id)
		}
	case h.column < len(h.columns):
		if h.column == 0 && len(h.columns) > 1 {
			h.addEntry(&s.main, h.start)
		}
		h.put(&s.main, h.columns[h.column], h.start)
	}
	h.column, h.span = h.column+h.span, 0
}

// endRow passes over a first row of one cell, which is a title.
func (h *headings) endRow() {
	if h.row > 0 || h.cells > 1 {
		h.row++
	} else {
		h.columns = h.columns[:0]
	}
	h.column, h.cells = 0, 0
}

// csvCell takes the cell that ends at an offset of the text.
func (h *headings) csvCell(end int, endsRow bool) {
	h.span = 1
	h.closeCell()
	if h.start = end; endsRow {
		h.row, h.column = h.row+1, 0
	}
}

// tableTag takes a start or end tag of an HTML table. A table inside a cell ends the outer one's headings.
func (h *headings) tableTag(t *tag, opens bool, at int) {
	h.closeCell()
	switch {
	case equalFold(t.name, "table"):
		h.columns, h.row, h.column, h.cells = h.columns[:0], 0, 0, 0
	case equalFold(t.name, "tr"):
		h.endRow()
	case opens:
		span, _ := number(t.colspan, 0, 4, 10)
		h.start, h.span, h.cells = at, max(int(span), 1), h.cells+1
	}
}

// xmlTag takes a tag. What follows it is under the name id.
func (h *headings) xmlTag(id uint16) {
	w := &h.owner.scanner.main
	h.put(w, h.element, h.start)
	h.element, h.start = id, w.n
}

// declare takes the name of an XML element or attribute, and returns its index if names are followed.
func (s *scanner) declare(name []byte) uint16 {
	if s.headings != nil {
		return s.headings.intern(name)
	}
	if !s.dry {
		s.declared.add(name)
	}
	return 0
}
