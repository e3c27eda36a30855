package inspect

import (
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

// Refusal is a response that a rule put in place of the upstream's.
type Refusal struct {
	// Status is 403 when the rule fired. When it could not be carried out, the
	// status is 503 if the failure may pass and 502 if it will not.
	Status int
	Rule   *oar.Rule
	Copy   oar.Copy

	// cause is zero when the rule fired.
	cause cause
}

// Write sends the refusal as a problem document.
func (r *Refusal) Write(w http.ResponseWriter) {
	problem := reply.NewProblem(r.Status, "A rule of this site refuses the request.")
	problem.Outcome = "block"
	problem.Rule = r.Rule.Name
	problem.Code = r.Rule.ID
	if r.cause.code != "" {
		problem.Outcome = "error"
		problem.Cause = r.cause.code
		problem.Detail = r.cause.detail
	}
	if len(r.Copy) > 0 {
		problem.Copy = r.Copy
	}
	problem.Write(w)
}
