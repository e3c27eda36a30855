package observe

import (
	"maps"
	"sync"
)

// other is the label of whatever has no label of its own.
const other = "other"

// counter counts events by key. Its zero value is ready for concurrent use.
type counter[K comparable] struct {
	mu     sync.Mutex
	counts map[K]uint64
}

func (c *counter[K]) add(key K, n uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[K]uint64{}
	}
	c.counts[key] += n
}

// snapshot returns a copy of the counts, which is never nil.
func (c *counter[K]) snapshot() map[K]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := make(map[K]uint64, len(c.counts))
	maps.Copy(counts, c.counts)
	return counts
}

// labelSet bounds the values of a metric's label. It is safe for concurrent use.
type labelSet[K comparable] struct {
	limit int
	// overflow stands for every value after the first limit.
	overflow K

	mu    sync.Mutex
	known map[K]bool
}

func newLabelSet[K comparable](limit int, overflow K) *labelSet[K] {
	return &labelSet[K]{limit: limit, overflow: overflow, known: map[K]bool{}}
}

// label returns the value itself if it is known or there is room for it.
func (s *labelSet[K]) label(value K) K {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known[value] {
		if len(s.known) >= s.limit {
			return s.overflow
		}
		s.known[value] = true
	}
	return value
}
