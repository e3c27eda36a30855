package store

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

// The tables are sharded, so they fill up a little short of their limits.
func TestMemoryHoldsItsStatedLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, count, step := NewMemory(), increment(plainKey), &oar.Update{Step: "a", Window: 1}
		view := m.Scope("site")
		for _, c := range []struct {
			name  string
			limit int
			add   func(key string) error
			size  func() int
		}{
			{"counters", maxCounters, func(key string) error { return view.Write(t.Context(), key, count) }, m.counters.size},
			{"windows", maxWindows, func(key string) error { return view.Write(t.Context(), key, step) }, m.windows.size},
			{"nonces", maxNonces, func(key string) error { _, err := stranger.claim(t, m, key); return err }, m.nonces.size},
			{"a signer's own nonces", maxNonces, func(key string) error { _, err := licensee.claim(t, m, "own "+key); return err }, m.allowance(licensee.name, true).size},
		} {
			refused := false
			for n := range c.limit + 1 {
				refused = errors.Is(c.add(fmt.Sprint(n)), errFull) || refused
			}
			if size := c.size(); size > c.limit || size < c.limit*95/100 || refused != strings.HasSuffix(c.name, "nonces") {
				t.Errorf("%d %s for a limit of %d, refused=%t", size, c.name, c.limit, refused)
			}
		}
	})
}

// stalledRedis turns down the client's greeting, which it can do without, and then reads nothing.
func stalledRedis(t *testing.T) (url string, stalled <-chan struct{}) {
	listener, done := listen(t), make(chan struct{})
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = conn.Read(make([]byte, 1<<10))
		_, _ = io.WriteString(conn, "-ERR unknown command\r\n")
		close(done)
		<-t.Context().Done()
	}()
	return "redis://" + listener.Addr().String() + "?dial_timeout=1m&read_timeout=1m", done
}

func TestRedisGivesUpOnGettingAConnection(t *testing.T) {
	url, stalled := stalledRedis(t)
	view := open(t, url+"&pool_size=1").Scope("site")
	go func() { _ = view.Read(t.Context(), "first", &oar.Snapshot{Window: 1}) }()
	<-stalled
	start := time.Now()
	if err := view.Read(t.Context(), "second", &oar.Snapshot{Window: 1}); !errors.Is(err, redis.ErrPoolTimeout) || time.Since(start) < redisTimeout {
		t.Errorf("%v after %v", err, time.Since(start))
	}
}

func TestRedisGivesUpOnSending(t *testing.T) {
	url, _ := stalledRedis(t)
	start := time.Now()
	err := open(t, url).client.Set(t.Context(), "a", make([]byte, 64<<20), 0).Err() // more than a socket's buffers hold
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "write" || !op.Timeout() || time.Since(start) < redisTimeout {
		t.Errorf("%v after %v", err, time.Since(start))
	}
}
