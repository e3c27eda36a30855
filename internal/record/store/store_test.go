package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

var (
	plainKey = oar.CounterKey{Rule: "R"}
	addOne   = oar.Delta{Add: 1}
)

func scoped(scope string) oar.CounterKey {
	return oar.CounterKey{Rule: "R", Scoped: true, Scope: scope}
}

func increment(key oar.CounterKey) *oar.Update {
	return &oar.Update{Changes: []oar.Change{{Key: key, Fire: addOne}}}
}

func write(tb testing.TB, view oar.Store, session string, update *oar.Update) {
	tb.Helper()
	if err := view.Write(tb.Context(), session, update); err != nil {
		tb.Error(err)
	}
}

// expect compares a counter and the activity, as "fire breaker [steps]".
func expect(tb testing.TB, view oar.Store, session string, key oar.CounterKey, want string) {
	tb.Helper()
	snapshot := oar.Snapshot{Counters: []oar.Counter{{Key: key}}, Window: 3}
	err := view.Read(tb.Context(), session, &snapshot)
	if got := fmt.Sprintf("%d %d %q", snapshot.Counters[0].Fire, snapshot.Counters[0].Breaker, snapshot.Activity); got != want || err != nil {
		tb.Errorf("%s in %q: got %s, %v; want %s", key, session, got, err, want)
	}
}

// signer claims nonces, for an hour.
type signer struct {
	name     string
	reserved bool
}

var stranger, licensee = signer{"stranger", false}, signer{"licensee", true}

func (by signer) claim(tb testing.TB, s Store, nonce string) (bool, error) {
	return s.Claim(tb.Context(), by.name, by.reserved, nonce, time.Now().Add(time.Hour))
}

func (by signer) expect(tb testing.TB, s Store, nonce string, want bool, wantErr error) {
	tb.Helper()
	if fresh, err := by.claim(tb, s, nonce); fresh != want || !errors.Is(err, wantErr) {
		tb.Errorf("%v claims %s: got %v, %v; want %v, %v", by, nonce, fresh, err, want, wantErr)
	}
}

// testContract takes two handles on the same state, as two gateways have.
func testContract(t *testing.T, a, b Store) {
	t.Run("counters", func(t *testing.T) {
		for _, step := range []struct {
			fire, breaker oar.Delta
			want          string
		}{
			{oar.Delta{Add: 2}, addOne, "2 1 []"},
			{addOne, oar.Delta{}, "3 1 []"},
			{oar.Delta{Reset: true, Add: 1}, addOne, "1 2 []"},
			{oar.Delta{Reset: true}, oar.Delta{Reset: true}, "0 0 []"},
		} {
			write(t, a.Scope("site"), "s", &oar.Update{Changes: []oar.Change{{Key: plainKey, Fire: step.fire, Breaker: step.breaker}}})
			expect(t, b.Scope("site"), "s", plainKey, step.want)
		}
	})
	t.Run("keys are distinct", func(t *testing.T) {
		long := strings.Repeat("x", 1<<20)
		write(t, a.Scope("ab"), "c", increment(scoped("")))
		write(t, a.Scope("ab"), "c", increment(scoped(long+"1")))
		expect(t, b.Scope("ab"), "c", scoped(""), "1 0 []")
		expect(t, b.Scope("ab"), "c", scoped(long+"1"), "1 0 []")
		expect(t, b.Scope("ab"), "c", scoped(long+"2"), "0 0 []")
		expect(t, b.Scope("ab"), "c", plainKey, "0 0 []")
		expect(t, b.Scope("ab"), "d", scoped(""), "0 0 []")
		expect(t, b.Scope("a"), "bc", scoped(""), "0 0 []")
		expect(t, b.Scope("other"), "c", scoped(""), "0 0 []")
	})
	t.Run("activity", func(t *testing.T) {
		for _, step := range []string{"dropped", "a b%+", strings.Repeat("x", maxStepBytes+1), "é\n"} {
			write(t, a.Scope("site"), "flow", &oar.Update{Step: step, Window: 3})
		}
		expect(t, b.Scope("site"), "flow", plainKey, `0 0 ["a b%+" "" "é\n"]`)
		expect(t, b.Scope("other"), "flow", plainKey, `0 0 []`)
		longest := strings.Repeat("x", maxStepBytes)
		write(t, a.Scope("site"), "long", &oar.Update{Step: longest, Window: 3})
		expect(t, b.Scope("site"), "long", plainKey, `0 0 ["`+longest+`"]`)
	})
	t.Run("concurrency", func(t *testing.T) {
		var group sync.WaitGroup
		var winners atomic.Int64
		for n, s := range []Store{a, b, a, b} {
			group.Go(func() {
				for i := range 100 {
					write(t, s.Scope("site"), "busy", increment(plainKey))
					if fresh, _ := (signer{"racer", n < 2}).claim(t, s, fmt.Sprint("race", i)); fresh {
						winners.Add(1)
					}
				}
			})
		}
		group.Wait()
		expect(t, a.Scope("site"), "busy", plainKey, "400 0 []")
		if winners.Load() != 100 {
			t.Errorf("100 nonces had %d winners", winners.Load())
		}
	})
	t.Run("a nonce stays spent when the config changes", func(t *testing.T) {
		for _, reserved := range []bool{false, true} {
			nonce := fmt.Sprint("moved ", reserved)
			signer{"mover", reserved}.expect(t, a, nonce, true, nil)
			signer{"mover", reserved}.expect(t, b, nonce, false, nil)
			signer{"mover", !reserved}.expect(t, b, nonce, false, nil)
		}
	})
	t.Run("a far expiry", func(t *testing.T) {
		for _, want := range []bool{true, false} {
			if fresh, err := a.Claim(t.Context(), "far", false, "far", time.Unix(1<<40, 0)); fresh != want || err != nil {
				t.Errorf("got %v, %v; want %v", fresh, err, want)
			}
		}
	})
}
