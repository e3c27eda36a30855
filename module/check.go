package module

import (
	"errors"
	"net/http"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/forwardauth"
)

func init() { caddy.RegisterModule(new(Check)) }

// Check gives Odexa verdicts to a proxy that serves the site itself, and
// publishes the policy. It answers the server's trusted proxies or, when the
// server names none, peers on loopback and Unix sockets.
type Check struct {
	Publisher

	// The proxy that asks: "nginx" (auth_request), "traefik" (forwardAuth) or
	// "caddy" (forward_auth). Only that proxy's headers are read. Required.
	From string `json:"from,omitempty"`

	endpoint    forwardauth.Endpoint
	server      *server
	trustsLocal bool
}

// CaddyModule returns the Caddy module information.
func (*Check) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.odexa_check", New: func() caddy.Module { return new(Check) }}
}

// Provision checks the options and loads the policy.
func (c *Check) Provision(ctx caddy.Context) error {
	dialect, err := forwardauth.ParseDialect(c.From)
	if err != nil {
		return err
	}
	if slices.Contains(c.Policy, "upstream") {
		return errors.New("odexa_check has no upstream: give the policy's file, or its https URL")
	}
	if c.server, err = currentServer(ctx); err != nil {
		return err
	}
	if c.server.siteHasOAR() {
		return errors.New("oar cannot be in the same site as odexa_check, which never sees a response, so its rules would guard nothing. " +
			"To run them, send the site's traffic through `odexa`, `oar` and `reverse_proxy`")
	}
	if err := c.provision(c.server, ctx.Logger()); err != nil {
		return err
	}
	c.trustsLocal = !namesTrustedProxies(c.server.Server)
	c.guard.Gate.Verbatim = true
	c.endpoint = forwardauth.Endpoint{Dialect: dialect, Guard: &c.guard, Origin: c.Origin, Identify: c.server.app.identify}
	return nil
}

// namesTrustedProxies looks at an unexported field, because Caddy has cleared
// the exported one by now. If that is gone, only named proxies are answered.
func namesTrustedProxies(srv *caddyhttp.Server) bool {
	source := reflect.ValueOf(srv).Elem().FieldByName("trustedProxies")
	return !source.IsValid() || !source.IsZero()
}

var oarHandler = regexp.MustCompile(`"handler"\s*:\s*"oar"`)

// siteHasOAR looks for an `oar` handler in the site that is being provisioned:
// the first route that is still JSON if that is terminal, and otherwise all
// those that are not.
func (s *server) siteHasOAR() (found bool) {
	current := slices.IndexFunc(s.Routes, func(route caddyhttp.Route) bool { return route.HandlersRaw != nil })
	for i, route := range s.Routes {
		if current < 0 || i != current && (route.Terminal || s.Routes[current].Terminal) {
			continue
		}
		for _, raw := range route.HandlersRaw {
			found = found || oarHandler.Match(raw)
		}
		s.walk(s.Routes[i:i+1], place{}, func(handler caddyhttp.MiddlewareHandler, _ place) {
			found = found || caddy.GetModuleID(handler) == "http.handlers.oar"
		})
	}
	return found
}

// exchanges spares each check its largest allocation. Nothing may keep one.
var exchanges = sync.Pool{New: func() any { return new(exchange.Exchange) }}

// ServeHTTP implements caddyhttp.MiddlewareHandler. It answers every request itself.
func (c *Check) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	vars, _ := r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any)
	ex := exchanges.Get().(*exchange.Exchange)
	if c.server.Logs == nil { // the access log reads it after we return
		defer func() {
			*ex = exchange.Exchange{}
			exchanges.Put(ex)
		}()
	}
	ex.Caches.Mode = exchange.CacheOff
	if !c.admit(r, vars, ex) {
		if c.notices.Due("check peer", time.Minute) {
			c.logger.Warn("refused a check from a peer that is not trusted. If it is your proxy, "+
				"list it with `trusted_proxies static <ranges>` in the global `servers` block", zap.String("peer", r.RemoteAddr))
		}
		reply.NewProblem(http.StatusForbidden, "Only the site's own proxy may ask for a verdict.").Write(w)
		return nil
	}
	if err := c.endpoint.Serve(w, r, ex); err != nil && c.notices.Due(err.Error(), time.Minute) {
		c.logger.Error("a check did not say which request it is about", zap.Error(err))
	}
	c.explain(ex)
	c.server.app.observer.verdict(ex)
	if c.server.Logs != nil {
		c.server.addLogField(r, "odexa", verdictReport{ex})
		r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Map(verdictReport{ex}.placeholder)
	}
	return nil
}

// admit reports whether the peer may ask, and takes its word on the client's address.
func (c *Check) admit(r *http.Request, vars map[string]any, ex *exchange.Exchange) bool {
	address, _ := vars[caddyhttp.ClientIPVarKey].(string)
	trusted, _ := vars[caddyhttp.TrustedProxyVarKey].(bool)
	if !trusted {
		if !c.trustsLocal || !isLocal(r, address) {
			return false
		}
		address = lastHop(r.Header["X-Forwarded-For"])
	}
	if c.server.app.verifier == nil { // nothing else reads the address
		return true
	}
	if addr, err := netip.ParseAddr(address); err == nil {
		ex.Addr = addr.Unmap()
		ex.AddrForgeable = trusted && c.server.forgeable(r.Header, ex.Addr) || !trusted && !c.endpoint.Dialect.AlwaysNamesPeer()
	}
	return true
}

func isLocal(r *http.Request, peer string) bool {
	if addr, err := netip.ParseAddr(peer); err == nil {
		return addr.IsLoopback()
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(interface{ Network() string })
	return ok && local.Network() == "unix"
}

// Interface guards
var (
	_ caddy.Provisioner           = (*Check)(nil)
	_ caddyhttp.MiddlewareHandler = (*Check)(nil)
)
