package author

import (
	"iter"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// audience holds the crawlers that should keep every URL which the file allows them.
// Every mode of import asks it the same question: does it lose a URL if a selector is closed?
type audience []source

// probe is a URL that stands for many others.
type probe struct {
	target string
	// allow is the line that it was made from, or nil if it was made from a selector.
	allow *rule
	// token names the crawler that it is tried for.
	token string
}

func (p probe) hasQuery() bool { return strings.Contains(p.target, "?") }

// probes returns URLs of a selector. If the source allows any URL of the selector, it
// allows one of these. They come from the selector, and from each Allow line that reaches into it.
func (src source) probes(s odexa.Selector) (probes []probe) {
	if src.budget.exhausted() {
		return nil
	}
	add := func(allow *rule, targets ...string) {
		for _, target := range targets {
			src.budget.spend(len(target))
			probes = append(probes, probe{target, allow, src.token})
		}
	}
	prefix := robots.Literal(s.Path)
	if !s.Prefix {
		add(nil, s.Path)
		if !s.AnyQuery {
			return probes
		}
		prefix = robots.Literal(s.Path + "?")
	}
	add(nil, samples(prefix)...)
	for _, set := range src.sets {
		for _, allow := range set.exceptions(prefix) {
			add(allow, samples(allow.pattern.Within(prefix)...)...)
		}
	}
	return probes
}

// allowed yields the probes of a selector that the file allows.
func (a audience) allowed(s odexa.Selector) iter.Seq[probe] {
	return func(yield func(probe) bool) {
		for _, src := range a {
			for _, p := range src.probes(s) {
				if src.budget.exhausted() || src.allowsURL(p.target) && !yield(p) {
					return
				}
			}
		}
	}
}

// find returns the first allowed probe of a selector that passes a test, or nil.
func (a audience) find(s odexa.Selector, passes func(probe) bool) *probe {
	for p := range a.allowed(s) {
		if passes(p) {
			return &p
		}
	}
	return nil
}

func (a audience) allowsSome(s odexa.Selector) bool {
	return a.find(s, func(probe) bool { return true }) != nil
}

// anyNames stand for any text in a URL. They have no character in common, so a line
// that matches a URL with each of them in some place matches it with anything there.
var anyNames = []string{"qz", "7w"}

// samples returns the URLs that stand for all those of some patterns, with and without a query.
func samples(patterns ...robots.Pattern) (targets []string) {
	for _, p := range patterns {
		for _, name := range anyNames {
			withQuery := name + "?" + name
			if p.Anchored {
				targets = append(targets, fill(p, name), fill(p, withQuery))
			} else {
				targets = append(targets, fill(p, name)+withQuery, fill(p, name)+name, fill(p, withQuery)+name)
			}
		}
	}
	return slices.Compact(targets)
}

// fill returns the URL that a pattern becomes when some text replaces each wildcard.
func fill(p robots.Pattern, text string) string {
	return "/" + strings.TrimPrefix(spell(strings.ReplaceAll(p.Path, "*", text)), "/")
}

const (
	byUse          = "Odexa goes by use and not by name"
	notCarriedOver = "Not carried over: the preset, a Disallow or another group closes some of this, and in Odexa no permit overrides that."
)

// noteLosses notes the lines for which an area closes a URL that the file allows.
func (im *importer) noteLosses(a *area, crawlers audience) {
	// Many lines may close the same URLs, such as the whole site.
	losses := map[region]*probe{}
	for _, c := range a.closed {
		lost, known := losses[c.region]
		if !known {
			lost = crawlers.find(c.Selector, func(p probe) bool { return a.loses(c.region, p) })
			losses[c.region] = lost
		}
		switch {
		case lost == nil:
		case c.widened != "":
			im.noteOverclosed(c.line, "%s", c.widened)
		case lost.allow != nil:
			im.noteOverclosed(c.line, "An Allow line opens part of this, and a policy cannot express that.")
			im.noteOverclosed(lost.allow.line, notCarriedOver)
		default:
			im.noteOverclosed(c.line, byUse+", so this is closed to %s too, which the file allows there.", lost.token)
		}
	}
}
