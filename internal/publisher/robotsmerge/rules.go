package robotsmerge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

// maxSteps bounds the comparisons of rules that one group may take. It allows
// 5,477 added rules, and fewer the more the site has: under 1,000 beside 10,000.
const maxSteps = 30_000_000

// limit is a rule that follows from the policy. In a list of them the last
// that matches decides. One that allows has no wildcard.
type limit struct {
	pattern robots.Pattern
	allow   bool
}

// ranking builds rules in which the last added that matches a URL decides, as
// a crawler that goes by the longest match will read them.
type ranking struct {
	rules []robots.Rule
	steps int
}

// intersect returns rules that allow a URL only if both the site and the limits
// do, most specific first. It is false if that takes more than maxSteps.
func intersect(site *robots.Agent, limits []limit) ([]robots.Rule, bool) {
	var own []robots.Rule
	for rule := range site.Rules() {
		own = append(own, *rule)
	}
	slices.SortStableFunc(own, func(a, b robots.Rule) int { return a.Rank() - b.Rank() })
	r := ranking{rules: slices.Clone(own)}
	for _, l := range limits {
		switch {
		case !l.allow:
			r.add(robots.Rule{Pattern: l.pattern})
		case !l.pattern.Anchored:
			r.reopen(l.pattern, own)
		case site.Check(l.pattern.Path, 0).Allowed:
			r.add(robots.Rule{Allow: true, Pattern: l.pattern})
		}
		if r.steps += len(own); r.steps > maxSteps {
			return nil, false
		}
	}
	slices.SortStableFunc(r.rules, func(a, b robots.Rule) int { return cmp.Compare(b.Rank(), a.Rank()) })
	return r.rules, true
}

// reopen allows a prefix, and then says again what the site says within it, so
// that our Allow overrides no Disallow of the site's.
func (r *ranking) reopen(prefix robots.Pattern, own []robots.Rule) {
	within := []robots.Rule{{Allow: true, Pattern: prefix}}
	for _, rule := range own {
		for _, pattern := range rule.Pattern.Within(prefix) {
			switch pattern {
			case prefix:
				within = append(within[:0], robots.Rule{Allow: rule.Allow, Pattern: prefix})
			case rule.Pattern:
				within = append(within, rule)
			default:
				within = append(within, robots.Rule{Allow: rule.Allow, Pattern: pattern})
			}
		}
	}
	for _, rule := range within {
		if r.steps <= maxSteps {
			r.add(rule)
		}
	}
}

// add puts a rule above all that are there, lengthening it where one of them would outrank it.
func (r *ranking) add(rule robots.Rule) {
	r.steps += 2 * len(r.rules)
	r.rules = slices.DeleteFunc(r.rules, func(old robots.Rule) bool { return hides(rule.Pattern, old.Pattern) })
	rival := 0
	for i := range r.rules {
		if old := &r.rules[i]; old.Allow != rule.Allow && old.Rank() > rival && old.Pattern.Overlaps(rule.Pattern) {
			rival = old.Rank()
		}
	}
	// For a crawler that knows no wildcards, the rule is also kept as it is.
	r.rules = append(r.rules, rule)
	if rule.Rank() < rival {
		if pattern, ok := lengthen(rule, (rival-rule.Rank()+1)/2); ok {
			r.rules = append(r.rules, robots.Rule{Allow: rule.Allow, Pattern: pattern})
		}
	}
}

// hides reports whether p plainly matches every URL that old does.
func hides(p, old robots.Pattern) bool {
	_, wild := p.Head()
	return p == old || !wild && !p.Anchored && (p.Path == "/" || strings.HasPrefix(old.Path, p.Path))
}

// lengthen adds n wildcards where they match nothing new. The pattern of one
// URL has no such place: as a Disallow it is widened, and as an Allow it loses.
func lengthen(rule robots.Rule, n int) (robots.Pattern, bool) {
	p, padding := rule.Pattern, strings.Repeat("*", n)
	switch head, wild := p.Head(); {
	case !p.Anchored:
		p.Path += padding
	case wild:
		p.Path = head + padding + p.Path[len(head):]
	case rule.Allow:
		return p, false
	default:
		p.Path = "/" + padding + p.Path[1:]
	}
	return p, true
}

// ruleText writes a rule, in the site's own spelling if it is the site's.
func ruleText(rule *robots.Rule) string {
	switch {
	case rule.Line.Text != "":
		return rule.Line.Text
	case rule.Allow:
		return "Allow: " + rule.Pattern.String()
	}
	return "Disallow: " + rule.Pattern.String()
}
