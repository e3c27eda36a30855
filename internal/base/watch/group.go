package watch

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
)

// PollFunc brings something up to date, and reports whether it changed.
type PollFunc func(context.Context) (changed bool, err error)

// Group polls several things from one goroutine, and logs what they report.
type Group struct {
	Logger *zap.Logger

	members []member
	stop    context.CancelFunc
	running sync.WaitGroup
}

type member struct {
	what string
	poll PollFunc
}

// Add has poll called every Interval between Start and Stop. The log calls the
// thing what, such as "policy". Add must not be called after Start.
func (g *Group) Add(what string, poll PollFunc) {
	g.members = append(g.members, member{what, poll})
}

// AddFile reads a file and adds it to a group. The function that it returns gives
// the file's last good contents. It is nil if path is empty.
func AddFile[T any](g *Group, what, path string, parse func([]byte) (T, error)) (func() T, error) {
	if path == "" {
		return nil, nil
	}
	value, err := One(path, MaxKeyFile, parse)
	if err != nil {
		return nil, err
	}
	g.Add(what, func(context.Context) (bool, error) { return value.Poll() })
	return value.Get, nil
}

// Start begins to poll. The first round runs at once.
func (g *Group) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	g.stop = cancel
	g.running.Go(func() {
		ticker := time.NewTicker(Interval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			g.pollAll(ctx)
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	})
}

// Stop ends the polling and waits for it. The group need not have been started.
func (g *Group) Stop() {
	if g.stop != nil {
		g.stop()
	}
	g.running.Wait()
}

func (g *Group) pollAll(ctx context.Context) {
	for _, m := range g.members {
		changed, err := m.poll(ctx)
		switch {
		case err != nil && ctx.Err() == nil && changed:
			g.Logger.Error("updated the "+m.what+", but with an error", zap.Error(err))
		case err != nil && ctx.Err() == nil:
			g.Logger.Error("could not update the "+m.what+"; the last good one stays in force", zap.Error(err))
		case changed:
			g.Logger.Info("updated the " + m.what)
		}
	}
}
