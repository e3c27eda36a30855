package module

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/filter"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

func init() { caddy.RegisterModule(new(OAR)) }

// budget is shared by every site, and by the old and new configs of a reload.
var budget = body.NewBudget(body.DefaultBudget)

// OAR runs Open Agent Rules over requests and response bodies.
type OAR struct {
	// Rule files in JSON or YAML, directories, globs, and the packs
	// builtin:secrets, builtin:secrets-everyone and builtin:pii. At least one.
	// Edits apply without a reload; a broken edit keeps the last good set.
	Rules []string `json:"rules,omitempty"`

	// Operator configuration documents, applied in order.
	Config []string `json:"config,omitempty"`

	// The core anchor that a response body is. Default: model.tool_result.
	ContentAnchor string `json:"content_anchor,omitempty"`

	// "enforce", or "monitor" to put every rule that is not mandatory in monitor
	// mode. Default: the app's mode.
	Mode string `json:"mode,omitempty"`

	// The decoded size in bytes above which a body cannot be inspected. Default: 32 MiB.
	MaxBody int64 `json:"max_body,omitempty"`

	// Detectors by name; a rule refers to one as detector://<name>. "secrets" and
	// "pii" are always there, and may be replaced.
	DetectorsRaw map[string]json.RawMessage `json:"detectors,omitempty" caddy:"namespace=oar.detectors inline_key=detector"`

	// The option of the same name of the odexa handler, for a site that has none.
	SharedCache string `json:"shared_cache,omitempty"`

	mount
	monitor   bool
	rules     *watch.Value[*inspect.Rules]
	filter    filter.Filter
	cacheMode exchange.CacheMode
	site      inspect.Site
	// started finishes the set-up that needs the whole config to be live.
	started sync.Once
	// observe, if set, is given each request's summary once it has been answered.
	observe func(*exchange.Exchange, *inspect.Summary)
}

// CaddyModule returns the Caddy module information.
func (*OAR) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.oar", New: func() caddy.Module { return new(OAR) }}
}

// Provision checks the options and loads the rules.
func (o *OAR) Provision(ctx caddy.Context) error {
	if err := o.attach(ctx, o); err != nil {
		return err
	}
	var errs [3]error
	o.monitor, errs[0] = o.app.monitors(o.Mode)
	sources := inspect.Sources{Rules: o.Rules, Config: o.Config, Monitor: o.monitor}
	o.cacheMode, errs[1] = exchange.ParseCacheMode(o.SharedCache)
	if o.MaxBody < 0 || o.MaxBody > view.MaxBody {
		errs[2] = fmt.Errorf("max_body is between 1 and %d bytes, not %d", view.MaxBody, o.MaxBody)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	o.site.Logger = ctx.Logger()
	o.observe = o.app.observer.Inspection
	o.filter = filter.Filter{Budget: budget, MaxBody: int(cmp.Or(o.MaxBody, filter.DefaultMaxBody))}
	if need, have := 3*int64(o.filter.MaxBody), o.memoryBudget(); need > have && o.MaxBody != 0 {
		o.site.Logger.Warn("memory_budget is under three times max_body, so the largest bodies cannot be inspected",
			zap.Int64("max_body", o.MaxBody), zap.Int64("memory_budget", have))
	}

	// Sites of one config that load the same things share one compiled set.
	key, err := json.Marshal([]any{fmt.Sprintf("oar rules %p", o.app), sources, o.ContentAnchor, o.DetectorsRaw})
	if err != nil {
		return err
	}
	o.rules, err = pooled(o.app, string(key), func() (*watch.Value[*inspect.Rules], error) { return o.load(ctx, sources) })
	return err
}

func (o *OAR) memoryBudget() int64 { return cmp.Or(max(o.app.MemoryBudget, 0), body.DefaultBudget) }

func (o *OAR) load(ctx caddy.Context, sources inspect.Sources) (*watch.Value[*inspect.Rules], error) {
	detectors, err := o.loadDetectors(ctx)
	if err != nil {
		return nil, err
	}
	host, err := inspect.NewHost(o.ContentAnchor, detectors)
	if err != nil {
		return nil, err
	}
	// The site's name is part of each session's, so one scope serves them all.
	rules, err := host.Watch(sources, o.app.store.Scope("oar"))
	if err != nil {
		return nil, err
	}
	warn := func() {
		for _, warning := range rules.Get().Warnings {
			o.site.Logger.Warn(warning.Error())
		}
	}
	warn()
	o.app.watcher.Add("rules", func(context.Context) (bool, error) {
		changed, err := rules.Poll()
		if changed {
			warn()
		}
		return changed, err
	})
	return rules, nil
}

func (o *OAR) loadDetectors(ctx caddy.Context) (map[string]detect.Detector, error) {
	loaded, err := ctx.LoadModule(o, "DetectorsRaw")
	if err != nil {
		return nil, fmt.Errorf("loading detectors: %w", err)
	}
	detectors := map[string]detect.Detector{}
	for name, module := range loaded.(map[string]any) {
		detector, ok := module.(detect.Detector)
		if !ok {
			return nil, fmt.Errorf("detector %s: module %s is not a detector", name, caddy.GetModuleID(module))
		}
		detectors[name] = detector
	}
	return detectors, nil
}

func (o *OAR) govern(w http.ResponseWriter, r *http.Request, ex *exchange.Exchange, _ bool, next caddyhttp.Handler) error {
	o.started.Do(func() {
		budget.SetLimit(o.memoryBudget())
		o.site.Name = o.siteName()
	})
	if o.SharedCache != "" {
		ex.Caches.Mode = o.cacheMode
	}
	in := o.inspection(r, ex)
	var err error
	if o.observe != nil {
		defer func() {
			// An error that has routes of its own comes back here inside them.
			if err == nil || !o.hasErrorRoutes() || r.Context().Value(caddyhttp.ErrorCtxKey) != nil {
				o.observe(ex, &in.Summary)
			}
		}()
	}
	err = o.filter.Serve(w, r, in, filter.Upstream{Serve: next.ServeHTTP, Checkpoint: checkpointRoutes, Tunnels: tunnels})
	return err
}

func (o *OAR) hasErrorRoutes() bool {
	return len(o.place.errorRoutes) > 0 || o.server.Errors != nil && len(o.server.Errors.Routes) > 0
}

// Interface guards
var (
	_ caddy.Provisioner           = (*OAR)(nil)
	_ caddyhttp.MiddlewareHandler = (*OAR)(nil)
)
