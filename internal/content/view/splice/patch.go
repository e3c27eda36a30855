package splice

import (
	"errors"
	"io"
	"sort"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

// Patch is a list of changes to one body. It does not refer to the body, never
// changes, and is safe for concurrent use.
type Patch struct {
	changes []formats.Change
	// outputEnds holds, for each change, the offset in the output after its text.
	outputEnds []int64
	outputLen  int64
	notes      []string
}

func newPatch(changes []formats.Change, notes []string, bodyLen int) Patch {
	p := Patch{changes: changes, outputEnds: make([]int64, len(changes)), notes: notes}
	var growth int64
	for i, c := range changes {
		growth += int64(len(c.Text) - (c.End - c.Start))
		p.outputEnds[i] = int64(c.End) + growth
	}
	p.outputLen = int64(bodyLen) + growth
	return p
}

// Changed reports whether the patch changes the body at all.
func (p Patch) Changed() bool { return len(p.changes) > 0 }

// Notes returns the annotations that the format has no place for. They are not escaped.
func (p Patch) Notes() []string { return p.notes }

// Size returns about how many bytes of memory the patch holds.
func (p Patch) Size() int {
	const overhead, perChange = 128, 40
	size := overhead + perChange*cap(p.changes)
	for _, c := range p.changes {
		size += len(c.Text)
	}
	for _, note := range p.notes {
		size += len(note)
	}
	return size
}

// Apply returns the patched body, without copying it. The body must equal the one
// for which the patch was made.
func (p Patch) Apply(body []byte) Output { return Output{p, body} }

// Output is a patched body.
type Output struct {
	patch Patch
	body  []byte
}

// Len returns the length of the output.
func (o Output) Len() int64 { return o.patch.outputLen }

// WriteTo implements io.WriterTo. It makes two writes for each change, so w should
// be buffered.
func (o Output) WriteTo(w io.Writer) (int64, error) {
	var written int64
	at := 0
	for _, c := range o.patch.changes {
		n, err := w.Write(o.body[at:c.Start])
		written += int64(n)
		if err != nil {
			return written, err
		}
		n, err = io.WriteString(w, c.Text)
		written += int64(n)
		if err != nil {
			return written, err
		}
		at = c.End
	}
	n, err := w.Write(o.body[at:])
	return written + int64(n), err
}

// ReadAt implements io.ReaderAt.
func (o Output) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("splice: negative offset")
	}
	changes, ends := o.patch.changes, o.patch.outputEnds
	first := sort.Search(len(ends), func(i int) bool { return ends[i] > offset })
	// Each round copies the bytes that are kept before a change, and then its text.
	// Both are found by their distance from the end of that text.
	for i := first; i < len(changes) && n < len(dst); i++ {
		c := changes[i]
		remaining := int(ends[i] - offset - int64(n))
		if kept := remaining - len(c.Text); kept > 0 {
			n += copy(dst[n:], o.body[c.Start-kept:c.Start])
			remaining = len(c.Text)
		}
		n += copy(dst[n:], c.Text[len(c.Text)-remaining:])
	}
	if remaining := o.Len() - offset - int64(n); remaining > 0 && n < len(dst) {
		n += copy(dst[n:], o.body[len(o.body)-int(remaining):])
	}
	if n < len(dst) {
		return n, io.EOF
	}
	return n, nil
}
