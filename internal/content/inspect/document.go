package inspect

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// document is content with what has been worked out about it. Each part is made
// when a rule first needs it (OAR-FACT-11), so a body seen before needs no view.
type document struct {
	Content
	lease *body.Lease
	// charged is what has been drawn on the lease, of which kept is for a patch
	// and outlasts the view and the findings.
	charged, kept int

	// Each of these is valid once the flag that follows it is set.
	checksum body.Checksum
	summed   bool
	digest   body.Digest
	digested bool
	met      bool
	noted    bool

	view *view.View
	runs []run
	// volatile is set once a detector has run whose findings may not repeat.
	volatile bool
}

// run is one detector's pass over a document.
type run struct {
	detector *detector
	found    *findings
	err      error
}

// findings never changes once made, since the cache shares it.
type findings struct {
	detect.Findings
	counts map[string]int
}

// spanSize is the size of a detect.Span in bytes.
const spanSize = 24

var noFindings = &findings{}

func (f *findings) size() int {
	return cap(f.Spans)*spanSize + (len(f.counts)+len(f.Moderation))*entryOverhead
}

func (d *document) sum() body.Checksum {
	if !d.summed {
		d.checksum, d.summed = body.ChecksumOf(body.Bytes(d.Data)), true
	}
	return d.checksum
}

func (d *document) cacheable() bool { return d.Err == nil && len(d.Data) >= minCachedBody }

// recurs reports whether the body has probably been met before. Quick work on one
// that has not is not cached, so a page that differs each time costs no digest.
func (d *document) recurs() bool {
	if !d.noted && d.cacheable() {
		d.met, d.noted = answers.note(d.sum()), true
	}
	return d.met
}

func (d *document) key(q question) cacheKey {
	if !d.digested {
		d.digest, d.digested = body.DigestOf(d.Data), true
	}
	return cacheKey{d.digest, d.Type, q}
}

func (d *document) free() {
	d.kept = 0
	d.closeView()
	d.Owner.Free()
}

func (d *document) absent() bool { return d == nil || d.Err == nil && len(d.Data) == 0 }

// Take implements [view.Account].
func (d *document) Take(n int) error {
	if n == 0 {
		return nil
	}
	err := d.lease.Take(n)
	if err == nil {
		d.charged += n
	}
	return err
}

// Return implements [view.Account].
func (d *document) Return(n int) {
	if n > 0 {
		d.lease.Return(n)
		d.charged -= n
	}
}

// open returns the view. A failure stands for the rest of the document's life.
func (d *document) open() (*view.View, error) {
	if d.view == nil && d.Err == nil {
		d.view, d.Err = view.Open(d, d.Type, d.Data)
	}
	return d.view, d.Err
}

func (d *document) releaseView() {
	if d.view != nil {
		d.view.Release()
		d.view = nil
	}
}

func (d *document) closeView() {
	d.releaseView()
	d.Return(d.charged - d.kept)
	d.runs = nil
}

// length counts the code points of the content.
func (d *document) length() (int, error) {
	if d.absent() {
		return 0, nil
	}
	return remember(d, question{}, d.recurs(), func() (int, int, error) {
		v, err := d.open()
		if err != nil {
			return 0, 0, err
		}
		return utf8.RuneCount(v.Content().Text), 0, nil
	})
}

// find runs a detector once. First is set by the call that did.
func (d *document) find(ctx context.Context, by *detector) (found *findings, first bool, err error) {
	if d.absent() {
		return noFindings, false, nil
	}
	for _, r := range d.runs {
		if r.detector == by {
			return r.found, false, r.err
		}
	}
	d.volatile = d.volatile || !by.Repeatable()
	found, err = remember(d, question{serial: by.serial}, by.Repeatable() && (!by.quick || d.recurs()), func() (*findings, int, error) {
		found, err := d.detect(ctx, by)
		return found, found.size(), err
	})
	if err != nil {
		found = noFindings
	}
	d.runs = append(d.runs, run{by, found, err})
	return found, true, err
}

func (d *document) detect(ctx context.Context, by *detector) (*findings, error) {
	v, err := d.open()
	if err != nil {
		return noFindings, err
	}
	found, content := &findings{}, v.Content()
	found.Findings, err = by.Detect(ctx, content)
	if err = cmp.Or(err, v.Err()); err != nil {
		return noFindings, err
	}
	if len(found.Spans) > detect.MaxSpans {
		return noFindings, detect.ErrTooManySpans
	}
	if len(found.Spans) > 0 {
		found.counts = map[string]int{}
		for _, span := range found.Spans {
			found.counts[span.Type]++
		}
	}
	return found, d.Take(found.size())
}
