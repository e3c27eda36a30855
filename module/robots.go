package module

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// robotsMerge is the `robots merge` option of an Odexa handler.
type robotsMerge struct{ merger *site.Robots }

func (m *robotsMerge) provision(o *Odexa) error {
	merge, err := choose("robots", o.Robots, "off", "merge")
	switch {
	case o.Robots == "":
		o.watchForTrainingProhibitions()
	case merge && o.guard.Monitor:
		o.logger.Info("`robots merge` starts with `mode enforce`: in monitor mode the site's robots.txt is served as it is")
	case merge:
		m.merger = site.NewRobots(&o.guard, o.app.crawlers, errorStatus, func(origin string, problem error) {
			if o.notices.Due("robots "+origin, time.Hour) {
				o.logger.Warn("robots.txt does not carry the whole policy", zap.String("origin", origin), zap.Error(problem))
			}
		})
	}
	return err
}

func (m *robotsMerge) wrap(ex *exchange.Exchange, next site.Next) site.Next {
	if m.merger == nil || ex.URL.Path != robots.Path {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		// An error route's page says nothing of what the site's rules are.
		if r.Context().Value(caddyhttp.ErrorCtxKey) != nil {
			return next(w, r)
		}
		return m.merger.Serve(w, r, ex, next)
	}
}

func errorStatus(err error) int {
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return failure.StatusCode
	}
	return http.StatusInternalServerError
}

// withholdsTraining is false for a rule that sells search too, since refusals enforce that.
func withholdsTraining(rule odexa.Rule) bool {
	sellsApart := rule.Effect == odexa.RequireAgreement && rule.Purposes&odexa.SearchIndexing == 0
	return rule.Purposes&robots.Training != 0 && (rule.Effect == odexa.Prohibit || sellsApart)
}

// watchForTrainingProhibitions warns, once, of a policy that refusals alone
// cannot enforce: at load, or when it is first fetched or edited to say so.
func (o *Odexa) watchForTrainingProhibitions() {
	warn := func(p *odexa.Policy) bool {
		found := slices.ContainsFunc(p.Rules, withholdsTraining)
		if found {
			o.logger.Warn("the policy prohibits training or asks for an agreement to it, but Google and Apple train on what their search crawlers fetch unless "+
				"robots.txt disallows Google-Extended and Applebot-Extended. Add `robots merge`, or `robots off` if the site's own file does that",
				zap.String("origin", p.Origin))
		}
		return found
	}
	if o.guard.Files != nil && slices.ContainsFunc(o.guard.Files.Written(), warn) {
		return
	}
	var warned bool
	var notBefore time.Time
	o.app.watcher.Add("robots.txt warning", func(context.Context) (bool, error) {
		if warned || time.Now().Before(notBefore) {
			return false, nil
		}
		statuses := o.guard.Policies.Statuses()
		for _, status := range statuses {
			warned = warned || status.Policy != nil && warn(status.Policy)
		}
		// The more origins there are, the less often they are all looked at.
		notBefore = time.Now().Add(time.Duration(len(statuses)) * time.Millisecond)
		return false, nil
	})
}
