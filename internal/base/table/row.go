package table

import (
	"bytes"
	"slices"
)

// syntax holds the ways in which tables with pipes differ from each other.
type syntax struct {
	// bordered is set when the headings start with a pipe.
	bordered bool
	// ruled is set when a rule follows the headings, as in Markdown, where
	// quotation marks are ordinary text.
	ruled bool
}

// extent is the range [start, end) of the text.
type extent struct{ start, end int }

// row is one row of a table in plain text. A quoted cell may make it longer than a line.
type row struct {
	// start is the offset of the row, and next that of the one after it.
	start, next int
	// cells holds the first MaxColumns cells, without the white space around them.
	cells []extent
	// used counts the cells up to the last one that is not empty.
	used         int
	hasDelimiter bool
	// spaced is set when a space follows a comma or a semicolon, as in a sentence.
	spaced bool
}

func (r row) isBlank() bool { return r.used == 0 && !r.hasDelimiter }

// fills reports whether the row has a cell for each of so many columns, and only empty ones after them.
func (r row) fills(width int) bool { return r.used <= width && width <= len(r.cells) }

// split reads the row at an offset.
func (r *Reader) split(start int, s syntax) row {
	text := r.text
	result := row{start: start, next: nextLine(text, start)}
	at := start
	if first, _ := trim(text, start, result.next); first < result.next && text[first] == '|' && (s.bordered || s.ruled && first == start) {
		at = first + 1
		result.hasDelimiter = true
	}
	for {
		from := at
		if !s.ruled {
			at = r.skipQuoted(at)
		}
		if at > result.next {
			result.next = nextLine(text, at)
		}
		at = r.nextDelimiter(at, result.next)
		result.add(text, from, at)
		if at == result.next {
			break
		}
		at++
		result.hasDelimiter = true
		result.spaced = result.spaced || skipSpaces(text, at) > at && (r.delimiter == ',' || r.delimiter == ';')
	}
	return result
}

func (r *row) add(text []byte, start, end int) {
	if len(r.cells) == MaxColumns {
		return
	}
	start, end = trim(text, start, end)
	r.cells = append(r.cells, extent{start, end})
	if start < end {
		r.used = len(r.cells)
	}
}

// nextDelimiter returns the offset of the first delimiter in [at, end), or end.
// A pipe that a backslash escapes is text.
func (r *Reader) nextDelimiter(at, end int) int {
	for {
		n := bytes.IndexByte(r.text[at:end], r.delimiter)
		if n < 0 {
			return end
		}
		backslashes := n - len(bytes.TrimRight(r.text[at:at+n], `\`))
		at += n
		if r.delimiter != '|' || backslashes%2 == 0 {
			return at
		}
		at++
	}
}

// skipQuoted returns the offset after the closing quotation mark of the cell at
// an offset. It returns that same offset if the cell is not properly quoted, so
// that a stray mark does not swallow the rows below.
func (r *Reader) skipQuoted(start int) int {
	text := r.text
	at := skipSpaces(text, start)
	if at == len(text) || text[at] != '"' {
		return start
	}
	for at++; ; {
		n := bytes.IndexByte(text[at:], '"')
		if n < 0 {
			return start
		}
		escaped := text[at+n-1] == '\\'
		at += n + 1
		after := skipSpaces(text, at)
		switch {
		case after == len(text) || text[after] == r.delimiter || text[after] == '\r' || text[after] == '\n':
			return at
		case escaped:
		case text[at] == '"':
			at++
		default:
			return start
		}
	}
}

// unwrap takes off the pairs of quotation marks, backticks or stars around a cell.
func (r *Reader) unwrap(cell extent) extent {
	for cell.end-cell.start >= 2 {
		mark := r.text[cell.start]
		if mark != r.text[cell.end-1] || mark != '"' && mark != '`' && mark != '*' {
			break
		}
		cell.start, cell.end = trim(r.text, cell.start+1, cell.end-1)
	}
	return cell
}

// looksLikeProseOrCode reports whether a row is spaced or punctuated as headings are not.
func (r *Reader) looksLikeProseOrCode(row row) bool {
	line := r.text[row.start:row.next]
	isArgumentList := isSpace(line[0]) && bytes.HasSuffix(bytes.TrimSpace(line), []byte(","))
	if row.spaced || isArgumentList || line[0] == '\t' && r.delimiter == '\t' || bytes.Contains(line, []byte(" || ")) {
		return true
	}
	return slices.ContainsFunc(row.cells, func(e extent) bool {
		cell := r.text[e.start:e.end]
		if len(cell) == 0 || cell[0] == '"' {
			return false
		}
		unbalanced := bytes.Count(cell, []byte("(")) != bytes.Count(cell, []byte(")"))
		return unbalanced || bytes.ContainsAny(cell, "!,:;<=>[]^{}~\t") || cell[0] == '/' || cell[len(cell)-1] == '\''
	})
}

// isRule reports whether a line only separates rows, as "|---|:-:|" and "+====+" do. It may be in a block quote.
func isRule(line []byte) bool {
	return len(bytes.TrimLeft(line, "-=+|:> \t\r\n")) == 0 && bytes.ContainsAny(line, "-=")
}

// isMarkdownRule recognises the line below a Markdown table's headings. Rules with a plus sign also stand between rows.
func isMarkdownRule(line []byte) bool {
	return isRule(line) && bytes.Contains(line, []byte("--")) && bytes.Contains(line, []byte("|")) && !bytes.Contains(line, []byte("+"))
}

func hasOpenQuote(line []byte) bool { return bytes.Count(line, []byte(`"`))%2 == 1 }

// lineAt returns the line that starts at an offset, with its line feed.
func (r *Reader) lineAt(start int) []byte { return r.text[start:nextLine(r.text, start)] }

func skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

// nextLine returns the offset after the next line feed, or the end of the text.
func nextLine(text []byte, at int) int {
	if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n + 1
	}
	return len(text)
}

// previousLine returns the line before the one that starts at an offset, with its line feed.
func previousLine(text []byte, start int) []byte {
	return text[bytes.LastIndexByte(text[:max(start-1, 0)], '\n')+1 : start]
}
