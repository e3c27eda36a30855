package caddyhost

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/observe"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
)

// CheckHost is the server around an `odexa_check` handler.
type CheckHost struct {
	server *Server
	// trustsLocal is set if the server names no trusted proxies, and so answers
	// peers on its own machine instead.
	trustsLocal bool
	// proxyNamesPeer is set if the proxy that asks always writes X-Forwarded-For itself.
	proxyNamesPeer bool
}

// HostCheck returns the host of an `odexa_check` handler. If proxyNamesPeer is false,
// the proxy that asks may pass on a client's own X-Forwarded-For.
func (s *Server) HostCheck(proxyNamesPeer bool) *CheckHost {
	// On a Caddy that lacks the field, only named proxies are answered.
	source := trustedProxies(s.Server)
	return &CheckHost{server: s, trustsLocal: source != nil && *source == nil, proxyNamesPeer: proxyNamesPeer}
}

// Begin returns a new exchange that has the address of the proxy's client. It
// returns nil if the peer is not one that may ask for a verdict.
func (c *CheckHost) Begin(r *http.Request) *exchange.Exchange {
	ex := &exchange.Exchange{Caches: exchange.Caches{Mode: exchange.CacheOff}}
	switch from := peerOf(r); {
	case from.trusted:
		ex.Addr = from.client
		ex.AddrForgeable = ex.Addr.IsValid() && c.server.isForgeable(r.Header, ex.Addr)
	case c.trustsLocal && tunnel.IsLocal(r):
		ex.Addr = parseAddr(lastHop(r.Header["X-Forwarded-For"]))
		ex.AddrForgeable = ex.Addr.IsValid() && !c.proxyNamesPeer
	default:
		return nil
	}
	c.server.LogVerdict(r, ex)
	replacer(r).Map(observe.VerdictReport{Exchange: ex}.Placeholder)
	return ex
}

var oarHandlerJSON = regexp.MustCompile(`"handler"\s*:\s*"oar"`)

// SiteHasOAR reports whether the site being provisioned has an `oar` handler. That
// site is the first unprovisioned route if the route is terminal, and otherwise all
// the routes that are not terminal. Some of its handlers are still JSON.
func (s *Server) SiteHasOAR() bool {
	current := slices.IndexFunc(s.Routes, isUnprovisioned)
	if current < 0 {
		return false
	}
	found := false
	for i, route := range s.Routes {
		if i != current && (route.Terminal || s.Routes[current].Terminal) {
			continue
		}
		for _, raw := range route.HandlersRaw {
			found = found || oarHandlerJSON.Match(raw)
		}
		s.walk(s.Routes[i:i+1], place{}, func(handler caddyhttp.MiddlewareHandler, _ place) {
			found = found || caddy.GetModuleName(handler) == "oar"
		})
	}
	return found
}
