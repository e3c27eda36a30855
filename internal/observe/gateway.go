package observe

import (
	"slices"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/ipproof"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// Source says where a site's policies come from.
type Source string

// The sources.
const (
	FromFile     Source = "file"
	FromURL      Source = "url"
	FromUpstream Source = "upstream"
)

// Site is a handler that holds requests to policies.
type Site struct {
	Gate               *gate.Gate
	Policies           policycache.Source
	Source             Source
	Monitor, AutoRenew bool
}

// Gateway is a view of one running config. It is a prometheus.Collector.
type Gateway struct {
	*Recorder
	Crawlers *registry.Registry
	// Sites is a function because handlers are provisioned after the app.
	Sites func() []Site
	// Addresses is nil when no address is verified.
	Addresses *ipproof.Prover
}

// Status is all that the gateway reports of itself. The counts begin at Since.
type Status struct {
	Now            time.Time      `json:"now"`
	Since          time.Time      `json:"since"`
	Totals         Totals         `json:"totals"`
	Timelines      []Timeline     `json:"timelines"`
	Verdicts       []VerdictCount `json:"verdicts"`
	RefusedPaths   []PathCount    `json:"refused_paths"`
	MonitoredPaths []PathCount    `json:"monitored_paths"`
	// Monitoring is set when a site is in monitor mode, or any verdict has been.
	Monitoring    bool                  `json:"monitoring"`
	Rules         []RuleCount           `json:"rules"`
	RuleDecisions map[oar.Effect]uint64 `json:"rule_decisions"`
	Findings      map[string]uint64     `json:"findings"`
	// Policies lists the most urgent policies, and PolicyCount counts them all.
	Policies     []PolicyHealth `json:"policies"`
	PolicyCount  int            `json:"policy_count"`
	AddressLists []AddressList  `json:"address_lists"`
	Recent       []Decision     `json:"recent"`
	Registry     []Crawler      `json:"registry"`
}

// Crawler is an entry of the registry.
type Crawler struct {
	Token    string       `json:"token"`
	Operator string       `json:"operator"`
	Use      registry.Use `json:"use"`
}

// Status reports on the gateway as it is now.
func (g *Gateway) Status(now time.Time) *Status {
	g.Tick(now)
	s := &Status{
		Now:            now.UTC(),
		Since:          g.since.UTC(),
		Verdicts:       g.verdicts.all(),
		RefusedPaths:   g.refusedPaths.top(),
		MonitoredPaths: g.monitoredPaths.top(),
		Rules:          g.rules.byRule(),
		RuleDecisions:  g.rules.decisions.snapshot(),
		Findings:       g.rules.findings.snapshot(),
		Policies:       []PolicyHealth{},
		AddressLists:   g.addressLists(),
		Recent:         g.recent(),
	}
	s.Totals, s.Timelines = g.history.report(now)
	s.Monitoring = slices.ContainsFunc(g.Sites(), func(site Site) bool { return site.Monitor }) ||
		slices.ContainsFunc(s.Verdicts, func(c VerdictCount) bool { return c.Mode == modeName(true) })
	policies := g.policies(now)
	s.PolicyCount = len(policies)
	for _, p := range policies[:min(len(policies), maxListedPolicies)] {
		s.Policies = append(s.Policies, p.show())
	}
	for _, c := range g.Crawlers.All() {
		s.Registry = append(s.Registry, Crawler{Token: c.Token, Operator: c.Operator, Use: c.Use})
	}
	return s
}

// AddressList is the health of a crawler's published addresses.
type AddressList struct {
	URL string `json:"url"`
	// Prefixes is 0, and AgeSeconds means nothing, until the list is loaded.
	Prefixes   int    `json:"prefixes"`
	AgeSeconds int64  `json:"age_seconds"`
	Error      string `json:"error,omitempty"`
}

func (g *Gateway) addressLists() []AddressList {
	lists := []AddressList{}
	if g.Addresses != nil {
		for _, list := range g.Addresses.Status() {
			lists = append(lists, AddressList{
				URL:        showURLs(list.URL),
				Prefixes:   list.Prefixes,
				AgeSeconds: int64(list.Age.Seconds()),
				Error:      showError(list.Err),
			})
		}
	}
	return lists
}
