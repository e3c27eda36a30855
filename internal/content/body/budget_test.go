package body

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func clientAt(host, connection int) Client {
	return Client{Network: netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/32", host)), Connection: fmt.Sprint(connection)}
}

func TestBufferKeepsWhatIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	all := noise(4 << 20)
	for range 100 {
		want := all[:random.IntN(1<<random.IntN(23))]
		lease := newLease(t)
		buffer := lease.NewBuffer(len(want))
		for rest := want; len(rest) > 0; {
			n, err := buffer.Write(rest[:min(len(rest), random.IntN(1<<random.IntN(21)))])
			if err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		if _, err := buffer.Write([]byte{0}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("one byte past the limit: %v", err)
		}
		if !bytes.Equal(buffer.Bytes(), want) || len(want) > 4096 && lease.budget.Used() != Multiple*int64(len(want)) {
			t.Fatalf("%d bytes came back as %d, with a charge of %d", len(want), buffer.Len(), lease.budget.Used())
		}
		buffer.Free()
		lease.Close()
		if lease.budget.Used() != 0 || len(lease.budget.groups) != 0 {
			t.Fatalf("%d bytes leaked", lease.budget.Used())
		}
	}
}

func TestGrowingLeasesDoNotDeadlock(t *testing.T) {
	for _, hosts := range []int{1, 3, 20} {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(DefaultBudget)
			var all sync.WaitGroup
			for i := range 20 {
				all.Go(func() {
					lease := budget.Lease(t.Context(), clientAt(i%hosts, i%2))
					defer lease.Close()
					for size := 1 << 20; size <= 64<<20; size += 1 << 20 {
						if err := lease.Reserve(size); err != nil || budget.Used() > DefaultBudget {
							t.Errorf("%d hosts: %v with %d bytes in use", hosts, err, budget.Used())
							return
						}
						time.Sleep(time.Millisecond)
					}
				})
			}
			all.Wait()
		})
	}
}

// However much one client takes and keeps, the largest body passes for another at once.
func TestOneClientTakesOnlyAShare(t *testing.T) {
	for _, tt := range []struct {
		name              string
		size, connections int
		other             Client
		most              int64
	}{
		{"downloads on one connection", 3e6, 1, clientAt(1, 1), DefaultBudget / 8},
		{"pages on one connection", 3e5, 1, clientAt(1, 1), DefaultBudget / 16 * 3},
		{"downloads on many connections", 3e6, 50, clientAt(2, 0), DefaultBudget / 4},
		{"pages on many connections", 3e5, 50, clientAt(2, 0), DefaultBudget / 16 * 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(DefaultBudget)
			for i := range 2000 {
				lease := budget.Lease(t.Context(), clientAt(1, i%tt.connections))
				if lease.Reserve(tt.size) == nil {
					lease.Shrink(tt.size)
				}
			}
			if used := budget.Used(); used < tt.most*9/10 || used > tt.most+Multiple*int64(tt.size) {
				t.Errorf("%s hold %d bytes", tt.name, used)
			}
			start := time.Now()
			if err := budget.Lease(t.Context(), tt.other).Reserve(64 << 20); err != nil || time.Since(start) > 0 {
				t.Errorf("beside %s: %v after %v", tt.name, err, time.Since(start))
			}
		})
	}
}

// A CDN sends many requests at once, and each has only a part of its connection's bandwidth.
func TestBurstFromOneAddressIsQueued(t *testing.T) {
	for _, connections := range []int{1, 4} {
		synctest.Test(t, func(t *testing.T) {
			const size, steps = 400_000, 20
			budget := NewBudget(256 << 20)
			var all sync.WaitGroup
			for i := range 250 * connections / 2 {
				all.Go(func() {
					lease := budget.Lease(t.Context(), clientAt(1, i%connections))
					defer lease.Close()
					if err := lease.Reserve(size); err != nil {
						t.Errorf("%d connections: %v", connections, err)
						return
					}
					lease.Shrink(size)
					lease.StartTransfer(func() { t.Errorf("%d connections: a transfer was cut off", connections) })
					for range steps {
						time.Sleep(time.Second / 5)
						lease.Moved(size / steps)
					}
				})
			}
			all.Wait()
		})
	}
}

// The memory of a download that is cut off must not go to the same client's next one.
func TestQueueYieldsToWhoeverHoldsNothing(t *testing.T) {
	for _, other := range []Client{clientAt(2, 1), clientAt(1, 2)} {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(256 << 20)
			var all sync.WaitGroup
			defer all.Wait()
			for range 500 {
				all.Go(func() {
					lease := budget.Lease(t.Context(), clientAt(1, 1))
					if lease.Reserve(3e6) == nil {
						lease.Shrink(3e6)
						lease.StartTransfer(lease.Close)
					}
				})
			}
			time.Sleep(time.Second / 2)
			start := time.Now()
			if err := budget.Lease(t.Context(), other).Reserve(30e6); err != nil || time.Since(start) > 2*time.Second {
				t.Errorf("%v got %v after %v", other, err, time.Since(start))
			}
		})
	}
}

func TestSpentBudget(t *testing.T) {
	const limit = 64 << 20
	for _, tt := range []struct {
		name   string
		rate   int // of the transfer that holds the memory, per second
		client Client
		size   int
		want   error
		wait   time.Duration
	}{
		{"a page has a part of its own", MinRate * 2, clientAt(1, 1), smallLease / Multiple, nil, 0},
		{"a steady transfer is left alone", MinRate, clientAt(2, 1), 2 << 20, ErrBudget, baseWait},
		{"a larger body waits longer", MinRate, clientAt(2, 1), 4 << 20, ErrBudget, baseWait + time.Second},
		{"a slow transfer is cut off", MinRate - 8, clientAt(2, 1), 2 << 20, nil, time.Second + 2*retryEvery},
		{"but not for its own connection", MinRate / 8, clientAt(1, 1), 2 << 20, ErrBudget, baseWait + time.Second + retryEvery},
		{"more than there is fails at once", MinRate * 2, clientAt(2, 1), limit / Multiple, ErrBudget, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := NewBudget(limit)
				holder := budget.Lease(t.Context(), clientAt(1, 1))
				if err := holder.Reserve(limit / 16 * 15 / Multiple); err != nil {
					t.Fatal(err)
				}
				holder.StartTransfer(holder.Close)
				var transfer sync.WaitGroup
				defer transfer.Wait()
				transfer.Go(func() {
					for range 40 {
						time.Sleep(time.Second / 8)
						holder.Moved(tt.rate / 8)
					}
				})
				start := time.Now()
				if err := budget.Lease(t.Context(), tt.client).Reserve(tt.size); !errors.Is(err, tt.want) || time.Since(start) != tt.wait {
					t.Errorf("got %v after %v", err, time.Since(start))
				}
			})
		})
	}
}

func TestBudgetFor(t *testing.T) {
	for _, size := range []int{1e6, 64 << 20} {
		for short, want := range map[int64]error{0: nil, 32: ErrBudget} {
			if err := NewBudget(BudgetFor(int64(size))-short).Lease(t.Context(), Client{}).Reserve(size); !errors.Is(err, want) {
				t.Errorf("%d bytes, with a budget %d short: %v", size, short, err)
			}
		}
	}
}
