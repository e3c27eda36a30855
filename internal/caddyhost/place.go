package caddyhost

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// place is a handler and its position in a server's routes. A handler in a named
// route has one place for each `invoke` of that route.
type place struct {
	handler caddyhttp.MiddlewareHandler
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

// name returns the name of the handler's module, such as "reverse_proxy".
func (p *place) name() string { return caddy.GetModuleName(p.handler) }

// sharesSite reports whether two places are in one site. A site is either one
// terminal route of the server, or all the routes that are not terminal.
func (p *place) sharesSite(other *place) bool {
	a, b := p.path[0].route(), other.path[0].route()
	return a == b || !a.Terminal && !b.Terminal
}

// matches reports whether a request matches every route around the place.
func (p *place) matches(r *http.Request) bool {
	return !slices.ContainsFunc(p.path, func(s step) bool { return s.misses(r) })
}

// isCertain reports whether every request that matches the routes around the place
// gets there. That is not so on a detour, or in a `handle` block.
func (p *place) isCertain() bool { return !p.detour && !slices.ContainsFunc(p.path, step.isInGroup) }

// isOnRoute reports whether a request that has reached the place current also goes
// through p, earlier or later, provided that no handler answers or rewrites it.
func (p *place) isOnRoute(r *http.Request, current *place) bool {
	shared := 0
	for shared < min(len(p.path), len(current.path)) && p.path[shared].route() == current.path[shared].route() {
		shared++
	}
	isSkipped := func(s step) bool { return s.misses(r) || s.isPreempted(r) }
	return !p.detour && !slices.ContainsFunc(p.path[shared:], isSkipped)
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
