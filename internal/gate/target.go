package gate

import (
	"errors"
	"regexp"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Target is what a client asks for.
type Target struct {
	Method string
	// Upgrade is set when the client asks to change protocol.
	Upgrade bool

	// URL is canonical, but for any %20 when Spaced. It is zero when there is a Fault.
	URL odexa.URL
	// Spaced marks a URL whose only fault under the core is %20 in its path.
	Spaced bool
	Fault  error
}

// NewTarget examines a raw request target: a path and query as they were sent.
func NewTarget(method, origin, raw string) Target {
	t := Target{Method: method}
	if t.Fault = alias.CheckTarget(raw); t.Fault != nil {
		return t
	}
	if t.URL, t.Fault = odexa.ParseTarget(origin, raw); t.Fault == nil || !strings.Contains(raw, "%20") {
		return t
	}
	path, _, _ := strings.Cut(raw, "?")
	if _, err := odexa.ParseTarget(origin, strings.ReplaceAll(raw, "%20", "___")); err == nil && !hasBlankSegment(path) {
		t.URL, t.Spaced, t.Fault = odexa.URL{Origin: origin, Path: path, Query: raw[len(path):]}, true, nil
	}
	return t
}

// hasBlankSegment finds a segment such as "..%20", which Windows reads as "..".
func hasBlankSegment(path string) bool { return blankSegment.MatchString(path) }

var blankSegment = regexp.MustCompile(`(?i)/(\.|%2e|%20)+(/|;|$)`)

var errSpace = errors.New("the path has an encoded space, which the policy core does not accept (Odexa §3.5)")

// judged returns the URL to evaluate. For a spaced name, if those are allowed,
// that is a name which no selector can spell, in the deepest directory above it.
func (t *Target) judged(allowSpaces bool) (odexa.URL, error) {
	switch {
	case !t.Spaced:
		return t.URL, t.Fault
	case !allowSpaces:
		return odexa.URL{}, errSpace
	}
	before, _, _ := strings.Cut(t.URL.Path, "%20")
	u, err := odexa.ParseTarget(t.URL.Origin, before[:strings.LastIndexByte(before, '/')+1]+t.URL.Query)
	u.Path += "%20"
	return u, err
}

// IsOpen reports whether everyone may fetch the target whatever the policy:
// these are the resources that a client needs in order to comply with it.
func (t *Target) IsOpen() bool {
	switch t.URL.Path {
	case odexa.PolicyPath, robots.Path, "/.well-known/http-message-signatures-directory":
		return true
	}
	token, found := strings.CutPrefix(t.URL.Path, "/.well-known/acme-challenge/")
	return found && acmeToken.MatchString(token)
}

var acmeToken = regexp.MustCompile(`^[A-Za-z0-9_-]+$`) // RFC 8555 §8.3
