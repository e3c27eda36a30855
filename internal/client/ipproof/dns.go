package ipproof

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// maxAddresses bounds the confirmed addresses, and separately the
	// others, so that impostors cannot evict a real crawler.
	maxAddresses = 16384
	// maxLookups bounds the lookups in flight. Past it the answer is Unknown.
	maxLookups = 64
	// lookupTimeout bounds the reverse and forward queries together.
	lookupTimeout = 2 * time.Second
	// maxNames bounds the forward queries for one address.
	maxNames = 4
	// These say how long each kind of result is used before the address is looked up again.
	confirmedFor = time.Hour
	deniedFor    = 10 * time.Minute
	failedFor    = 30 * time.Second
	// maxConfirmedAge is how long a confirmation is still used while lookups fail.
	maxConfirmedAge = 24 * time.Hour
)

// Resolver is the part of *net.Resolver that reverse DNS needs.
type Resolver interface {
	LookupAddr(ctx context.Context, addr string) ([]string, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ResolverAt returns a Resolver that asks the DNS server at an IP address,
// whose port defaults to 53.
func ResolverAt(server string) (Resolver, error) {
	if addr, err := netip.ParseAddr(server); err == nil {
		server = netip.AddrPortFrom(addr, 53).String()
	} else if _, err := netip.ParseAddrPort(server); err != nil {
		return nil, fmt.Errorf("DNS server %q is not an IP address with an optional port", server)
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}, nil
}

type reverseDNS struct {
	resolver Resolver
	suffixes []string // the domains of all crawlers; no other name is looked up

	mu                sync.Mutex
	confirmed, others *simplelru.LRU[netip.Addr, hostRecord]
	lookups           map[netip.Addr]chan struct{} // each is closed when it ends
}

// hostRecord is what DNS said of an address. The zero value knows nothing.
type hostRecord struct {
	names          []string // those that resolve back to the address
	renew, expires time.Time
}

func newReverseDNS(resolver Resolver, suffixes []string) *reverseDNS {
	d := &reverseDNS{resolver: resolver, suffixes: suffixes, lookups: map[netip.Addr]chan struct{}{}}
	d.confirmed, _ = simplelru.NewLRU[netip.Addr, hostRecord](maxAddresses, nil) // fails only for a size below 1
	d.others, _ = simplelru.NewLRU[netip.Addr, hostRecord](maxAddresses, nil)
	return d
}

func (d *reverseDNS) check(ctx context.Context, addr netip.Addr, suffixes []string) Answer {
	now := time.Now()
	record, done := d.recall(addr, now)
	if done != nil && !now.Before(record.expires) {
		select {
		case <-done:
			record, _ = d.recall(addr, now)
		case <-ctx.Done():
		}
	}
	switch {
	case !now.Before(record.expires):
		return Unknown
	case slices.ContainsFunc(record.names, func(name string) bool { return under(name, suffixes) }):
		return Yes
	}
	return No
}

// recall returns what is known of addr. If that is due for renewal and there is room
// for a lookup, it also returns a channel that is closed when the lookup ends.
func (d *reverseDNS) recall(addr netip.Addr, now time.Time) (hostRecord, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	record, ok := d.confirmed.Get(addr)
	if !ok {
		record, _ = d.others.Get(addr)
	}
	if now.Before(record.renew) {
		return record, nil
	}
	if d.lookups[addr] == nil && len(d.lookups) < maxLookups {
		d.lookups[addr] = make(chan struct{})
		go d.renew(addr, record)
	}
	return record, d.lookups[addr]
}

func (d *reverseDNS) renew(addr netip.Addr, record hostRecord) {
	names, err := d.lookup(addr)
	now := time.Now()
	switch {
	case len(names) > 0:
		record = hostRecord{names: names, renew: now.Add(confirmedFor), expires: now.Add(maxConfirmedAge)}
	case err == nil:
		record = hostRecord{renew: now.Add(deniedFor), expires: now.Add(deniedFor)}
	default:
		record.renew = now.Add(failedFor)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(record.names) > 0 {
		d.others.Remove(addr)
		d.confirmed.Add(addr, record)
	} else {
		d.confirmed.Remove(addr)
		d.others.Add(addr, record)
	}
	close(d.lookups[addr])
	delete(d.lookups, addr)
}

// lookup returns the address's names that also resolve back to it, since whoever
// holds an address can give it any name. An error means that a name may be missing.
func (d *reverseDNS) lookup(addr netip.Addr) (confirmed []string, failure error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	names, err := d.resolver.LookupAddr(ctx, addr.String())
	failure = unlessNotFound(err)
	names = slices.DeleteFunc(names, func(name string) bool { return !under(name, d.suffixes) })
	network := "ip6"
	if addr.Is4() {
		network = "ip4"
	}
	for _, name := range names[:min(len(names), maxNames)] {
		// The final dot stops the resolver from trying its search domains.
		addrs, err := d.resolver.LookupNetIP(ctx, network, strings.TrimSuffix(name, ".")+".")
		failure = errors.Join(failure, unlessNotFound(err))
		if slices.ContainsFunc(addrs, func(a netip.Addr) bool { return a.Unmap() == addr }) {
			confirmed = append(confirmed, name)
		}
	}
	return confirmed, failure
}

func unlessNotFound(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return nil
	}
	return err
}

// under reports whether name is one of the domains or a host in one.
func under(name string, domains []string) bool {
	name = strings.TrimSuffix(name, ".")
	for _, domain := range domains {
		domain = strings.Trim(domain, ".")
		if i := len(name) - len(domain); i >= 0 && strings.EqualFold(name[i:], domain) && (i == 0 || name[i-1] == '.') {
			return true
		}
	}
	return false
}
