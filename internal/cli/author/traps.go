package author

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// expiryNotice is how long before its end a policy is worth a warning: time for a monthly check to see it.
const expiryNotice = 31 * 24 * time.Hour

// The codes of the warnings. `odexa init` passes on those of SearchRefused.
const (
	SearchRefused   = "search_refused"
	nearExpiry      = "near_expiry"
	expired         = "expired"
	notYetValid     = "not_yet_valid"
	unsupportedDuty = "unsupported_duty"
	beatenPermit    = "beaten_permit"
	queryEscapes    = "query_escapes"
	slashEscapes    = "slash_escapes"
	twinClosed      = "twin_closed"
	givenAway       = "given_away"
)

func (c *checker) warn(code, message, fix string) {
	c.warnings = append(c.warnings, Warning{code, message, fix})
}

// some lists the first few of a list that may be long.
func some(words []string) string {
	const shown = 4
	if len(words) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:shown], ", "), len(words)-shown)
	}
	return strings.Join(words, ", ")
}

// checkSearch warns where search engines are refused although no rule says so.
// It also warns when they are refused the whole site, for whatever reason.
func (c *checker) checkSearch() {
	googlebot := c.client(leadingSearchEngine)
	var refused, withQuery []string
	var outcome string
	for _, place := range survey.Places(c.Policy) {
		v := c.Get(googlebot, place.Sample)
		accidental := v.Outcome == "no_grant" || v.Outcome == "unsupported"
		if v.Refused() && (accidental || place.Path == "/") {
			refused = append(refused, place.Path)
			outcome = string(v.Outcome)
		} else if !v.Refused() && place.Prefix && c.Get(googlebot, place.Sample+"?").Outcome == "no_grant" {
			withQuery = append(withQuery, place.Path)
		}
	}
	if refused != nil {
		c.warn(SearchRefused,
			fmt.Sprintf("search engines such as Googlebot are refused (%s) under %s, so those pages would drop out of search", outcome, some(slices.Compact(refused))),
			"permit the actions retrieve and store for the purpose search_indexing there, with no obligations and no other rule against it")
	}
	if withQuery != nil {
		c.warn(SearchRefused,
			"search engines such as Googlebot are refused every URL with a query, such as ?page=2 or a style sheet's ?v=3, under "+some(withQuery),
			`set "query": "any" in the selectors that search_indexing is permitted on`)
	}
}

