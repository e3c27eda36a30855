package audit

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// userAgent is in no registry, so that a gateway passes the requests as a visitor's.
	userAgent = "caddy-odexa-audit"
	// maxBody is how much of an answer is compared.
	maxBody = 1 << 20
	// requestTimeout is for one request, body included.
	requestTimeout = 15 * time.Second
)

// errRequestLimit ends an audit that has made all of its requests.
var errRequestLimit = errors.New("the limit on requests is reached")

// Site sends a bounded number of requests, one at a time, to one origin. It
// uses no proxy and follows no redirect.
type Site struct {
	origin      url.URL
	transport   *http.Transport
	sent, limit int
}

// NewSite returns the site at a URL's origin. With nil roots it trusts the system's.
func NewSite(rawURL string, roots *x509.CertPool, limit int) (*Site, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return nil, errors.New("the site's URL must start with https:// or http://, and have no user or password")
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	return &Site{origin: url.URL{Scheme: u.Scheme, Host: u.Host}, transport: transport, limit: limit}, nil
}

// Close closes the site's connections.
func (s *Site) Close() { s.transport.CloseIdleConnections() }

// Policy fetches the site's policy.
func (s *Site) Policy(ctx context.Context) (*odexa.Policy, error) {
	p, err := s.get(ctx, odexa.PolicyPath)
	if err != nil {
		return nil, err
	}
	if p.status != http.StatusOK {
		return nil, fmt.Errorf("%s%s answers %d; give the policy with --policy", &s.origin, odexa.PolicyPath, p.status)
	}
	policy, err := odexa.ParsePolicy([]byte(p.body))
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", &s.origin, odexa.PolicyPath, err)
	}
	return policy, nil
}

// get sends a target exactly as it is written.
func (s *Site) get(ctx context.Context, target string) (*page, error) {
	if s.sent >= s.limit {
		return nil, errRequestLimit
	}
	s.sent++
	u := s.origin
	if strings.HasPrefix(target, "//") {
		// As Opaque, such a target would be taken for a host name.
		u.RawPath = target
		u.Path, _ = url.PathUnescape(target)
	} else {
		u.Opaque = target
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := &http.Request{Method: http.MethodGet, URL: &u, Host: u.Host, Header: http.Header{"User-Agent": {userAgent}}}
	response, err := s.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("GET %s%s: %w", &s.origin, target, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("GET %s%s: the site says that there are too many requests", &s.origin, target)
	}
	// If the answer breaks off or never ends, the part that arrived is enough to compare.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody))
	return newPage(target, response.StatusCode, string(body)), nil
}
