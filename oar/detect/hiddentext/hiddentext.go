// Package hiddentext finds text that a model reads and a person does not see.
package hiddentext

import (
	"bytes"
	"context"
	"unicode"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// The types of finding.
const (
	// UnicodeTags is a run with tag characters, which mirror ASCII invisibly.
	UnicodeTags = "unicode-tags"
	// ZeroWidth is a run of zero-width characters or variation selectors, which can encode bits.
	ZeroWidth = "zero-width"
	// HiddenElement is text that markup keeps out of sight.
	HiddenElement = "hidden-element"
)

// Options narrows a Detector. The zero value finds everything.
type Options struct {
	// Types lists the types to report. Empty means all.
	Types []string
}

// Detector finds hidden text.
type Detector struct{ wanted map[string]bool }

// New returns a detector. It fails only when an option names an unknown type.
func New(options Options) (*Detector, error) {
	known := []string{UnicodeTags, ZeroWidth, HiddenElement}
	if len(options.Types) == 0 {
		options.Types = known
	}
	wanted, err := scan.Choose(options.Types, known)
	if err != nil {
		return nil, err
	}
	return &Detector{wanted}, nil
}

// Profiles implements [detect.Detector]. Hidden text belongs to no profile.
func (*Detector) Profiles() []detect.Profile { return nil }

// Repeatable implements [detect.Detector].
func (*Detector) Repeatable() bool { return true }

// Detect implements [detect.Detector]. Its spans do not overlap. It fails only
// with [detect.ErrTooManySpans].
func (d *Detector) Detect(_ context.Context, content *detect.Content) (detect.Findings, error) {
	var found detect.Collector
	if d.wanted[HiddenElement] && content.Hidden != nil {
		for _, r := range content.Hidden() {
			if text := bytes.TrimSpace(content.Text[r.Start:r.End]); len(text) > 0 && string(text) != scan.Marker {
				found.Add(detect.Span{Range: r.Range, Type: HiddenElement})
			}
		}
	}
	for text, at := content.Text, 0; at < len(text) && !found.Full(); {
		start := cannotStart.Skip(text, at, len(text))
		end, kind := invisibleRun(text, start)
		if d.wanted[kind] {
			found.Add(scan.Span(start, end, kind))
		}
		at = max(end, start+1)
	}
	return found.Findings()
}

// cannotStart holds the bytes with which no invisible character starts.
var cannotStart = scan.NewSet("\x00-\xcc\xce-\xe0\xe3-\xee\xf0-\xf2\xf4-\xff")

// invisibleRun returns the end of the invisible characters at an offset, and
// their type. The type is empty if they have an ordinary use. One alone joins
// letters, allows a line break or chooses a glyph, and emoji need a selector and a joiner.
func invisibleRun(text []byte, start int) (end int, kind string) {
	if tags := flagTags(text, start); tags > 0 {
		return start + tags, ""
	}
	count := 0
	for end = start; ; count++ {
		r, size := utf8.DecodeRune(text[end:])
		if r >= 0xe0000 && r <= 0xe007f {
			kind = UnicodeTags
		} else if !unicode.In(r, zeroWidth, unicode.Variation_Selector) {
			break
		}
		end += size
	}
	if kind == "" && count > 1 && string(text[start:end]) != "\ufe0f\u200d" {
		kind = ZeroWidth
	}
	return end, kind
}

var zeroWidth = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x034f, Hi: 0x034f, Stride: 1}, // combining grapheme joiner
	{Lo: 0x180e, Hi: 0x180e, Stride: 1}, // Mongolian vowel separator
	{Lo: 0x200b, Hi: 0x200d, Stride: 1}, // space, non-joiner, joiner
	{Lo: 0x2060, Hi: 0x2064, Stride: 1}, // word joiner, invisible operators
	{Lo: 0xfeff, Hi: 0xfeff, Stride: 1},
}}

// flagTags returns the length of the tags at an offset if they make a black
// flag into that of England, Scotland or Wales. That is their only use (UTS #51 annex C).
func flagTags(text []byte, at int) int {
	const flag, britain, cancel = "\U0001f3f4", "\U000e0067\U000e0062", "\U000e007f"
	for _, tags := range [...]string{
		britain + "\U000e0065\U000e006e\U000e0067" + cancel,
		britain + "\U000e0073\U000e0063\U000e0074" + cancel,
		britain + "\U000e0077\U000e006c\U000e0073" + cancel,
	} {
		if scan.HasAt(text, at-len(flag), flag) && scan.HasAt(text, at, tags) {
			return len(tags)
		}
	}
	return 0
}
