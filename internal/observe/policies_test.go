package observe

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

func TestExpiryWarnings(t *testing.T) {
	now := time.Now().Add(time.Hour)
	for name, tc := range map[string]struct {
		site            Site
		age, left, idle time.Duration
		logged, fetches int // over two hours
	}{
		"far off":            {Site{Source: FromFile}, day, 15 * day, 0, 0, 0},
		"near":               {Site{Source: FromFile}, day, 13 * day, 0, 1, 0},
		"in the last day":    {Site{Source: FromFile}, day, day / 2, 0, 2, 0},
		"renews itself":      {Site{Source: FromFile, AutoRenew: true}, day, day / 2, 0, 0, 0},
		"failed to renew":    {Site{Source: FromFile, AutoRenew: true}, 2 * day, -day, 0, 2, 0},
		"not yet valid":      {Site{Source: FromFile}, -day, 90 * day, 0, 2, 0},
		"fetched, short":     {Site{Source: FromURL}, 5 * day, 3 * day, 0, 0, 0},
		"fetched, neglected": {Site{Source: FromUpstream}, 90 * day, 3 * day, day, 1, 2},
	} {
		source := &held{statuses: []policycache.Status{{
			Policy: policies.Policy{Issued: now.Add(-tc.age), Expires: now.Add(tc.left)}.With(policies.Site("").Rules...).Parse(), Validated: now.Add(-tc.idle),
		}}}
		tc.site.Policies = source
		if logged := warnForTwoHours(gatewayOf(tc.site), now); logged != tc.logged || source.asked != tc.fetches {
			t.Errorf("%s: %d lines and %d fetches", name, logged, source.asked)
		}
	}
	unasked := new(held)
	warnForTwoHours(gatewayOf(Site{Source: FromURL, Policies: unasked}), now)
	if unasked.asked != 2 {
		t.Errorf("a policy URL that no agent needs was fetched %d times", unasked.asked)
	}
}

func warnForTwoHours(g *Gateway, now time.Time) (lines int) {
	var log strings.Builder
	logger, last := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zapcore.EncoderConfig{}), zapcore.AddSync(&log), zap.InfoLevel)), map[string]time.Time{}
	for range 120 {
		g.WarnOfExpiry(now, logger, func(key string, every time.Duration) bool {
			due := now.Sub(last[key]) >= every
			if due {
				last[key] = now
			}
			return due
		})
		now = now.Add(time.Minute)
	}
	return strings.Count(log.String(), "\n")
}
