package inspect

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"strings"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// An open path, such as /robots.txt, is one that a client needs in order to
// comply with the site's policy. It is never withheld because a rule failed: a
// search engine that gets a 5xx for robots.txt stops crawling the whole site.
// The rules that can run still do, and what the upstream answers is checked, so
// that no other page gets past a failed rule in this way.

var (
	pageMarkup  = regexp.MustCompile(`(?i)<(!doctype\s+html|html|head|body)[\s>]`)
	robotsGroup = regexp.MustCompile(`(?im)^\W*user[- ]?agent\s*:`)
	otherPage   = cause{"other_page", http.StatusNotFound, "A rule of this site could not be carried out, and the site answers this path with some other page."}
)

// asksForOpenPath reports whether a request reads an open path. A query could
// make a front controller serve any page, so the client must have sent none, or
// a handler before this one must have dropped it.
func asksForOpenPath(ex *exchange.Exchange, r *http.Request) bool {
	rawPath, query, _ := strings.Cut(ex.Target, "?")
	reads := ex.Method == http.MethodGet || ex.Method == http.MethodHead
	return reads && gate.IsOpenPath(rawPath) && (query == "" || r.URL.RawQuery == "")
}

// exemption is a failure that would have withheld any response but an open path's.
type exemption struct {
	rule *oar.Rule
	err  error
}

// exempt lets a request for an open path go on past a failed rule.
func (in *Inspection) exempt(rule *oar.Rule, err error) {
	in.exemption = cmp.Or(in.exemption, &exemption{rule, err})
	in.logFailure(zap.ErrorLevel, "a rule could not be carried out, and was skipped for an open path", rule, err)
}

// refuseOtherPage returns a refusal if a failed rule was skipped for an open
// path, and the upstream has answered with something else, as a catch-all route
// does. The client is told that there is no such resource, which is what such a
// page means to it.
func (in *Inspection) refuseOtherPage(content Content) *Refusal {
	if in.exemption == nil || in.head.Status/100 == 3 || in.isOpenResource(content) {
		return nil
	}
	refusal := in.withhold(in.exemption.rule, in.exemption.err)
	refusal.cause = otherPage
	refusal.Status = otherPage.status
	if in.head.Status >= http.StatusBadRequest {
		refusal.Status = in.head.Status
	}
	in.Summary.Status = refusal.Status
	return refusal
}

// isOpenResource reports whether a response is what its open path stands for.
func (in *Inspection) isOpenResource(content Content) bool {
	asked := in.ex.URL.Path
	switch {
	case content.Binary || in.head.Status == http.StatusSwitchingProtocols || pageMarkup.Match(content.Data):
		return false
	case asked == robots.Path && robotsGroup.Match(content.Data):
		return true // whatever its type says
	case strings.HasPrefix(string(content.Data[:min(len(content.Data), len(asked))]), path.Base(asked)+"."):
		return true // an ACME key authorization, which begins with its token
	case in.isPolicy(content.Data):
		return true
	}
	mediaType := in.head.MediaType
	if mediaType == "application/octet-stream" {
		mediaType = ""
	}
	wantsText := asked == robots.Path || strings.Contains(asked, "/acme-challenge/")
	if wantsText && strings.Contains(mediaType, "json") {
		return false
	}
	return gate.ServesOpenResource(asked, in.request.URL.Path, mediaType)
}

// isPolicy reports whether data is the site's Odexa policy, whose bytes are its
// identity. A catch-all page at that path is not.
func (in *Inspection) isPolicy(data []byte) bool {
	if in.ex.URL.Path != odexa.PolicyPath {
		return false
	}
	_, err := odexa.ParsePolicy(data)
	return err == nil
}
