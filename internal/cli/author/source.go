package author

import (
	"iter"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// rule is a line of robots.txt that allows or disallows URLs. Of the rules in a
// set that match a URL, the one with the highest rank decides.
type rule struct {
	line    robots.Line
	allow   bool
	pattern robots.Pattern
	rank    int
}

// ruleSet holds rules that compete with each other.
type ruleSet struct {
	rules  []*rule
	allows []*rule
	// byHead finds rules by their text up to the first wildcard, so that a long
	// file does not cost a comparison of every line with every other.
	byHead map[string][]*rule
	// headLengths holds the lengths of the keys of byHead, sorted.
	headLengths []int
}

func newRuleSet(rules []*rule) *ruleSet {
	set := &ruleSet{rules: rules, byHead: map[string][]*rule{}}
	for _, r := range rules {
		head, _ := r.pattern.Head()
		set.byHead[head] = append(set.byHead[head], r)
		set.headLengths = append(set.headLengths, len(head))
		if r.allow {
			set.allows = append(set.allows, r)
		}
	}
	slices.Sort(set.headLengths)
	set.headLengths = slices.Compact(set.headLengths)
	return set
}

// candidates yields the rules that may match a normalised path and query.
func (set *ruleSet) candidates(target string) iter.Seq[*rule] {
	return func(yield func(*rule) bool) {
		for _, end := range set.headLengths {
			if end > len(target) {
				return
			}
			for _, r := range set.byHead[target[:end]] {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// highest returns the highest-ranking rule that passes a test, among those that
// may match the start of a prefix. It returns nil if there is none.
func (set *ruleSet) highest(prefix robots.Pattern, passes func(*rule) bool) (best *rule) {
	for r := range set.candidates(prefix.Path) {
		if (best == nil || r.rank > best.rank) && passes(r) {
			best = r
		}
	}
	return best
}

func (set *ruleSet) allowsURL(target string) bool {
	decides := set.highest(robots.Literal(target), func(r *rule) bool { return r.pattern.Matches(target) })
	return decides == nil || decides.allow
}

// covering returns the highest-ranking Disallow that matches every URL with a prefix, or nil.
func (set *ruleSet) covering(prefix robots.Pattern) *rule {
	return set.highest(prefix, func(r *rule) bool { return !r.allow && r.pattern.Covers(prefix) })
}

// coveringQueries is like covering, for the URLs of a directory that have a query.
func (set *ruleSet) coveringQueries(directory robots.Pattern) *rule {
	queries := robots.Pattern{Path: directory.Path + "*?"}
	return set.highest(directory, func(r *rule) bool {
		return !r.allow && slices.ContainsFunc(r.pattern.Within(directory), func(p robots.Pattern) bool {
			return p == directory || trimWildcards(p) == queries
		})
	})
}

// exceptions returns the Allow lines that override a Disallow somewhere under a prefix.
func (set *ruleSet) exceptions(disallow *rule, prefix robots.Pattern) (exceptions []*rule) {
	for _, r := range set.allows {
		if r.rank > disallow.rank && r.pattern.Within(prefix) != nil {
			exceptions = append(exceptions, r)
		}
	}
	return exceptions
}

// disallowsPrefix reports whether the set disallows every URL with a prefix.
func (set *ruleSet) disallowsPrefix(prefix string) bool {
	literal := robots.Literal(prefix)
	disallow := set.covering(literal)
	return disallow != nil && set.exceptions(disallow, literal) == nil
}

// disallowsAll reports whether the set disallows every URL that a selector matches.
func (set *ruleSet) disallowsAll(s odexa.Selector) bool {
	if s.Prefix {
		return set.disallowsPrefix(s.Path)
	}
	return !set.allowsURL(s.Path) && (!s.AnyQuery || set.disallowsQueries(s))
}

// disallowsQueries reports whether the set disallows every URL with a query at a selector's paths.
func (set *ruleSet) disallowsQueries(s odexa.Selector) bool {
	if !s.Prefix {
		return set.disallowsPrefix(s.Path + "?")
	}
	directory := robots.Literal(s.Path)
	disallow := set.coveringQueries(directory)
	return disallow != nil && !slices.ContainsFunc(set.exceptions(disallow, directory), func(r *rule) bool {
		return !r.pattern.Anchored || strings.ContainsAny(r.pattern.Path, "*?")
	})
}

// trimWildcards removes the wildcards at a pattern's end, which change only its rank.
func trimWildcards(p robots.Pattern) robots.Pattern {
	if trimmed := strings.TrimRight(p.Path, "*"); trimmed != p.Path {
		return robots.Pattern{Path: trimmed}
	}
	return p
}

// source is all that a file says to one crawler: its Allow and Disallow lines, its
// Content-Signal lines and its Content-Usage lines. Each of the three can refuse a URL.
type source []*ruleSet

// newSource reads a crawler's groups for some purposes. With indexPages, it follows
// Google in taking `Allow: /a/index.html` to allow /a/ as well.
func newSource(agent *robots.Agent, purposes odexa.Purposes, indexPages bool) source {
	var crawl, signals, usages []*rule
	for r := range agent.Rules() {
		crawl = append(crawl, &rule{line: r.Line, allow: r.Allow, pattern: r.Pattern, rank: r.Rank()})
		name := strings.LastIndexByte(r.Pattern.Path, '/') + 1
		if indexPages && r.Allow && strings.HasPrefix(r.Pattern.Path[name:], "index.htm") {
			directory := robots.Rule{Allow: true, Pattern: robots.Pattern{Path: r.Pattern.Path[:name], Anchored: true}}
			crawl = append(crawl, &rule{line: r.Line, allow: true, pattern: directory.Pattern, rank: directory.Rank()})
		}
	}
	for s := range agent.Signals() {
		r := &rule{line: s.Line, allow: s.No&purposes == 0, pattern: s.Pattern, rank: s.Rank(purposes)}
		if s.Usage {
			usages = append(usages, r)
		} else {
			signals = append(signals, r)
		}
	}
	return source{newRuleSet(crawl), newRuleSet(signals), newRuleSet(usages)}
}

func (s source) allowsURL(target string) bool {
	return !slices.ContainsFunc(s, func(set *ruleSet) bool { return !set.allowsURL(target) })
}

// allDisallow reports whether each of the sources has a rule set that passes a test.
func allDisallow(sources []source, disallows func(*ruleSet) bool) bool {
	return !slices.ContainsFunc(sources, func(s source) bool { return !slices.ContainsFunc(s, disallows) })
}
