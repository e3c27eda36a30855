package observe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/policycache"
)

const (
	// maxListedPolicies bounds the policies that are reported or logged.
	maxListedPolicies = 50
	// expiryNotice is how long ahead of its expiry a policy is called expiring.
	expiryNotice = 14 * day

	day = 24 * time.Hour
)

// PolicyState says whether a policy needs the operator's attention.
type PolicyState string

const (
	expired     PolicyState = "expired"
	notYetValid PolicyState = "not_yet_valid"
	expiring    PolicyState = "expiring"
	failing     PolicyState = "failing" // Its latest edit or refresh failed.
	inForce     PolicyState = "in_force"
)

var byUrgency = []PolicyState{expired, notYetValid, expiring, failing, inForce}

// heldPolicy is a policy that a site holds, and its state at one time.
type heldPolicy struct {
	policycache.Status
	site  *Site
	state PolicyState
}

// policies lists every site's policies, most urgent first. It fetches nothing.
func (g *Gateway) policies(now time.Time) []heldPolicy {
	var all []heldPolicy
	for _, site := range g.Sites() {
		for _, status := range site.Policies.Statuses() {
			all = append(all, heldPolicy{Status: status, site: &site, state: site.stateOf(status, now)})
		}
	}
	slices.SortStableFunc(all, func(a, b heldPolicy) int {
		return cmp.Or(
			cmp.Compare(slices.Index(byUrgency, a.state), slices.Index(byUrgency, b.state)),
			a.Policy.ExpiresAt.Compare(b.Policy.ExpiresAt),
			strings.Compare(a.Policy.Origin, b.Policy.Origin),
			cmp.Compare(bit(a.site.Monitor), bit(b.site.Monitor)),
		)
	})
	return all
}

func (s *Site) stateOf(status policycache.Status, now time.Time) PolicyState {
	p := status.Policy
	notice := expiryNotice
	if s.Source != FromFile {
		// Its publisher may renew it when a third is left, as auto_renew does, so warn later than that.
		notice = min(notice, p.ExpiresAt.Sub(p.IssuedAt)/4)
	}
	switch left := p.ExpiresAt.Sub(now); {
	case left <= 0:
		return expired
	case now.Before(p.IssuedAt):
		return notYetValid
	case left < notice && !s.AutoRenew:
		return expiring
	case status.Err != nil:
		return failing
	}
	return inForce
}

// PolicyHealth describes the policy of one origin.
type PolicyHealth struct {
	Origin      string      `json:"origin"`
	State       PolicyState `json:"state"`
	ID          string      `json:"policy_id"`
	Revision    int64       `json:"revision"`
	IssuedAt    time.Time   `json:"issued_at"`
	ExpiresAt   time.Time   `json:"expires_at"`
	ValidatedAt time.Time   `json:"validated_at,omitzero"`
	Source      Source      `json:"source"`
	Mode        string      `json:"mode"`
	AutoRenew   bool        `json:"auto_renew"`
	Error       string      `json:"error,omitempty"`
}

func (h *heldPolicy) show() PolicyHealth {
	p := h.Policy
	return PolicyHealth{
		Origin:      p.Origin,
		State:       h.state,
		ID:          p.ID,
		Revision:    p.Revision,
		IssuedAt:    p.IssuedAt,
		ExpiresAt:   p.ExpiresAt,
		ValidatedAt: h.Validated.UTC(),
		Source:      h.site.Source,
		Mode:        modeName(h.site.Monitor),
		AutoRenew:   h.site.AutoRenew,
		Error:       showError(h.Err),
	}
}

// Due reports whether something that is done at most once in an interval should
// be done now.
type Due func(key string, every time.Duration) bool

// WarnOfExpiry logs the policies that are not in force, and those that are about to
// expire. The latter are logged daily, and hourly on their last day.
func (g *Gateway) WarnOfExpiry(now time.Time, logger *zap.Logger, due Due) {
	g.fetchUnused(now, due)
	policies := g.policies(now)
	for _, h := range policies[:min(len(policies), maxListedPolicies)] {
		if h.state == failing || h.state == inForce {
			return // The rest are in force too, and their sources log any failure.
		}
		p := h.Policy
		every := time.Hour
		if h.site.Source != FromFile && now.Sub(h.Validated) > policycache.MaxAge && due("refetch "+p.Origin, time.Hour) {
			h.site.refetch(p.Origin) // On a quiet site our copy may be old, so fetch it before warning.
			continue
		}
		if h.state == expiring && p.ExpiresAt.Sub(now) > day {
			every = day
		}
		if due(string(h.state)+" "+p.Origin+" "+p.Digest(), every) {
			h.warn(logger)
		}
	}
}

// fetchUnused fetches each policy URL that no agent has needed yet, so that its expiry is known.
func (g *Gateway) fetchUnused(now time.Time, due Due) {
	if now.Sub(g.since) < policycache.MaxAge || !due("fetch unasked", time.Hour) {
		return
	}
	for _, site := range g.Sites() {
		if site.Source == FromURL && len(site.Policies.Statuses()) == 0 {
			site.refetch("")
		}
	}
}

// refetch starts a fetch and does not wait for it.
func (s *Site) refetch(origin string) {
	_, _ = policycache.Peek(s.Policies, origin) // The result will show in Statuses.
}

func (h *heldPolicy) warn(logger *zap.Logger) {
	p := h.Policy
	remedy := "run `caddy odexa renew` on its file, or turn on auto_renew"
	if h.site.Source != FromFile {
		remedy = "its publisher must issue a new revision"
	}
	logger = logger.With(zap.String("origin", p.Origin), zap.Int64("revision", p.Revision), zap.String("expires_at", p.ExpiresAt.Format(time.RFC3339)))
	switch h.state {
	case expiring:
		logger.Warn("the policy expires soon, and then grants agents nothing: " + remedy)
	case expired:
		logger.Error("the policy has expired, and grants agents nothing: " + remedy)
	case notYetValid:
		logger.Warn("the policy is not in force yet: correct its issued_at, or this machine's clock", zap.String("issued_at", p.IssuedAt.Format(time.RFC3339)))
	}
}
