package store

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

// Limits of a Memory. Past one, a new entry takes the place of one with a low
// count or a short window; refusing it would let one client fail everyone's rules.
const (
	// maxCounters counts pairs of fire_count and breaker_count.
	maxCounters = 1 << 20
	// maxWindows counts sessions with recent activity.
	maxWindows = 1 << 17
)

// Memory is a Store within one process.
type Memory struct {
	seeds    [2]maphash.Seed
	started  time.Time
	counters table[counts]
	windows  table[[]unique.Handle[string]]
	// nonces is the shared allowance, and reserved has a signer's own, as a *nonceTable.
	nonces   nonceTable
	reserved sync.Map
}

type counts struct{ fire, breaker int64 }

// NewMemory returns an empty store. It starts no goroutine.
func NewMemory() *Memory {
	m := &Memory{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, started: time.Now()}
	m.counters.perShard, m.counters.weight = maxCounters/shardCount, func(c counts) int64 { return c.fire + c.breaker }
	m.windows.perShard, m.windows.weight = maxWindows/shardCount, func(steps []unique.Handle[string]) int64 { return int64(len(steps)) }
	m.nonces.perShard = maxNonces / shardCount
	return m
}

type memoryKey struct {
	name, session string
	counter       oar.CounterKey
}

func (m *Memory) digest(key memoryKey) digest {
	return digest{maphash.Comparable(m.seeds[0], key), maphash.Comparable(m.seeds[1], key)}
}

// Scope implements Store.
func (m *Memory) Scope(name string) oar.Store { return &memoryView{m, name} }

// Close implements Store. A Memory holds nothing to release.
func (*Memory) Close() error { return nil }

type memoryView struct {
	store *Memory
	name  string
}

func (v *memoryView) Read(_ context.Context, session string, snapshot *oar.Snapshot) error {
	m := v.store
	now := time.Since(m.started)
	for i := range snapshot.Counters {
		counter := &snapshot.Counters[i]
		key := m.digest(memoryKey{v.name, session, counter.Key})
		s := m.counters.lock(key)
		c, _ := s.get(key, now)
		s.Unlock()
		counter.Fire, counter.Breaker = c.fire, c.breaker
	}
	if snapshot.Window > 0 {
		key := m.digest(memoryKey{name: v.name, session: session})
		s := m.windows.lock(key)
		defer s.Unlock()
		steps, _ := s.get(key, now)
		for _, step := range steps {
			snapshot.Activity = append(snapshot.Activity, step.Value())
		}
	}
	return nil
}

func (v *memoryView) Write(_ context.Context, session string, update *oar.Update) error {
	m := v.store
	now := time.Since(m.started)
	for _, change := range update.Changes {
		key := m.digest(memoryKey{v.name, session, change.Key})
		s := m.counters.lock(key)
		c, _ := s.get(key, now)
		if c = (counts{change.Fire.Apply(c.fire), change.Breaker.Apply(c.breaker)}); c == (counts{}) {
			delete(s.entries, key)
		} else {
			m.counters.put(s, key, entry[counts]{c, now + idleTime}, now)
		}
		s.Unlock()
	}
	if update.Step != "" {
		key := m.digest(memoryKey{name: v.name, session: session})
		s := m.windows.lock(key)
		defer s.Unlock()
		steps, _ := s.get(key, now)
		steps = append(steps, unique.Make(keptStep(update.Step)))
		steps = slices.Delete(steps, 0, max(0, len(steps)-update.Window))
		m.windows.put(s, key, entry[[]unique.Handle[string]]{steps, now + idleTime}, now)
	}
	return nil
}
