package view

import (
	"errors"
	"io"
	"sort"
)

// Patch is a list of changes to one body. It refers to neither the body nor
// its View, never changes, and is safe for concurrent use.
type Patch struct {
	blocks []changeBlock
	texts  []storedText
	length int64
	notes  []string
	// size is the memory of blocks and texts.
	size int
}

// Changed reports whether the patch changes the body at all.
func (p Patch) Changed() bool { return len(p.blocks) > 0 }

// Notes returns the annotations that the format has no place for, unescaped.
func (p Patch) Notes() []string { return p.notes }

// Size returns about how many bytes of memory the patch holds.
func (p Patch) Size() int {
	size := 128 + p.size
	if n := len(p.blocks); n > 0 {
		size += p.blocks[n-1].numbers.Cap()
	}
	for _, note := range p.notes {
		size += 16 + len(note)
	}
	return size
}

// A storedChange is a change as a patch holds it.
type storedChange struct {
	start, end int
	text       *storedText
	number     int
}

// changes yields the changes of a block, and reports whether it came to their end.
func (p *Patch) changes(b changeBlock, yield func(storedChange) bool) bool {
	c := storedChange{end: b.source}
	for r := b.numbers.Reader(); r.More(); {
		c.start = c.end + int(r.Next())
		c.end = c.start + int(r.Next())
		if c.text = &p.texts[r.Next()]; c.text.stride > 0 {
			c.number += int(r.NextSigned())
		}
		if !yield(c) {
			return false
		}
	}
	return true
}

// Apply returns the patched body without copying it. body must equal the one
// that the patch was made from.
func (p Patch) Apply(body []byte) Output { return Output{p, body} }

func unpatched(body []byte) Output { return Patch{length: int64(len(body))}.Apply(body) }

// Output is a patched body.
type Output struct {
	patch Patch
	body  []byte
}

// Len returns the length of the output.
func (o Output) Len() int64 { return o.patch.length }

// pieces yields the output in pieces. Each is valid until the next.
func (o Output) pieces(yield func([]byte) bool) { o.piecesFrom(0, 0, yield) }

// piecesFrom begins with a block, which is at an offset of the body.
func (o Output) piecesFrom(block, at int, yield func([]byte) bool) {
	var numbered []byte
	yieldChange := func(c storedChange) bool {
		kept, text := o.body[at:c.start], c.text.bytes
		if at = c.end; c.text.stride > 0 {
			numbered = c.text.appendNumbered(numbered[:0], c.number)
			text = numbered
		}
		return (len(kept) == 0 || yield(kept)) && (len(text) == 0 || yield(text))
	}
	for _, b := range o.patch.blocks[block:] {
		if !o.patch.changes(b, yieldChange) {
			return
		}
	}
	if at < len(o.body) {
		yield(o.body[at:])
	}
}

// WriteTo implements io.WriterTo. It makes two writes for each change, so w
// should be buffered.
func (o Output) WriteTo(w io.Writer) (written int64, err error) {
	for piece := range o.pieces {
		n, err := w.Write(piece)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// ReadAt implements io.ReaderAt.
func (o Output) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("view: negative offset")
	}
	var at position
	blocks := o.patch.blocks
	block := max(sort.Search(len(blocks), func(i int) bool { return blocks[i].out > offset })-1, 0)
	if block > 0 {
		at = blocks[block].position
	}
	skip := offset - at.out
	o.piecesFrom(block, at.source, func(piece []byte) bool {
		skipped := min(skip, int64(len(piece)))
		skip -= skipped
		n += copy(dst[n:], piece[skipped:])
		return n < len(dst)
	})
	if n < len(dst) {
		return n, io.EOF
	}
	return n, nil
}
