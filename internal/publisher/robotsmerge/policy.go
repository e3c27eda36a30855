package robotsmerge

import (
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// access says whether a place is open to a crawler, without a query and with one.
type access struct{ plain, query bool }

func anyOpen(all []access) bool {
	return slices.ContainsFunc(all, func(a access) bool { return a.plain || a.query })
}

// accessOf returns a client's access to each place.
func (m *merger) accessOf(client *identity.Client) []access {
	all := make([]access, len(m.places))
	for i, place := range m.places {
		plain := m.judge.Passes(client, place.Sample)
		// robots.txt cannot close only those URLs of a directory that have no query.
		all[i] = access{plain, (plain || !place.Prefix) && m.judge.Passes(client, place.Sample+"?")}
	}
	return all
}

// limits says where a place differs from the directory around it.
func (m *merger) limits(all []access) []limit {
	type directory struct {
		path string
		access
	}
	var limits []limit
	around := []directory{{"", access{true, true}}}
	for i, place := range m.places {
		for !strings.HasPrefix(place.Path, around[len(around)-1].path) {
			around = around[:len(around)-1]
		}
		here, outer, literal := all[i], around[len(around)-1].access, robots.Literal(place.Path)
		if !place.Prefix {
			if here.plain != outer.plain {
				limits = append(limits, limit{robots.Pattern{Path: literal.Path, Anchored: true}, here.plain})
			}
			if here.query != outer.query {
				limits = append(limits, limit{robots.Literal(place.Path + "?"), here.query})
			}
			continue
		}
		around = append(around, directory{place.Path, here})
		if here.plain != outer.plain || here.query && !outer.query {
			limits, outer.query = append(limits, limit{literal, here.plain}), here.plain
		}
		if here.query != outer.query {
			limits = append(limits, limit{robots.Pattern{Path: literal.Path + "*?"}, false})
		}
	}
	return limits
}

// categories are those of Content-Signal. Each is wider than an Odexa purpose,
// so a yes needs all that the category allows, and a no that none of it is on offer.
var categories = []struct {
	label       string
	purposes    odexa.Purposes
	least, most odexa.Actions
}{
	{"search", robots.Search, odexa.Retrieve | odexa.Store, odexa.Retrieve | odexa.Store},
	{"ai-input", robots.AIInput, odexa.Retrieve, odexa.Retrieve | odexa.Transform},
	{"ai-train", robots.Training, odexa.Retrieve | odexa.Transform, odexa.Retrieve | odexa.Store | odexa.Transform},
}

// signal returns the Content-Signal line that holds for every URL which a group
// with this access leaves open, or nothing. With none open it is for the
// whole site. Sites holds the site's groups that the line will join.
func (m *merger) signal(all []access, sites ...*robots.Agent) string {
	whole := !anyOpen(all)
	var targets []string
	for i, place := range m.places {
		if whole || all[i].plain {
			targets = append(targets, place.Sample)
		}
		if whole || all[i].query {
			targets = append(targets, place.Sample+"?")
		}
	}
	// Our yes must not contradict the site's no, nor a Disallow of everything.
	var withheld odexa.Purposes
	for _, site := range sites {
		for signal := range site.Signals() {
			withheld |= signal.No
		}
	}
	if whole && all != nil || closesAll(sites[0]) {
		withheld = odexa.AllPurposes
	}
	var statements []string
	for _, c := range categories {
		free := survey.Declaring(odexa.Operation{Actions: c.most, Purposes: c.purposes})
		if withheld&c.purposes == 0 && !slices.ContainsFunc(targets, func(t string) bool { return !m.judge.Passes(free, t) }) {
			statements = append(statements, c.label+"=yes")
		} else if m.refuses(odexa.Operation{Actions: c.least, Purposes: c.purposes}, targets) {
			statements = append(statements, c.label+"=no")
		}
	}
	if statements == nil {
		return ""
	}
	return "Content-Signal: " + strings.Join(statements, ", ") + "\n"
}

// refuses reports whether one of op's purposes is prohibited at some target, and
// none is granted at any, even under an agreement. no_grant alone is silence (Odexa §4).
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
