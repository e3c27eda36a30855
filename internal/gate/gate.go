// Package gate holds the one verdict function that every handler and command
// calls. It is pure: the caller supplies the policy, the client and the time.
package gate

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Gate is a deployment's options. The zero value has the defaults.
type Gate struct {
	// RefuseUndeclared refuses visitors.
	RefuseUndeclared bool
	// Assumed holds the duties credited to known crawlers.
	Assumed odexa.Duties
	// StrictAliases makes a rewritten URL need a grant of its own.
	StrictAliases bool
	// SpacesAsParent judges a name with %20 in it as its directory is judged.
	SpacesAsParent bool
	// Standing holds the agreements with crawlers.
	Standing []Standing
	// AgreementURL is where a client can get an agreement.
	AgreementURL string
}

// Policy is what asking for an origin's policy gave: the policy, or the reason
// that there is none. An error that wraps odexa.ErrInvalidPolicy is invalid_policy.
type Policy struct {
	*odexa.Policy
	Err error
}

const howToDeclare = "This site serves only clients that declare their use. Send a header such as " +
	"`Odexa-Use: actions=(retrieve), purposes=(public_retrieval)`. The policy is at " + odexa.PolicyPath + "."

// NeedsPolicy reports whether Decide will look at the policy and the time.
func NeedsPolicy(client *identity.Client, target *Target) bool {
	return client.Agent && readOnly(target.Method) && !target.IsOpen()
}

func readOnly(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// Decide gives the verdict on one request.
func (g *Gate) Decide(policy Policy, client *identity.Client, target *Target, now time.Time) Verdict {
	v := Verdict{URL: target.URL, Open: target.IsOpen(), Policy: policy.Policy}
	switch {
	case !client.Agent && g.RefuseUndeclared && (!v.Open || !readOnly(target.Method)):
		v.Outcome, v.Status, v.Detail = Undeclared, http.StatusForbidden, howToDeclare
	case !client.Agent:
		v.Outcome = Visitor
	case !readOnly(target.Method): // Odexa §2: checked before evaluation
		v.invalid("An agent may use only GET and HEAD.")
		v.Status = http.StatusMethodNotAllowed
	case target.Upgrade:
		v.invalid("An agent may not upgrade the connection to another protocol.")
	case v.Open:
		v.conclude(odexa.Permit)
	case policy.Err != nil:
		v = Unavailable(policy.Err)
		v.URL = target.URL
	case client.Fault != nil:
		v.invalid(sentence(client.Fault))
	default:
		c := hearing{&v, g, client, now}
		c.evaluate(target)
	}
	return v
}

// hearing is a verdict on its way, and what it is reached from.
type hearing struct {
	*Verdict
	gate   *Gate
	client *identity.Client
	now    time.Time
}

func (c *hearing) evaluate(target *Target) {
	judged, fault := target.judged(c.gate.SpacesAsParent)
	if fault != nil {
		c.invalid(sentence(fault))
		return
	}
	decisions := make([]odexa.Decision, 0, len(c.client.Own)+1)
	for _, op := range c.client.Own {
		if c.client.Crawler != nil {
			op.Supported |= c.gate.Assumed
		}
		decisions = append(decisions, c.decide(judged, op))
	}
	if c.client.Declared.Actions != 0 || len(decisions) == 0 {
		decisions = append(decisions, c.decide(judged, c.client.Declared))
	}
	if c.settle(decisions); !c.Refused() {
		c.refuseTwins(target.URL)
	}
}

// settle concludes with the worst of the decisions, since all must pass.
func (c *hearing) settle(decisions []odexa.Decision) {
	worst := odexa.Permit
	for _, d := range decisions {
		worst = min(worst, d.Outcome)
	}
	c.Decisions = decisions
	c.conclude(worst)
	switch worst {
	case odexa.RequireAgreement:
		if slices.ContainsFunc(decisions, func(d odexa.Decision) bool { return d.Outcome != odexa.Permit && !c.agreed(d) }) {
			c.challenge()
		} else {
			c.Status, c.Detail = 0, ""
		}
	case odexa.Expired:
		c.Cause = fmt.Errorf("the policy expired at %s: publish a new revision with `caddy odexa renew`, or turn on auto_renew",
			c.Policy.ExpiresAt.Format(odexa.TimeLayout))
	case odexa.NotYetValid:
		c.Cause = fmt.Errorf("the policy's issued_at, %s, is in the future: correct it, or this machine's clock",
			c.Policy.IssuedAt.Format(odexa.TimeLayout))
	}
}

// Unavailable is the verdict when there is no policy to go by.
func Unavailable(cause error) Verdict {
	v := Verdict{Cause: cause}
	v.conclude(odexa.InvalidPolicy)
	if !errors.Is(cause, odexa.ErrInvalidPolicy) {
		v.Outcome, v.Detail = PolicyUnavailable, "The site's policy is not available."
	}
	return v
}

// Opened is the verdict on a resource that the gateway itself serves to everyone.
func Opened(client *identity.Client, u odexa.URL) Verdict {
	v := Verdict{Outcome: Visitor, URL: u, Open: true}
	if client.Agent {
		v.conclude(odexa.Permit)
	}
	return v
}

// sentence turns an error into a problem's detail.
func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
