// Package forwardauth answers another proxy's question whether to serve a request:
// nginx's auth_request, Traefik's forwardAuth and Caddy's forward_auth.
package forwardauth

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Dialect is how one kind of proxy asks. Proxies pass a client's headers on, so
// another dialect's headers could have come from the client, and are never read.
type Dialect struct {
	name string
	// target and method name the headers that hold the client's URL and method.
	target, method string
	// nginx sets only the headers that its config names, takes any refusal but
	// 401 and 403 for a failure, and drops the answer's body.
	nginx bool
}

const (
	originalURI    = "X-Original-Uri"
	forwardedURI   = "X-Forwarded-Uri"
	forwardedHost  = "X-Forwarded-Host"
	forwardedProto = "X-Forwarded-Proto"
)

// ParseDialect reads the `from` option.
func ParseDialect(name string) (Dialect, error) {
	switch name {
	case "nginx":
		return Dialect{name, originalURI, "X-Original-Method", true}, nil
	case "traefik", "caddy":
		return Dialect{name, forwardedURI, "X-Forwarded-Method", false}, nil
	}
	return Dialect{}, fmt.Errorf("from is required, and is nginx, traefik or caddy, not %q", name)
}

// AlwaysNamesPeer reports whether the proxy ends X-Forwarded-For with its
// client's address without being told to.
func (d Dialect) AlwaysNamesPeer() bool { return !d.nginx }

// only returns a header that the proxy must send once. A second line would be the client's.
func (d Dialect) only(h http.Header, name string) (string, error) {
	lines := h[name]
	if len(lines) != 1 || lines[0] == "" {
		return "", fmt.Errorf("with `from %s` the proxy must send one %s header, with a value", d.name, name)
	}
	return lines[0], nil
}

var errPlainHTTP = errors.New("the proxy says that the client did not use HTTPS")

// requireHTTPS fails unless the proxy says that the client used TLS.
func (d Dialect) requireHTTPS(h http.Header) error {
	scheme, err := d.only(h, forwardedProto)
	if err == nil && !strings.EqualFold(scheme, "https") && scheme != "wss" {
		return errPlainHTTP
	}
	return err
}
