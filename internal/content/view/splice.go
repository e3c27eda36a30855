package view

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
)

// Edit replaces Content.Text[Start:End] with Text. With Start == End it
// inserts.
type Edit struct {
	Start, End int
	Text       string
	// Whole marks an edit whose target is the whole content: a replacement
	// if Start < End, and otherwise a note at its end.
	Whole bool
}

// errStructure is returned by Splice when an edit cannot be made without
// breaking the document, as in an XML declaration.
var errStructure = errors.New("the edit would change the structure of the document")

// Splice works out the changes to the body that make the edits, which are
// ordered and do not overlap. It ranges over them several times and keeps none.
// After an error the body must be withheld.
func (v *View) Splice(edits iter.Seq[Edit]) (Patch, error) {
	o, err := v.outline(edits)
	if err == nil && v.source.overwritten() {
		_, err = v.source.transcode(v.account, 0)
	}
	if err != nil {
		return Patch{}, err
	}
	r := &recorder{account: v.account, encoder: v.source.encoder(), noteAt: -1}
	spans, note := first(o.spans, edits), ""
	if v.noteAt < 0 {
		r.notes = o.notes
	} else {
		note = strings.Join(o.notes, "")
	}
	if o.replaced {
		r.emit(change{0, len(v.source.text), v.wholeDocument(r, joinTexts(spans)+note)})
	} else {
		v.placeNote(r, note)
		if o.spans > 0 {
			v.spliceSpans(r, spans)
		}
		r.flushNote()
	}
	if err := cmp.Or(r.err, v.err); err != nil {
		return Patch{}, err
	}
	patch := r.changes.patch(&r.texts, len(v.source.body))
	patch.notes, patch.size = r.notes, r.changes.size+r.texts.size
	return patch, nil
}

// An outline is what a splice must know of its edits before it starts.
type outline struct {
	// spans counts the edits before the notes that end them.
	spans    int
	notes    []string
	replaced bool
}

func (v *View) outline(edits iter.Seq[Edit]) (o outline, err error) {
	at, count := 0, 0
	for e := range edits {
		if e.Start < at || e.End < e.Start || e.End > v.textLen {
			return o, fmt.Errorf("edit %d, [%d, %d), is out of order or outside the %d bytes of content",
				count, e.Start, e.End, v.textLen)
		}
		if at, count = e.End, count+1; e.Whole && e.Start == e.End {
			o.notes = append(o.notes, e.Text)
		} else {
			o = outline{spans: count, replaced: o.replaced || e.Whole}
		}
	}
	return o, nil
}

func first(n int, edits iter.Seq[Edit]) iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		left := n
		for e := range edits {
			if left--; left < 0 || !yield(e) {
				return
			}
		}
	}
}

func joinTexts(edits iter.Seq[Edit]) string {
	var b strings.Builder
	for e := range edits {
		b.WriteString(e.Text)
	}
	return b.String()
}

func (v *View) placeNote(r *recorder, note string) {
	if note != "" {
		r.noteAt, r.note = v.noteAt, note
		switch before := v.source.text[:v.noteAt]; v.format {
		case HTML:
			r.note = quoteText(r, note, before)
		case EventStream:
			r.note = quoteData(r, note, before)
		}
	}
}

func (v *View) spliceSpans(r *recorder, edits iter.Seq[Edit]) {
	s := v.scanner
	if s == nil {
		s = &scanner{owner: v}
	}
	s.startDryRun()
	// An edit that runs from the main stream into the side stream belongs to both.
	split := s.side.start
	if v.format == Plain {
		split = math.MaxInt
	}
	stopMain := s.main.follow(edits, func(e Edit) bool { return e.Start < split })
	defer stopMain()
	stopSide := s.side.follow(edits, func(e Edit) bool { return e.Start >= split || e.End > split })
	defer stopSide()
	s.side.placed = s.side.editing && s.side.edit.Start < split-1

	s.rec = r
	s.document(v.format)
	s.rec = nil
	for _, w := range [...]*stream{&s.main, &s.side} {
		for ; w.editing; w.advance() {
			if w.edit.Start == w.edit.End {
				r.notes = append(r.notes, w.edit.Text) // there was no text to attach it to
			}
		}
		w.next = nil
	}
}

// follow gives the stream the edits that belong to it, until stop is called.
func (w *stream) follow(edits iter.Seq[Edit], belongs func(Edit) bool) (stop func()) {
	w.next, stop = iter.Pull(func(yield func(Edit) bool) {
		for e := range edits {
			if belongs(e) && !yield(e) {
				return
			}
		}
	})
	w.advance()
	return stop
}

// advance moves on to the stream's next edit.
func (w *stream) advance() {
	w.limit, w.placed = math.MaxInt, false
	if w.edit, w.editing = w.next(); w.editing {
		w.limit = w.edit.Start
	}
}

// record turns the edits that touch the piece src[i:j] into changes. An edit's
// text goes to the first piece that it touches; the others only lose text, so
// the markup between them stays.
func (s *scanner) record(i, j int) {
	w := s.out
	from, to := w.n, w.n+j-i
	for ; w.editing; w.advance() {
		e := w.edit
		if e.Start > to {
			break
		}
		start, end := max(e.Start, from), min(e.End, to)
		if start < end || e.Start == e.End {
			c := change{start: i + start - from, end: i + max(start, end) - from}
			if !w.placed {
				c.text, w.placed = e.Text, true
			}
			s.rec.forward(len(s.rec.layers), c)
		}
		if e.End > to {
			break
		}
	}
	w.n = to
	s.done = !s.main.editing && !s.side.editing
}

// wholeDocument returns a document of the view's format that holds only text.
func (v *View) wholeDocument(r *recorder, text string) string {
	// The declaration of the charset goes with the rest.
	r.asciiOnly = true
	switch v.format {
	case HTML:
		return "<!DOCTYPE html>\n<html><head></head><body>" + quoteText(r, text, nil) + "</body></html>\n"
	case XML:
		return "<content>" + quoteXML(r, text, nil) + "</content>\n"
	case SVG:
		return `<svg xmlns="http://www.w3.org/2000/svg"><text>` + quoteXML(r, text, nil) + "</text></svg>\n"
	case JSON:
		return `"` + quoteJSON(r, text, nil) + "\"\n"
	case Script:
		return `"` + quoteScript(r, text) + "\";\n"
	case CSS:
		return "/* " + quoteCSS(r, text) + " */\n"
	case CSV, TSV:
		return wholeCell(r, text)
	case Form:
		return quoteForm(r, text, nil)
	case EventStream:
		if v.noteAt < 0 {
			text = `"` + quoteJSON(r, text, nil) + `"`
		}
		return "data: " + quoteData(r, text, nil) + "\n\n"
	}
	return text
}
