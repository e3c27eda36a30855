package forwardauth

import (
	"hash/maphash"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// The headers from which nginx rebuilds a refusal.
const (
	statusHeader  = "Odexa-Status"
	problemHeader = "Odexa-Problem"
)

// maxProblemHeader leaves room for the other headers in the 4 KiB that nginx
// reads by default. A longer problem is sent there without its lists.
const maxProblemHeader = 3000

// nginxRefusal has a status that auth_request understands, and the real status
// and the problem in headers. A body would go unread, and make nginx close the connection.
type nginxRefusal struct {
	grounds grounds
	status  int
	fields  []field
}

type field struct {
	name   string
	values []string
}

func newNginxRefusal(v *gate.Verdict, origin string) *nginxRefusal {
	h := http.Header{"Cache-Control": noStore, statusHeader: {strconv.Itoa(v.Status)}}
	problem := reply.Refusal(h, v, origin).Detach(h)
	if len(problem) > maxProblemHeader {
		brief := *v
		brief.Decisions = nil
		problem = reply.Refusal(h, &brief, origin).Detach(h)
	}
	h[problemHeader] = []string{problem}
	refusal := &nginxRefusal{status: http.StatusForbidden}
	if v.Status == http.StatusUnauthorized {
		refusal.status = v.Status
	}
	for name, values := range h {
		refusal.fields = append(refusal.fields, field{name, slices.Clip(values)})
	}
	return refusal
}

func (r *nginxRefusal) send(w http.ResponseWriter) {
	h := w.Header()
	for _, f := range r.fields {
		h[f.name] = f.values
	}
	w.WriteHeader(r.status)
}

// grounds is all that a refusal is written from. A decision names no URL, so
// the refusals of a crawl have few different grounds.
type grounds struct {
	// A crawler has at most two operations of its own, and may declare a third.
	decisions                                [3]odexa.Decision
	policy                                   *odexa.Policy
	status                                   int
	outcome                                  gate.Outcome
	origin, detail, tokenError, agreementURL string
}

// recentRefusals spares most refusals their writing, which costs more than their verdict.
type recentRefusals [4096]atomic.Pointer[nginxRefusal]

var seed = maphash.MakeSeed()

func (recent *recentRefusals) get(v *gate.Verdict, origin string) *nginxRefusal {
	g := grounds{policy: v.Policy, status: v.Status, outcome: v.Outcome, origin: origin, detail: v.Detail, tokenError: v.TokenError, agreementURL: v.AgreementURL}
	if copy(g.decisions[:], v.Decisions) < len(v.Decisions) {
		return newNginxRefusal(v, origin)
	}
	slot := &recent[maphash.Comparable(seed, g.decisions)%uint64(len(recent))]
	refusal := slot.Load()
	if refusal == nil || refusal.grounds != g {
		refusal = newNginxRefusal(v, origin)
		refusal.grounds = g
		slot.Store(refusal)
	}
	return refusal
}
