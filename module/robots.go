package module

import (
	"errors"
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
)

// robotsMerge is the `robots` option of an Odexa handler.
type robotsMerge struct {
	// merger is nil for `robots off`.
	merger *site.Robots
}

func (m *robotsMerge) provision(o *Odexa) error {
	off, err := choose("robots", o.Robots, "merge", "off")
	if err != nil || off {
		return err
	}
	m.merger = site.NewRobots(&o.guard, o.app.crawlers, site.Errors{
		Status: errorStatus,
		Routed: func() bool { return o.server.Errors != nil && len(o.server.Errors.Routes) > 0 },
		Handling: func(r *http.Request) error {
			err, _ := r.Context().Value(caddyhttp.ErrorCtxKey).(error)
			return err
		},
	}, func(origin string, problem error) {
		if o.notices.Due("robots "+origin, time.Hour) {
			o.logger.Warn("robots.txt does not carry the whole policy", zap.String("origin", origin), zap.Error(problem))
		}
	})
	return nil
}

func (m *robotsMerge) wrap(ex *exchange.Exchange, next site.Next) site.Next {
	if m.merger == nil {
		return next
	}
	return m.merger.Wrap(ex, next)
}

func errorStatus(err error) int {
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return failure.StatusCode
	}
	return http.StatusInternalServerError
}
