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

func init() { caddy.RegisterModule(new(routeSurvey)) }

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
}

// servers maps each *caddyhttp.Server of a loaded config to its *Server.
var servers sync.Map

var errNoServer = errors.New("the handler is not in an HTTP server")

// Server returns the server whose routes are being provisioned.
func (c *Config) Server(ctx caddy.Context) (*Server, error) {
	srv, ok := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if !ok {
		return nil, errNoServer
	}
	if known, found := servers.Load(srv); found {
		return known.(*Server), nil
	}
	s := &Server{Server: srv, config: c, mounts: map[caddyhttp.MiddlewareHandler]*Mount{}}
	servers.Store(srv, s)
	c.servers = append(c.servers, s)

	s.surveyed = slices.ContainsFunc(srv.Routes, isUnprovisioned)
	if !s.surveyed {
		s.openDiscovery()
		return s, nil
	}
	s.addNamedRoute("odexa_route_survey")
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

func (s *Server) addNamedRoute(handler string) {
	if s.NamedRoutes == nil {
		s.NamedRoutes = map[string]*caddyhttp.Route{}
	}
	s.NamedRoutes[handler] = new(routeOf(handler))
}

// routeSurvey is the handler whose provisioning runs a server's survey.
type routeSurvey struct{ neverInvoked }

// CaddyModule returns the Caddy module information.
func (*routeSurvey) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.odexa_route_survey", New: func() caddy.Module { return new(routeSurvey) }}
}

// Provision notes where each of our handlers is, and covers the error routes of
// the subroutes around them. It also audits, so that `caddy validate` reports what
// would fail the load. The warnings are left to Config.Audit.
func (*routeSurvey) Provision(ctx caddy.Context) error {
	s, err := knownServer(ctx)
	if err != nil {
		return err
	}
	s.walk(s.Routes, place{}, func(handler caddyhttp.MiddlewareHandler, at place) {
		if m := s.mounts[handler]; m != nil && !slices.Contains(s.placed, m) {
			m.place = at
			s.placed = append(s.placed, m)
		}
	})
	if err := s.coverSubrouteErrors(ctx); err != nil {
		return err
	}
	s.openDiscovery()
	return s.audit(zap.NewNop())
}

// neverInvoked is the ServeHTTP of a handler that exists only to be provisioned.
type neverInvoked struct{}

func (neverInvoked) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*routeSurvey)(nil)
	_ caddyhttp.MiddlewareHandler = (*routeSurvey)(nil)
)