func (c *checker) checkDates(now time.Time) {
	const renew = "run `caddy odexa renew`, or turn on auto_renew"
	end := c.Policy.ExpiresAt.Format(odexa.TimeLayout)
	switch left := c.Policy.ExpiresAt.Sub(now); {
	case left <= 0:
		c.warn(expired, "the policy expired at "+end+": every crawler gets 503, and the table shows what it got before", renew)
	case now.Before(c.Policy.IssuedAt):
		c.warn(notYetValid, "the policy is not valid before "+c.Policy.IssuedAt.Format(odexa.TimeLayout)+": until then every crawler gets 503",
			"set issued_at to a time that has passed; it is in UTC")
	case left <= expiryNotice:
		c.warn(nearExpiry, fmt.Sprintf("the policy expires in %s, at %s; from then on every crawler gets 503", roughly(left), end),
			"run `caddy odexa renew --days 365`, or turn on auto_renew")
	}
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	if d < 2*day {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%d days", d.Round(day)/day)
}

func (c *checker) checkRule(rule *odexa.Rule) {
	var selectors []odexa.Selector
	for _, id := range rule.ResourceIDs {
		selectors = append(selectors, c.resources[id].Selectors...)
	}
	if rule.Effect != odexa.Prohibit {
		c.checkDuties(rule)
		c.checkBeaten(rule)
	}
	if rule.Effect != odexa.Permit {
		c.checkQueries(rule, selectors)
		c.checkSlashes(rule, selectors)
	}
	if rule.Effect == odexa.RequireAgreement {
		c.checkGivenAway(rule, selectors)
	}
}

// checkDuties warns of obligations that would turn known crawlers away, as no built-in one declares any.
func (c *checker) checkDuties(rule *odexa.Rule) {
	var unsupported odexa.Duties
	for _, obligation := range rule.Obligations {
		unsupported |= obligation.Type &^ c.Gate.Assumed
	}
	if c.checkRetention(rule) {
		unsupported &^= odexa.Retention
	}
	if unsupported == 0 {
		return
	}
	who := "a client that does not is refused"
	affected := c.crawlersUnder(rule.Actions, rule.Purposes, func(op odexa.Operation) bool { return unsupported&^op.Supported != 0 })
	if affected != nil {
		who = some(affected) + " would be refused"
	}
	c.warn(unsupportedDuty,
		fmt.Sprintf("rule %q has a duty that no built-in crawler declares support for (%s), so %s as unsupported", rule.ID, unsupported, who),
		fmt.Sprintf("remove the obligation, or credit known crawlers with it: `assume_obligations %s` in the Caddyfile", unsupported))
}

// checkRetention warns of a retention that the rule's own uses cannot honour, and
// reports whether it did. No option credits a crawler with such a duty.
func (c *checker) checkRetention(rule *odexa.Rule) bool {
	breaks := func(op odexa.Operation) bool {
		return slices.ContainsFunc(rule.Obligations, func(o odexa.Obligation) bool { return gate.Contradicts(op, o) })
	}
	if !breaks(odexa.Operation{Actions: odexa.AllActions, Purposes: odexa.AllPurposes}) {
		return false // The rule has no retention.
	}
	purposes := c.purposesInEffect(rule)
	affected := c.crawlersUnder(rule.Actions, purposes, breaks)
	if affected == nil && !breaks(odexa.Operation{Actions: odexa.Retrieve, Purposes: purposes}) {
		return false
	}
	who := "known crawlers"
	if affected != nil {
		who = some(affected)
	}
	c.warn(unsupportedDuty,
		fmt.Sprintf("rule %q sets a retention that its use cannot honour, since training cannot be undone and max_seconds 0 allows no stored copy "+
			"(Odexa §5), so %s would be refused as unsupported, whatever the Caddyfile says", rule.ID, who),
		"remove the retention, or keep it in a rule of its own for the uses that can honour it; to refuse a use, prohibit it")
	return true
}

// purposesInEffect returns a rule's purposes, less those that a prohibition beats on all its resources.
func (c *checker) purposesInEffect(rule *odexa.Rule) odexa.Purposes {
	var purposes odexa.Purposes
	for purpose := range survey.EachPurpose(rule.Purposes) {
		if slices.ContainsFunc(rule.ResourceIDs, func(id string) bool { return c.prohibiting(c.resources[id], rule.Actions, purpose) == nil }) {
			purposes |= purpose
		}
	}
	return purposes
}

// crawlersUnder lists the reported crawlers that have an operation which shares an
// action and a purpose with the given ones, and for which matches is true.
func (c *checker) crawlersUnder(actions odexa.Actions, purposes odexa.Purposes, matches func(odexa.Operation) bool) []string {
	applies := func(op odexa.Operation) bool {
		return op.Actions&actions != 0 && op.Purposes&purposes != 0 && matches(op)
	}
	var tokens []string
	// Going backwards puts the crawlers that have only this use ahead of those with several.
	for _, token := range slices.Backward(c.tokens) {
		crawler := c.crawlers.Lookup(token)
		if crawler != nil && !crawler.ControlOnly && slices.ContainsFunc(crawler.Operations, applies) {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// checkBeaten warns of a grant that a prohibition beats on all of a resource (Odexa §4, step 3).
func (c *checker) checkBeaten(rule *odexa.Rule) {
	var resources, winners []string
	var lost odexa.Purposes
	for _, id := range rule.ResourceIDs {
		for purpose := range survey.EachPurpose(rule.Purposes) {
			if ids := c.prohibiting(c.resources[id], rule.Actions, purpose); ids != nil {
				resources = append(resources, id)
				winners = append(winners, ids...)
				lost |= purpose
			}
		}
	}
	if resources != nil {
		slices.Sort(winners)
		c.warn(beatenPermit,
			fmt.Sprintf("rule %q never takes effect for %s on %s: the prohibition in %s always beats it, however narrow it is",
				rule.ID, lost, some(slices.Compact(resources)), some(slices.Compact(winners))),
			"narrow the prohibition so that it leaves these out, or remove what it beats from the rule")
	}
}

// prohibiting returns the rules that prohibit a use at every URL of a resource, or nil if some URL is spared.
func (c *checker) prohibiting(resource *odexa.Resource, actions odexa.Actions, purpose odexa.Purposes) (ids []string) {
	if actions&odexa.Retrieve != 0 {
		actions = odexa.Retrieve // The other actions are of no use without it.
	}
	for _, selector := range resource.Selectors {
		target := c.sample(selector)
		if selector.AnyQuery {
			target += "?" // A prohibition that matches this matches the URL without a query too.
		}
		d := c.evaluate(target, actions, purpose)
		for action := range d.Operation.Tuples() {
			if d.Tuple(action, purpose).Outcome != odexa.Prohibit {
				return nil
			}
		}
		for rule := range d.Rules() {
			if rule.Effect == odexa.Prohibit && !slices.Contains(ids, rule.ID) {
				ids = append(ids, rule.ID)
			}
		}
	}
	return ids
}

// escapes reports whether some tuple that a rule restricts fares better at a target.
func (c *checker) escapes(rule *odexa.Rule, target string) bool {
	d := c.evaluate(target, rule.Actions, rule.Purposes)
	for action, purpose := range d.Operation.Tuples() {
		if outcome := d.Tuple(action, purpose).Outcome; outcome > max(rule.Effect, odexa.Unsupported) {
			return true
		}
	}
	return false
}

// checkQueries warns when adding a query to a URL takes it out of a restriction.
func (c *checker) checkQueries(rule *odexa.Rule, selectors []odexa.Selector) {
	var escaping []string
	for _, s := range selectors {
		if !s.AnyQuery && c.escapes(rule, c.sample(s)+"?") {
			escaping = append(escaping, s.Path+"?x")
		}
	}
	if escaping != nil {
		c.warn(queryEscapes, fmt.Sprintf("a query escapes rule %q: another rule grants %s", rule.ID, some(escaping)),
			`set "query": "any" in its selectors`)
	}
}

// checkSlashes warns when adding or removing a trailing slash takes a URL out of a restriction.
func (c *checker) checkSlashes(rule *odexa.Rule, selectors []odexa.Selector) {
	var escaping []string
	var missing []odexa.Selector
	for _, s := range selectors {
		other := odexa.Selector{Path: strings.TrimSuffix(s.Path, "/"), AnyQuery: true}
		if other.Path == s.Path {
			other.Path += "/"
			other.Prefix = true
		}
		isFile := other.Prefix && path.Ext(s.Path) != ""
		// An exact selector says that the other spelling is meant to be a page of its own.
		isNamed := c.Policy.Names(odexa.URL{Origin: c.Policy.Origin, Path: other.Path})
		if other.Path != "" && !isFile && !isNamed && c.escapes(rule, other.Path) {
			escaping = append(escaping, other.Path)
			missing = append(missing, other)
		}
	}
	if escaping != nil {
		c.warn(slashEscapes,
			fmt.Sprintf("a trailing slash, left off or added, escapes rule %q: the policy grants %s. This gateway refuses that as a twin, "+
				"but a crawler that reads the policy takes it as permitted", rule.ID, some(escaping)),
			fmt.Sprint("add a selector for each, such as ", writeSelector(missing[0]),
				"; or, to open one that is a page of its own, name it with an exact selector in a resource that is permitted"))
	}
}

// checkGivenAway warns when a wider permit lets crawlers fetch, for some other
// purpose, what an agreement rule sells. A permit that names the same path is
// taken to be deliberate, unless it is for redistribution.
func (c *checker) checkGivenAway(rule *odexa.Rule, selectors []odexa.Selector) {
	var paths, permits []string
	var free odexa.Purposes
	for _, s := range selectors {
		for purpose := range survey.EachPurpose(odexa.AllPurposes) {
			d := c.evaluate(c.sample(s), odexa.Retrieve, purpose)
			if d.Outcome != odexa.Permit {
				continue
			}
			var wider []string
			for permit := range d.Rules() {
				if purpose != odexa.Redistribution && c.namesPath(permit, s.Path) {
					wider = nil
					break
				}
				wider = append(wider, permit.ID)
			}
			if wider != nil {
				paths = append(paths, s.Path)
				permits = append(permits, wider...)
				free |= purpose
			}
		}
	}
	if paths != nil {
		slices.Sort(permits)
		c.warn(givenAway,
			fmt.Sprintf("rule %q asks for an agreement on %s, but the broad permit in %s gives the same content away for %s",
				rule.ID, some(slices.Compact(paths)), some(slices.Compact(permits)), free),
			"add retrieve and those purposes to the agreement rule; or, if they are meant to be free, add its resource to the permit")
	}
}

func (c *checker) namesPath(rule *odexa.Rule, path string) bool {
	return slices.ContainsFunc(rule.ResourceIDs, func(id string) bool {
		return slices.ContainsFunc(c.resources[id].Selectors, func(s odexa.Selector) bool { return s.Path == path })
	})
}
