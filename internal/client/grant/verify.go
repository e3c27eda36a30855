package grant

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxCached bounds each cache of tokens.
const maxCached = 4096

var (
	errNotGrant   = invalid("it is not a grant signed with EdDSA")
	errUnknownKey = invalid("its key is not in the key set")
	algorithms    = []jose.SignatureAlgorithm{jose.EdDSA}
)

// Shaped reports whether a bearer token calls itself a grant, valid or not.
// Such a token is for the gateway alone; any other may be the site's own.
func Shaped(token string) bool {
	const maxHeader = 256 // The header that Issue writes takes 124 characters.
	segment, _, _ := strings.Cut(token, ".")
	// A damaged header still yields the bytes before the damage.
	header, _ := base64.RawURLEncoding.DecodeString(segment[:min(len(segment), maxHeader)])
	return bytes.Contains(header, []byte(`"`+tokenType+`"`))
}

// Verifier checks grants. It caches the signatures that were good, because checking
// one costs more than a whole proxied request. It is safe for concurrent use.
type Verifier struct {
	cache *lru.Cache[string, *signed]
}

// signed is a grant whose signature has been verified.
type signed struct {
	proven
	keyID string
}

// NewVerifier returns a Verifier with an empty cache.
func NewVerifier() *Verifier {
	cache, _ := lru.New[string, *signed](maxCached) // fails only for a size below 1
	return &Verifier{cache}
}

// Verify returns the agreement that a grant proves under p. Only the signature
// check is cached: a removed key, a revocation (revoked may be nil) and expiry
// all take effect on the next call.
func (v *Verifier) Verify(token string, p *odexa.Policy, keys jwk.Set, revoked *Revocations, now time.Time) (*Agreement, error) {
	s, ok := v.cache.Get(token)
	if !ok {
		var err error
		s, err = verifySignature(token, keys)
		if err != nil {
			return nil, err
		}
		v.cache.Add(strings.Clone(token), s)
	}
	// A key's id is its thumbprint, so a key with this id is the one that was used.
	if keys[s.keyID] == nil {
		return nil, errUnknownKey
	}
	if err := s.inForce(p, revoked, now); err != nil {
		return nil, err
	}
	return &s.Agreement, nil
}

// verifySignature drops go-jose's errors, which may quote the token.
func verifySignature(token string, keys jwk.Set) (*signed, error) {
	if len(token) > maxTokenBytes {
		return nil, invalid("it is too long")
	}
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil || parsed.Headers[0].ExtraHeaders[jose.HeaderType] != tokenType {
		return nil, errNotGrant
	}
	keyID := parsed.Headers[0].KeyID
	if keys[keyID] == nil {
		return nil, errUnknownKey
	}
	var c claims
	if parsed.Claims(keys[keyID], &c) != nil {
		return nil, invalid("its signature or payload is wrong")
	}
	actions, actionsErr := odexa.ParseActions(c.Actions...)
	purposes, purposesErr := odexa.ParsePurposes(c.Purposes...)
	if errors.Join(actionsErr, purposesErr) != nil || c.ID == "" || c.Subject == "" || len(c.Audience) != 1 || c.Expiry.Time().IsZero() {
		return nil, invalid("a claim is missing or malformed")
	}
	agreement := Agreement{
		Subject:   c.Subject,
		ID:        c.ID,
		Origin:    c.Audience[0],
		PolicyID:  c.PolicyID,
		Resources: c.Resources,
		Actions:   actions,
		Purposes:  purposes,
		Expires:   c.Expiry.Time(),
	}
	return &signed{proven: newProven(agreement, c.NotBefore.Time()), keyID: keyID}, nil
}
