package site

import (
	"net/http"
	"net/url"
	"path"
	"strings"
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

// examine takes into the verdict a URL that the request was routed to, and which
// answered with a content type, if it has answered.
func (g *Guard) examine(r *http.Request, ex *exchange.Exchange, u *url.URL, contentType string) {
	switch passed := ex.Verdict; {
	case passed.Refused():
	case !passed.Open:
		ex.Verdict = g.Gate.Rewritten(passed, &ex.Client, u.Path, hasQuery(u), time.Now())
		if g.readToken(r, ex) {
			ex.Verdict = g.Gate.Rewritten(passed, &ex.Client, u.Path, hasQuery(u), time.Now())
		}
	case !servesOpenResource(passed.URL.Path, u.Path, contentType):
		// A catch-all has answered with something else.
		target := gate.NewTarget(ex.Method, ex.Origin, odexa.EscapePath(u.Path))
		g.decide(r, ex, &target)
	}
}

// servesOpenResource reports whether an open path was rewritten to a file named
// like it, or to a script, and the answer is of a type that open resources have.
func servesOpenResource(open, rewritten, contentType string) bool {
	stem, _, _ := strings.Cut(path.Base(open), ".")
	named := strings.HasPrefix(path.Base(rewritten), stem) || path.Ext(rewritten) == ".php"
	return named && (contentType == "" || strings.HasPrefix(contentType, "text/plain") || strings.Contains(contentType, "json"))
}
