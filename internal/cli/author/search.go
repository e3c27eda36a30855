package author

import (
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// escapedASCII matches an escape such as %40. Google compares URLs without decoding
// them, so to it a line with one is about other URLs than the decoded path.
var escapedASCII = regexp.MustCompile(`%[0-7][0-9A-Fa-f]`)

// googlebotSources returns what the file says to Googlebot, first, and to the search
// crawlers that obey Googlebot's groups when they have none. Where parsers
// disagree about which groups those are, both readings are included.
func (im *importer) googlebotSources() (sources []source) {
	tokens := []string{leadingSearchEngine}
	for _, crawler := range im.Crawlers.All() {
		if purposesOf(crawler) == odexa.SearchIndexing && robots.Fallback(crawler.Token) == leadingSearchEngine {
			tokens = append(tokens, crawler.Token)
		}
	}
	var agents []*robots.Agent
	for _, file := range []*robots.File{im.file, im.legacy} {
		for _, token := range tokens {
			if agent := file.Agent(token, leadingSearchEngine); !slices.Contains(agents, agent) {
				agents = append(agents, agent)
				sources = append(sources, newSource(agent, odexa.SearchIndexing, true))
			}
		}
	}
	return sources
}

// generousArea returns an area with every URL that any of the sources allows. It
// closes what the first source disallows wherever that costs none of them a URL.
func (im *importer) generousArea(sources []source) area {
	a := area{open: reach(sources)}
	root := robots.Literal("/")
	for _, set := range sources[0] {
		for _, r := range set.rules {
			if r.allow {
				continue
			}
			attempt := opening{importer: im, selector: wholeSite}
			// Parsers differ on whether */a/ matches /a/, so only the widest reading is tried.
			attempt.exclude(r, trimWildcards(r.pattern.Within(root)[0]))
			isFree := func(c closure) bool {
				return allDisallow(sources, func(set *ruleSet) bool { return set.disallowsAll(c.Selector) })
			}
			switch {
			case attempt.failed && anyCovers(a.open, odexa.Selector{Path: "/", Prefix: true}),
				!attempt.selector.AnyQuery && anyCovers(a.open, wholeSite),
				slices.ContainsFunc(attempt.closed, func(c closure) bool { return !isFree(c) }):
				im.replaceNote(r.line, "Left to robots.txt for search engines: the file allows some of these URLs to Google's crawlers.")
			case attempt.closed != nil && escapedASCII.MatchString(r.line.Text):
				im.replaceNote(r.line, "Left to robots.txt for search engines: to Google it matches only this spelling of the path.")
			default:
				a.closed = append(a.closed, attempt.closed...)
			}
		}
	}
	return a
}

// reach returns selectors that between them match every URL that any of the sources allows.
func reach(sources []source) (open []odexa.Selector) {
	var all []odexa.Selector
	for _, s := range sources {
		all = append(all, s.reach()...)
	}
	all = outermost(all)
	if len(all) > maxAllowed {
		all = []odexa.Selector{wholeSite}
	}
	for _, s := range all {
		s.AnyQuery = s.AnyQuery && !allDisallow(sources, func(set *ruleSet) bool { return set.disallowsQueries(s) })
		open = append(open, s)
	}
	return open
}

// reach returns the whole site, unless that is disallowed. Then it returns a
// selector around each Allow line.
func (s source) reach() (selectors []odexa.Selector) {
	root := robots.Literal("/")
	for _, set := range s {
		if disallow := set.covering(root); disallow != nil {
			for _, allow := range set.exceptions(disallow, root) {
				selectors = append(selectors, around(allow))
			}
			return selectors
		}
	}
	return []odexa.Selector{wholeSite}
}

// around returns the narrowest selector under which the gateway serves every URL that a rule matches.
func around(r *rule) odexa.Selector {
	head, wild := r.pattern.Head()
	path, _, hasQuery := strings.Cut(spell(head), "?")
	isOnePath := hasQuery || r.pattern.Anchored && !wild
	// A URL that the core rejects is judged by its deepest canonical directory.
	written, _, _ := strings.Cut(r.line.Text, "?")
	if at := escapedASCII.FindStringIndex(written); at != nil {
		depth := strings.Count(written[:at[0]], "/")
		segments := strings.SplitAfter(path, "/")
		path = strings.Join(segments[:min(depth, len(segments))], "")
		isOnePath = false
	}
	if isOnePath && isCanonical(path) {
		return odexa.Selector{Path: path, AnyQuery: hasQuery}
	}
	directory := directoryOf("/" + strings.TrimPrefix(path, "/"))
	for !isCanonical(directory.Path) {
		directory = directoryOf(strings.TrimSuffix(directory.Path, "/"))
	}
	return directory
}
