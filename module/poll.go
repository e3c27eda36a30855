package module

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
)

// poller keeps something that was read from files up to date.
type poller struct {
	what string
	poll func(context.Context) (changed bool, err error)
}

// watch has poll called a few times a second while the app runs, and logs what
// it reports. What names the thing, such as "policy". Call it from Provision.
func (a *App) watch(what string, poll func(context.Context) (changed bool, err error)) {
	a.pollers = append(a.pollers, poller{what, poll})
}

func (a *App) pollUntilDone(ctx context.Context) {
	ticker := time.NewTicker(watch.Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		for _, p := range a.pollers {
			if changed, err := p.poll(ctx); err != nil && ctx.Err() == nil {
				a.logger.Error("could not update the "+p.what+"; the last good one stays in force", zap.Error(err))
			} else if changed {
				a.logger.Info("updated the " + p.what)
			}
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// watchFile returns a function that gives a file's last good contents, or nil for no path.
func watchFile[T any](app *App, what, path string, parse func([]byte) (T, error)) (func() T, error) {
	if path == "" {
		return nil, nil
	}
	value, err := watch.One(path, watch.MaxKeyFile, parse)
	if err != nil {
		return nil, err
	}
	app.watch(what, func(context.Context) (bool, error) { return value.Poll() })
	return value.Get, nil
}
