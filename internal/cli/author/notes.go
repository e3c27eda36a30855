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

// note records what became of a line, unless that has been said already.
func (im *importer) note(line robots.Line, format string, args ...any) {
	if _, noted := im.notes[line]; !noted {
		im.replaceNote(line, fmt.Sprintf(format, args...))
	}
}

func (im *importer) replaceNote(line robots.Line, text string) { im.notes[line] = Note{Text: text} }

// noteOverclosed records the first reason why a line closes too much, in place of any other note.
func (im *importer) noteOverclosed(line robots.Line, format string, args ...any) {
	if !im.notes[line].Overclosed {
		im.notes[line] = Note{Text: fmt.Sprintf(format, args...), Overclosed: true}
	}
}

func byNumber(a, b robots.Line) int { return cmp.Compare(a.Number, b.Number) }

// sortedNotes gathers the lines that have the same note, in the file's order.
func (im *importer) sortedNotes() (notes []Note) {
	index := map[string]int{}
	for _, line := range slices.SortedFunc(maps.Keys(im.notes), byNumber) {
		note := im.notes[line]
		if _, seen := index[note.Text]; !seen {
			index[note.Text] = len(notes)
			notes = append(notes, note)
		}
		if shared := &notes[index[note.Text]]; line.Number != 0 {
			shared.Lines = append(shared.Lines, line)
			shared.Overclosed = shared.Overclosed || note.Overclosed
		}
	}
	return notes
}
