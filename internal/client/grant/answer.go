package grant

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// response is an introspection response (RFC 7662 §2.2). Introspector
// documents its members.
type response struct {
	jwt.Claims
	Active    *bool    `json:"active"`
	ClientID  string   `json:"client_id"`
	Username  string   `json:"username"`
	Scope     string   `json:"scope"`
	Origin    string   `json:"origin"`
	PolicyID  string   `json:"policy_id"`
	Resources []string `json:"resources"`
	Actions   []string `json:"actions"`
	Purposes  []string `json:"purposes"`
}

// answer is what the service said of a token, or why it said nothing.
type answer struct {
	proven
	origins []string
	err     error
	stale   time.Time // when the service must be asked again
}

func (r *response) answer() *answer {
	agreement := Agreement{
		Subject:   cmp.Or(r.Subject, r.ClientID, r.Username),
		ID:        r.ID,
		PolicyID:  r.PolicyID,
		Resources: r.Resources,
		Expires:   r.Expiry.Time(),
	}
	a := &answer{proven: newProven(agreement, r.NotBefore.Time()), origins: r.Audience}
	if r.Origin != "" {
		a.origins = []string{r.Origin}
	}
	for i, audience := range a.origins {
		if origin, err := odexa.ParseOrigin(strings.TrimSuffix(audience, "/")); err == nil {
			a.origins[i] = origin
		}
	}
	for word := range strings.FieldsSeq(r.Scope) {
		if id, ok := strings.CutPrefix(word, "resource:"); ok {
			a.Resources = append(a.Resources, id)
		}
		r.Actions = append(r.Actions, strings.TrimPrefix(word, "action:"))
		r.Purposes = append(r.Purposes, strings.TrimPrefix(word, "purpose:"))
	}
	a.Actions = known(r.Actions, odexa.ParseActions)
	a.Purposes = known(r.Purposes, odexa.ParsePurposes)
	return a
}

// known parses the words that are in the vocabulary. A token may have other scopes too.
func known[Set ~uint8](words []string, parse func(...string) (Set, error)) (all Set) {
	for _, word := range words {
		if one, err := parse(word); err == nil {
			all |= one
		}
	}
	return all
}

// under returns the agreement that the answer proves under p. An answer that names
// no origin or policy is taken to be for p's.
func (a *answer) under(p *odexa.Policy, revoked *Revocations, now time.Time) (*Agreement, error) {
	if a.err != nil {
		return nil, a.err
	}
	bound := a.proven
	bound.PolicyID = cmp.Or(a.PolicyID, p.ID)
	if len(a.origins) == 0 || slices.Contains(a.origins, p.Origin) {
		bound.Origin = p.Origin
	}
	if err := bound.inForce(p, revoked, now); err != nil {
		return nil, err
	}
	return &bound.Agreement, nil
}
