package gate

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Standing is an agreement with a crawler, which its verified identity proves.
// Its Subject is the crawler's name.
type Standing struct {
	grant.Agreement
	// Accepted holds the duties that the licensee has agreed to perform.
	Accepted odexa.Duties
}

func (s *Standing) heldBy(client *identity.Client, now time.Time) bool {
	named := client.Proof == identity.Verified && client.Bound && strings.EqualFold(client.Name, s.Subject)
	return (named || client.Signer == s.Subject) && now.Before(s.Expires)
}

// reaches reports whether the agreement speaks of a decision's operation and URL.
func (s *Standing) reaches(d odexa.Decision) bool {
	if d.Operation.Actions&^s.Actions != 0 || d.Operation.Purposes&^s.Purposes != 0 {
		return false
	}
	for resource := range d.Resources() {
		if slices.Contains(s.Resources, resource.ID) || slices.Contains(s.Resources, grant.AnyResource) {
			return true
		}
	}
	return false
}

// decide evaluates one operation, crediting the client with the duties that its
// standing agreements accept for this use of this URL.
func (c *hearing) decide(u odexa.URL, op odexa.Operation) odexa.Decision {
	d := c.Policy.Decide(u, op, c.now)
	for i := range c.gate.Standing {
		if s := &c.gate.Standing[i]; s.Accepted != 0 && s.heldBy(c.client, c.now) && s.reaches(d) {
			op.Supported |= s.Accepted
			d = c.Policy.Decide(u, op, c.now)
		}
	}
	return d
}

// agreed reports whether the client has an agreement that satisfies a decision.
// None satisfies any outcome but require_agreement.
func (c *hearing) agreed(d odexa.Decision) bool {
	if d.Outcome != odexa.RequireAgreement {
		return false
	}
	for i := range c.gate.Standing {
		if s := &c.gate.Standing[i]; s.heldBy(c.client, c.now) && s.Covers(d, c.now) {
			c.Agreement = &s.Agreement
			return true
		}
	}
	if token := c.client.Agreement; token != nil && token.Covers(d, c.now) {
		c.Agreement = token
		return true
	}
	return false
}

// challenge says why the client's token, if it sent one, opened nothing (RFC 6750 §3.1).
func (c *hearing) challenge() {
	c.Agreement, c.Unproved, c.AgreementURL = nil, true, c.gate.AgreementURL
	switch fault := c.client.TokenFault; {
	case c.client.Agreement != nil:
		c.Status, c.TokenError = http.StatusForbidden, "insufficient_scope"
		c.Detail = "The token is not for this use of this resource."
	case errors.Is(fault, grant.ErrUnavailable):
		c.Status, c.Detail, c.Cause = http.StatusServiceUnavailable, "The token could not be checked.", fault
	case fault != nil:
		c.TokenError, c.Detail = "invalid_token", sentence(fault)
	}
}
