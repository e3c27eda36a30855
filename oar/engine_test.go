package oar

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

func TestDecisions(t *testing.T) {
	const raises, redacts = "when: 1 / 0 == 0, ", "effect: transform, transform: {action: redact, target: secret_matches}"
	roles := facts{"principal_roles": Strings([]string{"dev", "ops"}), "tool": String("read")}
	for name, c := range map[string]struct {
		rules []string
		facts facts
		want  string
	}{
		"precedence":           {[]string{"A", "B effect: nudge", "C " + redacts, "D effect: allow"}, nil, "transform C [A:fired B:fired C:fired D:fired]"},
		"allow is no decision": {[]string{"A effect: allow"}, nil, "none [A:fired]"},
		"block short-circuits": {[]string{"A " + redacts, "B effect: block", "C"}, nil, "block B [A:fired B:fired]"},
		"kind, then code point": {[]string{"A kind: invariant", "B namespace: a", "Z", "Z_A", "ZA", "Y kind: schema"}, nil,
			"warn Y [Y:fired Z:fired ZA:fired Z_A:fired a/B:fired A:fired]"},
		"off and other anchors": {[]string{"A enforcement: 'off'", "B anchor: native", "C selector: {}"}, nil, "warn C [C:fired]"},
		"monitor": {[]string{"A enforcement: monitor, effect: block, overrides: [D]", "B " + raises + "enforcement: monitor", "C enforcement: monitor, when: 'false'", "D"},
			nil, "warn D [A:monitored_fired B:monitored_errored C:monitored_passed D:fired]"},
		"a list selects by any member":               {[]string{"A selector: {principal_roles: [ops, x]}", "B selector: {principal_roles: [x]}"}, roles, "warn A [A:fired]"},
		"an empty list selects nothing":              {[]string{"A selector: {principal_roles: [ops]}"}, nil, "none []"},
		"a long clause":                              {[]string{"A selector: {tool: [a, b, c, d, e, f, g, h, read]}", "B selector: {tool: [a, b, c, d, e, f, g, h, i]}"}, roles, "warn A [A:fired]"},
		"a failing clause":                           {[]string{"A selector: {tool: [x]}"}, facts{"tool": Int(1)}, "block A [A:errored]"},
		"a failing clause beside one that rules out": {[]string{"A selector: {tool: [x], principal: [x]}", "B selector: {tool: []}"}, facts{"tool": failing}, "none []"},
		"a failing scope":                            {[]string{"A counter_scope: tool, on_fire: [increment_counter]"}, facts{"tool": Int(1)}, "block A [A:errored]"},
		"a failing function":                         {[]string{"A when: h.f('x') == ''"}, facts{"h.f(x)": Bool(false)}, "block A [A:errored]"},
		"a failing target":                           {[]string{"A " + redacts}, facts{"secret_matches": Strings(nil)}, "block A [A:errored]"},
		"an inverted span":                           {[]string{"A " + redacts}, facts{"secret_matches": spans(2, 1)}, "block A [A:errored]"},
		"a negative span":                            {[]string{"A " + redacts}, facts{"secret_matches": spans(-1, 1)}, "block A [A:errored]"},
		"a fractional span":                          {[]string{"A " + redacts}, facts{"secret_matches": Records([]map[string]any{{"start": 0.5, "end": 2}})}, "block A [A:errored]"},
		"a far span":                                 {[]string{"A " + redacts}, facts{"secret_matches": Records([]map[string]any{{"start": 0, "end": 1e30}})}, "transform A [A:fired]"},
		"NaN":                                        {[]string{"A when: h.d > 0.5"}, facts{"h.d": Double(math.NaN())}, "block A [A:errored]"},
		"no coercion":                                {[]string{"A when: h.d > 0.5"}, facts{"h.d": Int(1)}, "block A [A:errored]"},
		"fail_open does not suppress":                {[]string{"A " + raises + "on_error: fail_open, overrides: [B]", "B"}, nil, "warn B [A:errored B:fired]"},
		"a substitute that is off":                   {[]string{"A " + raises + "on_error: x/S", "B", "S namespace: x, enforcement: 'off'"}, nil, "block x/S [A:errored]"},
		"suppression does not transit":               {[]string{"A", "B overrides: [A]", "C overrides: [B]"}, nil, "warn C [C:fired B:suppressed A:fired]"},
		"an unselected target":                       {[]string{"A selector: {tool: [x]}", "B overrides: [A]"}, nil, "warn B [B:fired]"},
		"suppressed past a block":                    {[]string{"A enforcement: monitor", "B effect: block, overrides: [A]", "C"}, nil, "block B [B:fired A:suppressed]"},
		"the anchor fact is core":                    {[]string{"A when: anchor == 'tool.pre_invoke'"}, nil, "warn A [A:fired]"},
	} {
		t.Run(name, func(t *testing.T) {
			newRig(t, c.rules...).expect(&subject{facts: c.facts}, c.want)
		})
	}
}

