package oar

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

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

func (e Edit) inserts() bool { return e.Start == e.End }

// Skip is a span that was not applied because an earlier transform had
// rewritten part of it (OAR-OPS-16). Its reason is always "overlap".
type Skip struct {
	Start, End int
	Rule       *Rule
}

// Plan is the net result of the accumulated transforms. It refers to their spans
// and makes each edit as it is asked for, so it stays small when they are many.
type Plan struct {
	tracks []track
	// rewritten has a bit for each offset. One transform alone needs none.
	rewritten bitSet
}

// track is one transform's spans, in the order of their edits.
type track struct {
	Mutation
	turn, length int
	skipped      bitSet // by index; nil if there is none
}

// Plan resolves the transforms against content of the given length, as
// OAR-OPS-16 and OAR-OPS-19 to 21 direct. It works in whatever unit the spans
// and length share, so a host with byte offsets need not convert them.
func (r *Result) Plan(length int) Plan {
	plan := Plan{tracks: make([]track, len(r.Transforms))}
	for turn, m := range r.Transforms {
		m.Spans = m.ordered(length)
		plan.tracks[turn] = track{Mutation: m, turn: turn, length: length}
	}
	if len(plan.tracks) > 1 {
		plan.rewritten = newBitSet(length)
		for i := range plan.tracks {
			plan.tracks[i].claim(plan.rewritten)
		}
	}
	return plan
}

// ordered returns the transform's spans that fall within the content, with
// overlapping ones merged. An empty span overlaps nothing (OAR-OPS-23).
func (m Mutation) ordered(length int) []detect.Span {
	if m.Rule.Transform.Target == TargetContent {
		return wholeContent
	}
	if disjoint(m.Spans, length) {
		return m.Spans
	}
	spans := slices.DeleteFunc(slices.Clone(m.Spans), func(s detect.Span) bool { return s.Start < 0 || s.End < s.Start || int(s.End) > length })
	slices.SortFunc(spans, func(a, b detect.Span) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	merged, open := spans[:0], none
	for _, s := range spans {
		switch {
		case s.Start == s.End:
			merged = append(merged, s)
		case open != none && s.Start < merged[open].End:
			merged[open].End = max(merged[open].End, s.End)
		default:
			merged, open = append(merged, s), len(merged)
		}
	}
	if m.Rule.Transform.Action == Annotate {
		slices.SortFunc(merged, func(a, b detect.Span) int { return cmp.Compare(a.End, b.End) })
	}
	return merged
}

// disjoint reports whether spans are as detectors usually give them: in order,
// apart, not empty, and within the content.
func disjoint(spans []detect.Span, length int) bool {
	end := int32(0)
	for _, s := range spans {
		if s.Start < end || s.End <= s.Start {
			return false
		}
		end = s.End
	}
	return int(end) <= length
}

// wholeContent stands for the target "content". Its edit gives it its extent.
var wholeContent = []detect.Span{{}}

func (t *track) edit(r detect.Range) Edit {
	e := Edit{int(r.Start), int(r.End), t.Rule, t.turn}
	if e.Whole() {
		e.End = t.length
	}
	if e.Action() == Annotate {
		e.Start = e.End
	}
	return e
}

// claim adds the track's rewrites to rewritten, and skips those that it overlaps.
func (t *track) claim(rewritten bitSet) {
	for i, span := range t.Spans {
		if e := t.edit(span.Range); rewritten.count(e.Start, e.End) == 0 {
			rewritten.add(e.Start, e.End)
			continue
		}
		if t.skipped == nil {
			t.skipped = newBitSet(len(t.Spans))
		}
		t.skipped.add(i, i+1)
	}
}

// Skips yields the skipped spans in the order of OAR-OPS-23.
func (p Plan) Skips() iter.Seq[Skip] {
	return func(yield func(Skip) bool) {
		for _, t := range p.tracks {
			if t.skipped == nil {
				continue
			}
			for i, span := range slices.Backward(t.Spans) {
				if !t.skipped.has(i) {
					continue
				}
				if e := t.edit(span.Range); !yield(Skip{e.Start, e.End, e.Rule}) {
					return
				}
			}
		}
	}
}

// Covers reports whether other edits remove all of one of the plan's skips.
func (p Plan) Covers(s Skip) bool { return p.rewritten.count(s.Start, s.End) == s.End-s.Start }

// Edits yields edits that do not overlap, in the order in which they appear in
// the output. Inserted text belongs to the content that begins at its offset, so
// a later rewrite of that content consumes it. One made inside an earlier
// rewrite follows that rewrite (OAR-OPS-21).
func (p Plan) Edits() iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		// The latest rewrite is held back while insertions at its start may come.
		rewrite, held := Edit{}, false
		for e := range p.merged {
			if held && e.Start > rewrite.Start {
				if held = false; !yield(rewrite) {
					return
				}
			}
			switch {
			case !e.inserts():
				rewrite, held = e, true
				continue
			case e.Start >= rewrite.End:
			case e.turn < rewrite.turn || e.turn == rewrite.turn && !held:
				continue
			case !held:
				e.Start, e.End = rewrite.End, rewrite.End
			}
			if !yield(e) {
				return
			}
		}
		if held {
			yield(rewrite)
		}
	}
}

// cursor is a track's next edit.
type cursor struct {
	Edit
	read int
}

func (c *cursor) advance(t *track) bool {
	for c.read < len(t.Spans) {
		if c.read++; !t.skipped.has(c.read - 1) {
			c.Edit = t.edit(t.Spans[c.read-1].Range)
			return true
		}
	}
	return false
}

// byOffset puts the rewrite at an offset before the insertions there.
func byOffset(a, b *cursor) int { return cmp.Or(a.Start-b.Start, b.End-a.End, a.turn-b.turn) }

// merged yields the edits of all tracks, by offset.
func (p Plan) merged(yield func(Edit) bool) {
	all, cursors := make([]cursor, len(p.tracks)), make([]*cursor, 0, len(p.tracks))
	for i := range p.tracks {
		if all[i].advance(&p.tracks[i]) {
			cursors = append(cursors, &all[i])
		}
	}
	slices.SortFunc(cursors, byOffset)
	for len(cursors) > 0 && yield(cursors[0].Edit) {
		if !cursors[0].advance(&p.tracks[cursors[0].turn]) {
			cursors = cursors[1:]
			continue
		}
		for i := 1; i < len(cursors) && byOffset(cursors[i], cursors[i-1]) < 0; i++ {
			cursors[i], cursors[i-1] = cursors[i-1], cursors[i]
		}
	}
}

// Apply returns the content after the transforms, for spans that count code
// points as the specification does. Content under any other decision comes back
// unchanged: withholding it after a block is the host's duty.
func (r *Result) Apply(content string) (string, []Skip) {
	if len(r.Transforms) == 0 {
		return content, nil
	}
	plan := r.Plan(utf8.RuneCountInString(content))
	var out strings.Builder
	out.Grow(len(content))
	at := 0
	advanceTo := func(offset int) (passed string) {
		n := 0
		for ; at < offset; at++ {
			_, size := utf8.DecodeRuneInString(content[n:])
			n += size
		}
		passed, content = content[:n], content[n:]
		return passed
	}
	for e := range plan.Edits() {
		out.WriteString(advanceTo(e.Start))
		out.WriteString(e.Text())
		advanceTo(e.End)
	}
	out.WriteString(content)
	return out.String(), slices.Collect(plan.Skips())
}
