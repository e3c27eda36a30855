package inspect

import (
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// overlapError says that part of one of a rule's spans would be delivered.
type overlapError struct{ rule *oar.Rule }

func (overlapError) Error() string {
	return "a span overlaps an earlier transform's, and would be left partly unredacted (OAR-OPS-16)"
}

// planEdits resolves the transforms, and fails if a skip would leak.
func planEdits(result *oar.Result, length int) (oar.Plan, error) {
	separatePacks(result.Transforms)
	plan := result.Plan(length)
	for skip := range plan.Skips() {
		if !plan.Covers(skip) {
			return oar.Plan{}, overlapError{skip.Rule}
		}
	}
	return plan, nil
}

// sortingCost is about what a plan spends on each span of a list that it must sort and merge.
const sortingCost = 64

// planSize bounds the memory of planEdits. Several transforms need a bit for each
// offset, and may need a copy of their spans.
func planSize(transforms []oar.Mutation, length int) (size int) {
	for _, m := range transforms {
		if !m.Spans.Disjoint(length) {
			size += sortingCost * m.Spans.Len()
		}
		if len(transforms) > 1 {
			size += m.Spans.Size()
		}
	}
	if len(transforms) > 1 {
		size += length / 8
	}
	return size
}

// separatePacks gives each built-in pack only the text that the packs before it
// leave. A password and the host after it can read as an email address, and an
// operator cannot reorder our rules to get such a page delivered.
func separatePacks(transforms []oar.Mutation) {
	var earlier []detect.Spans
	for i := range transforms {
		if m := &transforms[i]; strings.HasPrefix(m.Rule.File, builtinPrefix) {
			for _, taken := range earlier {
				m.Spans = subtract(m.Spans, taken)
			}
			earlier = append(earlier, m.Spans)
		}
	}
}

// subtract returns the parts of spans that lie outside taken. Both are ordered
// by Start, and neither is changed.
func subtract(spans, taken detect.Spans) detect.Spans {
	if !intersect(spans, taken) {
		return spans
	}
	var parts detect.Spans
	holes := taken.Cursor()
	more := holes.Next()
	for span := range spans.All() {
		for more && holes.End <= span.Start {
			more = holes.Next()
		}
		for hole, ok := holes, more; ok && hole.Start < span.End; {
			if hole.Start > span.Start {
				parts.Append(detect.Span{Range: detect.Range{Start: span.Start, End: hole.Start}, Type: span.Type})
			}
			span.Start = max(span.Start, hole.End)
			ok = hole.Next()
		}
		if span.Start < span.End {
			parts.Append(span)
		}
	}
	return parts
}

func intersect(spans, others detect.Spans) bool {
	a, b := spans.Cursor(), others.Cursor()
	for more := a.Next() && b.Next(); more; {
		switch {
		case a.End <= b.Start:
			more = a.Next()
		case b.End <= a.Start:
			more = b.Next()
		default:
			return true
		}
	}
	return false
}
