package odexa_test

import (
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Both are 100 bytes and match four rules of the largest legal policy.
var benchURLs = map[string]string{
	"canonical": (policies.Origin + "/section-120/archive-2/2026/06/" + strings.Repeat("a-long-title-", 9))[:100],
	"respelled": ("https://Publisher.example:443/section-120/archive-2/%7Eeditor/caf%c3%a9/" + strings.Repeat("a-long-title-", 9))[:100],
}

func largest() *odexa.Policy {
	p := policies.Largest(policies.Origin)
	p.Rules[4].Paths[0], p.Rules[5].Paths[0] = "/section-120/*", "/section-120/*"
	p.Rules[5].Paths = p.Rules[5].Paths[:1]
	return p.Parse()
}

func TestTheBenchmarkedURLsMatchFourRules(t *testing.T) {
	p := largest()
	for name, raw := range benchURLs {
		if d := p.Evaluate(raw, answering, now); d.Outcome != odexa.Permit || len(d.RuleIDs()) != 4 {
			t.Errorf("%s: %s by %v", name, d.Outcome, d.RuleIDs())
		}
	}
}

func BenchmarkEvaluate(b *testing.B) {
	p := largest()
	for name, raw := range benchURLs {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p.Evaluate(raw, answering, now)
			}
		})
	}
}

func BenchmarkTwins(b *testing.B) {
	p := largest()
	u, _ := odexa.ParseURL(benchURLs["canonical"])
	b.ReportAllocs()
	for b.Loop() {
		p.Twins(u, answering)
	}
}

func BenchmarkParseLargestPolicy(b *testing.B) {
	data := []byte(policies.Largest(policies.Origin).JSON())
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := odexa.ParsePolicy(data); err != nil {
			b.Fatal(err)
		}
	}
}
