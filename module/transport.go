package module

import (
	"crypto/tls"
	"net/http"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
)

// userAgent names the gateway in its own fetches.
const userAgent = "caddy-odexa"

// Limits on the services that the gateway asks.
const (
	// maxServiceHeader bounds a response's headers.
	maxServiceHeader = 64 << 10
	// serviceHandshakeTimeout bounds a TLS handshake.
	serviceHandshakeTimeout = 10 * time.Second

	// Connections are kept for so long, and so many of them.
	serviceIdleTimeout    = 30 * time.Second
	maxIdleServices       = 64
	maxIdlePerServiceHost = 32
)

// namedHostTransport returns a transport for hosts that the config names.
func namedHostTransport(ca string) (*http.Transport, error) {
	roots, err := netguard.Roots(ca)
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: serviceHandshakeTimeout, MaxResponseHeaderBytes: maxServiceHeader,
		IdleConnTimeout: serviceIdleTimeout, MaxIdleConns: maxIdleServices, MaxIdleConnsPerHost: maxIdlePerServiceHost,
	}, err
}
