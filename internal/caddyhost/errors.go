package caddyhost

import (
	"errors"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
)

func init() { caddy.RegisterModule(new(errorCover)) }

const errorCoverName = "odexa_error_cover"

// errorCover is the first handler of a list of error routes. Caddy runs those
// after the error has left our handlers, so they could serve a refused file or an
// unredacted page. The cover runs them inside our handlers again.
type errorCover struct{ server *Server }

// CaddyModule returns the Caddy module information.
func (*errorCover) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + errorCoverName, New: func() caddy.Module { return new(errorCover) }}
}

// Provision finds the server.
func (c *errorCover) Provision(ctx caddy.Context) (err error) {
	c.server, err = knownServer(ctx)
	return err
}

// ServeHTTP runs the error routes inside the handlers that the error came back
// through, and inside those that it kept the request from reaching.
func (c *errorCover) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	var entered, innermostFirst []*Mount
	if state := stateOf(r); state != nil {
		entered = state.entered
		innermostFirst = state.failed
		state.failed = nil
	}
	for _, m := range c.server.placed {
		if !slices.Contains(entered, m) && m.place.isCertain() && m.place.matches(r) {
			innermostFirst = slices.Insert(innermostFirst, 0, m)
		}
	}
	for _, m := range innermostFirst {
		next = around(m.handler, next)
	}
	return next.ServeHTTP(w, r)
}

// around returns a handler that runs inner inside outer.
func around(outer caddyhttp.MiddlewareHandler, inner caddyhttp.Handler) caddyhttp.Handler {
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error { return outer.ServeHTTP(w, r, inner) })
}

// coverSubrouteErrors adds the cover to the error routes of each subroute that has
// one of our handlers inside it.
func (s *Server) coverSubrouteErrors(ctx caddy.Context) error {
	covered := map[*caddyhttp.HTTPErrorConfig]bool{}
	for _, m := range s.placed {
		for _, config := range m.place.errorRoutes {
			if covered[config] {
				continue
			}
			covered[config] = true
			cover := routeOf(errorCoverName)
			if err := cover.Provision(ctx, nil); err != nil {
				return err
			}
			config.Routes = slices.Insert(config.Routes, 0, cover)
		}
	}
	return nil
}

// ErrorHandling describes how the server treats the errors that handlers return.
func (s *Server) ErrorHandling() site.Errors {
	return site.Errors{Status: errorStatus, Routed: s.hasErrorRoutes, Handling: errorBeingHandled}
}

// errorBeingHandled returns the error that sent a request to an error route, or nil.
func errorBeingHandled(r *http.Request) error {
	err, _ := r.Context().Value(caddyhttp.ErrorCtxKey).(error)
	return err
}

func errorStatus(err error) int {
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return failure.StatusCode
	}
	return http.StatusInternalServerError
}

// Interface guards
var (
	_ caddy.Provisioner           = (*errorCover)(nil)
	_ caddyhttp.MiddlewareHandler = (*errorCover)(nil)
)
