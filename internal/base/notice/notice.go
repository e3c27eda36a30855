// Package notice keeps a log line from being repeated for every request that
// runs into the same problem.
package notice

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxKeys bounds the notices that a Limiter remembers. Past it, the one that was
// least recently asked about is forgotten, and so may be logged again early.
const maxKeys = 1024

// Once is the interval of a notice that is logged only the first time.
const Once = time.Duration(math.MaxInt64)

// Limiter remembers when each notice was last logged. It is safe for concurrent use.
type Limiter struct {
	mu   sync.Mutex
	last *simplelru.LRU[string, time.Time]
}

// New returns a Limiter for which every notice is due.
func New() *Limiter {
	last, _ := simplelru.NewLRU[string, time.Time](maxKeys, nil) // It fails only for a size below one.
	return &Limiter{last: last}
}

// Due reports whether the notice with this key should be logged. It is true at
// most once in each interval.
func (l *Limiter) Due(key string, interval time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last, found := l.last.Get(key); found && time.Since(last) < interval {
		return false
	}
	l.last.Add(key, time.Now())
	return true
}
