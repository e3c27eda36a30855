// Package splice turns edits on a document's text into a patch to its body. It
// writes each replacement so that it stays text wherever it lands, and it leaves
// every other byte as it is.
package splice

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/charset"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

// Patch is a list of changes to one body. It does not refer to the body, never
// changes, and is safe for concurrent use.
type Patch struct {
	changes []formats.Change
	notes   []string
}

// Changed reports whether the patch changes the body at all.
func (p Patch) Changed() bool { return len(p.changes) > 0 }

// Notes returns the annotations that the format has no place for. They are not escaped.
func (p Patch) Notes() []string { return p.notes }

// Size returns about how many bytes of memory the patch holds.
func (p Patch) Size() int {
	const perChange = 32
	size := perChange*cap(p.changes) + len(strings.Join(p.notes, ""))
	for _, c := range p.changes {
		size += len(c.Text)
	}
	return size
}

// Growth returns how much longer the patch makes the body. It may be negative.
func (p Patch) Growth() int {
	growth := 0
	for _, c := range p.changes {
		growth += len(c.Text) - (c.End - c.Start)
	}
	return growth
}

// Append appends to dst a patched copy of the body for which the patch was made.
func (p Patch) Append(dst, body []byte) []byte {
	return formats.Region{Source: body, End: len(body)}.Append(dst, p.changes)
}

// Splice returns the patch that makes the edits, which must be in order and must not
// overlap. The encoder is for the charset of the document's body.
func Splice(doc *formats.Document, encoder *charset.Encoder, edits []formats.Edit) (Patch, error) {
	if err := checkOrder(edits, len(doc.Content.Text)); err != nil {
		return Patch{}, err
	}
	edits, notes := cutNotes(edits)
	note := ""
	if doc.NoteAt >= 0 {
		note = strings.Join(notes, "")
		notes = nil
	}

	w := &writer{encoder: encoder}
	var changes []formats.Change
	if slices.ContainsFunc(edits, func(e formats.Edit) bool { return e.Whole && e.Start < e.End }) {
		changes = []formats.Change{{End: len(doc.Source), Text: w.wholeDocument(doc, joinTexts(edits)+note)}}
	} else {
		traced, unplaced, err := doc.Trace(edits, w.rewrite)
		if err != nil {
			return Patch{}, err
		}
		changes = w.insertNote(doc, traced, note)
		notes = append(notes, unplaced...)
	}

	for i := range changes {
		c := &changes[i]
		c.Start, c.End, c.Text = encoder.Encode(c.Start, c.End, c.Text)
	}
	return Patch{withoutEmpty(changes), notes}, nil
}

func checkOrder(edits []formats.Edit, textLen int) error {
	previousEnd := 0
	for i, e := range edits {
		if e.Start < previousEnd || e.End < e.Start || e.End > textLen {
			return fmt.Errorf("edit %d, [%d, %d), is out of order or outside the %d bytes of content", i, e.Start, e.End, textLen)
		}
		previousEnd = e.End
	}
	return nil
}

// cutNotes separates the notes on the whole content, which come last, from the other edits.
func cutNotes(edits []formats.Edit) (others []formats.Edit, notes []string) {
	n := len(edits)
	for n > 0 && edits[n-1].Whole && edits[n-1].Start == edits[n-1].End {
		n--
	}
	for _, e := range edits[n:] {
		notes = append(notes, e.Text)
	}
	return edits[:n], notes
}

func joinTexts(edits []formats.Edit) string {
	var b strings.Builder
	for _, e := range edits {
		b.WriteString(e.Text)
	}
	return b.String()
}

// withoutEmpty deletes the changes that neither remove nor add anything.
func withoutEmpty(changes []formats.Change) []formats.Change {
	return slices.DeleteFunc(changes, func(c formats.Change) bool { return c.Start == c.End && c.Text == "" })
}

func insertion(at int, text string) formats.Change {
	return formats.Change{Start: at, End: at, Text: text}
}

// insertNote adds a note at the place that the document has for one.
func (w *writer) insertNote(doc *formats.Document, changes []formats.Change, note string) []formats.Change {
	if note == "" {
		return changes
	}
	switch doc.Format {
	case media.HTML:
		note = w.quoteText(note, doc.Source[:doc.NoteAt])
	case media.EventStream:
		note = asDataLines.Replace(note)
	}
	i := sort.Search(len(changes), func(i int) bool { return changes[i].End > doc.NoteAt })
	return slices.Insert(changes, i, insertion(doc.NoteAt, note))
}

// wholeDocument returns a document of the same format as doc that holds only the text.
func (w *writer) wholeDocument(doc *formats.Document, text string) string {
	w.asciiOnly = true // the declaration of the charset is replaced along with the rest
	switch doc.Format {
	case media.HTML:
		return "<!DOCTYPE html>\n<html><head></head><body>" + w.quoteText(text, nil) + "</body></html>\n"
	case media.XML:
		return "<content>" + w.quoteXML(text, nil, nil) + "</content>\n"
	case media.SVG:
		return `<svg xmlns="http://www.w3.org/2000/svg"><text>` + w.quoteXML(text, nil, nil) + "</text></svg>\n"
	case media.JSON:
		return `"` + w.quoteJSON(text) + "\"\n"
	case media.Script:
		return `"` + w.quoteScript(text) + "\";\n"
	case media.CSS:
		return "/* " + w.quoteCSS(text) + " */\n"
	case media.CSV, media.TSV:
		cell := doubleQuotes(text)
		prefix, suffix := bareCellAffixes([]byte(cell))
		return prefix + cell + suffix + "\r\n"
	case media.Form:
		return w.escape(text, unsafeInForm, asPercentEscapes)
	case media.EventStream:
		if doc.NoteAt < 0 { // the data was JSON
			text = `"` + w.quoteJSON(text) + `"`
		}
		return "data: " + asDataLines.Replace(text) + "\n\n"
	}
	return text
}
