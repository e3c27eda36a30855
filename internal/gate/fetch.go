package gate

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// core has no option that goes beyond the policy core. Our own crawler is held to it.
var core = &Gate{UnsupportedURLs: URLsRefuse}

// Fetch is a request that a crawler of ours wants to send to some origin.
type Fetch struct {
	Client *identity.Client
	Target Target
	// FollowRobots lets robots.txt decide at an origin that has no policy.
	FollowRobots bool
}

// RejectHost notes why the core rejects the spelling of the origin's host, if it
// does. Such a host can still be asked for its policy and its robots.txt.
func (f *Fetch) RejectHost(reason error) {
	if reason != nil && f.Target.Fault == nil && !isAlwaysOpen(f.Target.URL.Path) {
		f.Target.Reject(reason)
	}
}

// NeedsPolicy reports whether Decide may look at the origin's policy. It does even
// for an open resource, whose outcome says whether the origin has a policy.
func (f *Fetch) NeedsPolicy() bool { return mayUse(f.Client, f.Target.Method) }

// Decide gives the verdict on the fetch. It calls robotsTxt only when the origin
// has no policy, to get the lines of its robots.txt that apply to the crawler.
func (f *Fetch) Decide(policy Policy, robotsTxt func() (*robots.Agent, error), now time.Time) Verdict {
	v := core.Decide(policy, f.Client, &f.Target, now)
	if !v.Refused() && policy.Err != nil && v.URL.Path != odexa.PolicyPath && v.URL.Path != robots.Path {
		// The other open resources are open only by the convention of sites that have a policy.
		v = Verdict{Forward: f.Target.raw}
		v.unavailable(policy.Err)
	}
	switch {
	case !policy.Absent:
	case !v.Refused():
		v.Outcome = NoPolicy
	case v.Outcome != PolicyUnavailable:
		// The request is refused for its own sake.
	case f.FollowRobots:
		return f.decideByRobots(robotsTxt)
	default:
		v.Detail = "The site publishes no policy, and this crawler fetches only under one."
	}
	return v
}

// decideByRobots gives the verdict at an origin that has no policy.
func (f *Fetch) decideByRobots(robotsTxt func() (*robots.Agent, error)) Verdict {
	v := Verdict{Outcome: NoPolicy, Forward: f.Target.raw}
	if f.Client.Fault != nil || strings.Contains(f.Target.raw, "#") {
		v.invalid("The request has a malformed Odexa-Use header, or a # in its target.")
		return v
	}
	v.Forward = removeDotSegments(f.Target.raw)
	agent, err := robotsTxt()
	if err != nil { // RFC 9309 §2.3.1.4
		v.refuse(http.StatusServiceUnavailable, "The site has no policy, and its robots.txt is unreachable.")
		v.blame(err)
		return v
	}
	_, purposes := f.Client.Uses()
	answer := agent.Check(v.Forward, purposes)
	if loose, differs := looseReading(v.Forward); differs && answer.Allowed {
		answer = agent.Check(loose, purposes)
	}
	if !answer.Allowed {
		v.refuse(http.StatusForbidden, objection(answer.Line))
	}
	return v
}

func objection(line robots.Line) string {
	if line.Number == 0 {
		return fmt.Sprintf("The site has no policy, and a URL of more than %d bytes is not checked against robots.txt.", robots.MaxTarget)
	}
	return fmt.Sprintf("The site has no policy, and line %d of its robots.txt refuses this fetch: %.200s", line.Number, line.Text)
}

// UnreachableError is a failure to reach an origin, with what the crawler may be told of it.
type UnreachableError struct {
	Err error
	// Detail is a sentence that names no address or file.
	Detail string
	// Forbidden is set when the gateway itself will not connect, so that a later try would fare no better.
	Forbidden bool
}

func (e *UnreachableError) Error() string { return e.Err.Error() }
func (e *UnreachableError) Unwrap() error { return e.Err }
