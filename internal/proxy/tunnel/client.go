package tunnel

import (
	"net"
	"net/http"
	"net/netip"
)

// Credentials returns the name and password in a request's Proxy-Authorization.
func Credentials(r *http.Request) (name, password string, given bool) {
	return (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
}

// IsLocal reports whether the peer is on this machine. No forwarding header counts.
func IsLocal(r *http.Request) bool {
	if _, unix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); unix {
		return true
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback()
}
