package oar

import (
	"fmt"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const fourTerms = `when: "tool == 'fetch' && h.n > 3 && h.d < 0.8 && starts_with(h.f('agent'), 'GPT')"`

func manyRules(n int, fields string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("R%d %s", i, fields)
	}
	return lines
}

// constantEngine has providers that do no work, and returns one occurrence.
//
//nolint:unparam // providers have a fixed signature
func constantEngine(tb testing.TB, lines ...string) func() {
	p := testProviders()
	for name, v := range (facts{"tool": String("fetch"), "h.n": Int(7), "h.d": Double(0.5)}) {
		p.Facts[name] = func(*subject) (Value, error) { return v, nil }
	}
	p.Functions["h.f"] = func(*subject, Value) (Value, error) { return String("GPTBot"), nil }
	engine, err := NewEngine(mustLoad(tb, lines...), p, nil)
	if err != nil {
		tb.Fatal(err)
	}
	ctx, s, result := tb.Context(), &subject{}, &Result{}
	return func() { _ = engine.Evaluate(ctx, "before", s, result) }
}

func BenchmarkEvaluate(b *testing.B) {
	for _, c := range []struct {
		name  string
		rules []string
	}{
		{"no rule at the anchor", []string{"A anchor: native"}},
		{"none selected", manyRules(2, "selector: {tool: [other]}")},
		{"1 rule", manyRules(1, fourTerms)},
		{"10 rules", manyRules(10, fourTerms)},
		{"1000 rules", manyRules(1000, fourTerms)},
		{"10000 rules", manyRules(10000, fourTerms)},
	} {
		b.Run(c.name, func(b *testing.B) {
			evaluate := constantEngine(b, c.rules...)
			b.ReportAllocs()
			for b.Loop() {
				evaluate()
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n, " rules"), func(b *testing.B) {
			sources := rules(manyRules(n, fourTerms)...)
			for b.Loop() {
				if _, err := Load(testCapability(), sources, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int32{1000, 1000000} {
		b.Run(fmt.Sprint(n, " spans"), func(b *testing.B) {
			result := Result{Transforms: []Mutation{mutation(Redact, "X", 0, 0), mutation(Redact, "Y", 0, 0)}}
			result.Transforms[0].Spans, result.Transforms[1].Spans = nil, nil
			for i := range n {
				m := &result.Transforms[i%2]
				m.Spans = append(m.Spans, detect.Span{Range: detect.Range{Start: 10 * i, End: 10*i + 8}})
			}
			b.ReportAllocs()
			for b.Loop() {
				for e := range result.Plan(int(10 * n)).Edits() {
					_ = e
				}
			}
		})
	}
}
