package formats

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const (
	// MaxOpenElements is the depth that browsers allow a tree. Elements that are
	// deeper are only counted.
	MaxOpenElements = 512
	// maxUnclosed is how many unclosed elements one tag can close.
	maxUnclosed = 32
)

// hiddenText implements detect.Content.Hidden.
func (d *Document) hiddenText() []detect.Span {
	s := d.newRescanner()
	s.hidden = &hiddenFinder{text: &s.main, hiddenAt: -1}
	s.scan()
	s.hidden.closeAllBut(0)
	return s.hidden.found
}

// hiddenFinder follows the open elements just well enough to see where a hidden
// one ends.
type hiddenFinder struct {
	text *stream
	open []openElement
	// tooDeep counts the open elements beyond MaxOpenElements.
	tooDeep int
	// hiddenAt is the index in open of the outermost hidden element, or -1, and
	// start is the offset of that element's text.
	hiddenAt, start int
	found           []detect.Span
}

type openElement struct {
	name    []byte
	isBlock bool
}

// htmlStartTag takes a start tag. isEmpty is set for one like <path/> in SVG.
func (h *hiddenFinder) htmlStartTag(t *tag, isEmpty bool) {
	isBlock := t.kind&block != 0
	if isBlock {
		h.closeImplied(t.name)
	}
	if !isEmpty && t.kind&void == 0 {
		h.push(openElement{t.name, isBlock}, t.hides)
	}
}

func (h *hiddenFinder) push(e openElement, hides bool) {
	beginsHiding := hides && h.hiddenAt < 0
	if beginsHiding {
		h.hiddenAt = len(h.open)
		h.start = h.text.n
		h.tooDeep = 0
	} else if len(h.open) >= MaxOpenElements {
		h.tooDeep++
		return
	}
	h.open = append(h.open, e)
}

// closeImplied closes the elements that end where the named block starts.
func (h *hiddenFinder) closeImplied(name []byte) {
	open := h.open
	for i := len(open) - 1; i >= 0 && len(open)-i <= maxUnclosed; i-- {
		if !open[i].isBlock {
			continue
		}
		if !impliesEnd(name, open[i].name) {
			return
		}
		h.closeAllBut(i)
	}
}

// impliesEnd reports whether a block's start tag ends an open element whose end
// tag was left out.
func impliesEnd(start, open []byte) bool {
	switch {
	case ascii.EqualFold(open, "p"):
		return !ascii.EqualFold(start, "br", "button", "select", "textarea", "iframe", "template", "rt", "rp", "text", "title", "desc")
	case ascii.EqualFold(open, "dt", "dd"):
		return ascii.EqualFold(start, "dt", "dd")
	case ascii.EqualFold(open, "td", "th"):
		return ascii.EqualFold(start, "td", "th", "tr")
	case ascii.EqualFold(open, "li", "tr", "option"):
		return bytes.EqualFold(start, open)
	}
	return false
}

func (h *hiddenFinder) endTag(name []byte) {
	if h.tooDeep > 0 {
		h.tooDeep--
		return
	}
	for i := len(h.open) - 1; i >= 0 && len(h.open)-i <= maxUnclosed; i-- {
		if bytes.EqualFold(h.open[i].name, name) {
			h.closeAllBut(i)
			return
		}
	}
}

// closeAllBut closes all the open elements but the outermost n.
func (h *hiddenFinder) closeAllBut(n int) {
	if h.hiddenAt >= n {
		if end := h.text.textEnd(); end > h.start {
			h.found = append(h.found, span(h.start, end, ""))
		}
		h.hiddenAt = -1
	}
	h.open = h.open[:min(n, len(h.open))]
}
