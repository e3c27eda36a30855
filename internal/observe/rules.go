package observe

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

const (
	// maxRules bounds the rules that are counted separately, over all edits and reloads.
	maxRules = 4096
	// maxFindingTypes bounds the types counted separately, since a remote detector can invent them.
	maxFindingTypes = 256
	// maxNotableSteps bounds the rules that one recent decision names.
	maxNotableSteps = 8
)

// failed is the decision label of a refusal that is due to a failure, not to a rule that fired.
const failed = "failed"

// ruleDecisions goes from the weakest decision to the strongest (OAR-EVAL-6).
var ruleDecisions = []oar.Effect{oar.EffectNone, oar.EffectWarn, oar.EffectNudge, oar.EffectTransform, oar.EffectBlock, failed}

type ruleKey struct {
	name   string
	effect oar.Effect
}

type outcomeKey struct {
	rule    ruleKey
	outcome oar.Outcome
}

type ruleCounts struct {
	rules        *labelSet[ruleKey]
	findingTypes *labelSet[string]

	outcomes  counter[outcomeKey]
	findings  counter[string]
	decisions counter[oar.Effect]
	elapsed   prometheus.Histogram
}

func newRuleCounts() *ruleCounts {
	c := &ruleCounts{
		rules:        newLabelSet(maxRules, ruleKey{name: other, effect: other}),
		findingTypes: newLabelSet(maxFindingTypes, other),
		elapsed: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "caddy_oar_inspection_duration_seconds",
			Help:    "Time spent on a response's rules, detectors and transforms.",
			Buckets: []float64{.00001, .00005, .00025, .001, .005, .025, .1, .25, 1, 5},
		}),
	}
	// A series that exists from the start lets an alert see its first increase.
	for _, decision := range ruleDecisions {
		c.decisions.add(decision, 0)
	}
	return c
}

func (c *ruleCounts) add(summary *inspect.Summary) {
	c.decisions.add(decisionLabel(summary), 1)
	for _, step := range summary.Trace {
		rule := c.rules.label(ruleKey{name: step.Rule.Name, effect: step.Rule.Effect})
		c.outcomes.add(outcomeKey{rule: rule, outcome: step.Outcome}, uint64(step.Count))
	}
	for kind, n := range summary.Findings {
		c.findings.add(c.findingTypes.label(kind), uint64(n))
	}
	if summary.Elapsed > 0 {
		c.elapsed.Observe(summary.Elapsed.Seconds())
	}
}

func decisionLabel(summary *inspect.Summary) oar.Effect {
	if summary.Err != nil {
		return failed
	}
	return summary.Decision
}

// notableSteps lists the rules that fired or failed, as `<rule>:<outcome>`.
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
			strongest = max(strongest, slices.Index(ruleDecisions, step.Rule.Effect))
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

// byRule returns the counts in the order of the rules' names.
func (c *ruleCounts) byRule() []RuleCount {
	outcomes := map[ruleKey]map[oar.Outcome]uint64{}
	for key, n := range c.outcomes.snapshot() {
		if outcomes[key.rule] == nil {
			outcomes[key.rule] = map[oar.Outcome]uint64{}
		}
		outcomes[key.rule][key.outcome] = n
	}
	all := []RuleCount{}
	for rule, counts := range outcomes {
		all = append(all, RuleCount{Rule: rule.name, Effect: rule.effect, Outcomes: counts})
	}
	slices.SortFunc(all, func(a, b RuleCount) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Effect, b.Effect))
	})
	return all
}
