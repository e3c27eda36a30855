package oar

import (
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// RuleSet is a set of rules compiled for one capability document. It is
// immutable, so any number of engines may share it.
type RuleSet struct {
	capability *Capability
	rules      []*Rule
	warnings   []*Error
	// anchors is keyed by local anchor.
	anchors map[string]*anchor
	slots   []slot
	// tracksActivity is set when a rule that runs has flow.
	tracksActivity bool
}

// anchor is one local anchor, with the rules that run at it.
type anchor struct {
	// name is the value of the anchor fact: the core spelling, if there is one.
	name  string
	rules []*Rule
	// recordsActivity is set at tool.pre_invoke, if the set tracks activity (OAR-PROF-9).
	recordsActivity bool
}

// slot describes one value that an occurrence may produce. Compiled conditions
// refer to a fact by the index of its slot.
type slot struct {
	name, tier string
	typ, param expr.Type
	// argument is set if the slot holds a function's result for one literal.
	argument Value
	// counterOf is set if the slot holds one of that rule's counters.
	counterOf *Rule
}

// Rules returns every rule, whatever its enforcement, ordered by kind and then
// by qualified identifier. The slice must not be changed.
func (s *RuleSet) Rules() []*Rule { return s.rules }

// At returns, in the same order, the rules at a local anchor that are not off.
// The slice must not be changed.
func (s *RuleSet) At(localAnchor string) []*Rule {
	if a := s.anchors[localAnchor]; a != nil {
		return a.rules
	}
	return nil
}

// Warnings describes rules that loaded but cannot do what they seem to.
func (s *RuleSet) Warnings() []*Error { return s.warnings }

// Stateful reports whether any rule that runs needs a Store.
func (s *RuleSet) Stateful() bool {
	return slices.ContainsFunc(s.rules, func(r *Rule) bool {
		return r.Enforcement != Off && r.ReadsState() || r.Enforcement == Enforce && r.writesCounters()
	})
}

// groupByAnchor lists the host's local anchors, each with the rules that run at it.
func (s *RuleSet) groupByAnchor() {
	s.tracksActivity = slices.ContainsFunc(s.rules, func(r *Rule) bool { return r.Enforcement != Off && len(r.Flow) > 0 })
	s.anchors = map[string]*anchor{}
	for _, core := range coreAnchors {
		local, supported := s.capability.Anchors.Core[core]
		if !supported {
			continue
		}
		// When several core anchors share a local one, the first of them names
		// it, unless another is spelled as the local anchor is.
		s.anchors = withDefault(s.anchors, local, &anchor{name: core, recordsActivity: s.tracksActivity && core == ToolPreInvoke})
		if core == local {
			s.anchors[local].name = core
		}
	}
	for _, native := range s.capability.Anchors.Host {
		s.anchors = withDefault(s.anchors, native, &anchor{name: native})
	}
	for _, r := range s.rules {
		if r.Enforcement != Off {
			a := s.anchors[r.LocalAnchor]
			a.rules = append(a.rules, r)
		}
	}
}
