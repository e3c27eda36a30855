package oar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

func spansAt(offsets ...int32) (list []detect.Span) {
	for pair := range slices.Chunk(offsets, 2) {
		list = append(list, detect.Span{Range: detect.Range{Start: pair[0], End: pair[1]}})
	}
	return list
}

func spans(offsets ...int32) Value { return Spans(spansAt(offsets...)) }

// mutation targets the whole content when it has no offsets.
func mutation(action TransformAction, text string, offsets ...int32) Mutation {
	target := "secret_matches"
	if offsets == nil {
		target = TargetContent
	}
	return Mutation{&Rule{Name: text, Transform: &Transform{action, target, &text}}, spansAt(offsets...)}
}

func applied(content string, transforms ...Mutation) string {
	out, skips := (&Result{Transforms: transforms}).Apply(content)
	for _, s := range skips {
		out += fmt.Sprintf(" %s:%d-%d", s.Rule.Name, s.Start, s.End)
	}
	return out
}

func TestApply(t *testing.T) {
	for name, c := range map[string]struct {
		transforms []Mutation
		want       string
	}{
		"code points":                {[]Mutation{mutation(Redact, "X", 3, 4, 1, 2)}, "aXcXef"},
		"overlaps merge":             {[]Mutation{mutation(Redact, "X", 0, 2, 1, 4, 2, 3, 0, 2)}, "Xef"},
		"neighbours do not":          {[]Mutation{mutation(Redact, "X", 0, 1, 1, 2)}, "XXc🙂ef"},
		"outside is not clamped":     {[]Mutation{mutation(Redact, "X", 4, 7, 3, 5)}, "aécXf"},
		"skips descend":              {[]Mutation{mutation(Redact, "X", 1, 4), mutation(Replace, "Y", 0, 2, 3, 5, 5, 6)}, "aXeY Y:3-5 Y:0-2"},
		"a skip rewrites nothing":    {[]Mutation{mutation(Redact, "X", 0, 1), mutation(Redact, "Y", 0, 3), mutation(Redact, "Z", 2, 3)}, "XéZ🙂ef Y:0-3"},
		"after the whole":            {[]Mutation{mutation(Replace, "X"), mutation(Redact, "Y", 0, 1), mutation(Annotate, "!")}, "X! Y:0-1"},
		"a note at the end survives": {[]Mutation{mutation(Annotate, "!"), mutation(Replace, "X")}, "X!"},
		"annotate, then redact":      {[]Mutation{mutation(Annotate, "!", 0, 2), mutation(Redact, "X", 0, 2)}, "X!c🙂ef"},
		"redact, then annotate":      {[]Mutation{mutation(Redact, "X", 0, 2), mutation(Annotate, "!", 0, 2)}, "X!c🙂ef"},
		"consumed at the start":      {[]Mutation{mutation(Annotate, "!", 0, 2), mutation(Redact, "X", 2, 3)}, "aéX🙂ef"},
		"kept before an earlier one": {[]Mutation{mutation(Redact, "X", 2, 3), mutation(Annotate, "!", 0, 2)}, "aé!X🙂ef"},
		"inside an earlier rewrite":  {[]Mutation{mutation(Redact, "X", 0, 4), mutation(Annotate, "!", 1, 2), mutation(Redact, "Y", 4, 5)}, "X!Yf"},
		"notes keep their order":     {[]Mutation{mutation(Annotate, "1"), mutation(Annotate, "2", 5, 6)}, "aéc🙂ef12"},
		"an empty span never skips":  {[]Mutation{mutation(Redact, "X", 0, 4), mutation(Redact, "Y", 2, 2)}, "XYef"},
	} {
		t.Run(name, func(t *testing.T) { same(t, applied("aéc🙂ef", c.transforms...), c.want) })
	}
	same(t, applied("", mutation(Replace, "X")), "X")
	same(t, applied("a\xffb", mutation(Redact, "X", 2, 3)), "a\xffX")
}

// model follows the numbered steps of OAR-OPS-16, over one cell for each offset.
func model(content string, transforms []Mutation) string {
	inserted, text := make([]string, len(content)+1), append(strings.Split(content, ""), "")
	rewritten, skips := make([]bool, len(content)), ""
	for _, m := range transforms {
		for _, s := range modelSpans(m, len(content)) {
			switch start, end := s[0], s[1]; {
			case start == end || m.Rule.Transform.Action == Annotate:
				inserted[end] += m.Rule.Name
			case slices.Contains(rewritten[start:end], true):
				skips += fmt.Sprintf(" %s:%d-%d", m.Rule.Name, start, end)
			default:
				for i := start; i < end; i++ {
					inserted[i], text[i], rewritten[i] = "", "", true
				}
				text[start] = m.Rule.Name
			}
		}
	}
	out := ""
	for i := range inserted {
		out += inserted[i] + text[i]
	}
	return out + skips
}

func modelSpans(m Mutation, length int) (merged [][2]int) {
	if len(m.Spans) == 0 {
		return [][2]int{{0, length}}
	}
	for _, s := range m.Spans {
		next := [2]int{int(s.Start), int(s.End)}
		if next[1] > length {
			continue
		}
		merged = slices.DeleteFunc(merged, func(other [2]int) bool {
			overlap := max(next[0], other[0]) < min(next[1], other[1])
			if overlap {
				next = [2]int{min(next[0], other[0]), max(next[1], other[1])}
			}
			return overlap
		})
		merged = append(merged, next)
	}
	slices.SortFunc(merged, func(a, b [2]int) int { return slices.Compare(b[:], a[:]) })
	return merged
}

func TestPlanAgreesWithTheNormativeAlgorithm(t *testing.T) {
	const content = "abcdefghijklmnopqrst"
	random := rand.New(rand.NewPCG(1, 16))
	for range 10000 {
		var transforms []Mutation
		for i := range 1 + random.IntN(7) {
			var offsets []int32
			for range random.IntN(40)/10 + min(1, random.IntN(20)) {
				start := random.Int32N(21)
				offsets = append(offsets, start, start+random.Int32N(5))
			}
			transforms = append(transforms, mutation([]TransformAction{Redact, Replace, Annotate}[random.IntN(3)], string(rune('A'+i)), offsets...))
		}
		if got, want := applied(content, transforms...), model(content, transforms); got != want {
			t.Fatalf("%v\ngot  %s\nwant %s", transforms, got, want)
		}
	}
}

func TestEditsDescribeTheirTransform(t *testing.T) {
	r := newRig(t, "A effect: transform, transform: {action: redact, target: pii_entities}",
		"B effect: transform, transform: {action: annotate, target: content, replacement: note}")
	var got []any
	for e := range r.at("before", &subject{facts: facts{"pii_entities": spans(1, 3)}}).Plan(9).Edits() {
		got = append(got, e.Rule.ID, e.Start, e.End, e.Action(), e.Text(), e.Whole())
	}
	same(t, got, "[A 1 3 redact [REDACTED] false B 9 9 annotate note true]")
}

func TestPlanKnowsWhichSkipsAreCovered(t *testing.T) {
	plan := (&Result{Transforms: []Mutation{
		mutation(Redact, "X", 60, 200), mutation(Redact, "Y", 59, 61, 64, 128, 199, 260), mutation(Redact, "Z", 200, 260),
	}}).Plan(300)
	var got []any
	for skip := range plan.Skips() {
		got = append(got, skip.Start, plan.Covers(skip))
	}
	same(t, got, "[199 true 64 true 59 false]")
}
