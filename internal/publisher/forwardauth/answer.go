package forwardauth

import (
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// dropHeader names a request header that nginx must not forward.
const dropHeader = "Odexa-Drop"

// Shared by all answers; their capacity makes an append copy them.
var noStore, private = []string{"no-store"}, []string{"private"}

// answer writes the verdict: 204 to let the request through, or its refusal.
func (e *Endpoint) answer(w http.ResponseWriter, r *http.Request, ex *exchange.Exchange) {
	h := w.Header()
	delete(h, "Server") // the client's server is the proxy, which sets these itself
	h["Date"] = nil
	if ex.Verdict.Refused() && !e.Guard.Monitor {
		if e.Dialect.nginx {
			e.refusals.get(&ex.Verdict, ex.Origin).send(w)
		} else {
			reply.Refuse(w, &ex.Verdict, ex.Origin)
		}
		return
	}
	// Either value keeps a proxy's cache from answering the next subrequest.
	h["Cache-Control"] = noStore
	if ex.Client.Agent && !e.Guard.Monitor {
		reply.Decision(h, &ex.Verdict, ex.Origin)
		h["Cache-Control"] = private
	}
	e.withholdGrant(h, r.Header["Authorization"], ex)
	w.WriteHeader(http.StatusNoContent)
}

// withholdGrant lets the proxy keep a grant from the site. The guard has taken
// any out of the credentials. Traefik and Caddy can only replace a header with
// the answer's; nginx can drop one, and has no room for a long one in an answer.
func (e *Endpoint) withholdGrant(h http.Header, credentials []string, ex *exchange.Exchange) {
	switch {
	case e.Dialect.nginx && ex.Bearer != "" && len(credentials) == 0:
		h[dropHeader] = []string{"Authorization"}
	case !e.Dialect.nginx && len(credentials) > 0:
		h["Authorization"] = credentials
	}
}
