package view

import (
	"bytes"
	"strings"
)

// sniffDelimiter picks the separator that the first lines have most of, since
// spreadsheets in much of the world write semicolons.
func sniffDelimiter(b []byte) byte {
	var counts [256]int
	quoted := false
	for _, c := range b[:min(len(b), SniffLen)] {
		if quoted = quoted != (c == '"'); !quoted {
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

var (
	quotedCell = guard{quote: quoteCell, wrap: func(_ *recorder, t editedToken) (string, string) {
		return formulaMark(t.Output), ""
	}}
	bareCell = guard{quote: quoteCell, wrap: wrapCell}
	// A bare cell with a quote in it cannot be put in quotes as it stands.
	strayCell = guard{
		quote: func(r *recorder, text string, _ []byte) string {
			return r.escapeRunes(text, &needsQuotes, func(rune) string { return filler })
		},
		wrap: func(_ *recorder, t editedToken) (string, string) {
			if t.first("") == '"' {
				return filler, ""
			}
			return formulaMark(t.Output), ""
		},
	}
	// Every common delimiter is here, so that a wrong guess adds no cell.
	needsQuotes = setOf(",;|\t\r\n\"")
)

func (s *scanner) csv(delimiter byte) {
	b := s.src
	cellEnds := lineEnds
	cellEnds[delimiter] = true
	declaring := !s.dry
	for i := 0; i < len(b) && !s.done; i++ {
		start, afterQuotes, from := i, b[i] == '"', s.main.n
		if afterQuotes {
			end := closingQuote(b, i+1)
			s.guarded(i+1, end, quotedCell, func(s *scanner, i, j int) { s.unescape(doubledQuotes, i, j, (*scanner).prose) })
			start = min(end+1, len(b))
		}
		i = cellEnds.find(b, start)
		if cell := b[start:i]; findSpecial(cell, 0, '%') < len(cell) || !s.put(&s.main, start, i) {
			g := bareCell
			if afterQuotes || bytes.IndexByte(cell, '"') >= 0 {
				g = strayCell
			}
			s.guarded(start, i, g, (*scanner).prose)
		}
		s.separate(&s.main)
		endsRow := i == len(b) || lineEnds[b[i]]
		if declaring {
			s.declared.add(bytes.TrimSpace(s.buf[from:s.main.n]))
			declaring = !endsRow || s.main.n == 0
		}
		// The line feed of CRLF, and a blank line, are no cells.
		if s.headings != nil && (i > start || afterQuotes || !endsRow || s.headings.column > 0) {
			s.headings.csvCell(s.main.n, endsRow)
		}
	}
}

func closingQuote(b []byte, i int) int {
	for i = findByte(b, i, '"'); hasPrefix(b[i:], `""`); {
		i = findByte(b, i+2, '"')
	}
	return i
}

func quoteCell(_ *recorder, text string, _ []byte) string { return strings.ReplaceAll(text, `"`, `""`) }

func wrapCell(_ *recorder, t editedToken) (prefix, suffix string) {
	prefix = formulaMark(t.Output)
	// An empty cell alone on its line would be read as no record.
	if t.contains(&needsQuotes) || t.Len() == 0 {
		return `"` + prefix, `"`
	}
	return prefix, ""
}

// formulaMark returns the apostrophe that makes a spreadsheet take an edited
// cell as text. Even a cell that was a formula gets it, as the replacement
// could add to that.
func formulaMark(cell Output) string {
	if strings.IndexByte("=+-@\t\r\n", cell.first(" ")) >= 0 {
		return "'"
	}
	return ""
}

func wholeCell(r *recorder, text string) string {
	text = quoteCell(r, text, nil)
	prefix, suffix := wrapCell(r, editedToken{Output: unpatched([]byte(text))})
	return prefix + text + suffix + "\r\n"
}
