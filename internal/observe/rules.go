package observe

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

const (
	// maxRules bounds the rules that are counted apart, over all edits and reloads.
	maxRules = 4096
	// maxFindingTypes bounds the types counted apart, since a remote detector can invent them.
	maxFindingTypes = 256
	// maxNotableSteps bounds the rules that one recent decision names.
	maxNotableSteps = 8
)

// failed is the decision label of a block that no rule fired.
const failed = "failed"

var (
	ruleOutcomes = [...]oar.Outcome{oar.Passed, oar.Fired, oar.Errored, oar.Suppressed, oar.MonitoredPassed, oar.MonitoredFired, oar.MonitoredErrored}
	// ruleDecisions goes from the weakest to the strongest (OAR-EVAL-6).
	ruleDecisions = [...]oar.Effect{oar.EffectNone, oar.EffectWarn, oar.EffectNudge, oar.EffectTransform, oar.EffectBlock, failed}
)

type ruleKey struct {
	name   string
	effect oar.Effect
}

type outcomeCounts [len(ruleOutcomes)]atomic.Uint64

// countedRule is an entry of ruleCounts.rules.
type countedRule struct {
	key    ruleKey
	counts *outcomeCounts
}

type ruleCounts struct {
	rules table[ruleKey, outcomeCounts]
	// byIndex remembers the rule that was first counted at each place of a rule
	// set. Hashing a name costs as much as evaluating a rule does.
	byIndex [maxRules]atomic.Pointer[countedRule]

	otherRules    outcomeCounts
	findings      table[string, atomic.Uint64]
	otherFindings atomic.Uint64
	decisions     [len(ruleDecisions)]atomic.Uint64
	elapsed       prometheus.Histogram
}

func (c *ruleCounts) init() {
	c.rules.limit, c.findings.limit = maxRules, maxFindingTypes
	c.elapsed = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "caddy_oar_inspection_duration_seconds",
		Help:    "Time spent on a response's rules, detectors and transforms.",
		Buckets: []float64{.00001, .00005, .00025, .001, .005, .025, .1, .25, 1, 5},
	})
}

func (c *ruleCounts) add(summary *inspect.Summary) {
	c.decisions[slices.Index(ruleDecisions[:], oar.Effect(decisionLabel(summary)))].Add(1)
	for i := range summary.Trace {
		step := &summary.Trace[i]
		c.of(step.Rule)[slices.Index(ruleOutcomes[:], step.Outcome)].Add(uint64(step.Count))
	}
	for kind, n := range summary.Findings {
		cmp.Or(c.findings.get(kind), &c.otherFindings).Add(uint64(n))
	}
	if summary.Elapsed > 0 {
		c.elapsed.Observe(summary.Elapsed.Seconds())
	}
}

func (c *ruleCounts) of(rule *oar.Rule) *outcomeCounts {
	key, slot := ruleKey{rule.Name, rule.Effect}, &c.byIndex[rule.Index()%maxRules]
	first := slot.Load()
	if first != nil && first.key == key {
		return first.counts
	}
	counts := cmp.Or(c.rules.get(key), &c.otherRules)
	if first == nil { // replacing it would make sites with different rules contend
		slot.Store(&countedRule{key, counts})
	}
	return counts
}

func decisionLabel(summary *inspect.Summary) string {
	if summary.Err != nil {
		return failed
	}
	return string(summary.Decision)
}

func refusalStatus(summary *inspect.Summary) int {
	switch {
	case summary.Err != nil:
		return http.StatusBadGateway
	case summary.Decision == oar.EffectBlock:
		return http.StatusForbidden
	}
	return 0
}

// notableSteps lists the rules that fired or erred, as `<rule>:<outcome>`.
func notableSteps(summary *inspect.Summary) (steps []string) {
	for _, step := range summary.Trace {
		if step.Outcome != oar.Passed && step.Outcome != oar.MonitoredPassed && step.Outcome != oar.Suppressed && len(steps) < maxNotableSteps {
			steps = append(steps, step.String())
		}
	}
	return steps
}

// monitoredEffect returns what monitored rules would have done to a request
// that the enforced ones left alone, if anything.
func monitoredEffect(summary *inspect.Summary) string {
	strongest := 0
	for _, step := range summary.Trace {
		if step.Outcome == oar.MonitoredFired {
			strongest = max(strongest, slices.Index(ruleDecisions[:], step.Rule.Effect))
		}
	}
	if strongest == 0 || summary.Decision != oar.EffectNone {
		return ""
	}
	return string(ruleDecisions[strongest])
}

// RuleCount is how often a rule came to each outcome (OAR-OPS-9).
type RuleCount struct {
	Rule     string                 `json:"rule"`
	Effect   oar.Effect             `json:"effect"`
	Outcomes map[oar.Outcome]uint64 `json:"outcomes"`
}

func (c *ruleCounts) byRule() []RuleCount {
	all := []RuleCount{}
	add := func(key ruleKey, counts *outcomeCounts) {
		count := RuleCount{key.name, key.effect, map[oar.Outcome]uint64{}}
		for i, outcome := range ruleOutcomes {
			if n := counts[i].Load(); n > 0 {
				count.Outcomes[outcome] = n
			}
		}
		if len(count.Outcomes) > 0 {
			all = append(all, count)
		}
	}
	for key, counts := range c.rules.all() {
		add(key, counts)
	}
	add(ruleKey{other, other}, &c.otherRules)
	slices.SortFunc(all, func(a, b RuleCount) int {
		return cmp.Or(strings.Compare(a.Rule, b.Rule), cmp.Compare(a.Effect, b.Effect))
	})
	return all
}

func (c *ruleCounts) byFinding() map[string]uint64 {
	all := map[string]uint64{}
	for kind, n := range c.findings.all() {
		all[kind] = n.Load()
	}
	if n := c.otherFindings.Load(); n > 0 {
		all[other] += n
	}
	return all
}

func (c *ruleCounts) byDecision() map[oar.Effect]uint64 {
	all := map[oar.Effect]uint64{}
	for i, decision := range ruleDecisions {
		all[decision] = c.decisions[i].Load()
	}
	return all
}
