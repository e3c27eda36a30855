// Package discovery answers requests for a site's policy on behalf of a site that
// requires a login for everything else. It recognises only the exact spellings of
// the policy's URLs, and it sends nothing but a valid policy of the site.
package discovery

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// RequestedPath returns the path of a request for the current policy or for a past
// revision. It reports false for any other request. The target is as the client sent it.
func RequestedPath(method, target string) (string, bool) {
	path, _, _ := strings.Cut(target, "?")
	isRead := method == http.MethodGet || method == http.MethodHead
	return path, isRead && (path == odexa.PolicyPath || revision.IsPath(path))
}

// Find returns the policy that an origin has at a path from RequestedPath, or nil.
// It looks in files, or if that is nil, asks the site through upstream.
func Find(ctx context.Context, files *policycache.Files, upstream http.RoundTripper, origin, path string) *odexa.Policy {
	var policy *odexa.Policy
	var err error
	switch {
	case files == nil:
		// The answer is not cached, because the client may itself keep it for the
		// 300 seconds that the core allows.
		remote := policycache.Remote{
			Cache:     policycache.New(policycache.Options{}),
			Transport: upstream,
			URL:       origin + path,
			UserAgent: netguard.UserAgent,
		}
		policy, err = remote.Policy(ctx, origin)
	case path == odexa.PolicyPath:
		policy, err = files.Policy(ctx, origin)
	default:
		policy, err = files.Revision(ctx, origin, path)
	}
	// A catch-all route can answer any revision's URL with the current policy.
	if err != nil || path != odexa.PolicyPath && path != revision.Path(policy) {
		return nil
	}
	return policy
}

// Send answers with a policy that Find returned. None of the upstream's headers
// are passed on, since it answered the gateway and not this client.
func Send(w http.ResponseWriter, r *http.Request, policy *odexa.Policy) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Etag", `"`+policy.Digest()+`"`)
	h.Set("Access-Control-Allow-Origin", "*")
	reply.Revalidate(h)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(policy.Bytes()))
}
