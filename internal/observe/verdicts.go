package observe

import (
	"cmp"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// maxCrawlers bounds the registry tokens that are counted separately, over all reloads.
const maxCrawlers = 1024

// noCrawler is the crawler label of visitors.
const noCrawler = "none"

// policyFaults are the outcomes that the operator must mend.
var policyFaults = []gate.Outcome{gate.PolicyUnavailable, "invalid_policy", "expired", "not_yet_valid"}

type verdictKey struct {
	crawler   string
	outcome   gate.Outcome
	proof     identity.Proof
	monitored bool
	refused   bool
}

type verdictCounts struct {
	crawlers *labelSet[string]
	counts   counter[verdictKey]
}

// crawlerLabel returns the client's registry token. It does not use the client's
// Name, because an unknown signer chooses its own.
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
	key := verdictKey{
		crawler:   crawlerLabel(&ex.Client),
		outcome:   ex.Verdict.Outcome,
		proof:     ex.Client.Proof,
		monitored: ex.Monitored,
		refused:   ex.Verdict.Refused(),
	}
	if ex.Client.Crawler != nil {
		key.crawler = c.crawlers.label(key.crawler)
	}
	c.counts.add(key, 1)
}

func modeName(monitored bool) string {
	if monitored {
		return "monitor"
	}
	return "enforce"
}

// VerdictCount is how often one kind of client got one verdict.
type VerdictCount struct {
	Crawler  string       `json:"crawler"`
	Identity string       `json:"identity"`
	Outcome  gate.Outcome `json:"outcome"`
	Mode     string       `json:"mode"`
	// Refused tells a require_agreement without a grant from one with a grant.
	Refused bool   `json:"refused"`
	Count   uint64 `json:"count"`
}

// all returns the counts that are not zero, the highest first.
func (c *verdictCounts) all() []VerdictCount {
	all := []VerdictCount{}
	for key, n := range c.counts.snapshot() {
		all = append(all, VerdictCount{
			Crawler:  key.crawler,
			Identity: key.proof.String(),
			Outcome:  key.outcome,
			Mode:     modeName(key.monitored),
			Refused:  key.refused,
			Count:    n,
		})
	}
	slices.SortFunc(all, func(a, b VerdictCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Crawler, b.Crawler), cmp.Compare(a.Outcome, b.Outcome),
			cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Mode, b.Mode), cmp.Compare(bit(a.Refused), bit(b.Refused)))
	})
	return all
}

func (c *verdictCounts) totals() Totals {
	var t Totals
	for key, n := range c.counts.snapshot() {
		switch {
		case key.outcome == gate.Visitor:
			t.Visitors += n
		case !key.refused:
			t.Served += n
		case key.monitored:
			t.WouldRefuse += n
		case slices.Contains(policyFaults, key.outcome):
			t.Unavailable += n
		default:
			t.Refused += n
		}
	}
	return t
}

// bit is 1 for true and 0 for false.
func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
