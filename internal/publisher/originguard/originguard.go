// Package originguard tells the requests that came through a site's CDN from
// those that went round it.
package originguard

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Guard holds the checks that a request must pass. The zero value has none.
type Guard struct {
	// Secret, if set, is a header that the request must have.
	Secret *Secret
	// Ranges, if set, returns the addresses that the peer must be in.
	Ranges func(*http.Request) []netip.Prefix
	// NeedsCertificate requires a verified client certificate. If there are
	// CertificateNames, it must be issued to one of them.
	NeedsCertificate bool
	CertificateNames []string
}

// FailedCheck returns the name of the first check that a request fails, or "" if it
// passes them all. It removes the secret header from the request.
func (g *Guard) FailedCheck(r *http.Request) string {
	hasSecret := g.Secret == nil || g.Secret.take(r.Header)
	switch {
	case !hasSecret:
		return "header"
	case g.Ranges != nil && !peerIn(r, g.Ranges(r)):
		return "ranges"
	case g.NeedsCertificate && !hasCertificate(r, g.CertificateNames):
		return "client_certificate"
	}
	return ""
}

// maxSecrets allows for the secret in use and the one that is replacing it.
const maxSecrets = 2

// Secret is a request header that only the CDN can send.
type Secret struct {
	// Name is the header's canonical name.
	Name string
	// digests holds the secrets' hashes. They are all the same length, so the time
	// that a comparison takes does not reveal the length of a secret.
	digests [][sha256.Size]byte
}

// NewSecret returns the check for a header that must have one of the values.
// Its errors never hold a value.
func NewSecret(name string, values []string) (*Secret, error) {
	// Caddy drops request headers with _ or . in their names.
	if !httpguts.ValidHeaderFieldName(name) || strings.ContainsAny(name, "_.") {
		return nil, errors.New("the name must be made of letters, digits and hyphens")
	}
	if len(values) == 0 || len(values) > maxSecrets {
		return nil, fmt.Errorf("it takes one secret, or two during a rotation, not %d", len(values))
	}
	s := &Secret{Name: http.CanonicalHeaderKey(name)}
	for i, value := range values {
		value = strings.TrimSpace(value) // HTTP drops the spaces around a header's value.
		if value == "" {
			return nil, fmt.Errorf("secret %d is empty: check that its variable is set, or that its file can be read", i+1)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("secret %d has a line break or another control character, which no header can carry", i+1)
		}
		s.digests = append(s.digests, sha256.Sum256([]byte(value)))
	}
	return s, nil
}

// take removes the header from a request, and reports whether it held a secret.
// One matching line is enough, because some CDNs add their line to a client's own.
func (s *Secret) take(h http.Header) bool {
	matches := 0
	for _, line := range h[s.Name] {
		given := sha256.Sum256([]byte(line))
		for _, digest := range s.digests {
			matches |= subtle.ConstantTimeCompare(given[:], digest[:])
		}
	}
	delete(h, s.Name)
	return matches == 1
}

// peerIn reports whether the other end of a request's connection is in one of
// the ranges. It reports false for a 0-RTT request, because the address can be
// forged until the handshake is complete.
func peerIn(r *http.Request, ranges []netip.Prefix) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || r.TLS != nil && !r.TLS.HandshakeComplete {
		return false
	}
	addr := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// hasCertificate reports whether the peer showed a certificate that the server
// verified and, if there are names, that was issued to one of them.
func hasCertificate(r *http.Request, names []string) bool {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return false
	}
	leaf := r.TLS.VerifiedChains[0][0]
	wanted := func(name string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	return len(names) == 0 || wanted(leaf.Subject.CommonName) || slices.ContainsFunc(leaf.DNSNames, wanted)
}
