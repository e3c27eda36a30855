// Package view turns a response body into the text that a consumer would read, and
// turns edits on that text back into a patch to the body.
//
// Package charset converts the body to UTF-8, package formats reads the text out of
// that, and package splice writes the edits back. Packages ascii and escape hold
// what the last two share.
package view

import (
	"errors"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/charset"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/splice"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// MaxBody is the size of the largest body that can be viewed. A charset can make
// the text three times as long, and it must fit the 32-bit offsets of a span.
const MaxBody = 512 << 20

// Each finding takes about 100 bytes on its way to a patch. A body may have
// freeFindings, and one more in every bytesPerFinding bytes, which the multiple of its
// size that it is charged to the memory budget covers.
const (
	freeFindings    = 100_000
	bytesPerFinding = 20
)

// MaxFindings returns the most findings that one detector may report in a body of the given size.
func MaxFindings(size int) int { return min(freeFindings+size/bytesPerFinding, detect.MaxSpans) }

type (
	// Edit replaces a range of the text.
	Edit = formats.Edit
	// Patch is the result of a splice.
	Patch = splice.Patch
)

var errNotText = errors.New("the body is not text")

// View is the content of one body. It is not safe for concurrent use.
type View struct {
	decoded  charset.Decoded
	document *formats.Document
}

// New reads a body, which must not change while the view is in use. For an event
// stream, the body is one event. An error means that the body cannot be inspected.
func New(t media.Type, body []byte) (*View, error) {
	if t.Format == media.Binary {
		return nil, errNotText
	}
	if len(body) > MaxBody {
		return nil, fmt.Errorf("the body has %d bytes; the limit is %d", len(body), MaxBody)
	}
	decoded := charset.Decode(t, body)
	document := formats.Read(t.Format, decoded.UTF8)
	if decoded.Doubtful {
		document.MarkDoubleByteSeams()
	}
	return &View{decoded: decoded, document: document}, nil
}

// Content returns the text. It never changes, and is valid until Release.
func (v *View) Content() *detect.Content { return &v.document.Content }

// Splice returns the patch that makes the edits, which must be in order and must not
// overlap. After an error the body must be withheld.
func (v *View) Splice(edits []Edit) (Patch, error) {
	return splice.Splice(v.document, v.decoded.NewEncoder(), edits)
}

// Release lets a later view use this one's memory. Neither the view nor its content
// may be used afterwards, but its patches stay valid. Calling Release is optional.
func (v *View) Release() { v.document.Release() }
