package inspect

import (
	"sync"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

// Delivery is what a client may be given.
type Delivery struct {
	// Refusal, if set, takes the place of the whole response.
	Refusal *Refusal
	// Changed is set when Body is not the content that was given.
	Changed bool

	document *document
	// rewrite, if set, is applied to the document as it is read.
	rewrite *rewrite
}

// rewrite is the outcome of an occurrence's transforms on one body. The cache shares it.
type rewrite struct {
	patch view.Patch
	// The checksum of the output is taken by the first request that needs it.
	once     sync.Once
	checksum body.Checksum
}

// Body returns the bytes to deliver. They are valid until Free.
func (d *Delivery) Body() body.Source {
	if d.rewrite != nil {
		return d.rewrite.patch.Apply(d.document.Data)
	}
	return body.Bytes(d.document.Data)
}

// Checksum returns the checksum of Body.
func (d *Delivery) Checksum() body.Checksum {
	if d.rewrite == nil {
		return d.document.sum()
	}
	d.rewrite.once.Do(func() { d.rewrite.checksum = body.ChecksumOf(d.Body()) })
	return d.rewrite.checksum
}

// Free gives back the memory of Body.
func (d *Delivery) Free() { d.document.free() }

// settle makes the rewritten body the document, for rules that will read it again.
func (d *Delivery) settle() error {
	if d.rewrite == nil {
		return nil
	}
	old, patched := d.document, d.Body()
	old.closeView()
	out := old.lease.NewBuffer(int(patched.Len()))
	if err := out.Reserve(int(patched.Len())); err != nil {
		return err
	}
	_, _ = patched.WriteTo(out) // there is room
	content := Content{Type: old.Type, Data: out.Start(), Owner: out}
	d.document, d.rewrite = &document{Content: content, lease: old.lease}, nil
	old.free()
	return nil
}
