package outbound

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// noPolicy is the outcome of a fetch from an origin that publishes no policy.
// It is never a permit: robots.txt can object, but it grants nothing.
const noPolicy gate.Outcome = "no_policy"

// Fetch is one request of a crawler's, with its verdict.
type Fetch struct {
	Client  identity.Client
	Verdict gate.Verdict

	checker *Checker
	crawler *Crawler
	origin  Origin
	method  string
	// target is the path and query that were judged, and so the ones to send.
	target string
}

// heldAgreement is what a configured grant stands for. A token is opaque to
// its bearer, so the origin that issued it decides what it covers.
var heldAgreement = &grant.Agreement{Resources: []string{grant.AnyResource}, Actions: odexa.AllActions, Purposes: odexa.AllPurposes}

// Judge gives the verdict on a request for a raw target, which starts with a slash.
func (c *Checker) Judge(r *http.Request, crawler *Crawler, origin Origin, raw string) *Fetch {
	f := &Fetch{Client: crawler.client(r.Header), checker: c, crawler: crawler, origin: origin, method: r.Method, target: raw}
	if crawler.Grants[origin.URL] != "" {
		f.Client.Agreement = heldAgreement
	}
	target := gate.NewTarget(r.Method, origin.URL, raw)
	target.Upgrade = alias.IsUpgrade(r.Header)
	if target.Fault == nil && !target.IsOpen() {
		target.Fault, target.Spaced = origin.fault, target.Spaced && origin.fault == nil
	}
	// An open resource needs no policy, but its label does.
	var policy gate.Policy
	if target.IsOpen() || gate.NeedsPolicy(&f.Client, &target) {
		policy.Policy, policy.Err = c.policies.Policy(r.Context(), origin.URL)
	}
	f.Verdict = c.gate.Decide(policy, &f.Client, &target, time.Now())

	v := &f.Verdict
	if !v.Refused() && policy.Err != nil && v.URL.Path != odexa.PolicyPath && v.URL.Path != robots.Path {
		*v = gate.Unavailable(policy.Err) // only a policy opens the other open resources
	}
	switch absent := errors.Is(policy.Err, policycache.ErrAbsent); {
	case !v.Refused() && v.Open:
		f.target = v.URL.Path // a front controller could take a query as the name of any page
		if absent {
			v.Outcome = noPolicy
		}
	case !v.Refused():
		f.target = v.URL.Path + v.URL.Query
	case v.Outcome != gate.PolicyUnavailable || !absent:
	case c.FollowRobots:
		f.judgeByRobots(r)
	default:
		v.Detail = "The site publishes no policy, and this crawler fetches only under one."
	}
	return f
}

// judgeByRobots replaces the verdict on an origin that has no policy.
func (f *Fetch) judgeByRobots(r *http.Request) {
	f.Verdict = gate.Verdict{Outcome: noPolicy}
	v := &f.Verdict
	if f.Client.Fault != nil || strings.Contains(f.target, "#") {
		v.Outcome, v.Status = gate.Outcome(odexa.InvalidRequest.String()), http.StatusBadRequest
		v.Detail = "The request has a malformed Odexa-Use header, or a # in its target."
		return
	}
	f.target = removeDotSegments(f.target)
	file, err := f.checker.robots(r.Context(), f.origin.URL)
	if err != nil { // RFC 9309 §2.3.1.4
		v.Status, v.Detail, v.Cause = http.StatusServiceUnavailable, "The site has no policy, and its robots.txt is unreachable.", err
		return
	}
	agent := f.crawler.groups(file, r.Header)
	_, purposes := f.Client.Uses()
	answer := agent.Check(f.target, purposes)
	if loose, differs := looseReading(f.target); differs && answer.Allowed {
		answer = agent.Check(loose, purposes)
	}
	if !answer.Allowed {
		v.Status, v.Detail = http.StatusForbidden, objection(answer.Line)
	}
}

func objection(line robots.Line) string {
	if line.Number == 0 {
		return fmt.Sprintf("The site has no policy, and a URL of more than %d bytes is not checked against robots.txt.", robots.MaxTarget)
	}
	return fmt.Sprintf("The site has no policy, and line %d of its robots.txt refuses this fetch: %.200s", line.Number, line.Text)
}

// Refused reports whether the request must not be sent.
func (f *Fetch) Refused() bool { return f.Verdict.Refused() && !f.checker.Monitor }

// declared returns the least operation that covers the client's. Odexa-Use holds
// only one, and to tell an origin less would be to hide a use from it.
func (f *Fetch) declared() odexa.Operation {
	op := f.crawler.Operation
	op.Actions, op.Purposes = f.Client.Uses()
	return op
}

// URL returns what is fetched.
func (f *Fetch) URL() string { return f.origin.URL + f.target }
