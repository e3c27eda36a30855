package grant

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// tokenType is a grant's "typ", so that no other JWT passes for one
	// (RFC 8725 §3.11). It is also the format's version.
	tokenType = "odexa-grant+jwt"
	// maxTokenBytes keeps a token within common limits on one header line.
	maxTokenBytes = 8000
	// maxSubjectBytes bounds a licensee's name, which goes into logs.
	maxSubjectBytes = 256
)

// claims is a grant's payload. Its "aud" is the origin.
type claims struct {
	jwt.Claims
	PolicyID  string   `json:"policy_id"`
	Resources []string `json:"resources"`
	Actions   []string `json:"actions"`
	Purposes  []string `json:"purposes"`
}

// Issue signs a grant for a's subject, resources, actions, purposes and expiry,
// and returns it with the remaining fields of a filled in. It refuses a tuple that
// p prohibits or does not list (Odexa §4).
func Issue(key ed25519.PrivateKey, p *odexa.Policy, a Agreement, now time.Time) (string, Agreement, error) {
	a.ID = rand.Text()
	a.Origin = p.Origin
	a.PolicyID = p.ID
	a.Expires = a.Expires.Truncate(time.Second)
	if err := a.issuable(p, now); err != nil {
		return "", a, err
	}
	token, err := sign(key, tokenType, claims{
		Claims: jwt.Claims{
			ID: a.ID, Issuer: a.Origin, Subject: a.Subject, Audience: jwt.Audience{a.Origin},
			IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(a.Expires),
		},
		PolicyID: a.PolicyID, Resources: a.Resources, Actions: a.Actions.Words(), Purposes: a.Purposes.Words(),
	})
	if len(token) > maxTokenBytes {
		return "", a, fmt.Errorf("the grant would exceed %d bytes: split its resources over several", maxTokenBytes)
	}
	return token, a, err
}

func sign(key ed25519.PrivateKey, typ jose.ContentType, c claims) (string, error) {
	options := new(jose.SignerOptions).WithType(typ).WithHeader("kid", jwk.Thumbprint(jwk.Public(key)))
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, options)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(c).Serialize()
}

func (a *Agreement) issuable(p *odexa.Policy, now time.Time) error {
	switch {
	case !revocable(a.Subject):
		return fmt.Errorf("the subject must be 1 to %d bytes of text, without # or surrounding space", maxSubjectBytes)
	case len(a.Resources) == 0 || a.Actions == 0 || a.Purposes == 0:
		return errors.New("a grant needs at least one resource, one action and one purpose")
	case !a.Expires.After(now):
		return errors.New("a grant must expire in the future")
	}
	resources := make(map[string]*odexa.Resource, len(p.Resources))
	var ids []string
	for i, r := range p.Resources {
		resources[r.ID] = &p.Resources[i]
		ids = append(ids, r.ID)
	}
	for _, id := range a.Resources {
		if resources[id] == nil {
			return fmt.Errorf("the policy has no resource %q; it has: %s", id, strings.Join(ids, ", "))
		}
		for action, purpose := range (odexa.Operation{Actions: a.Actions, Purposes: a.Purposes}).Tuples() {
			if err := offered(p, resources, id, action, purpose); err != nil {
				return fmt.Errorf("cannot grant %s for %s on %q: %w", action, purpose, id, err)
			}
		}
	}
	return nil
}

// revocable reports whether a subject can be written in a revocation file.
func revocable(subject string) bool {
	return fold(subject) != "" && len(subject) <= maxSubjectBytes && utf8.ValidString(subject) &&
		subject == strings.TrimSpace(subject) &&
		!strings.ContainsFunc(subject, func(r rune) bool { return r == '#' || !unicode.IsPrint(r) })
}

// offered checks that a rule lists the tuple for a resource, and that no rule
// prohibits it there or on a resource that contains it. A prohibition on a part of
// the resource is no obstacle, since that part stays closed whatever the grant says.
func offered(p *odexa.Policy, resources map[string]*odexa.Resource, id string, action odexa.Actions, purpose odexa.Purposes) error {
	around := func(other string) bool { return within(resources[id], resources[other]) }
	listed := false
	for _, rule := range p.Rules {
		if rule.Actions&action == 0 || rule.Purposes&purpose == 0 {
			continue
		}
		if rule.Effect == odexa.Prohibit && slices.ContainsFunc(rule.ResourceIDs, around) {
			return fmt.Errorf("rule %q prohibits it", rule.ID)
		}
		listed = listed || slices.Contains(rule.ResourceIDs, id)
	}
	if !listed {
		return errors.New("no rule of the policy lists it")
	}
	return nil
}
