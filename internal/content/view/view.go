// Package view turns a decoded response body into the text that a consumer
// would read, and turns edits on that text back into changes to the body.
//
// Each format has one scanner. [Open] runs it to collect the text. [View.Splice]
// runs it again, only counting, and notes where the edits fall, so no map from
// text to source is ever stored.
package view

import (
	"errors"
	"fmt"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// MaxBody is the largest body that can be viewed. It keeps the text, which a
// charset can make three times as long, within the 32-bit offsets of a span.
const MaxBody = 512 << 20

// maxPooled is the most memory that a released view may keep for the next one.
const maxPooled = 2 << 20

// minOverlaid is the size of UTF-8 from which a converted body is overwritten by
// its text. Below it the copy costs little, and the scan is quicker.
const minOverlaid = 512 << 10

// errNotText is returned by [New] for a type that has no view of a whole body.
var errNotText = errors.New("the body is not of a text format")

// View is the content of one body. It is not safe for concurrent use.
type View struct {
	content detect.Content
	format  Format
	source  source
	scanner *scanner
	// mainLen is the offset at which attribute values, comments and scripts
	// begin in the text.
	mainLen int
	// textLen is the length of the text, which DropText may have given up.
	textLen int
	// noteAt is where a note on the whole content goes in source.text, or -1.
	noteAt int
	// hasKeys is set if the body holds JSON or is a form.
	hasKeys bool
	// These are nil until they have been looked for.
	headings   *headings
	hiddenText *[]detect.Span
	entries    []uint64

	account Account
	// textSize is what the text and all that goes with it have drawn on the account.
	textSize int
	err      error
}

var views = sync.Pool{New: func() any { return new(View) }}

// New reads body, which must not change until Release. An error means that the
// body cannot be inspected.
func New(t Type, body []byte) (*View, error) {
	if t.Format == EventStream {
		return nil, errNotText
	}
	return Open(unlimited{}, t, body)
}

// Open is [New] for a view that draws its memory, and that of its findings and
// patches, on an account. The body of an EventStream is one event from a
// [Splitter]: its data comes first in the text, then its other fields and comments.
func Open(account Account, t Type, body []byte) (*View, error) {
	if t.Format == Binary {
		return nil, errNotText
	}
	if len(body) > MaxBody {
		return nil, fmt.Errorf("the body has %d bytes; the limit is %d", len(body), MaxBody)
	}
	src, err := decodeCharset(t, body)
	if err != nil {
		return nil, err
	}
	lead := 0
	if src.transcoded && src.measure() >= minOverlaid {
		lead = leadFor(src.size)
	}
	return open(account, t.Format, src, lead)
}

// open reads a source. If lead is above 0, the text overlays the source's UTF-8.
func open(account Account, format Format, src source, lead int) (v *View, err error) {
	var converted []byte
	if src.transcoded {
		if converted, err = src.transcode(account, lead); err != nil {
			return nil, err
		}
	}
	v = views.Get().(*View)
	v.format, v.source, v.account = format, src, account
	if format == Plain && !hasEscapedLink(src.text) {
		v.content.Text = src.text
		v.mainLen, v.textLen, v.noteAt = len(src.text), len(src.text), len(src.text)
		return v, nil
	}
	s := newScanner(v)
	if v.scanner = s; lead > 0 {
		v.textSize += len(converted) // transcode has drawn it
	}
	s.startCollecting(src.text, converted, lead)
	s.document(format)
	if v.err != nil {
		return nil, v.err
	}
	v.content.Text, v.mainLen = s.joinStreams()
	v.content.Seams, v.textLen, v.noteAt = s.seams, len(v.content.Text), s.noteAt
	if s.mayHide {
		v.content.Hidden = s.hiddenFunc
	}
	if format == CSV || format == TSV || format == XML || s.kinds&tabular != 0 {
		v.content.Heading = s.headingFunc
	}
	if v.hasKeys || s.declared.count > 0 || s.kinds&tabular != 0 {
		v.content.Fields = (*fields)(v)
	}
	if s.overlay.lead > 0 {
		v.source.text, s.src = nil, nil
	} else if lead > 0 {
		v.source.restore(converted) // the text has outgrown that buffer, and left it
	}
	return v, nil
}

// rebuildText collects the text again over its source, which has been restored.
// That spares a second copy of a converted body, and is seldom needed.
func (v *View) rebuildText() {
	s := v.scanner
	s.startCollecting(v.source.text, s.buf, len(s.buf)-v.source.size)
	s.document(v.format)
	text, _ := s.joinStreams()
	copy(v.content.Text, text) // free, unless the buffer has grown
	v.source.text, s.src = nil, nil
}

// hasEscapedLink reports whether plain text differs from its content.
func hasEscapedLink(text []byte) bool {
	c := cursor{codec: percentInLinks, src: text}
	c.next()
	return c.start < len(text)
}

// Content returns the text. It is valid until Release.
func (v *View) Content() *detect.Content { return &v.content }

// Release gives up the view's buffers. Neither the view nor its Content may be
// used afterwards; a Patch stays valid.
func (v *View) Release() {
	if v.format == Binary {
		return // already released
	}
	if s := v.scanner; s != nil && cap(s.buf) <= maxPooled {
		s.src, s.owner = nil, nil
		scanners.Put(s)
	}
	*v = View{}
	views.Put(v)
}
