// Package patterns finds an operator's own words and regular expressions.
package patterns

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// DefaultType is the type of a finding whose pattern names none.
const DefaultType = "pattern"

// Pattern is a set of words and expressions that are reported under one type.
type Pattern struct {
	// Type names the findings. Default: "pattern".
	Type string `json:"type,omitempty"`
	// Words are literal words or phrases. A space in one matches any run of white space.
	Words []string `json:"words,omitempty"`
	// Regexps are expressions in RE2 syntax. If one has a group named "value",
	// only that group is reported.
	Regexps []string `json:"regexps,omitempty"`
	// IgnoreCase matches without regard to letter case.
	IgnoreCase bool `json:"ignore_case,omitempty"`
	// WholeWords keeps a match from starting or ending inside a word.
	WholeWords bool `json:"whole_words,omitempty"`
}

// Options configures a Detector.
type Options struct {
	// Patterns holds at least one pattern.
	Patterns []Pattern
	// Profile is [detect.Secrets], [detect.PII], or empty when the findings are neither.
	Profile detect.Profile
}

// Detector finds words and regular expressions.
type Detector struct {
	profiles []detect.Profile
	matchers []matcher
}

// matcher is a list of words or one expression.
type matcher interface {
	find(c *detect.Content, found *detect.Collector) error
}

var errEmpty = errors.New("no words and no regular expressions to look for")

// New returns a detector, or an error that names the pattern at fault.
func New(options Options) (*Detector, error) {
	d := &Detector{}
	switch options.Profile {
	case "":
	case detect.Secrets, detect.PII:
		d.profiles = []detect.Profile{options.Profile}
	default:
		return nil, fmt.Errorf("profile %q has no spans: use %s or %s", options.Profile, detect.Secrets, detect.PII)
	}
	if len(options.Patterns) == 0 {
		return nil, errEmpty
	}
	for _, p := range options.Patterns {
		if p.Type == "" {
			p.Type = DefaultType
		}
		if err := d.add(p); err != nil {
			return nil, fmt.Errorf("type %q: %w", p.Type, err)
		}
	}
	return d, nil
}

func (d *Detector) add(p Pattern) error {
	if len(p.Words)+len(p.Regexps) == 0 {
		return errEmpty
	}
	if len(p.Words) > 0 {
		list, err := newWordList(p)
		if err != nil {
			return err
		}
		d.matchers = append(d.matchers, list)
	}
	for _, source := range p.Regexps {
		e, err := newExpression(source, p)
		if err != nil {
			return err
		}
		d.matchers = append(d.matchers, e)
	}
	return nil
}

// Profiles implements [detect.Detector].
func (d *Detector) Profiles() []detect.Profile { return d.profiles }

// Repeatable implements [detect.Detector].
func (*Detector) Repeatable() bool { return true }

// Detect implements [detect.Detector]. Findings that overlap are joined.
func (d *Detector) Detect(ctx context.Context, content *detect.Content) (detect.Findings, error) {
	var found detect.Collector
	for _, m := range d.matchers {
		if err := ctx.Err(); err != nil {
			return detect.Findings{}, err
		}
		if err := m.find(content, &found); err != nil {
			return detect.Findings{}, err
		}
	}
	return found.Findings()
}

// add collects a finding, unless it is part of an earlier redaction's marker.
func add(found *detect.Collector, text []byte, start, end int, kind string) {
	for at := end - len(scan.Marker); at <= start; at++ {
		if scan.HasAt(text, at, scan.Marker) {
			return
		}
	}
	found.Add(scan.Span(start, end, kind))
}

// isEdge reports whether a whole word may start or end at an offset.
func isEdge(c *detect.Content, i int) bool {
	if c.SeamAt(i) {
		return true
	}
	before, _ := utf8.DecodeLastRune(c.Text[:i])
	after, _ := utf8.DecodeRune(c.Text[i:])
	return !isSpacedLetter(before) || !isSpacedLetter(after)
}

func isSpacedLetter(r rune) bool { return scan.IsWordRune(r) && !scan.IsUnspaced(r) }
