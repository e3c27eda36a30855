package observe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/explain"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Explanation is what a running site would do with a request, and why.
type Explanation struct {
	Origin string `json:"origin"`
	// Mode is "monitor" when a refusal would only be recorded.
	Mode string `json:"mode"`
	explain.Explanation
}

// Explain answers with a site's own options, and the policy that it holds. It
// fetches nothing, so a question cannot make the gateway contact anyone.
func (g *Gateway) Explain(q explain.Question, now time.Time) (*Explanation, error) {
	h, err := policyFor(g.policies(now), q.URL)
	if err != nil {
		return nil, err
	}
	judge := &survey.Judge{Gate: h.site.Gate, Policy: h.Policy, Now: now}
	return &Explanation{Origin: h.Policy.Origin, Mode: modeName(h.site.Monitor), Explanation: explain.Explain(judge, g.Crawlers, q)}, nil
}

// policyFor picks the policy of a URL's origin. A path will do when there is only one.
func policyFor(policies []heldPolicy, url string) (*heldPolicy, error) {
	if len(policies) == 0 {
		return nil, errors.New("the gateway holds no policy yet; one that is fetched arrives with an agent's first request")
	}
	first := policies[0].Policy.Origin
	if strings.HasPrefix(url, "/") {
		if slices.ContainsFunc(policies, func(h heldPolicy) bool { return h.Policy.Origin != first }) {
			return nil, fmt.Errorf("the gateway serves several origins, so give a whole URL, such as %s/", first)
		}
		return &policies[0], nil
	}
	scheme, host, _ := strings.Cut(url, "//")
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	origin, err := odexa.ParseOrigin(scheme + "//" + host)
	if err != nil {
		return nil, fmt.Errorf("give a path or a URL such as %s/: %w", first, err)
	}
	if i := slices.IndexFunc(policies, func(h heldPolicy) bool { return h.Policy.Origin == origin }); i >= 0 {
		return &policies[i], nil
	}
	return nil, fmt.Errorf("the gateway holds no policy for %s; it has one for %s", origin, first)
}
