package oar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// scope resolves the names in every field of one rule (OAR-FACT-27). It checks
// that the rule's `requires` covers them, and records what the rule reads.
type scope struct {
	*loader
	rule *Rule
	// profiles and facts are the lists under `requires`.
	profiles, facts []string
	// reads collects the references of the fields that are being compiled.
	reads *reads
}

// reads lists what some fields of a rule refer to.
type reads struct {
	facts []string
	// counted lists the rules whose counters are read.
	counted []*Rule
}

func refuse(clauses, format string, args ...any) error {
	return &expr.Error{Message: fmt.Sprintf(format, args...), Clauses: strings.Fields(clauses)}
}

// Lookup implements expr.Scope.
func (s *scope) Lookup(name string) (expr.Symbol, error) {
	index, declared := s.symbols[name]
	if !declared {
		return expr.Symbol{}, unknownIdentifier(name)
	}
	found := s.slots[index]
	if err := s.require(found); err != nil {
		return expr.Symbol{}, err
	}
	symbol := expr.Symbol{Slot: index, Type: found.typ, Param: found.param, LiteralOnly: found.isCounter()}
	switch {
	case found.param != 0:
		s.callsOf(name).count++
	case found.isCounter():
		symbol.Slot = s.counter(s.rule, found)
	}
	return symbol, nil
}

func unknownIdentifier(name string) error {
	clauses := "OAR-FACT-3 OAR-CONF-5"
	hint := ""
	profile := standardProfileOf(name)
	switch {
	case profile != "":
		clauses += " OAR-FACT-17"
		hint = fmt.Sprintf(" (this host does not provide the profile %s)", profile)
	case name == "null":
		clauses += " OAR-EXPR-7"
	case strings.Contains(name, "."):
		clauses += " OAR-EXPR-2"
	default:
		clauses += " OAR-EXPR-16"
	}
	return refuse(clauses, "unknown identifier %s: it is no declared fact or function%s", plain(name), hint)
}

// require records that the rule reads a fact. It fails unless the rule's
// `requires` covers the fact (OAR-FACT-20).
func (s *scope) require(fact slot) error {
	byProfile := fact.tier == coreTier || fact.tier != hostTier && slices.Contains(s.profiles, fact.tier)
	report := &s.rule.portability
	switch {
	case byProfile:
	case slices.Contains(s.facts, fact.name):
		if fact.tier != hostTier {
			report.LooseFacts = append(report.LooseFacts, fact.name)
		}
	case fact.tier == hostTier:
		return refuse("OAR-FACT-20 OAR-CONF-4", "%s is outside the core tier: add it to requires.facts", fact.name)
	default:
		return refuse("OAR-FACT-20 OAR-CONF-4", "%s is outside the core tier: add %s to requires.profiles", fact.name, fact.tier)
	}
	s.reads.facts = append(s.reads.facts, fact.name)
	return nil
}

func (s *scope) callsOf(function string) *calls {
	s.rule.calls = withDefault(s.rule.calls, function, &calls{})
	return s.rule.calls[function]
}

// Bind implements expr.Scope.
func (s *scope) Bind(function, argument string) (int, error) {
	c := s.callsOf(function)
	c.literals = append(c.literals, argument)
	bound := s.slots[s.symbols[function]]
	if bound.isCounter() {
		return s.bindCounter(bound, argument)
	}
	bound.argument = String(argument)
	return s.addSlot(bound), nil
}

// isCounter reports whether the slot is one of the four core names that read a counter.
func (s slot) isCounter() bool { return s.tier == coreTier && s.typ == expr.Int }

// bindCounter resolves fire_count_of and breaker_count_of. As the published
// fixtures expect, the reading rule must also require the other rule's counter_scope.
func (s *scope) bindCounter(function slot, reference string) (int, error) {
	owner, name := s.resolve(s.rule, reference)
	if owner == nil {
		return 0, refuse("OAR-FIRE-11", "%s names %s, which is not loaded", function.name, plain(name))
	}
	if index, declared := s.symbols[owner.CounterScope]; declared {
		if err := s.require(s.slots[index]); err != nil {
			return 0, refuse("OAR-FIRE-11 OAR-FACT-20 OAR-CONF-4",
				"%s reads the counter_scope of %s, so requires must reach %s", function.name, name, owner.CounterScope)
		}
	}
	return s.counter(owner, function), nil
}

// counter returns a slot in which a core fact or function reads the owner's counter.
func (s *scope) counter(owner *Rule, core slot) int {
	if !slices.Contains(s.reads.counted, owner) {
		s.reads.counted = append(s.reads.counted, owner)
	}
	core.counterOf = owner
	return s.addSlot(core)
}
