package module

import (
	"context"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/notice"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/observe"
)

// pollsPerExpiryCheck makes that check come every few seconds.
const pollsPerExpiryCheck = 20

// observer feeds the metrics, the admin API and the dashboard.
type observer struct{ observe.Gateway }

func (o *observer) provision(a *App) (err error) {
	o.Crawlers, o.Sites = a.crawlers, a.sites
	if a.verifier != nil {
		o.Addresses = a.verifier.Addresses
	}
	if o.Recorder, err = pooled(a, "recorder", func() (*observe.Recorder, error) { return observe.NewRecorder(), nil }); err != nil {
		return err
	}
	// Clients can crowd the app's own notices out, and these would then repeat.
	polls, warned := 0, notice.New()
	a.watcher.Add("statistics", func(context.Context) (bool, error) {
		now := time.Now()
		o.Tick(now)
		// Policy files are published by the end of the first round.
		if polls%pollsPerExpiryCheck == 1 {
			o.WarnOfExpiry(now, a.logger, warned.Due)
		}
		polls++
		return false, nil
	})
	return a.ctx.GetMetricsRegistry().Register(&o.Gateway)
}

// verdict records a request's final verdict.
func (o *observer) verdict(ex *exchange.Exchange) { o.Verdict(ex) }

func (a *App) sites() []observe.Site {
	sites := make([]observe.Site, len(a.publishers))
	for i, p := range a.publishers {
		source := observe.FromURL
		if p.guard.Files != nil {
			source = observe.FromFile
		} else if p.loopback != nil {
			source = observe.FromUpstream
		}
		sites[i] = observe.Site{Gate: &p.guard.Gate, Policies: p.guard.Policies, Source: source, Monitor: p.guard.Monitor, AutoRenew: p.AutoRenew}
	}
	return sites
}
