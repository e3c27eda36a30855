package observe

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

const (
	// maxTrackedPaths bounds the paths that are counted. A path that has more than
	// one in this many refusals is always among them.
	maxTrackedPaths = 1024
	// maxListedPaths is how many of those are reported.
	maxListedPaths = 20
)

type location struct{ origin, path string }

// PathCount is how often a path was refused, and its latest refusal.
type PathCount struct {
	Origin string `json:"origin"`
	Path   string `json:"path"`
	// Count is exact up to maxTrackedPaths distinct paths, and then never too high.
	Count   uint64       `json:"count"`
	Crawler string       `json:"last_crawler"`
	Outcome gate.Outcome `json:"last_outcome"`
}

type trackedPath struct {
	PathCount
	credit uint64
}

// topPaths finds the most frequent paths in bounded memory, with the Misra-Gries
// algorithm. Each hit earns its path a credit. When a new path finds the table
// full, every path loses one credit, and those that have none left are dropped.
type topPaths struct {
	mu    sync.Mutex
	paths map[location]*trackedPath
}

func (t *topPaths) add(at location, crawler string, outcome gate.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.paths == nil {
		t.paths = map[location]*trackedPath{}
	}
	entry := t.paths[at]
	if entry == nil {
		if len(t.paths) == maxTrackedPaths {
			t.decay()
			return
		}
		at.path = strings.Clone(at.path) // A substring would keep the whole request line in memory.
		entry = &trackedPath{PathCount: PathCount{Origin: at.origin, Path: at.path}}
		t.paths[at] = entry
	}
	entry.Count++
	entry.credit++
	entry.Crawler = crawler
	entry.Outcome = outcome
}

func (t *topPaths) decay() {
	for at, entry := range t.paths {
		entry.credit--
		if entry.credit == 0 {
			delete(t.paths, at)
		}
	}
}

// top returns the most frequent paths, masked for display.
func (t *topPaths) top() []PathCount {
	t.mu.Lock()
	all := make([]PathCount, 0, len(t.paths))
	for _, entry := range t.paths {
		all = append(all, entry.PathCount)
	}
	t.mu.Unlock()
	slices.SortFunc(all, func(a, b PathCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Path, b.Path), strings.Compare(a.Origin, b.Origin))
	})
	all = all[:min(len(all), maxListedPaths)]
	for i := range all {
		all[i].Path = showPath(all[i].Path)
	}
	return all
}
