package forwardauth

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// The headers from which nginx rebuilds a refusal.
const (
	statusHeader  = "Odexa-Status"
	problemHeader = "Odexa-Problem"
)

// maxProblemHeader leaves room for the other headers in the 4 KiB that nginx
// reads by default. A longer problem is sent there without its lists.
const maxProblemHeader = 3000

// refuseForNginx answers with a status that auth_request understands, and puts the
// real status and the problem in headers. A body would go unread, and make nginx
// close the connection.
func (e *Endpoint) refuseForNginx(w http.ResponseWriter, v *gate.Verdict, origin string) {
	h := w.Header()
	reply.RefusalHeaders(h, v, origin)
	reply.SetRetryAfter(h, v.Status)
	document := bytes.TrimSpace(e.Guard.Refusals.Document(v))
	if len(document) > maxProblemHeader {
		problem := reply.ProblemOf(v)
		problem.Tuples = []gate.Tuple{}
		problem.Obligations = nil
		document = bytes.TrimSpace(problem.JSON())
	}
	h["Cache-Control"] = []string{"no-store"}
	h[statusHeader] = []string{strconv.Itoa(v.Status)}
	h[problemHeader] = []string{string(document)}
	if v.Status == http.StatusUnauthorized {
		w.WriteHeader(http.StatusUnauthorized)
	} else {
		w.WriteHeader(http.StatusForbidden)
	}
}
