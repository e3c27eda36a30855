package formats

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/base/table"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

// commonestDelimiter returns the delimiter that the start of a CSV file has most
// of. Spreadsheets in much of the world write semicolons.
func commonestDelimiter(b []byte) byte {
	var counts [256]int
	quoted := false
	for _, c := range b[:min(len(b), media.SniffLen)] {
		if c == '"' {
			quoted = !quoted
		} else if !quoted {
			counts[c]++
		}
	}
	best := byte(',')
	for _, c := range []byte(";\t") {
		if counts[c] > counts[best] {
			best = c
		}
	}
	return best
}

// csv puts each cell of the source on a line of its own.
func (s *scanner) csv(delimiter byte) {
	b := s.src
	cellEnds := ascii.NewSet("\r\n" + string(delimiter))
	s.hasColumns = true
	if s.fields != nil {
		s.fields.tables.PaddedTitles = true
		s.fields.tables.StartTable(nil)
	}
	isFirstRow := true
	for i := ascii.LineEnds.Skip(b, 0); i < len(b) && !s.done; i = ascii.LineEnds.Skip(b, i) {
		for {
			if s.fields != nil {
				s.fields.tables.StartCell(s.fields.textSoFar(), table.Cell{Header: isFirstRow})
			}
			i = s.csvCell(i, cellEnds)
			if i == len(b) || b[i] != delimiter || s.done {
				break
			}
			i++
		}
		if s.fields != nil {
			s.fields.tables.EndRow(s.fields.textSoFar())
		}
		isFirstRow = false
	}
}

// csvCell reads the cell that begins at i, and returns its end. Like a spreadsheet,
// it accepts text after the closing quote, and quotes in a cell that begins with none.
func (s *scanner) csvCell(i int, cellEnds *ascii.Set) int {
	b := s.src
	context := BareCell
	if i < len(b) && b[i] == '"' {
		end := closingQuote(b, i+1)
		s.withinEscaped(QuotedCell, escape.DoubledQuotes, i+1, end, (*scanner).prose)
		i = min(end+1, len(b))
		context = StrayCell
	}
	end := cellEnds.Find(b, i)
	switch cell := b[i:end]; {
	case !hasSpecial(cell) && s.main.fits(len(cell)):
		s.put(&s.main, i, end)
	case bytes.IndexByte(cell, '"') >= 0:
		s.within(StrayCell, i, end, (*scanner).prose)
	default:
		s.within(context, i, end, (*scanner).prose)
	}
	s.endLine(&s.main)
	return end
}

func closingQuote(b []byte, i int) int {
	i = ascii.FindByte(b, i, '"')
	for ascii.HasPrefix(b[i:], `""`) {
		i = ascii.FindByte(b, i+len(`""`), '"')
	}
	return i
}
