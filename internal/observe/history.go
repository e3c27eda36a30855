package observe

import (
	"sync"
	"time"
)

// bucketsPerTimeline and bucketSeconds give timelines of 5 minutes, an hour and a day.
const bucketsPerTimeline = 60

var bucketSeconds = [...]int64{5, 60, 24 * 60}

// Totals counts verdicts by what happened to the request.
type Totals struct {
	Visitors uint64 `json:"visitors"`
	// Served counts agents' requests that passed.
	Served  uint64 `json:"served"`
	Refused uint64 `json:"refused"`
	// WouldRefuse counts refusals that monitor mode did not act on.
	WouldRefuse uint64 `json:"would_refuse"`
	// Unavailable counts refusals because no policy was in force.
	Unavailable uint64 `json:"unavailable"`
}

func (t *Totals) addGrowth(from, to Totals) {
	t.Visitors += to.Visitors - from.Visitors
	t.Served += to.Served - from.Served
	t.Refused += to.Refused - from.Refused
	t.WouldRefuse += to.WouldRefuse - from.WouldRefuse
	t.Unavailable += to.Unavailable - from.Unavailable
}

// Timeline is a run of equal periods, oldest first. The last period is still in progress.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"step_seconds"`
	Buckets     []Totals  `json:"buckets"`
}

type bucket struct {
	period int64 // the Unix time divided by the length of a period
	Totals
}

// history records how much the totals grew in each recent period.
type history struct {
	mu      sync.Mutex
	last    Totals
	buckets [len(bucketSeconds)][bucketsPerTimeline]bucket
}

// advance adds the growth since the last call to the current periods. It reads the
// totals under the lock, so that concurrent calls cannot see them out of order.
func (h *history) advance(now time.Time, read func() Totals) {
	h.mu.Lock()
	defer h.mu.Unlock()
	totals := read()
	for i, step := range bucketSeconds {
		period := now.Unix() / step
		b := &h.buckets[i][period%bucketsPerTimeline]
		if b.period != period {
			*b = bucket{period: period}
		}
		b.addGrowth(h.last, totals)
	}
	h.last = totals
}

// report returns the totals at the last advance, and the timelines that end now.
func (h *history) report(now time.Time) (Totals, []Timeline) {
	h.mu.Lock()
	defer h.mu.Unlock()
	timelines := make([]Timeline, len(bucketSeconds))
	for i, step := range bucketSeconds {
		first := now.Unix()/step - bucketsPerTimeline + 1
		timelines[i] = Timeline{Start: time.Unix(first*step, 0).UTC(), StepSeconds: step, Buckets: make([]Totals, bucketsPerTimeline)}
		for _, b := range h.buckets[i] {
			if n := b.period - first; n >= 0 && n < bucketsPerTimeline {
				timelines[i].Buckets[n] = b.Totals
			}
		}
	}
	return h.last, timelines
}
