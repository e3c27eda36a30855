package inspect

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

const (
	// cacheSize bounds the findings and patches kept for bodies seen before.
	cacheSize = 16 << 20
	// maxCacheEntry keeps one body that is all findings from emptying the cache.
	maxCacheEntry = cacheSize / 16
	// minCachedBody is the size below which scanning again costs no more than a look-up.
	minCachedBody = 1 << 10
	// entryOverhead is about what a map and a list spend on one entry.
	entryOverhead = 384
	// sightingSlots is several times the bodies whose answers the cache can hold.
	sightingSlots = 1 << 17
)

// question says what was worked out about a body: a detector's findings, the
// patch of some rules of a set, or, for the zero value, its length.
type question struct {
	serial uint64
	rules  string
}

type cacheKey struct {
	digest body.Digest
	typ    view.Type
	question
}

type cacheEntry struct {
	answer any // of the type that the question implies
	size   int
}

// answerCache holds offsets and replacements, and never a body's text.
type answerCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cacheEntry]
	size    int
	// sightings holds a part of the checksums of recent bodies.
	sightings [sightingSlots]atomic.Uint32
}

var answers = newAnswerCache()

func newAnswerCache() *answerCache {
	c := &answerCache{}
	// It fails only for a count below one. Bytes bound the cache, not a count.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e cacheEntry) { c.size -= e.size })
	return c
}

// note records a sighting of a body, and reports whether it probably has had one before.
func (c *answerCache) note(sum body.Checksum) bool {
	slot, mark := &c.sightings[binary.LittleEndian.Uint32(sum[:])%sightingSlots], binary.LittleEndian.Uint32(sum[4:])
	return slot.Load() == mark || slot.Swap(mark) == mark
}

func (c *answerCache) get(key cacheKey) (any, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries.Get(key)
	return entry.answer, found
}

func (c *answerCache) add(key cacheKey, answer any, size int) {
	size += entryOverhead + len(key.rules) + len(key.typ.Charset)
	c.mu.Lock()
	defer c.mu.Unlock()
	if size > maxCacheEntry || c.entries.Contains(key) {
		return
	}
	c.entries.Add(key, cacheEntry{answer, size})
	for c.size += size; c.size > cacheSize; {
		c.entries.RemoveOldest()
	}
}

// forget empties the cache. Answers are tied to the detectors and rules that gave
// them, so after a load most could never be asked for again.
func (c *answerCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

// remember answers a question about a document from the cache if it is to be
// cached, or else by work, which also says how many bytes its answer holds.
func remember[T any](d *document, q question, cached bool, work func() (T, int, error)) (T, error) {
	if !cached || !d.cacheable() {
		answer, _, err := work()
		return answer, err
	}
	key := d.key(q)
	if answer, found := answers.get(key); found {
		return answer.(T), nil
	}
	answer, size, err := work()
	if err == nil {
		answers.add(key, answer, size)
	}
	return answer, err
}
