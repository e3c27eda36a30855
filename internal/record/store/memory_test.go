package store

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

func (t *table[V]) size() (n int) {
	for i := range t.shards {
		n += len(t.shards[i].entries)
	}
	return n
}

func TestMemory(t *testing.T) {
	m := NewMemory()
	testContract(t, m, m)
}

func TestMemoryExpiresWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMemory()
		view := m.Scope("site")
		for range 2 {
			write(t, view, "s", &oar.Update{Changes: increment(plainKey).Changes, Step: "a", Window: 3})
			time.Sleep(idleTime - time.Second)
		}
		expect(t, view, "s", plainKey, `2 0 ["a" "a"]`)
		time.Sleep(time.Second)
		expect(t, view, "s", plainKey, "0 0 []")

		for i := range 5000 {
			write(t, view, fmt.Sprint("new", i), increment(plainKey))
		}
		if n := m.counters.size(); n != 5000 {
			t.Errorf("%d entries: the expired one was not cleared", n)
		}
	})
}

func TestFloodDoesNotFlushACount(t *testing.T) {
	m := NewMemory()
	m.counters.perShard, m.windows.perShard = 16, 16
	view := m.Scope("site")
	for _, session := range []string{"flooder", "bystander", "flooder", "bystander"} {
		write(t, view, session, &oar.Update{Changes: increment(scoped("kept")).Changes, Step: "a", Window: 3})
	}
	for i := range 20000 {
		write(t, view, "flooder", increment(scoped(fmt.Sprint(i))))
		write(t, view, fmt.Sprint(i), &oar.Update{Changes: increment(plainKey).Changes, Step: "b", Window: 3})
	}
	expect(t, view, "flooder", scoped("kept"), `2 0 ["a" "a"]`)
	expect(t, view, "bystander", scoped("kept"), `2 0 ["a" "a"]`)
	write(t, view, "newcomer", increment(plainKey))
	expect(t, view, "newcomer", plainKey, "1 0 []")
	if counters, windows := m.counters.size(), m.windows.size(); max(counters, windows) > 16*shardCount {
		t.Errorf("%d counters and %d windows", counters, windows)
	}
}

func BenchmarkMemoryReadAndWrite(b *testing.B) {
	view := NewMemory().Scope("site")
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		sessions := make([]string, 1024)
		for i := range sessions {
			sessions[i] = fmt.Sprint("192.0.2.", i)
		}
		snapshot, update := &oar.Snapshot{Counters: []oar.Counter{{Key: plainKey}}}, increment(plainKey)
		for i := 0; pb.Next(); i++ {
			_ = view.Read(b.Context(), sessions[i%len(sessions)], snapshot)
			_ = view.Write(b.Context(), sessions[i%len(sessions)], update)
		}
	})
}
