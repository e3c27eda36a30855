package policycache

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// MaxAge is how long a policy may be used after its last validation (Odexa §5).
const MaxAge = 300 * time.Second

const (
	// failureTTL is how long a failed fetch is remembered.
	failureTTL = 5 * time.Second
	// fetchTimeout bounds one fetch, body included.
	fetchTimeout = 10 * time.Second
	// maxFlights bounds the origins that are being fetched at one time.
	maxFlights = 8192
	// maxCompiledBytes bounds the policies that are held ready to decide. The
	// rest are held as their documents, which take a third of the memory.
	// Compiled, only about 80,000 typical policies would fit the default MaxBytes.
	maxCompiledBytes = 128 << 20
	// entryBytes is the memory that a shelved entry takes besides its document.
	entryBytes = 640

	defaultMaxOrigins = 200_000
	defaultMaxBytes   = 448 << 20
)

var errBusy = errors.New("too many policies are being fetched at once")

// Options configures a Cache. The zero value suits a publisher.
type Options struct {
	// MaxOrigins bounds the policies held, and separately the failures, so
	// that asking for origins that do not exist evicts no policy. Default 200,000.
	MaxOrigins int
	// MaxBytes bounds the memory that the policies hold. Default 448 MiB.
	MaxBytes int
	// AbsenceTTL is how long ErrAbsent is remembered. Default 5 s.
	AbsenceTTL time.Duration
}

// Cache holds fetched policies, and evicts the least recently used. A Remote does
// the fetching, so a Cache can outlive its transports.
type Cache struct {
	options Options

	mu      sync.Mutex
	held    *simplelru.LRU[string, *entry] // compiled policies, which were used lately
	shelved *simplelru.LRU[string, *entry] // older policies, kept as their documents
	failed  *simplelru.LRU[string, *entry] // origins that have never had a policy
	flights map[string]*flight

	heldBytes, shelvedBytes int
}

// entry is immutable. A refresh replaces it.
type entry struct {
	policy         *odexa.Policy
	document       []byte // in place of policy, while the entry is shelved
	etag, modified string
	record         record
	validated      time.Time
	usableUntil    time.Time
	nextFetch      time.Time
	err            error
}

func (e *entry) usable(now time.Time) bool { return e.policy != nil && now.Before(e.usableUntil) }

// shelve returns a copy that has the policy's document instead of its compiled form.
func (e entry) shelve() *entry {
	e.document = e.policy.Bytes()
	e.policy = nil
	return &e
}

func (e entry) unshelve() *entry {
	e.policy, _ = odexa.ParsePolicy(e.document) // It was parsed before, so this cannot fail.
	e.document = nil
	return &e
}

// flight is a refresh in progress. Its result is set before done is closed.
type flight struct {
	done   chan struct{}
	result *entry
}

// New returns an empty cache.
func New(options Options) *Cache {
	options.MaxOrigins = cmp.Or(max(options.MaxOrigins, 0), defaultMaxOrigins)
	options.MaxBytes = cmp.Or(max(options.MaxBytes, 0), defaultMaxBytes)
	options.AbsenceTTL = cmp.Or(options.AbsenceTTL, failureTTL)
	c := &Cache{options: options, flights: map[string]*flight{}}
	// NewLRU fails only for a size below one.
	c.held, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e *entry) { c.heldBytes -= e.policy.Size() })
	c.shelved, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e *entry) { c.shelvedBytes -= entryBytes + cap(e.document) })
	c.failed, _ = simplelru.NewLRU[string, *entry](options.MaxOrigins, nil)
	return c
}

// unknown is the entry of an origin that the cache has nothing for.
var unknown = new(entry)

// get returns the policy under key. It waits only when it holds none that may be used.
func (c *Cache) get(ctx context.Context, key string, remote *Remote) (*odexa.Policy, error) {
	now := time.Now()
	c.mu.Lock()
	e := c.find(key)
	var f *flight
	due := !now.Before(e.nextFetch) || e.document != nil
	if due {
		f = c.join(key, e, remote)
	}
	c.mu.Unlock()

	switch {
	case e.usable(now):
		return e.policy, nil
	case !due:
		return nil, e.err
	case f == nil:
		return nil, errBusy
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-f.done:
	}
	if f.result.err != nil && !f.result.usable(time.Now()) {
		return nil, f.result.err
	}
	return f.result.policy, nil
}

func (c *Cache) find(key string) *entry {
	for _, entries := range [...]*simplelru.LRU[string, *entry]{c.held, c.shelved, c.failed} {
		if e, found := entries.Get(key); found {
			return e
		}
	}
	return unknown
}

// join returns the refresh in flight for key, and starts one if there is none. It
// returns nil if too many are in flight. The caller holds c.mu.
func (c *Cache) join(key string, previous *entry, remote *Remote) *flight {
	if f := c.flights[key]; f != nil || len(c.flights) >= maxFlights {
		return f
	}
	f := &flight{done: make(chan struct{})}
	c.flights[key] = f
	go func() {
		defer close(f.done)
		f.result = successor(key, previous, remote)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.flights, key)
		c.put(key, f.result)
	}()
	return f
}

// successor returns the entry that replaces e. A shelved policy that is still
// usable is only compiled again, and any other is fetched.
func successor(key string, e *entry, remote *Remote) *entry {
	if e.document != nil {
		e = e.unshelve()
		if now := time.Now(); e.usable(now) || now.Before(e.nextFetch) {
			return e
		}
	}
	return remote.refresh(key, *e)
}

func (c *Cache) put(key string, e *entry) {
	if e.policy == nil {
		c.failed.Add(key, e)
		return
	}
	c.failed.Remove(key)
	c.shelved.Remove(key)
	c.held.Remove(key)
	c.held.Add(key, e)
	c.heldBytes += e.policy.Size()
	for c.heldBytes > maxCompiledBytes {
		oldKey, old, _ := c.held.RemoveOldest()
		old = old.shelve()
		c.shelved.Add(oldKey, old)
		c.shelvedBytes += entryBytes + cap(old.document)
	}
	for c.held.Len()+c.shelved.Len() > c.options.MaxOrigins || c.heldBytes+c.shelvedBytes > c.options.MaxBytes {
		if c.shelved.Len() > 0 {
			c.shelved.RemoveOldest()
		} else {
			c.held.RemoveOldest()
		}
	}
}

// statuses leaves out the shelved policies, which nobody has asked for lately.
func (c *Cache) statuses() []Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Status
	for _, e := range c.held.Values() {
		all = append(all, Status{Policy: e.policy, Validated: e.validated, Err: e.err})
	}
	return all
}
