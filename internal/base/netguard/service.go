package netguard

import (
	"errors"
	"net/netip"
	"net/url"
)

// CheckServiceURL vets the URL of a service that the operator names and whose
// answers we believe: nobody on the network may read or change the exchange.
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
