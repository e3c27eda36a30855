package author

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

// Note says what became of some lines that Odexa cannot express.
type Note struct {
	// Lines is empty for a note on the whole file.
	Lines []robots.Line
	Text  string
	// Overclosed marks lines for which the policy closes more than the file does.
	Overclosed bool
}

// remark is a Note on one line.
type remark struct {
	text       string
	overclosed bool
}

// note records what became of a line, unless that has been said already.
func (im *importer) note(line robots.Line, format string, args ...any) {
	if _, noted := im.notes[line]; !noted {
		im.replaceNote(line, fmt.Sprintf(format, args...))
	}
}

func (im *importer) replaceNote(line robots.Line, text string) { im.notes[line] = remark{text: text} }

// noteOverclosed records the first reason why a line closes too much, in place of any other note.
func (im *importer) noteOverclosed(line robots.Line, format string, args ...any) {
	if !im.notes[line].overclosed {
		im.notes[line] = remark{text: fmt.Sprintf(format, args...), overclosed: true}
	}
}

func byNumber(a, b robots.Line) int { return cmp.Compare(a.Number, b.Number) }

// sortedNotes gathers the lines that have the same remark, in the file's order.
func (im *importer) sortedNotes() (notes []Note) {
	index := map[remark]int{}
	for _, line := range slices.SortedFunc(maps.Keys(im.notes), byNumber) {
		r := im.notes[line]
		i, seen := index[r]
		if !seen {
			i = len(notes)
			index[r] = i
			notes = append(notes, Note{Text: r.text, Overclosed: r.overclosed})
		}
		if line.Number != 0 {
			notes[i].Lines = append(notes[i].Lines, line)
		}
	}
	return notes
}
