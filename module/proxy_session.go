package module

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
)

// proxyDoor is what the configs of one listening address share, so that a
// reload neither drops a tunnel nor leaves it under the old rules.
type proxyDoor struct {
	*tunnel.Server
	passwords *tunnel.Passwords

	mu sync.Mutex
	// proxies has two members during a reload, the older first.
	proxies []*Proxy
}

func (p *Proxy) openDoor() (err error) {
	p.door, err = pooled(p.site.app, fmt.Sprintf("proxy door %q", p.site.server.Listen), func() (*proxyDoor, error) {
		server := tunnel.NewServer(zap.NewStdLog(p.logger), outbound.StatusHeader+": "+outbound.BadRequest.Status())
		return &proxyDoor{Server: server, passwords: tunnel.NewPasswords()}, nil
	})
	if err != nil {
		return err
	}
	p.door.mu.Lock()
	defer p.door.mu.Unlock()
	p.door.proxies = append(p.door.proxies, p)
	return nil
}

func (d *proxyDoor) leave(p *Proxy) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.proxies = slices.DeleteFunc(d.proxies, func(other *Proxy) bool { return other == p })
	p.retired.Store(true)
}

// inForce returns the proxy of the running config, or nil. A newer one may yet fail to start.
func (d *proxyDoor) inForce() *Proxy {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.proxies) == 0 {
		return nil
	}
	return d.proxies[0]
}

// proxySession is one tunnel.
type proxySession struct {
	connect *http.Request
	origin  outbound.Origin

	mu      sync.Mutex
	proxy   *Proxy
	crawler *outbound.Crawler // nil once a config has turned the client away
}

// current returns the proxy in force, which has admitted the client as crawler.
func (s *proxySession) current() (*Proxy, *outbound.Crawler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proxy.retired.Load() {
		if next := s.proxy.door.inForce(); next != nil {
			s.proxy = next
			s.crawler, _ = next.admit(s.connect) // the client learns why when it connects again
		} else {
			s.crawler = nil
		}
	}
	return s.proxy, s.crawler
}

// Certificate implements tunnel.Session.
func (s *proxySession) Certificate() (*tls.Certificate, error) {
	p, _ := s.current()
	return p.authority.Certificate(s.origin.Host)
}

// ServeHTTP sends a decrypted request through the server's routes, so that it
// has its own variables and access log entry, and the site's other directives.
func (s *proxySession) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, _ := s.current()
	p.site.server.ServeHTTP(w, r)
}
