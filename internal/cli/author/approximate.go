package author

import (
	"regexp"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// escapedASCII matches an escape such as %40. Google compares URLs without decoding
// them, so to it a line with one is about other URLs than the decoded path.
var escapedASCII = regexp.MustCompile(`%[0-7][0-9A-Fa-f]`)

// generousArea returns an area with every URL that the file allows to any of Google's
// crawlers. It closes what Googlebot is disallowed, wherever that costs none a URL.
func (im *importer) generousArea() *area {
	const leftForSearch = "Left to robots.txt for search engines: "
	googlebot := im.newSource(leadingSearchEngine, im.file.Agent(leadingSearchEngine), odexa.SearchIndexing, true)
	google := append(im.audience(func(c *registry.Crawler) bool {
		return purposesOf(c) == odexa.SearchIndexing && robots.Fallback(c.Token) == leadingSearchEngine
	}), googlebot)
	a := &area{open: google.reach()}
	attempt := opening{importer: im, selector: wholeSite}
	for _, set := range googlebot.sets {
		for _, r := range set.rules {
			if !r.allow {
				// Parsers differ on whether */a/ matches /a/, so only the widest reading is tried.
				attempt.exclude(r, trimWildcards(r.pattern.Within(robots.Literal("/"))[0]))
			}
		}
	}
	for _, c := range attempt.closed {
		isSiteWide := c.Selector == wholeSite
		switch {
		case isSiteWide && !anyCovers(a.open, odexa.Selector{Path: "/", Prefix: true, AnyQuery: c.kind == queriesUngranted}):
			// The open selectors carry out this line.
		case isSiteWide || google.allowsSome(c.Selector):
			im.replaceNote(c.line, leftForSearch+"the file allows some of these URLs to Google's crawlers.")
		case escapedASCII.MatchString(c.line.Text):
			im.replaceNote(c.line, leftForSearch+"to Google it matches only this spelling of the path.")
		default:
			a.closed = append(a.closed, c)
		}
	}
	im.spareTwins(a, odexa.SearchIndexing, google)
	return a
}

// reach returns selectors that between them match every URL that the file allows.
func (a audience) reach() (open []odexa.Selector) {
	for p := range a.allowed(wholeSite) {
		if p.allow == nil {
			open = []odexa.Selector{wholeSite}
			break
		}
		open = append(open, around(p.allow))
	}
	open = outermost(open)
	if len(open) > maxAllowed {
		open = []odexa.Selector{wholeSite}
	}
	for i, s := range open {
		open[i].AnyQuery = a.find(s, probe.hasQuery) != nil
	}
	return open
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
