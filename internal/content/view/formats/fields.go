package formats

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/internal/base/table"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const (
	// MaxXMLNames is how many different names the first scan notes. Few
	// vocabularies have more, and a document that does is simply scanned again.
	MaxXMLNames = 255
	// minValue is the length of the shortest value that is still listed once there
	// are detect.MaxSpans of them. Nothing shorter is a secret, and a column of
	// single digits would otherwise take twelve times its size in memory.
	minValue = 6
)

// fields implements [detect.Fields] for a document.
type fields struct {
	document   *Document
	hasColumns bool
	xmlNames   map[string]bool
	// entries is a bit set of the offsets at which an entry starts. It is nil
	// until StartsEntry is first called.
	entries []uint64
}

// Find implements [detect.Fields].
func (f *fields) Find(typeOf func(name []byte) string) []detect.Span {
	finder := &fieldFinder{typeOf: typeOf}
	finder.scan(f.document)
	slices.SortStableFunc(finder.found, func(a, b detect.Span) int { return cmp.Compare(a.Start, b.Start) })
	return finder.found
}

// Declares implements [detect.Fields].
func (f *fields) Declares(typeOf func(name []byte) string) bool {
	if format := f.document.Format; format == media.CSV || format == media.TSV || len(f.xmlNames) > MaxXMLNames {
		return true
	}
	for name := range f.xmlNames {
		if typeOf([]byte(name)) != "" {
			return true
		}
	}
	return false
}

// HasColumns implements [detect.Fields].
func (f *fields) HasColumns() bool { return f.hasColumns }

// StartsEntry implements [detect.Fields].
func (f *fields) StartsEntry(offset int) bool {
	if f.entries == nil {
		f.entries = make([]uint64, len(f.document.lines)>>6+1)
		finder := &fieldFinder{typeOf: func([]byte) string { return "" }, entries: f.entries}
		finder.scan(f.document)
	}
	return offset>>6 < len(f.entries) && f.entries[offset>>6]&(1<<(offset&63)) != 0
}

// noteXMLName records, for Declares, the name of an element or an attribute.
func (s *scanner) noteXMLName(name []byte) {
	if len(name) == 0 || len(name) > table.MaxHeading || len(s.xmlNames) > MaxXMLNames || s.xmlNames[string(name)] {
		return
	}
	if s.xmlNames == nil {
		s.xmlNames = map[string]bool{}
	}
	s.xmlNames[string(name)] = true
}

// fieldFinder is the state of a scan that pairs values with the names that label them.
type fieldFinder struct {
	typeOf func(name []byte) string
	found  []detect.Span
	// entries, unless it is nil, gets a bit for each key and each row of a table.
	entries []uint64

	// lines is the document's text, and main says how far the scan has come in it.
	lines []byte
	main  *stream
	// tables takes the cells of CSV and HTML. xmlTables takes those of XHTML, whose
	// text may hold HTML with tables of its own.
	tables, xmlTables *table.Grid
	// elementType is the type of the XML text that began at elementStart.
	elementType  string
	elementStart int
}

func (f *fieldFinder) scan(d *Document) {
	s := d.newRescanner()
	s.fields = f
	f.lines = d.lines
	f.main = &s.main
	f.tables = table.NewGrid(f.typeOf, f.cell)
	f.xmlTables = table.NewGrid(f.typeOf, f.cell)
	s.scan()
	f.value(f.main, f.elementStart, f.elementType)
	f.tables.Close(f.textSoFar())
	f.xmlTables.Close(f.textSoFar())
}

func (f *fieldFinder) textSoFar() []byte { return f.lines[:f.main.n] }

// typeOfName returns the type of the values that a name labels, or "".
func (f *fieldFinder) typeOfName(name []byte) string {
	name = bytes.TrimSpace(name)
	if len(name) == 0 || len(name) > table.MaxHeading {
		return ""
	}
	return f.typeOf(name)
}

// key takes the text that a stream has gained since the offset from as a JSON key
// or a name in a form. It returns the type of the key's value.
func (f *fieldFinder) key(w *stream, from int) string {
	if w.n > from {
		f.markEntry(from)
	}
	return f.typeOfName(f.lines[from:w.n])
}

// value takes the text that a stream has gained since the offset from as a value.
func (f *fieldFinder) value(w *stream, from int, valueType string) {
	f.add(from, w.textEnd(), valueType)
}

func (f *fieldFinder) cell(v table.Value) {
	if v.StartsRow {
		f.markEntry(v.Start)
	}
	f.add(v.Start, v.End, v.Type)
}

func (f *fieldFinder) add(start, end int, valueType string) {
	if valueType != "" && end > start && (len(f.found) < detect.MaxSpans || end-start >= minValue) {
		f.found = append(f.found, span(start, end, valueType))
	}
}

func (f *fieldFinder) markEntry(offset int) {
	if f.entries != nil {
		setBit(&f.entries, offset)
	}
}

// xmlTag takes a tag. An element's name labels the text up to the next tag.
func (f *fieldFinder) xmlTag(t *tag) {
	f.value(f.main, f.elementStart, f.elementType)
	f.elementStart = f.main.n
	f.elementType = ""
	if !t.closing && !t.selfClosing {
		f.elementType = f.typeOfName(t.name)
	}
	if t.kind&tabular != 0 {
		f.tableTag(f.xmlTables, t)
		if t.selfClosing {
			f.tableTag(f.xmlTables, &tag{name: t.name, closing: true})
		}
	}
}

// tableTag passes a tag of the kind tabular to a grid.
func (f *fieldFinder) tableTag(grid *table.Grid, t *tag) {
	text, name := f.textSoFar(), localName(t.name)
	isTable := ascii.EqualFold(name, "table")
	isRow := ascii.EqualFold(name, "tr")
	isCell := ascii.EqualFold(name, "td", "th")
	switch {
	case isTable && t.closing:
		grid.EndTable(text)
	case isTable:
		grid.StartTable(text)
	case isRow && t.closing:
		grid.EndRow(text)
	case isRow:
		grid.StartRow(text)
	case isCell && t.closing:
		grid.EndCell(text)
	case isCell:
		grid.StartCell(text, table.HTMLCell(ascii.EqualFold(name, "th"), t.colspan, t.rowspan))
	default:
		grid.EndGroup(text)
	}
}

// endEmbeddedTables is called after each value of a JSON, XML or form body. It ends
// the tables that HTML in the value has left open, as an excerpt often does.
func (s *scanner) endEmbeddedTables() {
	if s.nesting == 0 && s.format != media.HTML {
		s.fields.tables.Close(s.fields.textSoFar())
	}
}

func span(start, end int, spanType string) detect.Span {
	return detect.Span{Range: detect.Range{Start: int32(start), End: int32(end)}, Type: spanType}
}
