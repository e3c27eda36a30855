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

// maxSecrets is the value in use and the one that replaces it.
const maxSecrets = 2

// Secret is a request header that only the CDN can send.
type Secret struct {
	// Name is the header's canonical name.
	Name string
	// Digests have one length, so a comparison does not give a secret's away.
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
		if value = strings.TrimSpace(value); value == "" { // no header's value keeps its outer spaces
			return nil, fmt.Errorf("secret %d is empty: check that its variable is set, or that its file can be read", i+1)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("secret %d has a line break or another control character, which no header can carry", i+1)
		}
		s.digests = append(s.digests, sha256.Sum256([]byte(value)))
	}
	return s, nil
}

// Take removes the header from a request, and reports whether it held a secret.
// One line among several is enough: some CDNs add theirs to a client's.
func (s *Secret) Take(h http.Header) bool {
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

// PeerIn reports whether the other end of a request's connection is in one of
// the ranges. Until a handshake is complete, as with 0-RTT, it may be forged.
func PeerIn(r *http.Request, ranges []netip.Prefix) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || r.TLS != nil && !r.TLS.HandshakeComplete {
		return false
	}
	addr := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// HasCertificate reports whether the peer showed a certificate that the server
// verified and, if there are names, that was issued to one of them.
func HasCertificate(r *http.Request, names []string) bool {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return false
	}
	leaf := r.TLS.VerifiedChains[0][0]
	wanted := func(name string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	return len(names) == 0 || wanted(leaf.Subject.CommonName) || slices.ContainsFunc(leaf.DNSNames, wanted)
}
