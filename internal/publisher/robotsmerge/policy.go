package robotsmerge

import (
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

// access says whether a crawler may fetch the URLs of a place that have no
// query, and those that have one.
type access struct{ plain, query bool }

func anyOpen(all []access) bool {
	return slices.ContainsFunc(all, func(a access) bool { return a.plain || a.query })
}

// accessOf returns a client's access to each of the policy's places.
func (m *merger) accessOf(client *identity.Client) []access {
	all := make([]access, len(m.places))
	for i, place := range m.places {
		all[i] = access{
			plain: m.judge.Passes(client, place.Sample),
			query: m.judge.Passes(client, place.Sample+"?"),
		}
	}
	return all
}

// limit is a rule that follows from the policy. In a list of limits, the last
// one that matches a URL decides.
type limit struct {
	// pattern has no wildcard.
	pattern robots.Pattern
	// queriesOnly narrows the pattern, which is then a directory, to the URLs with a query.
	queriesOnly bool
	allow       bool
}

// limits returns a limit wherever a crawler's access to a place differs from its
// access to the directory around that place.
func (m *merger) limits(all []access) []limit {
	type directory struct {
		path   string
		access access
	}
	var limits []limit
	enclosing := []directory{{"", access{plain: true, query: true}}}
	for i, place := range m.places {
		for !strings.HasPrefix(place.Path, enclosing[len(enclosing)-1].path) {
			enclosing = enclosing[:len(enclosing)-1]
		}
		outer := enclosing[len(enclosing)-1].access
		if place.Prefix {
			limits = append(limits, directoryLimits(place.Path, all[i], outer)...)
			enclosing = append(enclosing, directory{place.Path, all[i]})
		} else {
			limits = append(limits, pathLimits(place.Path, all[i], outer)...)
		}
	}
	return limits
}

func pathLimits(path string, here, outer access) (limits []limit) {
	if here.plain != outer.plain {
		exact := robots.Pattern{Path: robots.Literal(path).Path, Anchored: true}
		limits = append(limits, limit{pattern: exact, allow: here.plain})
	}
	if here.query != outer.query {
		limits = append(limits, limit{pattern: robots.Literal(path + "?"), allow: here.query})
	}
	return limits
}

func directoryLimits(path string, here, outer access) (limits []limit) {
	directory := robots.Literal(path)
	queriesOpen := outer.query
	if here.plain != outer.plain || here.plain && here.query && !outer.query {
		// This limit matches the URLs with a query too.
		limits = append(limits, limit{pattern: directory, allow: here.plain})
		queriesOpen = here.plain
	}
	if here.query != queriesOpen {
		limits = append(limits, limit{pattern: directory, queriesOnly: true, allow: here.query})
	}
	return limits
}
