package netguard

import (
	"errors"
	"net/netip"
	"net/url"
)

// CheckServiceURL checks the URL of a service that the operator names. The gateway
// trusts its answers, so nobody on the network may be able to read or change them.
func CheckServiceURL(raw string) error {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" {
		return errors.New("not an absolute URL")
	}
	if u.User != nil {
		return errors.New("the URL must not hold credentials")
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return errors.New("the URL must be https, or http on a loopback address")
}
