package author

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Import narrows a preset to what a robots.txt allows.
type Import struct {
	Preset   Preset
	File     *robots.File
	Crawlers *registry.Registry
	// Approximate leaves to robots.txt the lines that Odexa cannot express, and the
	// differences between search engines. Otherwise each line closes the smallest
	// set of URLs that holds all it matches.
	Approximate bool

	notes map[robots.Line]remark
}

var errTooManyPaths = errors.New("the file has more paths than a policy can hold, even by top-level directory: import a copy with fewer")

// Policy writes the policy for a canonical origin. Unless Approximate is set, it
// lets no crawler fetch a URL that the file keeps it from.
func (im *Import) Policy(origin string, now time.Time) (*odexa.Policy, []Note, error) {
	im.notes = map[robots.Line]remark{}
	areas := map[odexa.Purposes]area{}
	for _, c := range im.Preset.clauses {
		for purpose := range survey.EachPurpose(c.purposes) {
			if c.effect != odexa.Prohibit {
				areas[purpose] = im.area(purpose)
			}
		}
	}
	for depth := maxDepth; ; depth-- {
		// The only fault that such a policy can have is to be over a limit of Odexa §2.
		policy, err := compose(origin, im.clauses(areas, withSlashless), now)
		if err != nil {
			policy, err = compose(origin, im.clauses(areas, slices.Clone), now)
		}
		if err == nil {
			im.noteLosses(&survey.Judge{Gate: new(gate.Gate), Policy: policy, Now: now}, areas)
			return policy, im.sortedNotes(), nil
		}
		if depth == 0 {
			return nil, nil, errTooManyPaths
		}
		for purpose, a := range areas {
			areas[purpose] = a.coarsen(depth)
		}
		im.notes[robots.Line{}] = remark{text: fmt.Sprintf("The paths do not all fit in a policy, so those deeper than directory level %d are closed with their directory.", depth)}
	}
}

// maxDepth is the deepest directory that is kept apart when paths must be combined.
const maxDepth = 8

// withSlashless adds each directory's name without its slash. The gateway refuses
// that as an alias anyway, and this tells crawlers so.
func withSlashless(closed []odexa.Selector) []odexa.Selector {
	all := slices.Clone(closed)
	for _, s := range closed {
		if s.Prefix && s != wholeSite {
			all = append(all, odexa.Selector{Path: strings.TrimSuffix(s.Path, "/"), AnyQuery: true})
		}
	}
	return outermost(all)
}

// clauses gives each of the preset's grants its area, and prohibits what the file closes within it.
func (im *Import) clauses(areas map[odexa.Purposes]area, complete func([]odexa.Selector) []odexa.Selector) (clauses []clause) {
	add := func(c clause) {
		same := func(other clause) bool { return other.id == c.id && slices.Equal(other.selectors, c.selectors) }
		if i := slices.IndexFunc(clauses, same); i >= 0 {
			clauses[i].purposes |= c.purposes
		} else if len(c.selectors) > 0 {
			clauses = append(clauses, c)
		}
	}
	for _, c := range im.Preset.clauses {
		if c.effect == odexa.Prohibit {
			add(c)
			continue
		}
		for purpose := range survey.EachPurpose(c.purposes) {
			add(clause{c.id, c.effect, c.actions, purpose, areas[purpose].open})
		}
	}
	for _, purpose := range slices.Sorted(maps.Keys(areas)) {
		add(clause{"robots-disallow", odexa.Prohibit, odexa.AllActions, purpose, complete(areas[purpose].closed)})
	}
	uses := map[string]int{}
	for i := range clauses {
		id := clauses[i].id
		if uses[id]++; uses[id] > 1 {
			clauses[i].id = fmt.Sprint(id, "-", uses[id])
		}
	}
	return clauses
}

// source is groups that limit a purpose.
type source struct {
	*robots.Agent
	// signalled holds the purposes for which a signal's no counts.
	signalled odexa.Purposes
}

// purposesOf returns a crawler's purposes, and those to limit in order to stop it.
// For an AI search crawler it is enough to limit answers, which leaves search alone.
func purposesOf(crawler *registry.Crawler) (all, limited odexa.Purposes) {
	if _, all = survey.Genuine(crawler).Uses(); all&robots.Training != 0 {
		all |= robots.Training
	}
	return all, cmp.Or(all&^odexa.SearchIndexing, all)
}

// sources returns the groups that limit a purpose. Odexa knows uses and not
// names, so the groups of one crawler limit all that share its purpose.
func (im *Import) sources(purpose odexa.Purposes) []source {
	if im.Approximate && purpose == odexa.SearchIndexing {
		return []source{{im.File.Agent(leadingSearchEngine), purpose}}
	}
	anyone := im.File.Agent()
	sources := []source{{anyone, purpose}}
	for _, crawler := range im.Crawlers.All() {
		agent := im.File.Agent(crawler.Token, robots.Fallback(crawler.Token))
		uses, limited := purposesOf(crawler)
		if s := (source{agent, uses}); agent != anyone && limited&purpose != 0 && !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	return sources
}
