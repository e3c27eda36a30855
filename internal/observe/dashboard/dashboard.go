// Package dashboard serves the live page. It is a server of its own, on
// loopback: the page shows text that clients wrote, and must never share an
// origin with the admin API, which can rewrite the whole config.
package dashboard

import (
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

//go:embed page
var embedded embed.FS

// contentSecurityPolicy allows our own files and requests, and lets no string become markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Listen opens a loopback address, and refuses any other.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%s is not a loopback address, and the dashboard has no login; from another machine, use an SSH tunnel", host)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// headerTimeout is how long a browser may take over a request's headers.
const headerTimeout = 10 * time.Second

// Serve answers a listener's connections until it is closed.
func Serve(listener net.Listener, dashboard http.Handler) error {
	return (&http.Server{Handler: dashboard, ReadHeaderTimeout: headerTimeout}).Serve(listener)
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// New returns the dashboard of the gateway whose admin API is at an address,
// written as Caddy's `admin` option has it.
func New(adminAddress string) (http.Handler, error) {
	admin, err := newRelay(adminAddress)
	if err != nil {
		return nil, err
	}
	page, err := fs.Sub(embedded, "page")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /odexa/status", admin)
	mux.Handle("GET /odexa/explain", admin)
	return guard(mux), nil
}

// guard keeps other sites' pages from using the operator's browser to reach the dashboard.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			// This stops DNS rebinding. The port is not checked, since a tunnel may change it.
			http.Error(w, "The dashboard answers only to localhost and loopback addresses.", http.StatusForbidden)
		case (site == "cross-site" || site == "same-site") && r.URL.Path != "/":
			http.Error(w, "The dashboard answers only its own page.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
