package site

import (
	"net/http"
	"net/url"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func hasQuery(u *url.URL) bool { return u.RawQuery != "" || u.ForceQuery }

// differs reports whether a policy could tell u from the URL that was examined.
func differs(u *url.URL, examinedPath string, examinedQuery bool) bool {
	return u.Path != examinedPath || hasQuery(u) != examinedQuery
}

// examine adds to the verdict a URL that the request was routed to. The content
// type is that of the answer, and is empty before there is one.
func (g *Guard) examine(r *http.Request, ex *exchange.Exchange, u *url.URL, contentType string) {
	switch passed := ex.Verdict; {
	case passed.Refused():
	case !passed.Open:
		ex.Verdict = g.Gate.Rewritten(passed, &ex.Client, u.Path, hasQuery(u), time.Now())
		if g.readToken(r, ex) {
			ex.Verdict = g.Gate.Rewritten(passed, &ex.Client, u.Path, hasQuery(u), time.Now())
		}
	case !gate.ServesOpenResource(passed.URL.Path, u.Path, contentType):
		// A catch-all route has answered an open path with some other page.
		target := gate.NewTarget(ex.Method, ex.Origin, odexa.EscapePath(u.Path))
		g.decide(r, ex, &target)
	}
}
