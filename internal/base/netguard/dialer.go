package netguard

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"
)

// dialTimeout bounds resolving and connecting when the context does not.
const dialTimeout = 10 * time.Second

// BlockedError reports a destination that is neither public nor allowed.
// Find it with errors.As: net and net/http wrap it.
type BlockedError struct {
	addr  netip.Addr // the zero value when class is invalid
	class addrClass
}

func (e *BlockedError) Error() string {
	if e.class == invalid {
		return "the destination is neither a host name nor a well-formed IP address"
	}
	return fmt.Sprintf("%s is not a public address (%s) and is in no allowed network", e.addr, e.class)
}

// Dialer connects to public addresses and to allowed networks. The zero value
// allows public addresses only.
type Dialer struct {
	// Allow lists the non-public networks that may be dialled.
	Allow []netip.Prefix
	// resolver looks up host names. Nil means the system's.
	resolver *net.Resolver
}

// DialContext has the shape of net.Dialer.DialContext. Each address is checked
// after resolution, just before it is connected to, so DNS rebinding
// gains nothing.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Resolver: d.resolver, Control: d.control}
	return dialer.DialContext(ctx, network, address)
}

func (d *Dialer) control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return &BlockedError{class: invalid}
	}
	return d.permit(target.Addr())
}

// Check tests a host (a name or an address, without a port) that an onward
// proxy will dial for us. Every address of the name must pass, since the proxy
// picks one, and a name that does not resolve here fails. The proxy resolves
// the name again, so this is weaker than DialContext.
func (d *Dialer) Check(ctx context.Context, host string) error {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return d.permit(addr)
	}
	if endsInNumber(host) {
		return &BlockedError{class: invalid}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addrs, err := d.resolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return err
	}
	for _, addr := range addrs {
		// The resolver gives IPv4 answers in either form.
		if err := d.permit(addr.Unmap()); err != nil {
			return err
		}
	}
	return nil
}

// endsInNumber spots hosts such as 127.1 and 0x7f000001, which a proxy built
// on inet_aton reads as addresses whatever DNS says of them.
func endsInNumber(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	last := host[strings.LastIndexByte(host, '.')+1:]
	if hex, ok := strings.CutPrefix(last, "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") == ""
	}
	return strings.Trim(last, "0123456789") == ""
}

func (d *Dialer) permit(addr netip.Addr) error {
	class := classify(addr)
	if class == public {
		return nil
	}
	for _, network := range d.Allow {
		if network.Contains(addr.Unmap()) {
			return nil
		}
	}
	return &BlockedError{addr: addr, class: class}
}
