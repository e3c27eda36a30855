package outbound

import (
	"errors"
	"net/http"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// Fetch is one request of a crawler's, with its verdict.
type Fetch struct {
	Client  identity.Client
	Verdict gate.Verdict

	checker *Checker
	crawler *Crawler
	origin  Origin
	method  string
}

// heldAgreement is the agreement that a configured grant is assumed to prove. We
// cannot see into the token, so the origin that issued it decides what it covers.
var heldAgreement = &grant.Agreement{Resources: []string{grant.AnyResource}, Actions: odexa.AllActions, Purposes: odexa.AllPurposes}

// Judge gives the verdict on a request for a raw target, which starts with a slash.
func (c *Checker) Judge(r *http.Request, crawler *Crawler, origin Origin, raw string) *Fetch {
	f := &Fetch{Client: crawler.client(r.Header), checker: c, crawler: crawler, origin: origin, method: r.Method}
	if crawler.Grants[origin.URL] != "" {
		f.Client.Agreement = heldAgreement
	}
	request := gate.Fetch{Client: &f.Client, Target: gate.NewTarget(r.Method, origin.URL, raw), FollowRobots: c.FollowRobots}
	request.Target.ReadHeader(r.Header)
	request.RejectHost(origin.fault)

	var policy gate.Policy
	if request.NeedsPolicy() {
		found, err := c.policies.Policy(r.Context(), origin.URL)
		policy = gate.Policy{Policy: found, Err: describeUnreachable(err), Absent: errors.Is(err, policycache.ErrAbsent)}
	}
	robotsTxt := func() (*robots.Agent, error) {
		file, err := c.robots(r.Context(), origin.URL)
		if err != nil {
			return nil, describeUnreachable(err)
		}
		return crawler.groups(file, r.Header), nil
	}
	f.Verdict = request.Decide(policy, robotsTxt, time.Now())
	return f
}

// Refused reports whether the request must not be sent.
func (f *Fetch) Refused() bool { return f.Verdict.Refused() && !f.checker.Monitor }

// declared returns the smallest operation that includes all of the client's. The
// Odexa-Use header holds only one, and a smaller one would hide a use from the origin.
func (f *Fetch) declared() odexa.Operation {
	op := f.crawler.Operation
	op.Actions, op.Purposes = f.Client.Uses()
	return op
}

// URL returns what is fetched.
func (f *Fetch) URL() string { return f.origin.URL + f.Verdict.Forward }
