package robotsmerge

import (
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// categories are those of Content-Signal. Each is wider than an Odexa purpose.
// So "yes" needs a permit for every action that the category could involve, and
// "no" needs a refusal of even the fewest.
var categories = []struct {
	label        string
	purposes     odexa.Purposes
	fewest, most odexa.Actions
}{
	{"search", robots.Search, odexa.Retrieve | odexa.Store, odexa.Retrieve | odexa.Store},
	{"ai-input", robots.AIInput, odexa.Retrieve, odexa.Retrieve | odexa.Transform},
	{"ai-train", robots.Training, odexa.Retrieve | odexa.Transform, odexa.Retrieve | odexa.Store | odexa.Transform},
}

// signal returns the Content-Signal line that is true of every URL which a group
// with this access leaves open, or nothing if there is none. If access is nil, or
// leaves nothing open, the line speaks of the whole site. Sites holds the site's
// own groups that the line will be merged with.
func (m *merger) signal(all []access, sites ...*robots.Agent) string {
	wholeSite := !anyOpen(all)
	var targets []string
	for i, place := range m.places {
		if wholeSite || all[i].plain {
			targets = append(targets, place.Sample)
		}
		if wholeSite || all[i].query {
			targets = append(targets, place.Sample+"?")
		}
	}
	// Our "yes" must contradict neither the site's "no" nor a Disallow of everything.
	var withheld odexa.Purposes
	for _, site := range sites {
		for signal := range site.Signals() {
			withheld |= signal.No
		}
	}
	if wholeSite && all != nil || closesAll(sites[0]) {
		withheld = odexa.AllPurposes
	}
	var statements []string
	for _, c := range categories {
		switch {
		case withheld&c.purposes == 0 && m.permits(odexa.Operation{Actions: c.most, Purposes: c.purposes}, targets):
			statements = append(statements, c.label+"=yes")
		case m.refuses(odexa.Operation{Actions: c.fewest, Purposes: c.purposes}, targets):
			statements = append(statements, c.label+"=no")
		}
	}
	if statements == nil {
		return ""
	}
	return "Content-Signal: " + strings.Join(statements, ", ") + "\n"
}

// permits reports whether an operation is permitted, without obligations, at every target.
func (m *merger) permits(op odexa.Operation, targets []string) bool {
	client := survey.Declaring(op)
	return !slices.ContainsFunc(targets, func(target string) bool { return !m.judge.Passes(client, target) })
}

// refuses reports whether one of op's purposes is prohibited at some target, and
// none is granted at any, even under an agreement. A no_grant alone is not a
// refusal: it only means that the policy is silent (Odexa §4).
func (m *merger) refuses(op odexa.Operation, targets []string) (prohibited bool) {
	for purpose := range survey.EachPurpose(op.Purposes) {
		client := survey.Declaring(odexa.Operation{Actions: op.Actions, Purposes: purpose})
		for _, target := range targets {
			for _, d := range m.judge.Get(client, target).Decisions {
				if d.Outcome > odexa.NoGrant {
					return false
				}
				prohibited = prohibited || d.Outcome == odexa.Prohibit
			}
		}
	}
	return prohibited
}

// signalGroup returns a group that has only a Content-Signal line, for * and for
// the tokens that keep the site's own groups. Crawlers merge it with those groups
// (RFC 9309 §2.2.1).
func (m *merger) signalGroup(replaced []string) string {
	head := "\nUser-agent: *\n"
	var names strings.Builder
	sites := []*robots.Agent{m.site.Agent()}
	for _, token := range m.site.Tokens() {
		agent := m.site.Agent(token)
		isReplaced := slices.ContainsFunc(replaced, func(t string) bool { return strings.EqualFold(t, token) })
		if token != robots.AnyAgent && !isReplaced && !closesAll(agent) {
			names.WriteString(agent.Line.Standard + "\n")
			sites = append(sites, agent)
		}
	}
	signal := m.signal(nil, sites...)
	if signal == "" {
		return ""
	}
	return head + names.String() + signal
}
