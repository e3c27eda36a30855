package observe

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// maxCrawlers bounds the registry tokens that are counted apart, over all reloads.
const maxCrawlers = 1024

// noCrawler is the crawler label of visitors.
const noCrawler = "none"

// outcomes is searched in order, so the commonest come first.
var outcomes = [...]gate.Outcome{
	gate.Visitor, "permit", "prohibit", "no_grant", "require_agreement", "unsupported", "invalid_request", gate.Undeclared,
	gate.PolicyUnavailable, "invalid_policy", "expired", "not_yet_valid", "no_policy", other,
}

// policyFaults are the outcomes that the operator must mend.
var policyFaults = []gate.Outcome{gate.PolicyUnavailable, "invalid_policy", "expired", "not_yet_valid"}

// grid counts one crawler's verdicts by outcome, proof, monitoring and refusal.
type grid [len(outcomes)][identity.Verified + 1][2][2]atomic.Uint64

type verdictCounts struct {
	visitors, others grid
	crawlers         table[string, grid]
}

// crawlerLabel never returns what a client chose: a signer's Name would be that.
func crawlerLabel(client *identity.Client) string {
	switch {
	case !client.Agent:
		return noCrawler
	case client.Crawler == nil:
		return other
	}
	return client.Crawler.Token
}

func (c *verdictCounts) add(ex *exchange.Exchange) {
	outcome := slices.Index(outcomes[:], ex.Verdict.Outcome)
	if outcome < 0 {
		outcome = len(outcomes) - 1
	}
	c.of(crawlerLabel(&ex.Client))[outcome][ex.Client.Proof][bit(ex.Monitored)][bit(ex.Verdict.Refused())].Add(1)
}

func (c *verdictCounts) of(crawler string) *grid {
	switch crawler {
	case noCrawler:
		return &c.visitors
	case other:
		return &c.others
	}
	return cmp.Or(c.crawlers.get(crawler), &c.others)
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func modeName(monitored bool) string { return [...]string{"enforce", "monitor"}[bit(monitored)] }

// VerdictCount is how often one kind of client got one verdict.
type VerdictCount struct {
	Crawler  string       `json:"crawler"`
	Identity string       `json:"identity"`
	Outcome  gate.Outcome `json:"outcome"`
	Mode     string       `json:"mode"`
	// Refused tells a require_agreement without a grant from one with.
	Refused bool   `json:"refused"`
	Count   uint64 `json:"count"`
}

// all yields the counts that are not zero.
func (c *verdictCounts) all() iter.Seq[VerdictCount] {
	return func(yield func(VerdictCount) bool) {
		if !c.visitors.each(noCrawler, yield) || !c.others.each(other, yield) {
			return
		}
		for crawler, counts := range c.crawlers.all() {
			if !counts.each(crawler, yield) {
				return
			}
		}
	}
}

func (g *grid) each(crawler string, yield func(VerdictCount) bool) bool {
	for i, outcome := range outcomes {
		for proof := range identity.Verified + 1 {
			for flags := range 4 {
				monitored, refused := flags/2, flags%2
				n := g[i][proof][monitored][refused].Load()
				if n > 0 && !yield(VerdictCount{crawler, proof.String(), outcome, modeName(monitored == 1), refused == 1, n}) {
					return false
				}
			}
		}
	}
	return true
}

func (c *verdictCounts) totals() (t Totals) {
	for count := range c.all() {
		switch {
		case count.Outcome == gate.Visitor:
			t.Visitors += count.Count
		case !count.Refused:
			t.Served += count.Count
		case count.Mode == modeName(true):
			t.WouldRefuse += count.Count
		case slices.Contains(policyFaults, count.Outcome):
			t.Unavailable += count.Count
		default:
			t.Refused += count.Count
		}
	}
	return t
}
