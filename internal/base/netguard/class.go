// Package netguard limits where the gateway connects. When a client chooses the
// destination, it keeps the connection out of private networks. For the operator's
// own services, it requires TLS with known roots.
package netguard

import "net/netip"

// addrClass says what kind of network an address belongs to. Only public
// addresses are dialled by default.
type addrClass string

// The classes follow IANA's special-purpose address registries.
const (
	public        addrClass = "public"
	invalid       addrClass = "invalid"
	zoned         addrClass = "zoned"
	unspecified   addrClass = "unspecified"
	loopback      addrClass = "loopback"
	private       addrClass = "private"
	linkLocal     addrClass = "link-local"
	cgnat         addrClass = "carrier-grade NAT"
	multicast     addrClass = "multicast"
	documentation addrClass = "documentation"
	benchmarking  addrClass = "benchmarking"
	reserved      addrClass = "reserved"
	mapped        addrClass = "IPv4-mapped"
	compatible    addrClass = "IPv4-compatible"
	nat64         addrClass = "NAT64"
	sixToFour     addrClass = "6to4"
	teredo        addrClass = "Teredo"
)

// blocks is searched in order, so a narrow block precedes the one around it.
// The forms that carry an IPv4 address inside IPv6 are never public: where
// they lead depends on a translator that we cannot see.
var blocks = []struct {
	prefix netip.Prefix
	class  addrClass
}{
	{netip.MustParsePrefix("0.0.0.0/32"), unspecified},
	{netip.MustParsePrefix("0.0.0.0/8"), reserved},
	{netip.MustParsePrefix("10.0.0.0/8"), private},
	{netip.MustParsePrefix("100.64.0.0/10"), cgnat},
	{netip.MustParsePrefix("127.0.0.0/8"), loopback},
	{netip.MustParsePrefix("168.63.129.16/32"), reserved}, // Azure's host agent, reachable from every VM there
	{netip.MustParsePrefix("169.254.0.0/16"), linkLocal},
	{netip.MustParsePrefix("172.16.0.0/12"), private},
	{netip.MustParsePrefix("192.0.0.0/24"), reserved},
	{netip.MustParsePrefix("192.0.2.0/24"), documentation},
	{netip.MustParsePrefix("192.88.99.0/24"), sixToFour},
	{netip.MustParsePrefix("192.168.0.0/16"), private},
	{netip.MustParsePrefix("198.18.0.0/15"), benchmarking},
	{netip.MustParsePrefix("198.51.100.0/24"), documentation},
	{netip.MustParsePrefix("203.0.113.0/24"), documentation},
	{netip.MustParsePrefix("224.0.0.0/4"), multicast},
	{netip.MustParsePrefix("240.0.0.0/4"), reserved},
	{netip.MustParsePrefix("0.0.0.0/0"), public},

	{netip.MustParsePrefix("::/128"), unspecified},
	{netip.MustParsePrefix("::1/128"), loopback},
	{netip.MustParsePrefix("::/96"), compatible},
	{netip.MustParsePrefix("::ffff:0:0/96"), mapped},
	{netip.MustParsePrefix("64:ff9b::/96"), nat64},
	{netip.MustParsePrefix("64:ff9b:1::/48"), nat64},
	{netip.MustParsePrefix("2001::/32"), teredo},
	{netip.MustParsePrefix("2001:2::/48"), benchmarking},
	{netip.MustParsePrefix("2001::/23"), reserved},
	{netip.MustParsePrefix("2001:db8::/32"), documentation},
	{netip.MustParsePrefix("2002::/16"), sixToFour},
	{netip.MustParsePrefix("3fff::/20"), documentation},
	{netip.MustParsePrefix("2000::/3"), public},
	{netip.MustParsePrefix("fc00::/7"), private},
	{netip.MustParsePrefix("fe80::/10"), linkLocal},
	{netip.MustParsePrefix("fec0::/10"), private},
	{netip.MustParsePrefix("ff00::/8"), multicast},
}

// classify returns the class of addr.
func classify(addr netip.Addr) addrClass {
	if !addr.IsValid() {
		return invalid
	}
	if addr.Zone() != "" {
		return zoned
	}
	for _, b := range blocks {
		if b.prefix.Contains(addr) {
			return b.class
		}
	}
	return reserved
}
