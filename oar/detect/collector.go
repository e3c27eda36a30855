package detect

import (
	"cmp"
	"errors"
	"slices"
)

// MaxSpans is the most spans that one detector may report for one Content. The
// gateway accepts fewer for a small body.
const MaxSpans = 1_000_000

// ErrTooManySpans is the error of a detector that found more than MaxSpans spans.
var ErrTooManySpans = errors.New("the content has too many findings")

// Collector gathers spans in any order and turns them into Findings. The zero
// value is an empty collector.
type Collector struct {
	spans []Span
	full  bool
}

// Add appends a span. It ignores an empty one, and any beyond MaxSpans.
func (c *Collector) Add(span Span) {
	if span.End <= span.Start {
		return
	}
	if n := len(c.spans); n > 0 {
		// A run of overlapping matches counts as one finding.
		last := &c.spans[n-1]
		if last.Start <= span.Start && span.Start < last.End && span.Type == last.Type {
			last.End = max(last.End, span.End)
			return
		}
	}
	if len(c.spans) == MaxSpans {
		c.full = true
		return
	}
	c.spans = append(c.spans, span)
}

// Full reports whether more than MaxSpans spans were added. Findings will then
// fail, so the detector can stop searching.
func (c *Collector) Full() bool { return c.full }

// Absorb adds the spans of another collector, which must not be used afterwards.
func (c *Collector) Absorb(other Collector) {
	c.full = c.full || other.full
	if len(c.spans) == 0 {
		c.spans = other.spans
		return
	}
	for _, span := range other.spans {
		c.Add(span)
	}
}

// Findings sorts the spans and joins those that overlap. A joined span has the
// type of the part that starts first, then of the longest, then of the one that
// was added first. The error is ErrTooManySpans if the collector is full.
func (c *Collector) Findings() (Findings, error) {
	if c.full {
		return Findings{}, ErrTooManySpans
	}
	slices.SortStableFunc(c.spans, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	joined := c.spans[:0]
	for _, span := range c.spans {
		if last := len(joined) - 1; last >= 0 && span.Start < joined[last].End {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	c.spans = joined
	return Findings{Spans: joined}, nil
}
