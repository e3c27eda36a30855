// Package tunnel serves the inside of a CONNECT. It terminates the client's TLS with
// a certificate made for the destination, and reads the HTTP requests that follow,
// so that no byte is relayed unread. It also checks the passwords of proxy users.
package tunnel

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	// headerTimeout bounds a client's TLS handshake, and the reading of a request's headers.
	headerTimeout = 30 * time.Second
	// idleTimeout closes a tunnel that has no request.
	idleTimeout = 5 * time.Minute
	// maxHeaderBytes bounds a request's line and headers. net/http adds an allowance
	// to it: 4 KiB over HTTP/1, and 320 bytes over HTTP/2.
	maxHeaderBytes = 64 << 10
	// closeGrace is how long requests may run on once the proxy has left the config.
	closeGrace = 30 * time.Second
)

// Session serves one tunnel.
type Session interface {
	http.Handler
	// Certificate returns the certificate to show for the tunnel's host.
	Certificate() (*tls.Certificate, error)
}

// Server runs tunnels. It has no listener and no config, so it can outlive a reload.
type Server struct {
	inner http.Server
	tls   *tls.Config
	// errorHeader is the header line for requests that cannot be parsed.
	errorHeader string
}

type connKey struct{}

// NewServer returns a server that reports failed handshakes to errorLog. It adds
// the line errorHeader to its answer to an HTTP/1 request that it cannot parse.
func NewServer(errorLog *log.Logger, errorHeader string) *Server {
	s := &Server{errorHeader: errorHeader, tls: &tls.Config{
		NextProtos:         []string{"h2", "http/1.1", "http/1.0"},
		GetConfigForClient: checkServerName, // Unlike GetCertificate, this runs for a resumed session too.
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return hello.Conn.(*conn).session.Certificate()
		},
	}}
	s.inner = http.Server{
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		ErrorLog:                     errorLog,
		DisableGeneralOptionsHandler: true,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, underlying(c))
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				underlying(c).answering.Store(false)
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(connKey{}).(*conn)
			c.answering.Store(true)
			if r.TLS == nil {
				r.TLS = c.state
			}
			c.session.ServeHTTP(w, r)
		}),
	}
	return s
}

// SessionOf returns the session of the tunnel that a request came through, or nil.
// The request's TLS is nil if the client spoke plain HTTP there.
func SessionOf(r *http.Request) Session {
	if c, tunnelled := r.Context().Value(connKey{}).(*conn); tunnelled {
		return c.session
	}
	return nil
}

// checkServerName requires any SNI to be the host of the CONNECT.
func checkServerName(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if host := hello.Conn.(*conn).host; hello.ServerName != "" && !strings.EqualFold(hello.ServerName, host) {
		return nil, fmt.Errorf("the server name %.253q is not the host of the CONNECT, %s", hello.ServerName, host)
	}
	return nil, nil
}

// Open accepts an HTTP/1 CONNECT to host, and returns when the tunnel has
// closed. If it returns an error, the caller must still answer the request.
func (s *Server) Open(w http.ResponseWriter, host string, session Session) error {
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // A client need not wait for our answer.
	c := &conn{Conn: raw, unread: bytes.Clone(early), host: host, session: session, closed: make(chan struct{})}
	defer c.Close()
	inner, err := s.accept(c)
	if err != nil {
		if !errors.Is(err, io.EOF) { // Browsers open tunnels that they never use.
			s.inner.ErrorLog.Printf("no TLS handshake from %s in its tunnel to %s: %v", raw.RemoteAddr(), host, err)
		}
		return nil
	}
	l := &listener{next: inner, addr: raw.LocalAddr()}
	// Serve returns as soon as it has taken the listener's one connection. If the
	// server has been closed, it returns without taking it.
	_ = s.inner.Serve(l)
	if l.next == nil {
		<-c.closed
	}
	return nil
}

// handshakeRecord is the first byte of a TLS connection (RFC 8446 §5.1).
const handshakeRecord = 22

// accept answers the CONNECT and completes the client's TLS handshake, if it starts
// one. Some clients, such as Node's fetch, also send plain HTTP through a tunnel.
func (s *Server) accept(c *conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), headerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.Close() })()

	// The answer is written by hand, because net/http would add the framing of a body.
	if _, err := io.WriteString(c, "HTTP/1.1 200 Connection Established\r\n\r\n"); err != nil {
		return nil, err
	}
	first, err := c.peek()
	if err != nil || first != handshakeRecord {
		return http1Conn{c, c, s.errorHeader}, err
	}
	secure := tls.Server(c, s.tls)
	if err := secure.Handshake(); err != nil {
		return nil, err
	}
	c.state = new(secure.ConnectionState())
	if c.state.NegotiatedProtocol == "h2" {
		return secure, nil
	}
	return http1Conn{secure, c, s.errorHeader}, nil
}

// Close closes each tunnel once its requests have finished. It does not wait.
func (s *Server) Close() error {
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		if errors.Is(s.inner.Shutdown(ctx), context.DeadlineExceeded) {
			_ = s.inner.Close() // Only a listener could make it fail.
		}
	}()
	return nil
}
