package view

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const (
	// maxOpenElements is the depth that browsers allow a tree. Elements below
	// it are only counted.
	maxOpenElements = 512
	// maxUnclosed is how many unclosed elements an end tag can close.
	maxUnclosed = 32
)

// hiddenState follows the open elements just well enough to see where a hidden
// one ends.
type hiddenState struct {
	open     []openElement
	tooDeep  int
	hiddenAt int // the index in open of the outermost hidden element, or -1
	start    int // where its text begins
	spans    []detect.Span
}

type openElement struct {
	name []byte
	kind elementKind
}

// hidden implements detect.Content.Hidden. The first call scans the body again,
// following its elements.
func (v *View) hidden() []detect.Span {
	if v.hiddenText == nil {
		s, state := v.scanner, &hiddenState{hiddenAt: -1}
		overwritten := v.source.overwritten()
		if overwritten {
			v.source.restore(s.buf)
		}
		s.startDryRun()
		s.hiding = state
		s.document(v.format)
		s.closeElements(0)
		s.hiding, v.hiddenText = nil, new(state.spans)
		if overwritten {
			v.rebuildText()
		}
	}
	return *v.hiddenText
}

func (s *scanner) openElement(t *tag, kind elementKind, inForeign bool) {
	h := s.hiding
	if kind&block != 0 {
		s.closeImplied(t.name)
	}
	switch {
	case kind&void != 0, t.selfClosing && (inForeign || kind&foreign != 0):
	case len(h.open) >= maxOpenElements && (!t.hides || h.hiddenAt >= 0):
		h.tooDeep++
	default:
		if t.hides && h.hiddenAt < 0 {
			h.hiddenAt, h.start, h.tooDeep = len(h.open), s.main.n, 0
		}
		h.open = append(h.open, openElement{t.name, kind})
	}
}

// siblings lists, for elements whose end tag may be left out, the start tags
// that end them.
var siblings = [...][]string{{"li"}, {"dt", "dd"}, {"td", "th"}, {"tr"}, {"option"}}

// closeImplied closes the elements that the start of a block ends.
func (s *scanner) closeImplied(name []byte) {
	open := s.hiding.open
	for i := len(open) - 1; i >= 0 && len(open)-i <= maxUnclosed; i-- {
		switch e := open[i]; {
		case e.kind&block == 0:
		case ends(name, e.name):
			s.closeElements(i)
		default:
			return
		}
	}
}

// ends reports whether the start of a block called name ends the open one.
func ends(name, open []byte) bool {
	is := func(name []byte, group ...string) bool {
		for _, member := range group {
			if equalFold(name, member) {
				return true
			}
		}
		return false
	}
	if is(open, "p") {
		return !is(name, "br", "button", "select", "textarea", "iframe", "template", "rt", "rp", "text", "title", "desc")
	}
	for _, group := range siblings {
		if is(open, group...) && is(name, group...) {
			return true
		}
	}
	return is(name, "tr") && is(open, "td", "th")
}

func (s *scanner) closeElement(name []byte) {
	h := s.hiding
	if h.tooDeep > 0 {
		h.tooDeep--
		return
	}
	for i := len(h.open) - 1; i >= 0 && len(h.open)-i <= maxUnclosed; i-- {
		if bytes.EqualFold(h.open[i].name, name) {
			s.closeElements(i)
			return
		}
	}
}

// closeElements closes all but the outermost n elements.
func (s *scanner) closeElements(n int) {
	h := s.hiding
	if h.hiddenAt >= n {
		end := s.main.n
		if end == s.main.lineStart {
			end-- // a separator
		}
		if end > h.start && s.owner.err == nil {
			h.spans = append(h.spans, detect.Span{Range: detect.Range{Start: int32(h.start), End: int32(end)}})
		}
		h.hiddenAt = -1
	}
	h.open = h.open[:min(n, len(h.open))]
}
