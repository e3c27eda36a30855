package author

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Mode says what an import does with the lines that Odexa cannot express.
type Mode uint8

const (
	// Exact fails with ErrInexact if the policy would close more than the file does.
	Exact Mode = iota
	// Approximate leaves to robots.txt every line that would cost Googlebot a URL
	// which the file allows.
	Approximate
	// Narrow never grants more than the file does. Each line closes the smallest set
	// of URLs that a policy can express and that holds all the line matches.
	Narrow
)

// ErrInexact reports that a file has no exact policy. The notes say which lines are the cause.
var ErrInexact = errors.New("a policy would close more than the file does")

var errTooManyPaths = errors.New("the file has more paths than a policy can hold, even by top-level directory: import a copy with fewer")

// maxWildcardLines bounds the lines that must each be compared with all the others.
const maxWildcardLines = 4000

// Import narrows a preset to what a robots.txt allows.
type Import struct {
	Preset Preset
	// Text is the content of the file.
	Text     []byte
	Crawlers *registry.Registry
	Mode     Mode
}

// importer holds the state of one import.
type importer struct {
	*Import
	file *robots.File
	// legacy is the file as older parsers read it.
	legacy *robots.File
	known  []knownURL
	origin string
	now    time.Time
	notes  map[robots.Line]Note
}

// Policy writes the policy for a canonical origin. It returns notes with ErrInexact too.
func (in *Import) Policy(origin string, now time.Time) (*odexa.Policy, []Note, error) {
	im := &importer{
		Import: in, file: robots.Parse(in.Text), legacy: robots.ParseLegacy(in.Text),
		origin: origin, now: now, notes: map[robots.Line]Note{},
	}
	wildcardLines := 0
	for r := range im.file.Rules() {
		if _, wild := trimWildcards(r.Pattern).Head(); wild {
			wildcardLines++
		}
	}
	if wildcardLines > maxWildcardLines {
		return nil, nil, fmt.Errorf("%d lines have a wildcard, and an import reads at most %d: import a copy with fewer", wildcardLines, maxWildcardLines)
	}
	im.known = knownURLs(im.file)
	areas := map[odexa.Purposes]area{}
	for purpose := range survey.EachPurpose(in.Preset.granted()) {
		areas[purpose] = im.area(purpose)
	}
	policy, err := im.fit(areas)
	if err == nil {
		im.review(policy)
	}
	notes := im.sortedNotes()
	if in.Mode == Exact && slices.ContainsFunc(notes, func(n Note) bool { return n.Overclosed }) {
		return nil, notes, ErrInexact
	}
	if err != nil {
		return nil, nil, err
	}
	return policy, notes, nil
}

// area returns the part of the site that the policy will leave to a purpose.
func (im *importer) area(purpose odexa.Purposes) area {
	if im.Mode == Approximate && purpose == odexa.SearchIndexing {
		sources := im.googlebotSources()
		return im.spareTwins(im.generousArea(sources), purpose, func(target string) bool {
			return slices.ContainsFunc(sources, func(s source) bool { return s.allowsURL(target) })
		})
	}
	sources := im.sources(purpose)
	a := im.strictArea(sources)
	if im.Mode == Narrow {
		return a
	}
	return im.spareTwins(a, purpose, func(target string) bool {
		return !slices.ContainsFunc(sources, func(s source) bool { return !s.allowsURL(target) })
	})
}

// purposesOf returns a crawler's purposes. Any training counts as both kinds.
func purposesOf(crawler *registry.Crawler) odexa.Purposes {
	_, purposes := survey.Genuine(crawler).Uses()
	if purposes&robots.Training != 0 {
		purposes |= robots.Training
	}
	return purposes
}

// limitedPurposes returns the purposes that must be limited in order to stop a crawler.
// For an AI search crawler it is enough to limit answers, which leaves search alone.
func limitedPurposes(crawler *registry.Crawler) odexa.Purposes {
	all := purposesOf(crawler)
	return cmp.Or(all&^odexa.SearchIndexing, all)
}

// reading is a crawler's groups, with the purposes for which it reads their signals.
type reading struct {
	agent    *robots.Agent
	purposes odexa.Purposes
}

// sources returns the groups that limit a purpose. Odexa goes by use and not by
// name, so the groups of one crawler limit all that share its purpose.
func (im *importer) sources(purpose odexa.Purposes) []source {
	anyone := im.file.Agent()
	sources := []source{newSource(anyone, purpose, false)}
	seen := map[reading]bool{}
	for _, crawler := range im.Crawlers.All() {
		r := reading{im.file.Agent(crawler.Token, robots.Fallback(crawler.Token)), purposesOf(crawler)}
		if r.agent != anyone && limitedPurposes(crawler)&purpose != 0 && !seen[r] {
			seen[r] = true
			sources = append(sources, newSource(r.agent, r.purposes, false))
		}
	}
	return sources
}

// compose writes the policy for the areas. Each of the preset's grants gets the open
// part of its area, and what the file closes within that is prohibited. The last
// rules repeat the grants for the twins that must stay open.
func (im *importer) compose(areas map[odexa.Purposes]area) (*odexa.Policy, error) {
	var clauses, atTwins []clause
	for _, c := range im.Preset.clauses {
		if c.effect == odexa.Prohibit {
			clauses = addClause(clauses, c)
			continue
		}
		for purpose := range survey.EachPurpose(c.purposes) {
			clauses = addClause(clauses, clause{c.id, c.effect, c.actions, purpose, areas[purpose].open})
			atTwins = addClause(atTwins, clause{c.id + "-at-twins", c.effect, c.actions, purpose, areas[purpose].spared()})
		}
	}
	for _, purpose := range slices.Sorted(maps.Keys(areas)) {
		clauses = addClause(clauses, clause{"robots-disallow", odexa.Prohibit, odexa.AllActions, purpose, areas[purpose].prohibited()})
	}
	return compose(im.origin, append(clauses, atTwins...), im.now)
}

func (a area) prohibited() []odexa.Selector {
	if a.open == nil {
		return []odexa.Selector{wholeSite}
	}
	var selectors []odexa.Selector
	for _, c := range a.closed {
		selectors = append(selectors, c.Selector)
	}
	return outermost(selectors)
}

func (a area) spared() (selectors []odexa.Selector) {
	for _, c := range a.closed {
		selectors = append(selectors, c.spared...)
	}
	return outermost(selectors)
}

// addClause appends a clause, or joins it to one that differs only in purpose.
func addClause(clauses []clause, c clause) []clause {
	i := slices.IndexFunc(clauses, func(other clause) bool { return other.id == c.id && slices.Equal(other.selectors, c.selectors) })
	switch {
	case i >= 0:
		clauses[i].purposes |= c.purposes
	case len(c.selectors) > 0:
		clauses = append(clauses, c)
	}
	return clauses
}
