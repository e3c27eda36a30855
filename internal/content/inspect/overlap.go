package inspect

import (
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// overlapError is errOverlapping, with the rule whose span would be partly delivered.
type overlapError struct{ rule *oar.Rule }

func (overlapError) Error() string { return errOverlapping.Error() }
func (overlapError) Unwrap() error { return errOverlapping }

// plan resolves the transforms against text of the given length. OAR skips a span
// that overlaps an earlier rewrite, and plan fails if that would leave a part of it.
//
// Two cases cannot be allowed to fail, so there a rule is given only the text that
// the rules before it leave. One is the built-in packs, which an operator cannot
// reorder: a password and the host after it can read as an email address. The
// other is an open path, which must be delivered.
func (in *Inspection) plan(result *oar.Result, length int) (oar.Plan, error) {
	var taken [][]detect.Span
	for i := range result.Transforms {
		m := &result.Transforms[i]
		separated := in.openPath || strings.HasPrefix(m.Rule.File, builtinPrefix)
		if !separated || m.Rule.Transform.Action == oar.Annotate {
			continue
		}
		if m.Rule.Transform.Target == oar.TargetContent {
			result.Transforms = result.Transforms[i : i+1] // it leaves nothing for any other
			break
		}
		for _, earlier := range taken {
			m.Spans = subtract(m.Spans, earlier)
		}
		taken = append(taken, m.Spans)
	}
	plan := result.Plan(length)
	for skip := range plan.Skips() {
		if !plan.Covers(skip) {
			return oar.Plan{}, overlapError{skip.Rule}
		}
	}
	return plan, nil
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
