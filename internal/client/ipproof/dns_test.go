package ipproof

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

var named = Crawler{Suffixes: []string{".bot.example"}}

type fakeDNS struct {
	queries atomic.Int64
	down    atomic.Bool
}

func (f *fakeDNS) LookupAddr(ctx context.Context, addr string) ([]string, error) {
	f.queries.Add(1)
	if f.down.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	names := map[string]string{
		"192.0.2.1": "other.example. A.Bot.example.", "192.0.2.2": "a.bot.example.",
		"192.0.2.3": "evilbot.example.", "192.0.2.4": "bot.example.evil.example.", "2001:db8::1": "a.bot.example.",
	}[addr]
	if names == "" {
		return nil, &net.DNSError{IsNotFound: true}
	}
	return strings.Fields(names), nil
}

func (f *fakeDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{ip("::ffff:192.0.2.1"), ip("192.0.2.3"), ip("192.0.2.4"), ip("2001:db8::1")}, nil
}

func withDNS(tb testing.TB, r Resolver) *Prover {
	p, err := New(Options{Crawlers: []Crawler{named, listed}, Resolver: r})
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func TestForwardConfirmation(t *testing.T) {
	dns := new(fakeDNS)
	p := withDNS(t, dns)
	cases := map[string]Answer{"192.0.2.1": Yes, "2001:db8::1": Yes, "192.0.2.2": No, "192.0.2.3": No, "192.0.2.4": No, "192.0.2.5": No}
	for addr, want := range cases {
		expect(t, p, named, addr, want)
		expect(t, p, Crawler{Suffixes: []string{"rival.example"}}, addr, No)
	}
	if n := dns.queries.Load(); n != int64(len(cases)) {
		t.Errorf("%d reverse queries", n)
	}
	p.lists[listed.RangesURL].state.Store(&listState{ranges: ranges{netip.MustParsePrefix("198.51.100.0/24")}})
	both := Crawler{listed.RangesURL, named.Suffixes}
	expect(t, p, both, "198.51.100.1", Yes)
	expect(t, p, both, "192.0.2.1", Yes)
	addr, ctx := ip("192.0.2.1"), t.Context()
	if n := testing.AllocsPerRun(100, func() { p.Check(ctx, both, addr) }); n != 0 {
		t.Errorf("a repeat check allocates %v times", n)
	}
}

func TestResolverOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns := new(fakeDNS)
		p := withDNS(t, dns)
		expect(t, p, named, "192.0.2.1", Yes)
		dns.down.Store(true)
		time.Sleep(confirmedFor)

		start := time.Now()
		var flood sync.WaitGroup
		for i := range 2 * (maxLookups + 1) {
			flood.Go(func() { expect(t, p, named, fmt.Sprint("198.51.100.", i/2), Unknown) })
		}
		synctest.Wait()
		expect(t, p, named, "192.0.2.1", Yes)
		if n := dns.queries.Load(); n != 1+maxLookups || time.Since(start) != 0 {
			t.Errorf("%d queries after %s", n, time.Since(start))
		}
		flood.Wait()

		time.Sleep(time.Until(start.Add(maxConfirmedAge - confirmedFor - time.Nanosecond)))
		expect(t, p, named, "192.0.2.1", Yes)
		time.Sleep(time.Nanosecond)
		expect(t, p, named, "192.0.2.1", Unknown)
		dns.down.Store(false)
		expect(t, p, named, "192.0.2.1", Unknown)
		time.Sleep(failedFor)
		expect(t, p, named, "192.0.2.1", Yes)
	})
}

func TestResolverAt(t *testing.T) {
	if _, err := ResolverAt("dns.example"); err == nil {
		t.Error("a name was accepted")
	}
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go serveDNS(conn)
	resolver, err := ResolverAt(conn.LocalAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	p := withDNS(t, resolver)
	expect(t, p, named, "192.0.2.1", Yes)
	expect(t, p, named, "192.0.2.2", No)
}

// serveDNS names every address a.bot.example, which is 192.0.2.1.
func serveDNS(conn net.PacketConn) {
	for buf := make([]byte, 1500); ; {
		var m dnsmessage.Message
		n, client, err := conn.ReadFrom(buf)
		if err != nil || m.Unpack(buf[:n]) != nil {
			return
		}
		var body dnsmessage.ResourceBody = &dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}}
		if m.Questions[0].Type == dnsmessage.TypePTR {
			body = &dnsmessage.PTRResource{PTR: dnsmessage.MustNewName("a.bot.example.")}
		}
		m.Response = true
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET}, Body: body}}
		reply, _ := m.Pack()
		_, _ = conn.WriteTo(reply, client)
	}
}

func BenchmarkRepeatCheck(b *testing.B) {
	p := withDNS(b, new(fakeDNS))
	var many ranges
	for i := range 5000 {
		many = append(many, netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i), 0}), 28))
	}
	p.lists[listed.RangesURL].state.Store(&listState{ranges: many})
	for name, addr := range map[string]netip.Addr{"list": ip("10.7.7.7"), "dns": ip("192.0.2.1")} {
		b.Run(name, func(b *testing.B) {
			both, ctx := Crawler{listed.RangesURL, named.Suffixes}, b.Context()
			for b.Loop() {
				if p.Check(ctx, both, addr) != Yes {
					b.Fatal("not confirmed")
				}
			}
		})
	}
}
