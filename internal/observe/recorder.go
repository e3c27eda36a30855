// Package observe counts what the gateway decides, and presents that as
// Prometheus metrics, as JSON and as warnings in the log. All that it keeps is
// bounded, and recording allocates nothing for a request that is served.
package observe

import (
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// maxNamedOrigins bounds the origins under `policy upstream` that get a label of
// their own, since on a catch-all site the Host picks them.
const maxNamedOrigins = 256

// Recorder holds the counts of a process. It outlives a config, and is safe for
// concurrent use.
type Recorder struct {
	since    time.Time
	verdicts verdictCounts
	rules    ruleCounts
	history  history
	// Each kind has a ring of its own, so that a flood of one hides no other.
	served, refused, ruled       ring
	refusedPaths, monitoredPaths hitters
	origins                      table[string, struct{}]
}

// NewRecorder returns a Recorder that counts from now.
func NewRecorder() *Recorder {
	r := &Recorder{since: time.Now()}
	r.verdicts.crawlers.limit, r.origins.limit = maxCrawlers, maxNamedOrigins
	r.rules.init()
	return r
}

// Verdict records a request's final verdict, if it got one.
func (r *Recorder) Verdict(ex *exchange.Exchange) {
	v := &ex.Verdict
	if v.Outcome == "" {
		return
	}
	r.verdicts.add(ex)
	if v.Outcome == gate.Visitor {
		return
	}
	var e event
	e.describe(ex, time.Since(r.since))
	e.outcome, e.status, e.monitored = string(v.Outcome), v.Status, ex.Monitored
	e.detail, e.cause, e.decisions, e.agreement = v.Detail, v.Cause, v.Decisions, v.Agreement
	if !v.Refused() {
		r.served.add(&e)
		return
	}
	r.refused.add(&e)
	paths := &r.refusedPaths
	if ex.Monitored {
		paths = &r.monitoredPaths
	}
	paths.add(place{e.origin, pathOf(e.target)}, crawlerLabel(&ex.Client), v.Outcome)
}

// Inspection records what the rules made of a request.
func (r *Recorder) Inspection(ex *exchange.Exchange, summary *inspect.Summary) {
	r.rules.add(summary)
	if notable := notableSteps(summary); notable != nil || summary.Err != nil {
		var e event
		e.describe(ex, time.Since(r.since))
		e.outcome, e.status, e.steps = decisionLabel(summary), refusalStatus(summary), notable
		if effect := monitoredEffect(summary); effect != "" {
			e.outcome, e.monitored = effect, true
		}
		e.byRules, e.cause = true, summary.Err
		r.ruled.add(&e)
	}
}

// Tick adds what was counted since the last call to the timelines. Calling it a
// few times a second keeps that work off the requests' path.
func (r *Recorder) Tick(now time.Time) { r.history.advance(now, r.verdicts.totals) }

// originLabel returns a client-chosen origin while there is room for it.
func (r *Recorder) originLabel(origin string) string {
	if r.origins.get(origin) == nil {
		return other
	}
	return origin
}
