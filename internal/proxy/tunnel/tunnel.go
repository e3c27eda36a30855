// Package tunnel is the proxy's front door: it checks who a client is, ends the
// TLS inside its CONNECT, and serves the requests that it finds there. No byte
// is ever relayed unread.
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
	// maxHeaderBytes bounds a request's line and headers. net/http allows 4 KiB
	// more over HTTP/1, and over HTTP/2 the 32 bytes that each of ten fields counts for.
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
	mark  string
}

type connKey struct{}

// NewServer returns a server that reports failed handshakes to errorLog. It adds
// the header line mark to its answers to the HTTP/1 requests that it cannot parse.
func NewServer(errorLog *log.Logger, mark string) *Server {
	s := &Server{mark: mark, tls: &tls.Config{
		NextProtos:         []string{"h2", "http/1.1", "http/1.0"},
		GetConfigForClient: checkServerName, // unlike GetCertificate, it runs for a resumed session too
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return hello.Conn.(*conn).session.Certificate()
		},
	}}
	s.inner = http.Server{
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: errorLog, DisableGeneralOptionsHandler: true,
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
// closed. After an error the request is still to be answered.
func (s *Server) Open(w http.ResponseWriter, host string, session Session) error {
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // a client need not wait for our answer
	c := &conn{Conn: raw, early: bytes.Clone(early), host: host, session: session, closed: make(chan struct{})}
	defer c.Close()
	inner, err := s.greet(c)
	if err != nil {
		if !errors.Is(err, io.EOF) { // browsers open tunnels that they never use
			s.inner.ErrorLog.Printf("no TLS handshake from %s in its tunnel to %s: %v", raw.RemoteAddr(), host, err)
		}
		return nil
	}
	l := &listener{next: inner, addr: raw.LocalAddr()}
	if _ = s.inner.Serve(l); l.next == nil { // it returns as soon as it has taken the connection, or if it is closed
		<-c.closed
	}
	return nil
}

// handshakeRecord is the first byte of a TLS connection (RFC 8446 §5.1).
const handshakeRecord = 22

// greet accepts the CONNECT and ends the client's TLS. Some clients, such as
// Node's fetch, send plain HTTP through a tunnel too.
func (s *Server) greet(c *conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), headerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.Close() })()

	// net/http would add framing for a body.
	if _, err := io.WriteString(c, "HTTP/1.1 200 Connection Established\r\n\r\n"); err != nil {
		return nil, err
	}
	first, err := c.peek()
	if err != nil || first != handshakeRecord {
		return http1Conn{c, c, s.mark}, err
	}
	secure := tls.Server(c, s.tls)
	if err := secure.Handshake(); err != nil {
		return nil, err
	}
	if c.state = new(secure.ConnectionState()); c.state.NegotiatedProtocol == "h2" {
		return secure, nil
	}
	return http1Conn{secure, c, s.mark}, nil
}

// Close closes each tunnel once its requests have finished. It does not wait.
func (s *Server) Close() error {
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		if errors.Is(s.inner.Shutdown(ctx), context.DeadlineExceeded) {
			_ = s.inner.Close() // its only errors are listeners'
		}
	}()
	return nil
}
