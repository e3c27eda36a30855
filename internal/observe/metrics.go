package observe

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("caddy_"+name, help, labels, nil)
}

var (
	verdictsTotal = describe("odexa_verdicts_total", "Requests by Odexa verdict.", "crawler", "identity", "outcome", "mode", "refused")

	policyAge        = describe("odexa_policy_age_seconds", "Time since the policy's issued_at.", "origin")
	policyExpiry     = describe("odexa_policy_expires_in_seconds", "Time until the policy's expires_at; negative after it.", "origin")
	policyValidation = describe("odexa_policy_validation_age_seconds", "Time since a fetched policy was last validated.", "origin")
	policyExpiring   = describe("odexa_policy_expiring", "1 if the policy is about to lapse and auto_renew will not prevent it.", "origin")
	policyFailing    = describe("odexa_policy_failing", "1 if the policy's latest edit or refresh failed.", "origin")

	listAge      = describe("odexa_address_list_age_seconds", "Time since an address list's publisher last confirmed it.", "url")
	listPrefixes = describe("odexa_address_list_prefixes", "Networks in an address list; 0 until it is loaded.", "url")

	ruleOutcomesTotal = describe("oar_rule_outcomes_total", "Evaluations of each rule by outcome.", "rule", "effect", "outcome")
	decisionsTotal    = describe("oar_decisions_total", "Requests by the strongest effect of the rules.", "decision")
	findingsTotal     = describe("oar_findings_total", "Spans that detectors found, by type.", "type")
)

// Describe implements prometheus.Collector.
func (g *Gateway) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		verdictsTotal, policyAge, policyExpiry, policyValidation, policyExpiring, policyFailing,
		listAge, listPrefixes, ruleOutcomesTotal, decisionsTotal, findingsTotal,
	} {
		out <- desc
	}
	g.rules.elapsed.Describe(out)
}

// Collect implements prometheus.Collector.
func (g *Gateway) Collect(out chan<- prometheus.Metric) {
	count := func(desc *prometheus.Desc, n uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...)
	}
	for _, c := range g.verdicts.all() {
		count(verdictsTotal, c.Count, c.Crawler, c.Identity, string(c.Outcome), c.Mode, strconv.FormatBool(c.Refused))
	}
	for _, rule := range g.rules.byRule() {
		for outcome, n := range rule.Outcomes {
			count(ruleOutcomesTotal, n, rule.Rule, string(rule.Effect), string(outcome))
		}
	}
	for decision, n := range g.rules.decisions.snapshot() {
		count(decisionsTotal, n, string(decision))
	}
	for kind, n := range g.rules.findings.snapshot() {
		count(findingsTotal, n, kind)
	}
	g.rules.elapsed.Collect(out)
	for series, value := range g.gauges(time.Now()) {
		out <- prometheus.MustNewConstMetric(series.desc, prometheus.GaugeValue, float64(value), series.label)
	}
}

type series struct {
	desc  *prometheus.Desc
	label string
}

// gauges holds the worst value of each series. Several policies share a label when
// two handlers serve one origin, or when their origins are counted as "other".
type gauges map[series]int64

func (all gauges) highest(desc *prometheus.Desc, label string, value int64) {
	if known, found := all[series{desc, label}]; !found || value > known {
		all[series{desc, label}] = value
	}
}

func (all gauges) lowest(desc *prometheus.Desc, label string, value int64) {
	if known, found := all[series{desc, label}]; !found || value < known {
		all[series{desc, label}] = value
	}
}

func (g *Gateway) gauges(now time.Time) gauges {
	all := gauges{}
	for _, h := range g.policies(now) {
		origin := h.Policy.Origin
		if h.site.Source == FromUpstream {
			origin = g.origins.label(origin)
		}
		all.highest(policyAge, origin, now.Unix()-h.Policy.IssuedAt.Unix())
		all.lowest(policyExpiry, origin, h.Policy.ExpiresAt.Unix()-now.Unix())
		all.highest(policyExpiring, origin, bit(h.state == expiring))
		all.highest(policyFailing, origin, bit(h.Err != nil))
		if h.site.Source != FromFile {
			all.highest(policyValidation, origin, now.Unix()-h.Validated.Unix())
		}
	}
	for _, list := range g.addressLists() {
		all.lowest(listPrefixes, list.URL, int64(list.Prefixes))
		if list.Prefixes > 0 {
			all.highest(listAge, list.URL, list.AgeSeconds)
		}
	}
	return all
}
