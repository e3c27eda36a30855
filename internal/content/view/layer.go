package view

import "slices"

// A guard says how a replacement is kept from breaking out of where it lands.
type guard struct {
	// quote escapes a replacement. before is the source up to it.
	quote func(r *recorder, text string, before []byte) string
	// wrap, if set, sees a token before and after all its changes, and
	// returns what must be put around it.
	wrap func(r *recorder, t editedToken) (prefix, suffix string)
	// language, if set, fits each change to the tokens of a script or style.
	language language
}

// A layer is one construct around the text being read: a guard over
// src[start:end], or a run of escapes that was undone. A change passes through
// the layers from the innermost to the body.
type layer struct {
	guard
	src        []byte
	start, end int
	held       changeList
	lexer      *lexer

	// In a mapped layer, offset at of the unescaped text is src[start], and
	// the cursor is on the next escape.
	mapped bool
	cursor cursor
	at     int

	// lastEnd and lastText are those of the previous change.
	lastEnd  int
	lastText string
}

// A recorder gathers the changes of one splice.
type recorder struct {
	account Account
	layers  []layer
	encoder encoder
	changes changeList
	texts   templates
	// note is written at noteAt once the changes before it have been.
	note   string
	noteAt int
	notes  []string
	// editedNames counts the attribute names that were edited.
	editedNames int
	renamed     renames
	// asciiOnly makes quoting escape all other characters.
	asciiOnly bool
	// after is the source that follows the change being quoted.
	after []byte
	// scratch holds the latest window.
	scratch []byte
	err     error
}

// guarded reads src[i:j] under g.
func (s *scanner) guarded(i, j int, g guard, read reader) {
	if s.rec == nil {
		read(s, i, j)
		return
	}
	l := s.rec.push()
	l.guard, l.src, l.start, l.end = g, s.src, i, j
	read(s, i, j)
	s.rec.pop()
}

// push adds an empty layer, for the caller to fill in.
func (r *recorder) push() *layer {
	n := len(r.layers)
	r.layers = slices.Grow(r.layers, 1)[:n+1]
	l := &r.layers[n]
	*l = layer{held: changeList{blocks: l.held.blocks}} // emptied, but with its memory
	return l
}

func (r *recorder) pop() {
	level := len(r.layers) - 1
	switch l := &r.layers[level]; {
	case l.lexer != nil:
		l.lexer.closeWord()
	case l.held.count > 0:
		r.wrapToken(l, level)
	}
	r.layers = r.layers[:level]
}

// forward passes c out through the first depth layers.
func (r *recorder) forward(depth int, c change) {
	for level := depth - 1; level >= 0; level-- {
		l := &r.layers[level]
		if l.mapped {
			c.start = max(l.locate(c.start, c.start == c.end), l.lastEnd)
			c.end = max(l.locate(c.end, true), c.start)
			l.lastEnd = c.end
		}
		if l.language != 0 {
			if l.lexer == nil {
				l.lexer = newLexer(r, level)
			}
			l.lexer.fit(c)
			return
		}
		if l.quote != nil {
			before := l.src[:c.start]
			if c.start == l.lastEnd && l.lastText != "" {
				before = []byte(l.lastText)
			}
			r.after = l.src[c.end:]
			c.text = l.quote(r, c.text, before)
			l.lastEnd, l.lastText = c.end, c.text
		}
		if l.wrap != nil {
			r.hold(l, c)
			return
		}
	}
	r.emit(c)
}

// locate maps an offset in the unescaped text to the source. One inside an
// escape goes to its start, or to its end if roundUp.
func (l *layer) locate(offset int, roundUp bool) int {
	c := &l.cursor
	for {
		escapeAt := l.at + c.start - l.start
		if offset <= escapeAt {
			return l.start + offset - l.at
		}
		next := escapeAt + len(c.decoded())
		if offset < next && roundUp {
			return c.end
		} else if offset < next {
			return c.start
		}
		l.at, l.start = next, c.end
		c.next()
	}
}

// emit takes a change to the body as UTF-8.
func (r *recorder) emit(c change) {
	if c.end > r.noteAt {
		r.flushNote()
	}
	r.add(&r.changes, r.encoder.encode(c))
}

// add puts a change on a list, unless the splice has failed.
func (r *recorder) add(l *changeList, c change) {
	if r.err == nil {
		before := l.size + r.texts.size
		l.add(c, &r.texts)
		r.take(l.size + r.texts.size - before)
	}
}

func (r *recorder) flushNote() {
	if r.note != "" {
		r.add(&r.changes, r.encoder.encode(change{r.noteAt, r.noteAt, r.note}))
		r.note = ""
	}
}
