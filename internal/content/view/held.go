package view

import "bytes"

// An editedToken is what a guard's wrap sees: a token of the source, which is
// its body, with all its changes. It is never made in one piece, since a token
// can be the whole document and its replacements many times that.
type editedToken struct {
	Output
	// start is the token's offset in its source.
	start int
}

// hold keeps a change until the layer's guard has seen them all.
func (r *recorder) hold(l *layer, c change) {
	r.add(&l.held, change{c.start - l.start, c.end - l.start, c.text})
}

// wrapToken passes on the held changes, with what the guard puts around them.
func (r *recorder) wrapToken(l *layer, level int) {
	patch := l.held.patch(&r.texts, l.end-l.start)
	prefix, suffix := l.wrap(r, editedToken{patch.Apply(l.src[l.start:l.end]), l.start})
	if prefix != "" {
		r.forward(level, change{l.start, l.start, prefix})
	}
	forward := func(c storedChange) bool {
		text := c.text.before
		if c.text.stride > 0 {
			text = string(c.text.appendNumbered(nil, c.number))
		}
		r.forward(level, change{l.start + c.start, l.start + c.end, text})
		return true
	}
	for i, b := range patch.blocks {
		// A full block is let go at once, so that the changes are not held twice.
		if patch.changes(b, forward); i < len(patch.blocks)-1 {
			r.give(b.numbers.Cap())
			patch.blocks[i] = changeBlock{}
		}
	}
	if suffix != "" {
		r.forward(level, change{l.end, l.end, suffix})
	}
	r.give(blockHeader * (len(patch.blocks) - 1))
	l.held = l.held.emptied()
}

// first returns the first byte that is not in skip, or 0.
func (o Output) first(skip string) byte {
	for piece := range o.pieces {
		if piece = bytes.TrimLeft(piece, skip); len(piece) > 0 {
			return piece[0]
		}
	}
	return 0
}

func (o Output) contains(set *byteSet) bool {
	for piece := range o.pieces {
		if set.find(piece, 0) < len(piece) {
			return true
		}
	}
	return false
}

// unchanged reports whether the changes only put back what was there.
func (o Output) unchanged() bool {
	rest := o.body
	for piece := range o.pieces {
		var same bool
		if rest, same = bytes.CutPrefix(rest, piece); !same {
			return false
		}
	}
	return len(rest) == 0
}

const (
	// windowSize is how much of a token is in one piece at a time.
	windowSize = 16 << 10
	// lookAhead is longer than an end tag of a script, or an escape in JSON.
	lookAhead = 16
)

// window returns a part of the output, which is valid until the next. Unless it
// is the last, what begins at or after stop may be cut short.
func (r *recorder) window(o Output, offset int64) (part []byte, stop int) {
	size := int(min(o.Len()-offset, windowSize))
	if len(r.scratch) < size {
		r.scratch = make([]byte, max(size, 2*len(r.scratch)))
	}
	part = r.scratch[:size]
	_, _ = o.ReadAt(part, offset) // it is all there
	if offset+int64(size) < o.Len() {
		return part, size - lookAhead
	}
	return part, size
}
