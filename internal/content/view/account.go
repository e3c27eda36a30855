package view

import "github.com/odexa-gateway/caddy-odexa/oar/detect"

// Account is what a view draws its memory on. What has not been returned when
// the view is released is the owner's to give back.
type Account interface {
	Take(n int) error
	Return(n int)
}

type unlimited struct{}

func (unlimited) Take(int) error { return nil }
func (unlimited) Return(int)     {}

// take draws the memory of something that belongs to the text, and reports
// whether it may be used.
func (v *View) take(n int) bool {
	if v.err != nil || n == 0 {
		return v.err == nil
	}
	if v.err = v.account.Take(n); v.err == nil {
		v.textSize += n
	}
	return v.err == nil
}

// Err reports that the account refused memory for the Content's headings, fields
// or hidden text. They were then left out, so findings may be missing.
func (v *View) Err() error { return v.err }

// manyEdits is the number from which a patch needs the memory of even a small
// text, and allocating the next view's costs little beside the splice.
const manyEdits = 1024

// DropText gives up the Content, which a splice of so many edits does not need.
func (v *View) DropText(edits int) {
	v.content, v.headings, v.hiddenText, v.entries = detect.Content{}, nil, nil, nil
	if s := v.scanner; s != nil && (cap(s.buf) > maxPooled || edits >= manyEdits || v.source.overwritten()) {
		s.buf, s.seams, s.scratch = nil, nil, nil
		v.account.Return(v.textSize)
		v.textSize = 0
	}
}

// take draws the memory of a splice, which a refusal makes fail.
func (r *recorder) take(n int) {
	if r.err == nil && n > 0 {
		r.err = r.account.Take(n)
	}
}

// give returns what take drew. After a failure the owner gives back everything.
func (r *recorder) give(n int) {
	if r.err == nil && n > 0 {
		r.account.Return(n)
	}
}
