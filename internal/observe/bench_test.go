package observe

import (
	"fmt"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

func BenchmarkVerdict(b *testing.B) {
	for _, tc := range []struct {
		name, userAgent string
		paths           int
	}{{"visitor", "Firefox", 1}, {"permitted", "Googlebot", 1}, {"refused", "GPTBot", 64}, {"refused, ever new paths", "GPTBot", 8192}} {
		b.Run(tc.name, func(b *testing.B) {
			r, ex, targets := NewRecorder(), judged(tc.userAgent, "/"), make([]string, tc.paths)
			for i := range targets {
				targets[i] = fmt.Sprint("/guides/2026/some-article-", i, "?page=2")
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				ex.Target = targets[i&(tc.paths-1)]
				r.Verdict(ex)
			}
		})
	}
}

func BenchmarkInspection(b *testing.B) {
	r, ex := NewRecorder(), judged("Googlebot", "/")
	summary := &inspect.Summary{Decision: oar.EffectNone, Elapsed: time.Millisecond, Trace: []inspect.Step{step("A", oar.Passed), step("B", oar.Passed)}}
	b.ReportAllocs()
	for b.Loop() {
		r.Inspection(ex, summary)
	}
}