func TestAdvisoriesAndCopy(t *testing.T) {
	r := newRig(t, "A copy: {what: lost}", "B effect: nudge, copy: {what: '{{ tool }}', fix: ''}", "C", "D effect: nudge")
	result := r.expect(&subject{facts: facts{"tool": String("{{ principal }}")}}, "nudge B [A:fired B:fired C:fired D:fired]")
	same(t, result.Copy, "map[fix: what:{{ principal }}]")
	if a := result.Advisories; len(a) != 2 || a[0].Rule.ID != "B" || a[0].Copy["what"] == "" || a[1].Rule.ID != "D" || a[1].Copy != nil {
		t.Errorf("advisories: %v", a)
	}
}

func TestErrorBlocksCarryTheirCause(t *testing.T) {
	for _, c := range []struct {
		rules      []string
		want, copy string
	}{
		{[]string{"A when: tool == '', copy: {what: '{{ h.n }}'}"}, "block A [A:errored]", "map[what:0]"},
		{[]string{"A copy: {title: constant, what: '{{ tool }}'}"}, "block A [A:errored]", "map[]"},
		{[]string{"A " + scans + "copy: {what: '{% if secret_matches %}x{% endif %}'}"}, "block A [A:errored]", "map[]"},
		{[]string{"A when: tool == '', on_error: S", "S anchor: native, copy: {what: '{{ fire_count }}'}"}, "block S [A:errored]", "map[what:0]"},
		{[]string{"A when: tool == '', on_error: S", "S on_error: fail_open, copy: {what: '{{ tool }}'}"}, "block S [A:errored]", "map[]"},
	} {
		result := newRig(t, c.rules...).expect(&subject{facts: facts{"tool": failing}}, c.want)
		same(t, result.Copy, c.copy)
		if result.Failed.ID != "A" || !errors.Is(result.Cause, errProvider) || !errors.Is(result.Trace[0].Err, errProvider) {
			t.Errorf("%v: failed %v, cause %v", c.rules, result.Failed, result.Cause)
		}
	}
	if result := newRig(t, "A effect: block").expect(&subject{}, "block A [A:fired]"); result.Failed != nil || result.Cause != nil {
		t.Errorf("a fired block has the cause %v", result.Cause)
	}
}

