package gate

import (
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Outcome names a verdict. It is one of the core's outcomes, or one of the
// gateway's own below.
type Outcome string

// The outcomes that the core lacks.
const (
	// Visitor: the policy does not govern the client.
	Visitor Outcome = "visitor"
	// Undeclared: the client is a visitor, and the site refuses those.
	Undeclared Outcome = "undeclared"
	// PolicyUnavailable: there is no policy to go by.
	PolicyUnavailable Outcome = "policy_unavailable"
)

// Verdict is what happens to a request, and why.
type Verdict struct {
	Outcome Outcome
	// Status is the status of the refusal, or 0 when the request is forwarded.
	Status int
	// Detail tells the client why it is refused.
	Detail string
	// Cause tells the operator what is behind a 503, and how to mend it.
	Cause error

	// URL is the canonical URL to forward to, when there is one.
	URL odexa.URL
	// Open marks a resource that everyone may fetch, whatever the policy.
	Open bool
	// Twin marks the refusal of a URL that the rules permit, because they
	// restrict another spelling of it.
	Twin bool
	// Policy is the policy in force, or nil.
	Policy *odexa.Policy
	// Decisions has one decision for each of the client's operations.
	Decisions []odexa.Decision

	// Agreement is the one that let the request through, if it needed one.
	Agreement *grant.Agreement
	// Unproved marks a refusal that an agreement would lift.
	Unproved bool
	// TokenError is the RFC 6750 error code of the client's token, if any.
	TokenError string
	// AgreementURL is where the client can get the agreement that it lacks.
	AgreementURL string
}

// Refused reports whether the request must not be forwarded.
func (v *Verdict) Refused() bool { return v.Status != 0 }

// Obligations returns the combined obligations of all the decisions.
func (v *Verdict) Obligations() []odexa.Obligation {
	var all []odexa.Obligation
	for _, d := range v.Decisions {
		if d.Duties() != 0 {
			all = append(all, d.Obligations()...)
		}
	}
	return odexa.Combine(all)
}

var answers = [...]struct {
	status int
	detail string
}{
	odexa.InvalidPolicy:    {http.StatusServiceUnavailable, "The site's policy is not valid."},
	odexa.InvalidRequest:   {http.StatusBadRequest, "The request is not valid."},
	odexa.NotYetValid:      {http.StatusServiceUnavailable, "The site's policy is not in force yet."},
	odexa.Expired:          {http.StatusServiceUnavailable, "The site's policy has expired."},
	odexa.Prohibit:         {http.StatusForbidden, "The site's policy prohibits this use of the resource."},
	odexa.NoGrant:          {http.StatusForbidden, "The site's policy grants no permission for this use of the resource."},
	odexa.Unsupported:      {http.StatusForbidden, "This use carries obligations that the client has not declared in Odexa-Use."},
	odexa.RequireAgreement: {http.StatusUnauthorized, "This use of the resource needs an agreement with the publisher."},
	odexa.Permit:           {},
}

// conclude gives the verdict an outcome of the core, with its status.
func (v *Verdict) conclude(outcome odexa.Outcome) {
	v.Outcome, v.Status, v.Detail = Outcome(outcome.String()), answers[outcome].status, answers[outcome].detail
}

func (v *Verdict) invalid(detail string) {
	v.conclude(odexa.InvalidRequest)
	v.Detail, v.Decisions, v.Agreement = detail, nil, nil
}
