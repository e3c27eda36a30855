// Package observe counts what the gateway decides, and presents that as
// Prometheus metrics, as JSON and as warnings in the log. Everything that it keeps
// has a size limit.
package observe

import (
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// maxNamedOrigins bounds the origins under `policy upstream` that get a label of
// their own, since on a catch-all site a client chooses the origin with its Host header.
const maxNamedOrigins = 256

// Recorder holds the counts of a process. It outlives a config, and is safe for
// concurrent use.
type Recorder struct {
	since    time.Time
	verdicts verdictCounts
	rules    *ruleCounts
	history  history
	// Each kind of decision has its own ring, so that a flood of one kind hides no other.
	served, refused, ruled       ring
	refusedPaths, monitoredPaths topPaths
	origins                      *labelSet[string]
}

// NewRecorder returns a Recorder that counts from now.
func NewRecorder() *Recorder {
	return &Recorder{
		since:    time.Now(),
		verdicts: verdictCounts{crawlers: newLabelSet(maxCrawlers, other)},
		rules:    newRuleCounts(),
		origins:  newLabelSet(maxNamedOrigins, other),
	}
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
	e := newEvent(ex)
	e.outcome = string(v.Outcome)
	e.status = v.Status
	e.monitored = ex.Monitored
	e.detail = v.Detail
	e.cause = v.Cause
	e.decisions = v.Decisions
	e.agreement = v.Agreement
	if !v.Refused() {
		r.served.add(e)
		return
	}
	r.refused.add(e)
	paths := &r.refusedPaths
	if ex.Monitored {
		paths = &r.monitoredPaths
	}
	paths.add(location{origin: e.origin, path: pathOf(e.target)}, crawlerLabel(&ex.Client), v.Outcome)
}

// Inspection records what the rules did with a request.
func (r *Recorder) Inspection(ex *exchange.Exchange, summary *inspect.Summary) {
	r.rules.add(summary)
	steps := notableSteps(summary)
	if steps == nil && summary.Err == nil {
		return
	}
	e := newEvent(ex)
	e.byRules = true
	e.outcome = string(decisionLabel(summary))
	e.status = summary.Status
	e.cause = summary.Err
	e.steps = steps
	if effect := monitoredEffect(summary); effect != "" {
		e.outcome = effect
		e.monitored = true
	}
	r.ruled.add(e)
}

// Tick adds what was counted since the last call to the timelines. Call it a few
// times a second, so that requests need not do that work.
func (r *Recorder) Tick(now time.Time) { r.history.advance(now, r.verdicts.totals) }
