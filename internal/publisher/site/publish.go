package site

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Publish answers a judged request for a policy file or one of its past
// revisions, and reports whether it was one.
func (g *Guard) Publish(w http.ResponseWriter, r *http.Request, ex *exchange.Exchange) bool {
	path := ex.Verdict.URL.Path
	past := strings.HasPrefix(path, revision.PathPrefix)
	if g.Files == nil || path != odexa.PolicyPath && !past || !gate.IsReadOnly(ex.Method) {
		return false
	}
	policy, err := g.Files.Policy(r.Context(), ex.Origin)
	if err != nil {
		return false
	}
	if past {
		policy, err = g.Files.Revision(r.Context(), ex.Origin, path)
		if errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	target := gate.NewTarget(ex.Method, ex.Origin, ex.Target)
	target.Published = true
	ex.Verdict = g.Gate.Decide(gate.Policy{Err: err}, &ex.Client, &target, time.Now())
	if ex.Verdict.Refused() {
		g.Refusals.Refuse(w, &ex.Verdict, ex.Origin)
		return true
	}
	h := w.Header()
	reply.Revalidate(h)
	if past {
		h.Set("Cache-Control", "max-age=31536000, immutable")
	}
	if ex.Client.Agent {
		reply.Decision(h, &ex.Verdict, ex.Origin)
		reply.Private(h)
	}
	h.Set("Content-Location", revision.Path(policy))
	SendPolicy(w, r, policy)
	return true
}

// SendPolicy answers with a policy's exact bytes. The caller sets the cache headers.
func SendPolicy(w http.ResponseWriter, r *http.Request, policy *odexa.Policy) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Etag", `"`+policy.Digest()+`"`)
	h.Set("Access-Control-Allow-Origin", "*")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(policy.Bytes()))
}
