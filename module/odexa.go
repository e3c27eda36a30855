package module

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
)

func init() { caddy.RegisterModule(new(Odexa)) }

// Odexa holds crawlers and AI agents to a site's Odexa policy, and leaves
// every other client's requests as they are.
type Odexa struct {
	Publisher

	// What a URL that Caddy rewrote can do to a request: "veto" lets it only
	// refuse or add duties; "strict" makes it need a grant too. Default: veto.
	Aliases string `json:"aliases,omitempty"`

	// How visitors' responses are kept from agents by a shared cache: "vary",
	// "private", "off", "auto" or "assets". Auto is vary and, behind a CDN that
	// ignores Vary, makes every response private too. Assets is auto, but leaves
	// styles, scripts, fonts and media shareable. Default: auto.
	SharedCache string `json:"shared_cache,omitempty"`

	// "merge" serves the site's robots.txt with groups and a Content-Signal
	// derived from the policy; "off" leaves it alone. Default: off.
	Robots string `json:"robots,omitempty"`

	// What a route that gets round the policy unseen does to the config load:
	// "refuse" or "warn". Default: refuse.
	Audit string `json:"audit,omitempty"`

	mount
	cacheMode exchange.CacheMode
	robots    robotsMerge
}

// CaddyModule returns the Caddy module information.
func (*Odexa) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.odexa", New: func() caddy.Module { return new(Odexa) }}
}

// Provision checks the options and loads the policy.
func (o *Odexa) Provision(ctx caddy.Context) error {
	var errs [4]error
	o.guard.Gate.StrictAliases, errs[0] = choose("aliases", o.Aliases, "veto", "strict")
	_, errs[1] = choose("audit", o.Audit, "refuse", "warn")
	o.cacheMode, errs[2] = exchange.ParseCacheMode(o.SharedCache)
	errs[3] = o.attach(ctx, o)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if err := o.provision(o.server, ctx.Logger()); err != nil {
		return err
	}
	o.origin = o.Origin
	return o.robots.provision(o)
}

func (o *Odexa) govern(w http.ResponseWriter, r *http.Request, ex *exchange.Exchange, again bool, next caddyhttp.Handler) (err error) {
	if o.Origin != "" && (ex.Origin != o.Origin || !ex.Secure) {
		// Another of our handlers came first, and checked any signature against the Host.
		ex.UseOrigin(o.Origin)
		o.app.identify(r, ex)
	}
	if o.loopback != nil && o.Origin != "" && o.place.hosts != nil {
		o.loopback.useHost(r.Host)
	}
	ex.Caches.Mode = o.cacheMode
	o.app.noticeIgnoredVary(ex)
	o.server.addLogField(r, "odexa", verdictReport{ex})
	defer func() {
		// An error route has the last word on a request that goes to one.
		if o.explain(ex); err == nil || again || o.server.Errors == nil {
			o.app.observer.verdict(ex)
		}
	}()
	return o.guard.Serve(w, r, ex, o.robots.wrap(ex, next.ServeHTTP))
}

// Interface guards
var (
	_ caddy.Provisioner           = (*Odexa)(nil)
	_ caddyhttp.MiddlewareHandler = (*Odexa)(nil)
)
