package main

import (
	"fmt"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func withHeader(requests []request, pairs ...string) []request {
	for _, r := range requests {
		for i := 0; i < len(pairs); i += 2 {
			r.header.Set(pairs[i], strings.ReplaceAll(pairs[i+1], "TARGET", r.target))
		}
	}
	return requests
}

// scaledPolicy has so many tenths of the rules of the largest legal policy.
func scaledPolicy(tenths int) policies.Policy {
	p := policies.Largest(policies.Origin)
	p.Rules = p.Rules[:len(p.Rules)*tenths/10]
	return p
}

func (l *lab) checkTable() {
	asks := func(userAgents []string) []request {
		return withHeader(visits(userAgents), "X-Original-URI", "TARGET", "X-Original-Method", "GET")
	}
	endpoint := func(policy string) string {
		return site("odexa_check " + policy + " {\nfrom nginx\norigin " + policies.Origin + "\n}")
	}
	largest, usual := endpoint("largest.json"), endpoint(l.write("usual.json", scaledPolicy(1).JSON()))
	l.compare(
		contender{"`respond 204`", "", site("respond 204"), asks(searchers), 204, ""},
		contender{"a visitor", "", largest, asks(browsers), 204, ""},
		contender{"a permitted agent, 13 KiB policy", "", usual, asks(searchers), 204, ""},
		contender{"a permitted agent, largest policy", "", largest, asks(searchers), 204, ""},
		contender{"a refusal, 13 KiB policy", "", usual, asks(trainers), 403, ""},
		contender{"a refusal, largest policy", "", largest, asks(trainers), 403, ""},
	)
}

// manyRules returns n rules that every request evaluates, and none of which fires.
func (l *lab) manyRules(n int) string {
	var rules strings.Builder
	for i := range n {
		fmt.Fprintf(&rules, "---\n{oar: '1.0', id: R%d, kind: policy, anchor: tool.pre_invoke, effect: block, requires: {facts: [gateway.client, gateway.path]},\n"+
			" when: 'gateway.client == \"agent\" && starts_with(gateway.path, \"/closed-%d/\")'}\n", i, i)
	}
	return l.write(fmt.Sprint("rules-", n, ".yaml"), rules.String())
}

func (l *lab) ruleTable() {
	proxy := l.proxy()
	l.compare(
		contender{"bare `reverse_proxy`", "", site(proxy), visits(searchers), 200, "Lorem"},
		contender{"both built-in packs, a visitor", "", site(packs, proxy), visits(browsers), 200, "Lorem"},
		contender{"both built-in packs, an agent", "", site(packs, proxy), visits(searchers), 200, "Lorem"},
		contender{"100 rules", "", site("oar "+l.manyRules(100), proxy), visits(searchers), 200, "Lorem"},
		contender{"1,000 rules", "", site("oar "+l.manyRules(1000), proxy), visits(searchers), 200, "Lorem"},
		contender{"10,000 rules", "", site("oar "+l.manyRules(10_000), proxy), visits(searchers), 200, "Lorem"},
	)
}

func siteHost(i int) string { return fmt.Sprintf("s%d.example", i) }

// manySites returns n sites that end in a handler. Governed ones each have a
// policy of their own, and all the same rules.
func (l *lab) manySites(n int, governed bool, handler string) string {
	var sites strings.Builder
	for i := range n {
		var gateway string
		if origin := "https://" + siteHost(i); governed {
			policy := l.write(fmt.Sprint("sites/", i, ".json"), policies.Site(origin).JSON())
			gateway = fmt.Sprintf("odexa %s {\norigin %s\n}\n%s\n", policy, origin, packs)
		}
		fmt.Fprintf(&sites, "http://%s:PORT {\n%s%s\n}\n", siteHost(i), gateway, handler)
	}
	return sites.String()
}

// siteTable has a baseline for each size, since Caddy itself tries sites one by one.
func (l *lab) siteTable() {
	for _, n := range []int{100, 1000} {
		proxy, requests := l.proxy(), visits(searchers)
		for i, r := range requests {
			r.header.Set("Host", siteHost(i%n))
		}
		l.compare(
			contender{fmt.Sprint(n, " sites, bare"), "", l.manySites(n, false, proxy), requests, 200, "Lorem"},
			contender{fmt.Sprint(n, " sites, a policy each and both packs"), "", l.manySites(n, true, proxy), requests, 200, "Lorem"},
		)
		fmt.Println()
	}
}
