package netguard

import (
	"crypto/tls"
	"net/http"
	"time"
)

// UserAgent names the gateway in its own fetches.
const UserAgent = "caddy-odexa"

// The limits on connections to services.
const (
	maxServiceHeaderBytes   = 64 << 10
	serviceHandshakeTimeout = 10 * time.Second
	serviceIdleTimeout      = 30 * time.Second
	maxIdleServiceConns     = 64
	maxIdleConnsPerService  = 32
)

// ServiceTransport returns a transport for hosts that the operator named in the
// config, which may therefore be on any network. It trusts the system's roots
// and those in the PEM file ca, if that is not empty.
func ServiceTransport(ca string) (*http.Transport, error) {
	roots, err := Roots(ca)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    serviceHandshakeTimeout,
		MaxResponseHeaderBytes: maxServiceHeaderBytes,
		IdleConnTimeout:        serviceIdleTimeout,
		MaxIdleConns:           maxIdleServiceConns,
		MaxIdleConnsPerHost:    maxIdleConnsPerService,
	}, nil
}