func TestHostCanMakeEveryRuleFailOpen(t *testing.T) {
	p := testProviders()
	p.FailOpen = func(s *subject) bool { return s.session == "exempt" }
	engine, err := NewEngine(mustLoad(t, "A when: 1 / 0 == 0", "B when: 1 / 0 == 0, on_error: C", "C effect: nudge"), p, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := rig{Engine: engine, tb: t}
	r.expect(&subject{}, "block A [A:errored]")
	r.expect(&subject{session: "exempt"}, "nudge C [A:errored B:errored C:fired]")
}

func TestFactsAreLazyAndRemembered(t *testing.T) {
	r := newRig(t,
		"A when: h.n == 1 && principal == ''",
		"B when: h.n == 0 && h.f('x') == h.f(tool) && h.f(tool) == h.f('y')",
		"C selector: {tool: [other]}, when: policy_denied",
		"D "+scans+"selector: {tool: [other]}",
		"E when: 'false', copy: {what: '{{ session_posture }}'}")
	for range 2 {
		s := &subject{facts: facts{"tool": String("x")}}
		r.expect(s, "warn B [A:passed B:fired E:passed]")
		same(t, s.asked, "[tool h.n h.f(x) h.f(y)]")
	}
}

func TestDetectorFactsAreLocal(t *testing.T) {
	const found = `when: "size(secret_matches) == 1 && 'type' in secret_matches[0] && moderation_score('hate') > 0.5"`
	r := newRig(t, "A when: size(secret_matches) > 0", "B "+scans+found,
		"C kind: detector, detector: {ref: 'detector://quiet'}, "+found,
		"D "+scans+"selector: {moderation_categories: [hate]}, when: moderation_score(tool + 'hate') == 0.9",
		"E "+scans+"selector: {moderation_categories: [spam]}")
	s := &subject{detected: func(o *Observations) error {
		o.Report([]detect.Profile{detect.Secrets, detect.Moderation},
			detect.Findings{Spans: []detect.Span{{}}, Moderation: map[string]float64{"hate": 0.9}})
		return nil
	}}
	if n := len(r.Selected(nil, "before", s)); n != 5 || len(s.asked) != 0 {
		t.Errorf("Selected gave %d rules and asked for %v", n, s.asked)
	}
	r.expect(s, "warn B [A:passed B:fired C:passed D:fired]")
	same(t, s.asked, "[scan secret_matches tool]")
	r.expect(&subject{}, "block B [A:passed B:errored]")
}

func TestSelected(t *testing.T) {
	r := newRig(t, "A selector: {tool: [x]}", "B selector: {tool: [y]}", "C selector: {principal: [p]}", "D anchor: native")
	got := r.Selected(nil, "before", &subject{facts: facts{"tool": String("x"), "principal": failing}})
	if len(got) != 2 || got[0].ID != "A" || got[1].ID != "C" || len(r.set.At("before")) != 3 || r.set.At("nowhere") != nil {
		t.Errorf("selected %v", got)
	}
	if err := r.Evaluate(t.Context(), ToolPreInvoke, &subject{}, &Result{}); !errors.Is(err, ErrUnknownAnchor) {
		t.Errorf("an anchor that is not local: %v", err)
	}
}

// The order must be the one that OAR-EVAL-18's own wording produces.
func TestOrderFollowsTheStatedAlgorithm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 18))
	for range 300 {
		rank := random.Perm(9)
		suppressors := map[string][]string{}
		var lines, remaining, want []string
		for i := range rank {
			id, targets, selector := fmt.Sprint("R", i), []string{}, "{tool: [x]}"
			for j := range rank {
				if rank[i] < rank[j] && random.IntN(4) == 0 {
					target := fmt.Sprint("R", j)
					targets, suppressors[target] = append(targets, target), append(suppressors[target], id)
				}
			}
			if random.IntN(5) > 0 {
				selector, remaining = "{}", append(remaining, id)
			}
			lines = append(lines, fmt.Sprintf("%s when: 'false', selector: %s, overrides: [%s]", id, selector, strings.Join(targets, ",")))
		}
		for len(remaining) > 0 {
			i := slices.IndexFunc(remaining, func(id string) bool {
				return !slices.ContainsFunc(suppressors[id], func(s string) bool { return slices.Contains(remaining, s) })
			})
			want = append(want, remaining[i]+":passed")
			remaining = slices.Delete(remaining, i, i+1)
		}
		newRig(t, lines...).expect(&subject{}, fmt.Sprint("none ", want))
	}
}

func TestConcurrentOccurrencesShareNothing(t *testing.T) {
	r := newRig(t, "A when: h.f(tool + '') == '', copy: {what: '{{ tool }}'}")
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for j := range 200 {
				name := fmt.Sprint(i, j)
				same(t, r.at("before", &subject{facts: facts{"tool": String(name)}}).Copy["what"], name)
			}
		})
	}
	group.Wait()
}

func TestEngineRefusesAnIncompleteHost(t *testing.T) {
	p := testProviders()
	delete(p.Facts, "tool")
	delete(p.Functions, "h.f")
	delete(p.Detectors, "detector://scan")
	_, err := NewEngine(mustLoad(t, "A flow: [x]"), p, nil)
	mentions(t, err, "tool is declared", "h.f is declared", "detector://scan", "OAR-FACT-24", "OAR-PROF-9", "need a store")
}

func TestProvenanceListsStayAligned(t *testing.T) {
	capability := testCapability()
	capability.Profiles, capability.HostFacts, capability.Detectors = []string{"content-provenance"}, nil, nil
	set, err := Load(capability, rules("A requires: {profiles: [content-provenance]}, copy: {what: '{{content_roles}}|{{content_origins}}|"+
		"{{content_authorities}}|{{content_trust_tiers}}|{{content_sources}}|{{content_segment_count}}|{{content_contains_untrusted}}'}"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var p Providers[[]Segment]
	p.ProvideProvenance(func(s []Segment) []Segment { return s })
	engine, err := NewEngine(set, p, nil)
	if err != nil {
		t.Fatal(err)
	}
	for want, segments := range map[string][]Segment{
		"|||||0|false": nil,
		"user, tool|user, retrieval|user, none|trusted, untrusted|, web|2|true": {
			{"user", "user", "user", "trusted", ""}, {"tool", "retrieval", "none", "untrusted", "web"},
		},
	} {
		var result Result
		same(t, engine.Evaluate(t.Context(), "before", segments, &result), "<nil>")
		same(t, result.Copy["what"], want)
	}
}
