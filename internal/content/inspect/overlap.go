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

// separatePacks gives each built-in pack only the text that the packs before it
// leave. A password and the host after it can read as an email address, and an
// operator cannot reorder our rules to get such a page delivered.
func separatePacks(transforms []oar.Mutation) {
	var earlier [][]detect.Span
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
func subtract(spans, taken []detect.Span) []detect.Span {
	if len(taken) == 0 {
		return spans
	}
	var parts []detect.Span
	for _, span := range spans {
		for len(taken) > 0 && taken[0].End <= span.Start {
			taken = taken[1:]
		}
		for _, hole := range taken {
			if hole.Start >= span.End {
				break
			}
			if hole.Start > span.Start {
				parts = append(parts, detect.Span{Range: detect.Range{Start: span.Start, End: hole.Start}, Type: span.Type})
			}
			span.Start = max(span.Start, hole.End)
		}
		if span.Start < span.End {
			parts = append(parts, span)
		}
	}
	return parts
}
