package detect_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

func TestCollectorOrdersAndJoins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		var added, want []detect.Span
		var passes [2]detect.Collector
		for pass := range passes {
			n := random.IntN(20) + 5000*(round%100/99)
			for i := range n {
				start := 6*i + random.IntN(20)
				added = append(added, scan.Span(start, start+1+random.IntN(4), strconv.Itoa(len(added))))
				passes[pass].Add(added[len(added)-1])
			}
		}
		slices.SortStableFunc(added, func(a, b detect.Span) int { return int(cmp.Or(a.Start-b.Start, b.End-a.End)) })
		for _, span := range added {
			if n := len(want) - 1; n >= 0 && span.Start < want[n].End {
				want[n].End = max(want[n].End, span.End)
			} else {
				want = append(want, span)
			}
		}
		passes[0].Absorb(passes[1])
		if got, err := passes[0].Findings(); err != nil || !slices.Equal(got.Spans, want) {
			t.Fatalf("got %.300v, %v; want %.300v", got.Spans, err, fmt.Sprint(want))
		}
	}
}

func TestCollectorStopsAtMaxSpans(t *testing.T) {
	var found, all detect.Collector
	for i := range detect.MaxSpans {
		found.Add(scan.Span(i, i+1, "byte"))
	}
	if got, err := found.Findings(); err != nil || len(got.Spans) != detect.MaxSpans {
		t.Fatalf("at the limit: %d spans, %v", len(got.Spans), err)
	}
	found.Add(scan.Span(detect.MaxSpans, detect.MaxSpans+1, "byte"))
	all.Absorb(found)
	if _, err := all.Findings(); !found.Full() || !errors.Is(err, detect.ErrTooManySpans) {
		t.Errorf("past the limit: %v", err)
	}
}

func ExampleCollector() {
	content := &detect.Content{Text: []byte("Ada Lovelace, London")}
	var found detect.Collector
	found.Add(detect.Span{Range: detect.Range{Start: 14, End: 20}, Type: "place"})
	found.Add(detect.Span{Range: detect.Range{Start: 0, End: 12}, Type: "name"})
	found.Add(detect.Span{Range: detect.Range{Start: 4, End: 12}, Type: "surname"})
	findings, _ := found.Findings()
	for _, span := range findings.Spans {
		fmt.Printf("%s: %s\n", span.Type, content.Text[span.Start:span.End])
	}
	// Output:
	// name: Ada Lovelace
	// place: London
}
