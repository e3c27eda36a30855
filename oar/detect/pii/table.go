package pii

import (
	"bytes"
	"sort"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// A table in plain text has rows of up to maxRow bytes, and headings for its first maxColumns.
const maxRow, maxColumns = 2048, 64

var (
	delimiter   = scan.NewSet(",;|\t")
	cellPadding = scan.NewSet(" \"'`*")
	ruleByte    = scan.NewSet("+=|: \r-")
	numberByte  = scan.NewSet("0-9 ()+.\"-")
)

// table follows the rows of a table that only its delimiters mark, as in
// Markdown or in CSV that is served as plain text.
type table struct {
	// The latest line that was looked at is text[start:end].
	start, end int
	delimiter  byte
	// width counts its delimiters, and is 0 if it is no row.
	width int
	// heading is the start of the table's first row, and columns what that says once parsed is set.
	heading int
	parsed  bool
	columns columns
}

// columns holds what a row of headings says of each column.
type columns [maxColumns]cue

func (c *columns) parse(row []byte, mark byte) {
	*c = columns{}
	for column, start, end := 0, 0, 0; end <= len(row) && column < maxColumns; end++ {
		if end == len(row) || row[end] == mark && bytes.Count(row[start:end], []byte(`"`))%2 == 0 {
			c[column] = headingCue(row[max(start, end-maxLabelBytes):end])
			column, start = column+1, end+1
		}
	}
}

func (c *columns) at(column int) cue {
	if column >= maxColumns {
		return cue{}
	}
	return c[column]
}

// heading returns what a column's heading, or an XML name, says of the value that starts at an offset.
func (s *search) heading(at int) cue {
	text := s.content.Text
	if name := s.markedHeading(at); name != "" {
		var buffer [maxLabelBytes]byte
		return headingCue(buffer[:copy(buffer[:], name)])
	}
	edge := cellPadding.SkipBack(text, at, at-maxWord) - 1
	mark := scan.Byte(text, edge)
	if mark == ',' || mark == '(' {
		if found := s.insert.cueAt(text, at); found.is(headed) {
			return found
		}
	}
	if edge < 0 || mark == '\n' {
		mark = scan.Byte(text, numberByte.Skip(text, at, at+maxWord))
	}
	if !delimiter[mark] {
		return cue{}
	}
	return s.table.cueAt(text, at, mark)
}

// markedHeading returns the heading that the format gives to a value at the start of its line.
func (s *search) markedHeading(at int) string {
	if s.content.Fields == nil || !s.content.Fields.HasColumns() {
		return ""
	}
	if line := scan.Blank.SkipBack(s.content.Text, at, at-maxLabelBytes); line > 0 && s.content.Text[line-1] != '\n' {
		return ""
	}
	if !s.hasFields {
		s.hasFields = true
		s.fields = s.content.Fields.Find(func(name []byte) string { return string(name) })
	}
	i := sort.Search(len(s.fields), func(i int) bool { return int(s.fields[i].Start) > at })
	if i == 0 || int(s.fields[i-1].End) <= at {
		return ""
	}
	return s.fields[i-1].Type
}

func headingCue(name []byte) cue {
	found, _ := readLabel(name, 0, len(name))
	return found.with(headed, found.topic != noTopic)
}

func (t *table) cueAt(text []byte, at int, mark byte) cue {
	if at >= t.end {
		t.moveTo(text, at, mark)
	}
	if t.width == 0 || t.heading == t.start || mark != t.delimiter || at < t.start {
		return cue{}
	}
	if !t.parsed {
		t.columns.parse(text[t.heading:indexFrom(text, t.heading, '\n')], mark)
		t.parsed = true
	}
	column := countDelimiters(text[t.start:at], mark)
	// What comes before a first cell is the row above. Lines with one comma each may be prose.
	return t.columns.at(column).with(headed, column == 0 && (t.width > 1 || mark != ','))
}

// moveTo takes the line at an offset as a row, and looks above it for the first
// line of the same width, past rules such as "----+----". It reads no line twice.
func (t *table) moveTo(text []byte, at int, mark byte) {
	seen, width := t.end, t.width
	t.start, t.end, t.width = lineStart(text, at), indexFrom(text, at, '\n'), 0
	if t.start < 0 || t.end-t.start > maxRow {
		return
	}
	t.width = countDelimiters(text[t.start:t.end], mark)
	first, top := t.start, t.start
	for top > 0 && top-1 != seen {
		above := lineStart(text, top-1)
		if above < 0 {
			break
		}
		if line := text[above : top-1]; !isRule(line) {
			if countDelimiters(line, mark) != t.width {
				break
			}
			first = above
		}
		top = above
	}
	if top-1 != seen || width != t.width || mark != t.delimiter {
		t.heading, t.delimiter, t.parsed = first, mark, false
	}
}

func isRule(line []byte) bool { return ruleByte.All(line) && bytes.ContainsAny(line, "-=") }

// lineStart returns the start of the line at an offset, or -1 if that is over maxRow away.
func lineStart(text []byte, at int) int {
	floor := max(at-maxRow, 0)
	if n := bytes.LastIndexByte(text[floor:at], '\n'); n >= 0 || floor == 0 {
		return floor + n + 1
	}
	return -1
}

// indexFrom returns the offset of the next b, or the end of the text.
func indexFrom(text []byte, at int, b byte) int {
	if n := bytes.IndexByte(text[at:], b); n >= 0 {
		return at + n
	}
	return len(text)
}

// countDelimiters counts those that are outside quotes.
func countDelimiters(row []byte, mark byte) (n int) {
	for i := 0; i < len(row); i++ {
		quote := indexFrom(row, i, '"')
		n += bytes.Count(row[i:quote], []byte{mark})
		if i = quote; quote < len(row) {
			i = indexFrom(row, quote+1, '"')
		}
	}
	return n
}
