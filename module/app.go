// Package module holds the gateway's Caddy modules. They are thin adapters:
// the behaviour is in the packages below, which know nothing of Caddy.
package module

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/notice"
	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/record/store"
)

func init() { caddy.RegisterModule(new(App)) }

// App holds the settings and state that all sites share. It need not be
// configured: the first handler that needs it makes one with the defaults.
type App struct {
	// The mode of every handler that sets none: "enforce", or "monitor" to record
	// what the handlers would do without acting on it. Default: enforce.
	Mode string `json:"mode,omitempty"`

	// Crawlers to add to the registry, or to change in it.
	Agents []Agent `json:"agents,omitempty"`

	// Turns on the checks of who an agent is. Default: off, and every name is a claim.
	Verify *Verify `json:"verify,omitempty"`

	// Where OAR counters and signature nonces live. Default: in memory.
	Store *Store `json:"store,omitempty"`

	// The bytes that all response inspections together may hold. Default: 256 MiB.
	MemoryBudget int64 `json:"memory_budget,omitempty"`

	ctx      caddy.Context
	logger   *zap.Logger
	notices  *notice.Limiter
	crawlers *registry.Registry
	verifier *identity.Verifier // nil without Verify
	store    store.Store
	storeURL string
	observer observer
	// publishers lists the handlers that hold a site's policies.
	publishers []*Publisher
	servers    map[*caddyhttp.Server]*server
	watcher    watch.Group
	poolKeys   []string
	// monitoring is set when any handler is in monitor mode.
	monitoring bool
}

// CaddyModule returns the Caddy module information.
func (*App) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "odexa", New: func() caddy.Module { return new(App) }}
}

// loadApp returns the config's App, for a handler's Provision.
func loadApp(ctx caddy.Context) (*App, error) {
	app, err := ctx.App("odexa")
	if err != nil {
		return nil, err
	}
	return app.(*App), nil
}

// Provision sets up the app. Like every Provision here it starts nothing and
// writes nothing, because `caddy validate` runs it beside a live server.
func (a *App) Provision(ctx caddy.Context) (err error) {
	a.ctx, a.logger = ctx, ctx.Logger()
	if _, err := choose("mode", a.Mode, "enforce", "monitor"); err != nil {
		return err
	}
	a.watcher.Logger = a.logger
	a.notices = notice.New()
	a.servers = map[*caddyhttp.Server]*server{}
	if a.crawlers, err = newRegistry(a.Agents); err != nil {
		return err
	}
	if err := a.provisionStore(); err != nil {
		return fmt.Errorf("store: %w", err)
	}
	if a.Verify != nil {
		if err := a.provisionVerify(); err != nil {
			return fmt.Errorf("verify: %w", err)
		}
	}
	return a.observer.provision(a)
}

// monitors reports whether a handler with the given mode option is in monitor
// mode. A handler that sets no mode has the app's.
func (a *App) monitors(mode string) (bool, error) {
	monitor, err := choose("mode", cmp.Or(mode, a.Mode), "enforce", "monitor")
	a.monitoring = a.monitoring || monitor
	return monitor, err
}

// Start audits the routes, and starts to watch files.
func (a *App) Start() error {
	for _, s := range a.servers {
		if err := s.audit(a.logger); err != nil {
			return err
		}
	}
	if a.monitoring {
		a.logger.Info("monitor mode is on: the handlers that are in it record what they would refuse or change, and do not act on it")
	}
	if a.verifier != nil {
		a.verifier.Start()
	}
	a.watcher.Start()
	return nil
}

// Stop ends the app's background work.
func (a *App) Stop() error {
	a.watcher.Stop()
	return nil
}

// Cleanup lets go of what the app shares with other configs.
func (a *App) Cleanup() error {
	err := a.Stop()
	for _, key := range a.poolKeys {
		_, deleteErr := pool.Delete(key)
		err = errors.Join(err, deleteErr)
	}
	return err
}

// Interface guards
var (
	_ caddy.App          = (*App)(nil)
	_ caddy.Provisioner  = (*App)(nil)
	_ caddy.CleanerUpper = (*App)(nil)
)
