package module

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// ownRequestKey marks the gateway's own requests. No client can set it.
type ownRequestKey struct{}

// isOwnRequest reports whether the gateway is asking its own site for the policy.
func isOwnRequest(r *http.Request) bool {
	return r.RemoteAddr == ownAddress && r.Context().Value(ownRequestKey{}) != nil
}

// ownAddress is reserved for documentation: loopback often has privileges.
const ownAddress = "192.0.2.0:0"

// loopback is the transport of `policy upstream`. It runs a fresh request
// through the server's routes, so that whatever serves the site answers.
type loopback struct {
	server *caddyhttp.Server
	// host, once set, is the Host by which the routes know the site, where that
	// is not its public name.
	host atomic.Pointer[string]
}

func (l *loopback) useHost(host string) {
	if known := l.host.Load(); known == nil || *known != host {
		l.host.Store(new(host))
	}
}

// RoundTrip implements http.RoundTripper.
func (l *loopback) RoundTrip(out *http.Request) (*http.Response, error) {
	ctx := context.WithValue(out.Context(), ownRequestKey{}, true)
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4zero})
	r := out.Clone(ctx)
	r.URL.Scheme, r.URL.Host, r.RequestURI = "", "", out.URL.Path
	r.RemoteAddr, r.Body = ownAddress, http.NoBody
	if host := l.host.Load(); host != nil {
		r.Host = *host
	}
	name, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		name = r.Host
	}
	r.TLS = &tls.ConnectionState{ServerName: name, HandshakeComplete: true, Version: tls.VersionTLS13}

	w := &recorder{HeldHead: reply.HeldHead{Fields: http.Header{}}}
	done := make(chan error, 1)
	go func() { done <- l.serve(w, r) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err != nil && w.body.Len() <= odexa.MaxPolicySize {
		return nil, err
	}
	if w.Status == 0 {
		return nil, errors.New("no route answers it")
	}
	return &http.Response{StatusCode: w.Status, Header: w.Fields, Body: io.NopCloser(&w.body)}, nil
}

func (l *loopback) serve(w http.ResponseWriter, r *http.Request) (err error) {
	// A reverse proxy panics when its upstream dies, and no net/http is here to recover.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the answer was cut short: %v", p)
		}
	}()
	l.server.ServeHTTP(w, r)
	return nil
}

// recorder keeps a response of up to one byte more than a policy may have.
type recorder struct {
	reply.HeldHead
	body bytes.Buffer
}

func (w *recorder) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if room := odexa.MaxPolicySize + 1 - w.body.Len(); len(p) > room {
		w.body.Write(p[:room])
		return room, io.ErrShortWrite
	}
	return w.body.Write(p)
}
