package caddyhost

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
)

func init() { caddy.RegisterModule(new(survey)) }

// Server is an HTTP server that has at least one of our handlers.
//
// Caddy provisions a server's primary routes, then its error routes, then its
// named routes, and a handler cannot see the routes around it until they are done.
// The first of our handlers therefore adds a named route that nothing invokes.
// When Caddy provisions that route, the survey runs.
type Server struct {
	*caddyhttp.Server
	config *Config

	// surveyed is false if our handlers are only in error routes or named routes.
	// By the time that Caddy provisions those, it is too late to add the survey.
	surveyed bool
	// mounts has all of our handlers, and placed has those that the survey found
	// in the primary routes, in the order of the routes.
	mounts map[caddyhttp.MiddlewareHandler]*Mount
	placed []*Mount
	proxy  *ProxyHost
	// trustsNoProxy is set if the server is known to have no trusted_proxies.
	trustsNoProxy bool
}

// servers maps each *caddyhttp.Server of a loaded config to its *Server.
var servers sync.Map

// Server returns the server whose routes are being provisioned.
func (c *Config) Server(ctx caddy.Context) (*Server, error) {
	srv, ok := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if !ok {
		return nil, errors.New("the handler is not in an HTTP server")
	}
	if known, found := servers.Load(srv); found {
		return known.(*Server), nil
	}
	s := &Server{Server: srv, config: c, mounts: map[caddyhttp.MiddlewareHandler]*Mount{}}
	s.trustsNoProxy = trustsNoProxy(srv)
	servers.Store(srv, s)
	c.servers = append(c.servers, s)

	s.surveyed = slices.ContainsFunc(srv.Routes, isUnprovisioned)
	if !s.surveyed {
		s.wrapHandlers()
		return s, nil
	}
	if srv.NamedRoutes == nil {
		srv.NamedRoutes = map[string]*caddyhttp.Route{}
	}
	srv.NamedRoutes[surveyName] = new(routeOf(surveyName))
	if s.hasErrorRoutes() {
		srv.Errors.Routes = slices.Insert(srv.Errors.Routes, 0, routeOf(errorCoverName))
	}
	return s, nil
}

// knownServer returns the server being provisioned, for the handlers that this
// package adds to it.
func knownServer(ctx caddy.Context) (*Server, error) {
	known, found := servers.Load(ctx.Value(caddyhttp.ServerCtxKey))
	if !found {
		return nil, errors.New("the gateway adds this handler itself: remove it from the config")
	}
	return known.(*Server), nil
}

// isUnprovisioned reports whether a route's handlers are still JSON. Caddy clears
// the JSON after it has provisioned the last of them.
func isUnprovisioned(route caddyhttp.Route) bool { return route.HandlersRaw != nil }

func (s *Server) hasErrorRoutes() bool { return s.Errors != nil && len(s.Errors.Routes) > 0 }

// routeOf returns a route whose one handler is the module with that name.
func routeOf(handler string) caddyhttp.Route {
	return caddyhttp.Route{HandlersRaw: []json.RawMessage{[]byte(`{"handler":"` + handler + `"}`)}}
}

// wrapHandlers arranges for the logins and the deferred `header` directives to be
// wrapped just before the server's first request. Caddy gives no earlier sign that all
// the named routes are provisioned. Call it after the primary routes have been.
func (s *Server) wrapHandlers() {
	chain := primaryChain(s.Server)
	if chain == nil || routeMiddleware(new(caddyhttp.Route)) == nil {
		s.config.Advisor.Logger.Warn("on this version of Caddy, a login hides /odexa.json, and a deferred `header` can undo the gateway's " +
			"cache headers. Give basic_auth or forward_auth the matcher `not path /odexa.json /odexa/revisions/*`")
		return
	}
	routes := *chain
	wrap := sync.OnceFunc(func() {
		s.wrapLogins()
		s.wrapLateHeaders()
	})
	*chain = caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		wrap()
		return routes.ServeHTTP(w, r)
	})
}

const surveyName = "odexa_route_survey"

// survey is a handler module that exists only to be provisioned.
type survey struct{}

// CaddyModule returns the Caddy module information.
func (*survey) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + surveyName, New: func() caddy.Module { return new(survey) }}
}

// Provision notes where each of our handlers is, and covers the error routes of the
// subroutes around them. It also audits, so that `caddy validate` reports what would
// fail the load. The warnings are left to Config.Audit.
func (*survey) Provision(ctx caddy.Context) error {
	s, err := knownServer(ctx)
	if err != nil {
		return err
	}
	if s.proxy != nil {
		if err := s.proxy.survey(); err != nil {
			return err
		}
	}
	s.walk(s.Routes, place{}, func(at place) {
		if m := s.mounts[at.handler]; m != nil && !slices.Contains(s.placed, m) {
			m.place = at
			s.placed = append(s.placed, m)
		}
	})
	if err := s.coverSubrouteErrors(ctx); err != nil {
		return err
	}
	s.wrapHandlers()
	return s.audit(zap.NewNop())
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (*survey) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}
