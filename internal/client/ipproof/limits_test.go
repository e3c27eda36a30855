package ipproof

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// manyNames gives 192.0.2.1 so many names, of which only the last resolves back to it.
type manyNames int

func (m manyNames) LookupAddr(context.Context, string) ([]string, error) {
	return append(slices.Repeat([]string{"stale.bot.example."}, int(m)-1), "last.bot.example."), nil
}

func (manyNames) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "last.bot.example." {
		return []netip.Addr{ip("192.0.2.1")}, nil
	}
	return nil, nil
}

func TestOnlyTheFirstNamesAreTried(t *testing.T) {
	for names, want := range map[manyNames]Answer{maxNames: Yes, maxNames + 1: No} {
		expect(t, withDNS(t, names), named, "192.0.2.1", want)
	}
}

func TestALookupGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns, start := new(fakeDNS), time.Now()
		dns.down.Store(true)
		expect(t, withDNS(t, dns), named, "192.0.2.1", Unknown)
		if time.Since(start) != lookupTimeout {
			t.Errorf("waited %v", time.Since(start))
		}
	})
}

func TestImpostorsEvictOnlyEachOther(t *testing.T) {
	impostor := func(n int) string { return fmt.Sprintf("2001:db8:1::%x", n) }
	synctest.Test(t, func(t *testing.T) {
		dns := new(fakeDNS)
		p := withDNS(t, dns)
		expect(t, p, named, "192.0.2.1", Yes)
		for n := range maxAddresses + 1 {
			expect(t, p, named, impostor(n), No)
		}
		dns.queries.Store(0)
		expect(t, p, named, "192.0.2.1", Yes)
		expect(t, p, named, impostor(1), No)
		held := dns.queries.Load()
		expect(t, p, named, impostor(0), No)
		if held != 0 || dns.queries.Load() != 1 {
			t.Errorf("%d queries for addresses that are held, and %d in all", held, dns.queries.Load())
		}
	})
}

// allConfirmed gives each address a name that resolves back to it.
type allConfirmed struct{ queries int }

func (a *allConfirmed) LookupAddr(_ context.Context, addr string) ([]string, error) {
	a.queries++
	return []string{addr + ".bot.example."}, nil
}

func (*allConfirmed) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return []netip.Addr{ip(strings.TrimSuffix(host, ".bot.example."))}, nil
}

func TestTheOldestConfirmedAddressIsEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns := new(allConfirmed)
		p := withDNS(t, dns)
		asked := func(n int) bool {
			before := dns.queries
			expect(t, p, named, fmt.Sprintf("2001:db8:1::%x", n), Yes)
			return dns.queries > before
		}
		for n := range maxAddresses + 1 {
			asked(n)
		}
		if second, first := asked(1), asked(0); second || !first {
			t.Errorf("asked again about the first address %t, the second %t", first, second)
		}
	})
}

func TestListsAtTheLimitsAreRead(t *testing.T) {
	const widest = "2.0.0.0/8\n2000::/19\n"
	body := widest + strings.Repeat("192.0.2.1\n", maxPrefixes-2)
	synctest.Test(t, func(t *testing.T) {
		p, stop := (&publisher{body: body + strings.Repeat(" ", maxListBytes-len(body))}).start(t)
		defer stop()
		if s := p.Status()[0]; s.Prefixes != 3 || s.Err != nil {
			t.Errorf("%+v", s)
		}
	})
}

// movedList redirects so many times, and then answers after a delay.
type movedList struct {
	redirects int
	delay     time.Duration
}

func (m *movedList) RoundTrip(r *http.Request) (*http.Response, error) {
	m.redirects--
	if m.redirects >= 0 {
		return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {"/moved"}}, Body: http.NoBody}, nil
	}
	select {
	case <-time.After(m.delay):
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("192.0.2.1"))}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func TestListFetchLimits(t *testing.T) {
	for site, want := range map[movedList]string{
		{maxRedirects, fetchTimeout - time.Millisecond}: "<nil>",
		{maxRedirects + 1, 0}:                           "more than 5 redirects",
		{0, fetchTimeout + time.Millisecond}:            "deadline exceeded",
	} {
		synctest.Test(t, func(t *testing.T) {
			var first error
			ctx, stop := context.WithTimeout(t.Context(), fetchTimeout+time.Second)
			defer stop()
			p, err := New(Options{Crawlers: []Crawler{listed}, Transport: new(site), OnError: func(_ string, err error) { first = cmp.Or(first, err) }})
			if err != nil {
				t.Fatal(err)
			}
			p.Run(ctx)
			if !strings.Contains(fmt.Sprint(first), want) {
				t.Errorf("%+v: got %v, want %s", site, first, want)
			}
		})
	}
}

func TestAgeOfADNSResult(t *testing.T) {
	for _, c := range []struct {
		addr string
		down bool
		want Answer
		age  time.Duration
	}{{"192.0.2.1", false, Yes, time.Hour}, {"192.0.2.5", false, No, 10 * time.Minute}, {"192.0.2.1", true, Unknown, 30 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			dns := new(fakeDNS)
			dns.down.Store(c.down)
			p := withDNS(t, dns)
			for i, wait := range []time.Duration{0, c.age - time.Nanosecond, time.Nanosecond} {
				time.Sleep(wait)
				expect(t, p, named, c.addr, c.want)
				synctest.Wait()
				if dns.queries.Load() != int64(1+i/2) {
					t.Errorf("%+v, step %d: %d queries", c, i, dns.queries.Load())
				}
			}
		})
	}
}
