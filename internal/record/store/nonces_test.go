package store

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
)

// testAllowances takes a function that leaves a signer no room.
func testAllowances(t *testing.T, s Store, fill func(signer)) {
	stranger.expect(t, s, "first", true, nil)
	fill(stranger)
	stranger.expect(t, s, "more", false, errFull)
	signer{"another stranger", false}.expect(t, s, "more", false, errFull)
	stranger.expect(t, s, "first", false, nil)

	licensee.expect(t, s, "own", true, nil)
	fill(licensee)
	licensee.expect(t, s, "more", false, errFull)
	licensee.expect(t, s, "own", false, nil)
	signer{"another licensee", true}.expect(t, s, "other", true, nil)
}

func TestMemoryAllowances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMemory()
		m.nonces.perShard = 2
		testAllowances(t, m, func(by signer) {
			for i := range 5000 {
				_, _ = by.claim(t, m, fmt.Sprint(by, i))
			}
		})
		time.Sleep(time.Hour - time.Second)
		stranger.expect(t, m, "first", false, nil)
		time.Sleep(time.Second)
		stranger.expect(t, m, "first", true, nil)
		licensee.expect(t, m, "more", true, nil)
	})
}

func TestRedisAllowances(t *testing.T) {
	r := startServer(t).connect()
	sets := map[signer]string{stranger: sharedNonces, licensee: sharedNonces + ":" + hashed(licensee.name)}
	testAllowances(t, r, func(by signer) {
		// In batches, because the server turns clients away while a script runs long.
		const batch, script = 1 << 16, `for n = ARGV[1], ARGV[2] do redis.call('ZADD', KEYS[1], 1e15, n) end return 1`
		for n := 2; n < maxNonces; n += batch { // one is held already
			if err := r.client.Eval(t.Context(), script, []string{sets[by]}, n, min(n+batch, maxNonces)-1).Err(); err != nil {
				t.Fatal(err)
			}
		}
		by.expect(t, r, "the last of "+by.name, true, nil)
	})
	r.client.ZAdd(t.Context(), sharedNonces, redis.Z{Score: 1, Member: hashed("first")}) // it expires
	stranger.expect(t, r, "more", true, nil)
}

func TestRedisReadsNoncesOfFormatVersion1(t *testing.T) {
	r := startServer(t).connect()
	r.client.ZAdd(t.Context(), "odexa:v1:nonces", redis.Z{Score: 1e15, Member: "9f3eff255fe58dfb43bb41dc2dfafc12"})
	stranger.expect(t, r, "spent", false, nil)
	licensee.expect(t, r, "spent", false, nil)
}
