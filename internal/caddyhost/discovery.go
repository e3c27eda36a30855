package caddyhost

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// The policy core says that fetching a site's policy needs no credential, but Caddy
// runs `basic_auth` and `forward_auth` ahead of `odexa`. This file wraps each such
// barrier in the routes. The wrapper answers a client's request for a policy
// itself, and gives every other request to the barrier. A client's request is thus
// never passed to the handlers behind a barrier that it has not satisfied.
//
// Only the gateway's own requests skip a barrier, and a client is shown their
// answer only if it is a valid policy of the site.

// openDiscovery arranges for the barriers, and the deferred `header` directives, to be
// wrapped just before the server's first request. Caddy gives no earlier sign that all
// the named routes are provisioned. Call it after the primary routes have been.
func (s *Server) openDiscovery() {
	chain := primaryChain(s.Server)
	if chain == nil || routeMiddleware(new(caddyhttp.Route)) == nil {
		s.config.Advisor.Logger.Warn("this version of Caddy cannot be made to serve /odexa.json ahead of authentication. " +
			"If a site has basic_auth or forward_auth, give it the matcher `not path /odexa.json /odexa/revisions/*`")
		return
	}
	routes := *chain
	wrapHandlers := sync.OnceFunc(func() {
		s.wrapBarriers()
		s.wrapLateHeaders()
	})
	*chain = caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		wrapHandlers()
		return routes.ServeHTTP(w, r)
	})
}

// discoveryRoutes lists the `odexa` and `origin_guard` handlers in a server's routes.
type discoveryRoutes struct {
	server        *Server
	sites, guards []position
}

func (s *Server) wrapBarriers() {
	d := &discoveryRoutes{server: s}
	barriers := map[*caddyhttp.Middleware][]position{}
	s.walk(s.Routes, place{}, func(handler caddyhttp.MiddlewareHandler, at place) {
		p := position{handler, at}
		switch m := s.mounts[handler]; {
		case at.detour:
		case m != nil && m.Site != nil:
			d.sites = append(d.sites, p)
		case caddy.GetModuleName(handler) == "origin_guard":
			d.guards = append(d.guards, p)
		case authenticates(handler) || m == nil && at.site == nil && mayRefuse(handler):
			slot := p.middleware()
			barriers[slot] = append(barriers[slot], p)
		}
	})
	if len(d.sites) == 0 {
		return
	}
	for slot, positions := range barriers {
		*slot = d.wrap(*slot, positions)
	}
}

// authenticates recognises `basic_auth`, `forward_auth` and the authentication plug-ins.
func authenticates(handler caddyhttp.MiddlewareHandler) bool {
	if proxy, ok := handler.(*reverseproxy.Handler); ok {
		return isForwardAuth(proxy) && proxy.Rewrite.URI != ""
	}
	return strings.Contains(caddy.GetModuleName(handler), "auth")
}

// neverRefuse names Caddy's handlers that route, adjust or serve a request, and
// whose job is never to turn a client away.
var neverRefuse = []string{
	"subroute", "invoke", "vars", "map", "log_append", "tracing", "headers", "request_body", "timeouts",
	"rewrite", "encode", "push", "intercept", "templates", "file_server",
}

// mayRefuse reports whether a handler could be there to turn clients away. Any
// plug-in could.
func mayRefuse(handler caddyhttp.MiddlewareHandler) bool {
	if proxy, ok := handler.(*reverseproxy.Handler); ok {
		return len(proxy.HandleResponse) > 0
	}
	return !slices.Contains(neverRefuse, caddy.GetModuleName(handler))
}

// hasOwnCondition reports whether only some of the requests that reach other go through p.
func (p *position) hasOwnCondition(other *position) bool {
	return slices.ContainsFunc(p.pathFrom(&other.place), func(s step) bool { return s.hasMatchers() || s.isInGroup() })
}

// middleware returns the element of its route through which Caddy calls the handler.
func (p *position) middleware() *caddyhttp.Middleware {
	route := p.path[len(p.path)-1].route()
	return &(*routeMiddleware(route))[slices.Index(route.Handlers, p.handler)]
}

// wrap returns the middleware that takes the place of a barrier's own.
func (d *discoveryRoutes) wrap(original caddyhttp.Middleware, positions []position) caddyhttp.Middleware {
	return func(behind caddyhttp.Handler) caddyhttp.Handler {
		closed := original(behind)
		return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
			return d.choose(r, positions, closed, behind).ServeHTTP(w, r)
		})
	}
}

// choose returns the handler for a request that has reached a barrier. The handler
// closed is the barrier itself, and behind is what follows it.
func (d *discoveryRoutes) choose(r *http.Request, positions []position, closed, behind caddyhttp.Handler) caddyhttp.Handler {
	original := originalRequest(r)
	path, wantsPolicy := site.PolicyPath(original.Method, RawTarget(&original, r.Host))
	if !wantsPolicy {
		return closed
	}
	// Of the sites that invoke a named route, the request is in the first that it matches.
	i := slices.IndexFunc(positions, func(b position) bool { return len(b.invoked) == 0 || !b.path[0].misses(r) })
	if i < 0 {
		return closed
	}
	here := &positions[i]
	isOnRoute := func(p position) bool { return p.isOnRoute(r, &here.place) }
	i = slices.IndexFunc(d.sites, isOnRoute)
	meetsOdexa := i >= 0
	if !meetsOdexa {
		// The site may serve its policy from a `handle` block that has no `odexa`.
		i = slices.IndexFunc(d.sites, func(p position) bool { return slices.Equal(p.hosts, here.hosts) })
	}
	if i < 0 {
		return closed
	}
	// A handler that does not authenticate and has a matcher of its own, such as a block
	// on some addresses, is aimed at particular requests, and so keeps its effect.
	if !authenticates(here.handler) && (!meetsOdexa || here.hasOwnCondition(&d.sites[i])) {
		return closed
	}
	if isOwnRequest(r) {
		return behind
	}
	answer := d.server.mounts[d.sites[i].handler].publish(path, meetsOdexa, closed)
	for _, guard := range slices.Backward(d.guards) {
		if isOnRoute(guard) {
			answer = around(guard.handler, answer)
		}
	}
	return answer
}

// publish returns a handler that answers with the policy that an `odexa` handler's
// site has at path. If the site has none there, the request goes to otherwise. The
// `odexa` handler takes part only if the request would have met it.
func (m *Mount) publish(path string, meetsOdexa bool, otherwise caddyhttp.Handler) caddyhttp.Handler {
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		origin := m.Origin
		if origin == "" {
			origin, _ = exchange.HostOrigin(r.Host) // No policy has an invalid origin.
		}
		upstream := m.server.Loopback()
		upstream.useHost(r.Host)
		var files *policycache.Files
		if meetsOdexa {
			files = m.Site.Files
		}
		policy := site.FindPolicy(r.Context(), files, upstream, origin, path)
		if policy == nil {
			return otherwise.ServeHTTP(w, r)
		}
		send := caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
			reply.Revalidate(w.Header())
			site.SendPolicy(w, r, policy)
			return nil
		})
		state := stateOf(r)
		isInsideOdexa := state != nil && slices.Contains(state.entered, m)
		if isInsideOdexa || !meetsOdexa {
			return send(w, r)
		}
		return m.handler.ServeHTTP(w, r, send)
	})
}
