package oar

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// Edit replaces the range [Start, End) of the original content with Text. An
// insertion has Start equal to End.
type Edit struct {
	Start, End int
	Rule       *Rule
	// turn is the transform's place in the accumulated list.
	turn int
}

// Text returns what the edit writes.
func (e Edit) Text() string { return e.Rule.Transform.Text() }

// Action returns the action of the transform behind the edit.
func (e Edit) Action() TransformAction { return e.Rule.Transform.Action }

// Whole reports whether the transform targets the whole content.
func (e Edit) Whole() bool { return e.Rule.Transform.Target == TargetContent }

// byRange orders edits by offset, with insertions before the rewrite that begins where they are.
func byRange(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) }

// Skip is a span that was not applied because an earlier transform had
// rewritten part of it (OAR-OPS-16). Its reason is always "overlap".
type Skip struct {
	Start, End int
	Rule       *Rule
}

// Plan is the net result of the accumulated transforms.
type Plan struct {
	// rewrites holds the edits that remove something, and insertions the
	// others. Both are in the order of the output.
	rewrites, insertions []Edit
	skips                []Skip
}

// Plan resolves the transforms against content of the given length, as
// OAR-OPS-16 and OAR-OPS-19 to 21 direct. It works in whatever unit the spans
// and length share, so a host with byte offsets need not convert them.
func (r *Result) Plan(length int) Plan {
	var p Plan
	for turn, m := range r.Transforms {
		p.add(m.edits(turn, length))
	}
	p.placeInsertions()
	return p
}

// edits returns what the transform would do if it were the only one.
func (m Mutation) edits(turn, length int) []Edit {
	edits := []Edit{{End: length}}
	if m.Rule.Transform.Target != TargetContent {
		edits = mergeSpans(m.Spans, length)
	}
	for i := range edits {
		e := &edits[i]
		e.Rule = m.Rule
		e.turn = turn
		if e.Action() == Annotate {
			e.Start = e.End
		}
	}
	return edits
}

// mergeSpans returns, in order, the ranges of the spans that fall within the
// content. Spans that overlap become one range (OAR-OPS-20), and an empty span
// overlaps nothing (OAR-OPS-23).
func mergeSpans(spans []detect.Span, length int) []Edit {
	ranges := make([]Edit, 0, len(spans))
	for _, s := range spans {
		if 0 <= s.Start && s.Start <= s.End && int(s.End) <= length {
			ranges = append(ranges, Edit{Start: int(s.Start), End: int(s.End)})
		}
	}
	slices.SortFunc(ranges, byRange)
	merged := ranges[:0]
	last := -1 // the index in merged of the last range that is not empty
	for _, r := range ranges {
		switch {
		case r.Start == r.End:
			merged = append(merged, r)
		case last >= 0 && r.Start < merged[last].End:
			merged[last].End = max(merged[last].End, r.End)
		default:
			last = len(merged)
			merged = append(merged, r)
		}
	}
	return merged
}

// add takes the edits of the next transform, and skips those that overlap an earlier rewrite.
func (p *Plan) add(edits []Edit) {
	firstSkip := len(p.skips)
	var accepted []Edit
	for _, e := range edits {
		following := p.rewritesFrom(e.Start)
		switch {
		case e.Start == e.End:
			p.insertions = append(p.insertions, e)
		case len(following) > 0 && following[0].Start < e.End:
			p.skips = append(p.skips, Skip{e.Start, e.End, e.Rule})
		default:
			accepted = append(accepted, e)
		}
	}
	slices.Reverse(p.skips[firstSkip:]) // a transform's skips are listed from the last (OAR-OPS-23)
	p.rewrites = append(p.rewrites, accepted...)
	slices.SortFunc(p.rewrites, byRange)
}

// rewritesFrom returns the rewrites that end after an offset.
func (p Plan) rewritesFrom(offset int) []Edit {
	return p.rewrites[sort.Search(len(p.rewrites), func(i int) bool { return p.rewrites[i].End > offset }):]
}

// placeInsertions orders the insertions, and deals with those that a rewrite
// covers (OAR-OPS-21). Inserted text belongs to the content that begins at its
// offset, so a later rewrite of that content consumes it. Text inserted inside
// an earlier rewrite moves to the end of that rewrite.
func (p *Plan) placeInsertions() {
	slices.SortStableFunc(p.insertions, byRange)
	kept := p.insertions[:0]
	for _, e := range p.insertions {
		if following := p.rewritesFrom(e.Start); len(following) > 0 && following[0].Start <= e.Start {
			rewrite := following[0]
			inside := rewrite.Start < e.Start
			// One transform's spans are applied from the last, so a rewrite
			// also comes after its own transform's insertions inside it.
			if rewrite.turn > e.turn || rewrite.turn == e.turn && inside {
				continue
			}
			if inside {
				e.Start, e.End = rewrite.End, rewrite.End
			}
		}
		kept = append(kept, e)
	}
	p.insertions = kept
}

// Edits yields edits that do not overlap, in the order in which they appear in the output.
func (p Plan) Edits() iter.Seq[Edit] {
	edits := slices.Concat(p.insertions, p.rewrites)
	slices.SortStableFunc(edits, byRange)
	return slices.Values(edits)
}

// Skips yields the skipped spans in the order of OAR-OPS-23.
func (p Plan) Skips() iter.Seq[Skip] { return slices.Values(p.skips) }

// Covers reports whether other edits remove all of one of the plan's skips.
func (p Plan) Covers(s Skip) bool {
	covered := s.Start
	for _, rewrite := range p.rewritesFrom(s.Start) {
		if rewrite.Start > covered || covered >= s.End {
			break
		}
		covered = rewrite.End
	}
	return covered >= s.End
}

// Apply returns the content after the transforms, for spans that count code
// points as the specification does. Content under any other decision comes back
// unchanged: withholding it after a block is the host's duty.
func (r *Result) Apply(content string) (string, []Skip) {
	if len(r.Transforms) == 0 {
		return content, nil
	}
	var offsets []int // the byte offset of each code point, and then of the end
	for offset := range content {
		offsets = append(offsets, offset)
	}
	plan := r.Plan(len(offsets))
	offsets = append(offsets, len(content))

	var out strings.Builder
	copied := 0
	for e := range plan.Edits() {
		out.WriteString(content[copied:offsets[e.Start]])
		out.WriteString(e.Text())
		copied = offsets[e.End]
	}
	out.WriteString(content[copied:])
	return out.String(), plan.skips
}
