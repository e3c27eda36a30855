package policycache_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// typicalWeb gives every origin a typical policy, in place of the network.
type typicalWeb struct {
	fetches atomic.Int64
	// before, if set, runs ahead of each answer.
	before func(host string)
	// policy, if set, replaces the typical one.
	policy string
}

var typicalPolicy = policies.Site(policies.Origin).With(policies.Rule{
	ID: "news", Effect: "permit", Paths: []string{"/news/*", "/blog/*"}, Purposes: odexa.InternalKnowledge,
	Duties: []odexa.Obligation{{Type: odexa.Attribution, Name: "The Publisher", URL: policies.Origin + "/"}, {Type: odexa.Retention, Seconds: 86400}},
}).JSON()

func (w *typicalWeb) RoundTrip(r *http.Request) (*http.Response, error) {
	w.fetches.Add(1)
	if w.before != nil {
		w.before(r.URL.Host)
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}, "Etag": {`"` + r.URL.Host + `"`}},
		Body: io.NopCloser(strings.NewReader(strings.ReplaceAll(cmp.Or(w.policy, typicalPolicy), policies.Origin, "https://"+r.URL.Host))),
	}, nil
}

func (w *typicalWeb) source() *policycache.Remote {
	return &policycache.Remote{Cache: policycache.New(policycache.Options{}), Transport: w}
}

func fetchNumbered(tb testing.TB, source policycache.Source, name string, n int) {
	if _, err := source.Policy(context.Background(), fmt.Sprintf("https://%s-%d.example", name, n)); err != nil {
		tb.Error(err)
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func TestShelvedPoliciesKeepTheirFreshness(t *testing.T) {
	largest := policies.Largest(policies.Origin)
	origins := (128<<20)/largest.Parse().Size() + 10
	synctest.Test(t, func(t *testing.T) {
		web := &typicalWeb{policy: largest.JSON()}
		source := web.source()
		for n := range origins {
			fetchNumbered(t, source, "a", n)
		}
		fetchNumbered(t, source, "a", 0)
		if web.fetches.Load() != int64(origins) || len(source.Statuses()) >= origins {
			t.Errorf("%d fetches for %d origins, of which %d are compiled", web.fetches.Load(), origins, len(source.Statuses()))
		}
		time.Sleep(policycache.MaxAge)
		fetchNumbered(t, source, "a", 1)
		if web.fetches.Load() != int64(origins)+1 {
			t.Error("a stale policy came off the shelf without a fetch")
		}
	})
}

func BenchmarkHundredThousandPolicies(b *testing.B) {
	const origins = 100_000
	for b.Loop() {
		web := new(typicalWeb)
		source, before := web.source(), liveHeap()
		for n := range 2 * origins { // the second pass must find each one cached
			fetchNumbered(b, source, "site", n%origins)
		}
		heap := liveHeap() - before
		b.ReportMetric(heap, "heap-MiB")
		b.ReportMetric(float64(len(typicalPolicy)), "policy-bytes")
		if web.fetches.Load() != origins || heap >= 512 {
			b.Errorf("%d fetches, and %.0f MiB", web.fetches.Load(), heap)
		}
		runtime.KeepAlive(source)
	}
}

func BenchmarkThousandFirstRequests(b *testing.B) {
	web := &typicalWeb{before: func(string) { time.Sleep(time.Millisecond) }}
	source, origins := web.source(), 0
	for ; b.Loop(); origins++ {
		var all sync.WaitGroup
		for range 1000 {
			all.Go(func() { fetchNumbered(b, source, "site", origins) })
		}
		all.Wait()
	}
	b.ReportMetric(float64(web.fetches.Load())/float64(origins), "fetches/op")
	if web.fetches.Load() != int64(origins) {
		b.Errorf("%d fetches for %d origins", web.fetches.Load(), origins)
	}
}

// BenchmarkFirstRequest times a new origin alone, and while others never answer.
func BenchmarkFirstRequest(b *testing.B) {
	for _, stalled := range []int{0, 1000} {
		b.Run(fmt.Sprint("stalled=", stalled), func(b *testing.B) {
			var started, ended sync.WaitGroup
			release := make(chan struct{})
			source := (&typicalWeb{before: func(host string) {
				if strings.HasPrefix(host, "slow") {
					started.Done()
					<-release
				}
			}}).source()
			started.Add(stalled)
			for n := range stalled {
				ended.Go(func() { fetchNumbered(b, source, "slow", n) })
			}
			started.Wait()
			for n := 0; b.Loop(); n++ {
				fetchNumbered(b, source, "site", n)
			}
			close(release)
			ended.Wait()
		})
	}
}
