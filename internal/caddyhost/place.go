package caddyhost

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// place is the position of a handler in a server's routes.
type place struct {
	// path lists the routes that the handler is inside, outermost first.
	path []step
	// hosts lists the hosts of the innermost route that matches on any.
	hosts []string
	// detour is set inside error routes and `handle_response` routes.
	detour bool
	// errorRoutes are those of the subroutes around the handler.
	errorRoutes []*caddyhttp.HTTPErrorConfig
	// invoked lists the named routes around the handler, to stop at a cycle.
	invoked []string

	passed
}

// position is a handler at one place. A handler in a named route has one position
// for each `invoke` of that route.
type position struct {
	handler caddyhttp.MiddlewareHandler
	place
}

// step is one route of a list.
type step struct {
	routes caddyhttp.RouteList
	index  int
}

func (s step) route() *caddyhttp.Route { return &s.routes[s.index] }

func (s step) hasMatchers() bool { return len(s.route().MatcherSets) > 0 }

func (s step) isInGroup() bool { return s.route().Group != "" }

// misses reports whether a request fails the route's matchers. One that returns an
// error is not a miss, so that our handlers run when in doubt.
func (s step) misses(r *http.Request) bool {
	matches, err := s.route().MatcherSets.AnyMatchWithError(r)
	return err == nil && !matches
}

// isPreempted reports whether an earlier route of the list takes a request away
// from this one, by being terminal or in the same group.
func (s step) isPreempted(r *http.Request) bool {
	group := s.route().Group
	for i, earlier := range s.routes[:s.index] {
		competes := earlier.Terminal || group != "" && earlier.Group == group
		if competes && !(step{s.routes, i}).misses(r) {
			return true
		}
	}
	return false
}

// matches reports whether a request matches every route around the place.
func (p *place) matches(r *http.Request) bool {
	return !slices.ContainsFunc(p.path, func(s step) bool { return s.misses(r) })
}

// isCertain reports whether every request that matches the routes around the place
// gets there. That is not so on a detour, or in a `handle` block.
func (p *place) isCertain() bool { return !p.detour && !slices.ContainsFunc(p.path, step.isInGroup) }

// pathFrom returns the routes around p that are not also around other.
func (p *place) pathFrom(other *place) []step {
	shared := 0
	for shared < min(len(p.path), len(other.path)) && p.path[shared].route() == other.path[shared].route() {
		shared++
	}
	return p.path[shared:]
}

// isOnRoute reports whether a request that has reached the place current also goes
// through p, earlier or later, provided that no handler answers or rewrites it.
func (p *place) isOnRoute(r *http.Request, current *place) bool {
	path := p.pathFrom(current)
	return !p.detour &&
		!slices.ContainsFunc(path, func(s step) bool { return s.misses(r) }) &&
		!slices.ContainsFunc(path, func(s step) bool { return s.isPreempted(r) })
}

// firstHost returns the least host name of the outermost route that matches on any.
func (p *place) firstHost() string {
	for _, s := range p.path {
		if matchers := hostMatchers(s.route()); len(matchers) > 0 {
			return slices.Min(matchers[0])
		}
	}
	return ""
}

// hostMatchers returns the names in each of a route's `host` matchers.
func hostMatchers(route *caddyhttp.Route) (names [][]string) {
	for _, matcher := range slices.Concat(route.MatcherSets...) {
		if hosts, ok := matcher.(*caddyhttp.MatchHost); ok && len(*hosts) > 0 {
			names = append(names, *hosts)
		}
	}
	return names
}
