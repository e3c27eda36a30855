// Package robotsmerge adds to a site's robots.txt what its Odexa policy says,
// so that crawlers which read only that file learn of it too.
package robotsmerge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// ErrNoRoom reports a file that cannot take the policy's groups: crawlers would
// stop reading before the end of the site's own rules.
var ErrNoRoom = errors.New("the site's robots.txt leaves no room for the policy's groups within the 500 KiB that crawlers read; shorten it")

// Result is a merged file.
type Result struct {
	Text []byte
	// Inexact lists the tokens whose groups were too long to state in full.
	Inexact []string
}

type merger struct {
	judge  *survey.Judge
	places []survey.Place
	site   *robots.File
}

// group is a group of ours. It takes the place of all that the site says to its tokens.
type group struct {
	crawlers []*registry.Crawler
	site     *robots.Agent
	access   []access
	// records is empty when the group is too long to state.
	records string
}

// Merge returns the site's file with groups for the crawlers that the policy
// limits, and Content-Signal. A crawler may then fetch a URL only if both the
// site's file and the policy let it.
func Merge(site []byte, judge *survey.Judge, crawlers *registry.Registry) (Result, error) {
	if len(site) > robots.MaxSize {
		return Result{}, ErrNoRoom
	}
	m := merger{judge, survey.Places(judge.Policy), robots.Parse(site)}
	groups := m.groups(crawlers)
	var result Result
	for terse := false; ; terse = true {
		for i := range groups {
			if g := &groups[i]; g.records == "" && len(g.crawlers) > 0 {
				result.Inexact = append(result.Inexact, g.tokens()...)
				g.giveUp()
			}
		}
		if result.Text = m.write(site, groups, terse); len(result.Text) <= robots.MaxSize {
			return result, nil
		}
		if terse && !dropLongest(groups) {
			return Result{}, ErrNoRoom
		}
	}
}

func (m *merger) groups(crawlers *registry.Registry) (groups []group) {
	for _, crawler := range crawlers.All() {
		if crawler.SignatureOnly {
			continue
		}
		g := group{site: m.site.Agent(crawler.Token, robots.Fallback(crawler.Token)), access: m.accessOf(clientOf(crawler, crawlers))}
		if !m.needsGroup(crawler, &g, crawlers.Lookup(robots.Fallback(crawler.Token))) {
			continue
		}
		i := slices.IndexFunc(groups, func(other group) bool { return other.site == g.site && slices.Equal(other.access, g.access) })
		if i < 0 {
			g.records = m.records(&g)
			i, groups = len(groups), append(groups, g)
		}
		groups[i].crawlers = append(groups[i].crawlers, crawler)
	}
	return groups
}

// clientOf returns the client that a token stands for. A control token holds the
// agreements of its operator's search crawler, which does the fetching.
func clientOf(crawler *registry.Crawler, crawlers *registry.Registry) *identity.Client {
	client := survey.Genuine(crawler)
	for _, other := range crawlers.All() {
		if crawler.ControlOnly && other.Operator == crawler.Operator && other.Use == registry.Search && !other.ControlOnly {
			client.Name = other.Token
			break
		}
	}
	return client
}

// needsGroup reports whether the groups that a crawler would otherwise obey are wrong for it.
func (m *merger) needsGroup(crawler *registry.Crawler, g *group, fallback *registry.Crawler) bool {
	limited := m.limits(g.access) != nil
	switch {
	case m.site.Names(crawler.Token):
		return limited && !closesAll(g.site)
	case fallback == nil || fallback == crawler:
		return limited
	case !slices.Equal(g.access, m.accessOf(survey.Genuine(fallback))):
		return true
	}
	return limited && !m.site.Names(fallback.Token)
}

// closesAll reports whether the site already allows nothing.
func closesAll(site *robots.Agent) (closed bool) {
	for rule := range site.Rules() {
		if rule.Allow {
			return false
		}
		closed = closed || rule.Pattern == robots.Literal("/")
	}
	return closed
}

func (m *merger) records(g *group) string {
	rules, ok := intersect(g.site, m.limits(g.access))
	if !ok {
		return ""
	}
	var b strings.Builder
	b.WriteString(m.signal(g.access, g.site))
	for signal := range g.site.Signals() {
		b.WriteString(signal.Line.Text + "\n")
	}
	for line := range g.site.Others() {
		b.WriteString(line.Text + "\n")
	}
	for i := range rules {
		b.WriteString(ruleText(&rules[i]) + "\n")
	}
	if len(rules) == 0 {
		b.WriteString("Disallow:\n")
	}
	return b.String()
}

const closed = "Disallow: /\n"

// dropLongest empties the longest group that can be done without, if there is one.
func dropLongest(groups []group) bool {
	var longest *group
	for i := range groups {
		if g := &groups[i]; len(g.records) > len(closed) && (longest == nil || len(g.records) > len(longest.records)) {
			longest = g
		}
	}
	if longest != nil {
		longest.records = ""
	}
	return longest != nil
}

// giveUp leaves a group's crawlers to the site's own rules and to the gateway's
// refusals. Nothing but robots.txt can refuse a training token, so that is closed.
func (g *group) giveUp() {
	open := anyOpen(g.access)
	g.crawlers = slices.DeleteFunc(g.crawlers, func(c *registry.Crawler) bool {
		return open && (!c.ControlOnly || c.Use != registry.Training)
	})
	g.records = closed
}

func (g *group) tokens() (tokens []string) {
	for _, crawler := range g.crawlers {
		tokens = append(tokens, crawler.Token)
	}
	return tokens
}

func (m *merger) write(site []byte, groups []group, terse bool) []byte {
	var replaced []string
	for i := range groups {
		replaced = append(replaced, groups[i].tokens()...)
	}
	out := robots.Without(site, replaced, terse)
	if len(out) > 0 {
		out = append(out, '\n')
	}
	out = fmt.Appendf(out, "# What follows is derived from %s%s\n", m.judge.Policy.Origin, odexa.PolicyPath)
	for i := range groups {
		if tokens := groups[i].tokens(); tokens != nil {
			out = fmt.Appendf(out, "\nUser-agent: %s\n%s", strings.Join(tokens, "\nUser-agent: "), groups[i].records)
		}
	}
	return append(out, m.signalGroup(replaced)...)
}

// signalGroup returns a group without rules, for * and for the tokens that keep
// the site's own groups. Crawlers merge it with those (RFC 9309 §2.2.1).
func (m *merger) signalGroup(replaced []string) string {
	names, sites := []string{"\nUser-agent: *\n"}, []*robots.Agent{m.site.Agent()}
	for _, token := range m.site.Tokens() {
		agent := m.site.Agent(token)
		if token != robots.AnyAgent && !closesAll(agent) && !slices.ContainsFunc(replaced, func(t string) bool { return strings.EqualFold(t, token) }) {
			names, sites = append(names, agent.Line.Text+"\n"), append(sites, agent)
		}
	}
	signal := m.signal(nil, sites...)
	if signal == "" {
		return ""
	}
	return strings.Join(names, "") + signal
}
