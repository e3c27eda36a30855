package module

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
)

func init() { caddy.RegisterModule(new(ProxySurvey)) }

var errProxyPlace = errors.New("odexa_proxy needs a site whose address is only a port, such as http://:3128, " +
	"with no other site on it and no matcher around the handler: " +
	"a CONNECT names its destination as its host, and Caddy answers one that no route matches with 200. " +
	"Use `bind` to choose an interface, and `odexa_proxy @matcher` to choose clients")

func (p *Proxy) provisionRoutes(ctx caddy.Context) error {
	if !p.site.server.covered {
		return errProxyPlace
	}
	// A tunnel takes over its connection, which only HTTP/1 allows. Offered
	// HTTP/2, a client of an https:// proxy would choose it for its CONNECT.
	p.site.server.Protocols, p.site.server.ListenProtocols = []string{"h1"}, nil
	p.site.server.NamedRoutes["odexa proxy survey"] = &caddyhttp.Route{HandlersRaw: []json.RawMessage{[]byte(`{"handler":"odexa_proxy_survey"}`)}}
	matchers, err := ctx.LoadModule(p, "MatchRaw")
	if err != nil {
		return err
	}
	return p.match.FromInterface(matchers)
}

// proxyFilter is an `oar` handler that follows the proxy in its server's routes.
type proxyFilter struct {
	handler  caddyhttp.MiddlewareHandler
	matchers []caddyhttp.MatcherSets
}

// filter puts a fetch inside the `oar` handlers whose matchers the request meets.
// The routes cannot do that, since what they run innermost is their last handler.
func (p *Proxy) filter(r *http.Request, fetch outbound.Handler) outbound.Handler {
	for _, f := range slices.Backward(p.filters) {
		if at := (place{matchers: f.matchers}); at.leadsTo(r) {
			inner := caddyhttp.HandlerFunc(fetch)
			fetch = func(w http.ResponseWriter, r *http.Request) error { return f.handler.ServeHTTP(w, r, inner) }
		}
	}
	return fetch
}

// ProxySurvey looks over the routes around `odexa_proxy` as soon as they are
// provisioned. The proxy adds it as a named route that nothing invokes; it has
// no place in a config.
type ProxySurvey struct{}

// CaddyModule returns the Caddy module information.
func (*ProxySurvey) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.odexa_proxy_survey", New: func() caddy.Module { return new(ProxySurvey) }}
}

// Provision checks that every request reaches the proxy, and gives it its filters.
func (*ProxySurvey) Provision(ctx caddy.Context) error {
	s, err := currentServer(ctx)
	if err != nil {
		return err
	}
	var proxy *Proxy
	var faults []error
	visit := func(handler caddyhttp.MiddlewareHandler, at place) {
		found, isProxy := handler.(*Proxy)
		_, ours := handler.(mounted)
		name := caddy.GetModuleName(handler)
		switch {
		case isProxy && proxy != nil:
			faults = append(faults, errors.New("odexa_proxy is given twice for one port; give one a `crawler` block for each user"))
		case isProxy:
			if proxy = found; len(slices.Concat(at.matchers...)) > 0 {
				faults = append(faults, errProxyPlace)
			}
		case name == "oar" && proxy != nil:
			proxy.filters = append(proxy.filters, proxyFilter{handler, at.matchers})
		case ours:
			faults = append(faults, errors.New("odexa_proxy needs a port of its own, with no `odexa` handler, and any `oar` after it"))
		case name == "rewrite":
			faults = append(faults, errors.New("odexa_proxy fetches the URL that the crawler asked for, so its site can have no `rewrite`, `uri` or `method`"))
		case proxy != nil && name != "subroute":
			faults = append(faults, fmt.Errorf("the %s handler comes after odexa_proxy, which answers every request, so it would never run: "+
				"block with an `oar` rule, or put the handler ahead of odexa_proxy in a `route` block", name))
		}
	}
	for _, route := range s.Routes {
		if s.walk(caddyhttp.RouteList{route}, place{}, visit); proxy == nil && route.Terminal {
			return errProxyPlace // another site on the port would take the CONNECTs to its host
		}
	}
	if proxy == nil {
		return errProxyPlace
	}
	return errors.Join(faults...)
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (*ProxySurvey) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*ProxySurvey)(nil)
	_ caddyhttp.MiddlewareHandler = (*ProxySurvey)(nil)
)
