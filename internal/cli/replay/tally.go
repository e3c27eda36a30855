package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
)

// Clients choose their names and paths, so what is kept of them is bounded.
// Past a limit, requests are still counted, under others.
const (
	maxAgents   = 500
	maxGroups   = 10_000
	maxExamples = 3
	maxText     = 200

	// others stands for the agents, directories or reasons past a limit.
	others = "(others)"
	// unnamed stands for agents that are known only by a header.
	unnamed = "(unnamed)"
)

// Report is what enforcing the policy would have done. Its lists have the most requests first.
type Report struct {
	// Requests counts those that were judged: visitors' and agents'.
	Requests int `json:"requests"`
	Visitors int `json:"visitors"`
	Refused  int `json:"refused"`

	Agents []*Agent `json:"agents"`
	// Refusals has the policy's refusals, by agent, outcome and top-level directory.
	Refusals []*Group `json:"refusals"`
	// RejectedURLs has the requests whose URL the core rejects, whatever the policy, by reason.
	RejectedURLs []*Group `json:"rejected_urls"`
	// OrdinaryRejected counts those of them that `unsupported_urls parent` would judge.
	OrdinaryRejected int `json:"ordinary_rejected"`

	OtherHosts     int    `json:"other_hosts"`
	FirstOtherHost string `json:"first_other_host,omitempty"`
	// OtherEntries counts the lines that record no request.
	OtherEntries   int    `json:"other_entries"`
	Malformed      int    `json:"malformed"`
	FirstMalformed string `json:"first_malformed,omitempty"`
}

// Agent is the tally of one crawler. Its requests were forwarded, refused or rejected.
type Agent struct {
	Name string `json:"agent"`
	// Use is empty for an agent that is not in the registry.
	Use          registry.Use `json:"use,omitempty"`
	Requests     int          `json:"requests"`
	Forwarded    int          `json:"forwarded"`
	Refused      int          `json:"refused"`
	RejectedURLs int          `json:"rejected_urls"`
}

// Group is a set of requests that were refused alike.
type Group struct {
	Cause
	Requests int      `json:"requests"`
	Examples []string `json:"examples"`
}

// Cause is what a group's requests have in common.
type Cause struct {
	Agent     string       `json:"agent,omitempty"`
	Outcome   gate.Outcome `json:"outcome"`
	Status    int          `json:"status"`
	Directory string       `json:"directory,omitempty"`
	Reason    string       `json:"reason,omitempty"`
}

// tally is a Report whose lists are still maps.
type tally struct {
	Report
	agents             map[string]*Agent
	refusals, rejected groups
}

type groups map[Cause]*Group

func newTally() tally {
	return tally{agents: map[string]*Agent{}, refusals: groups{}, rejected: groups{}}
}

func (t *tally) malformed(name string, line int, fault error) {
	t.Malformed++
	if t.Malformed == 1 {
		t.FirstMalformed = fmt.Sprintf("%s, line %d: %v", name, line, fault)
	}
}

func (t *tally) otherHost(host string) {
	t.OtherHosts++
	if t.OtherHosts == 1 {
		t.FirstOtherHost = clip(host)
	}
}

// add counts an agent's request.
func (t *tally) add(client *identity.Client, raw string, v *gate.Verdict) {
	agent := t.agent(cmp.Or(client.Name, unnamed))
	agent.Requests++
	if client.Crawler != nil && agent.Name != others {
		agent.Use = client.Crawler.Use
	}
	switch {
	case !v.Refused():
		agent.Forwarded++
		return
	case v.RejectedURL:
		agent.RejectedURLs++
		t.rejected.add(Cause{Outcome: v.Outcome, Status: v.Status, Reason: clip(v.Detail)}, raw)
	default:
		agent.Refused++
		t.refusals.add(Cause{Agent: agent.Name, Outcome: v.Outcome, Status: v.Status, Directory: topDirectory(raw)}, raw)
	}
	t.Refused++
}

func (t *tally) agent(name string) *Agent {
	name = clip(name)
	if t.agents[name] == nil && len(t.agents) >= maxAgents {
		name = others
	}
	agent := t.agents[name]
	if agent == nil {
		agent = &Agent{Name: strings.Clone(name)}
		t.agents[agent.Name] = agent
	}
	return agent
}

func (all groups) add(cause Cause, target string) {
	group := all[cause]
	if group == nil && len(all) >= maxGroups {
		cause.Directory = others
		cause.Reason = ""
		group = all[cause]
	}
	if group == nil {
		// Copies let go of the long line that these were cut from.
		cause.Directory = strings.Clone(cause.Directory)
		cause.Reason = strings.Clone(cause.Reason)
		group = &Group{Cause: cause}
		all[cause] = group
	}
	group.Requests++
	if len(group.Examples) < maxExamples && !slices.Contains(group.Examples, clip(target)) {
		group.Examples = append(group.Examples, strings.Clone(clip(target)))
	}
}

func clip(text string) string { return text[:min(len(text), maxText)] }

// topDirectory returns "/a/" for "/a/b/c", and "/" for "/a".
func topDirectory(target string) string {
	if end := strings.IndexAny(target[1:], "/?") + 1; end > 0 && target[end] == '/' {
		return clip(target[:end+1])
	}
	return "/"
}

func (all groups) sorted() []*Group {
	list := slices.AppendSeq([]*Group{}, maps.Values(all))
	slices.SortFunc(list, func(a, b *Group) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Directory, b.Directory),
			cmp.Compare(a.Outcome, b.Outcome), a.Status-b.Status, cmp.Compare(a.Reason, b.Reason))
	})
	return list
}

// Report returns the tally of the logs read so far.
func (r *Replay) Report() Report {
	report := r.tally.Report
	report.Refusals = r.tally.refusals.sorted()
	report.RejectedURLs = r.tally.rejected.sorted()
	report.Agents = slices.AppendSeq([]*Agent{}, maps.Values(r.tally.agents))
	slices.SortFunc(report.Agents, func(a, b *Agent) int { return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Name, b.Name)) })
	return report
}
