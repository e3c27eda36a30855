package odexa

import (
	"iter"
	"math/bits"
)

// scope is all that a policy says about a URL: the resources that select it,
// their rules, and what those rules make of each tuple. Scopes are worked out
// when the policy compiles, so a decision is a lookup and a few masks.
type scope struct {
	prohibited tuples
	granted    tuples // by a permit or a require_agreement rule
	agreement  tuples
	owing      [3]tuples // the tuples that carry each type of obligation
	named      bool      // whether an exact selector matches

	// These are bit sets of indexes into the policy's Resources and Rules.
	resources [MaxResources / 64]uint64
	rules     [MaxRules / 64]uint64
}

// emptyScope is the scope of a URL that no resource selects.
var emptyScope = new(scope)

func (s *scope) addRule(i int, rule *Rule) {
	s.rules[i/64] |= 1 << (i % 64)
	covered := product(rule.Actions, rule.Purposes)
	switch rule.Effect {
	case Prohibit:
		s.prohibited |= covered
	case RequireAgreement:
		s.agreement |= covered
		fallthrough
	default:
		s.granted |= covered
	}
	for _, o := range rule.Obligations {
		s.owing[bits.TrailingZeros8(uint8(o.Type))] |= covered
	}
}

func (s scope) union(other *scope) scope {
	for i := range s.resources {
		s.resources[i] |= other.resources[i]
	}
	for i := range s.rules {
		s.rules[i] |= other.rules[i]
	}
	for i := range s.owing {
		s.owing[i] |= other.owing[i]
	}
	s.prohibited |= other.prohibited
	s.granted |= other.granted
	s.agreement |= other.agreement
	s.named = s.named || other.named
	return s
}

// outcome is steps 3 to 6 of §4 for a set of tuples. The order of the cases is
// both the order of the steps and the precedence over the whole request.
func (s *scope) outcome(asked tuples, supported Duties) Outcome {
	switch {
	case asked&s.prohibited != 0:
		return Prohibit
	case asked&^s.granted != 0:
		return NoGrant
	case s.duties(asked)&^supported != 0:
		return Unsupported
	case asked&s.agreement != 0:
		return RequireAgreement
	}
	return Permit
}

// duties returns the types of obligation that any of the tuples carries.
func (s *scope) duties(asked tuples) (owed Duties) {
	for i, owing := range s.owing {
		if asked&owing != 0 {
			owed |= 1 << i
		}
	}
	return owed
}

// members yields the numbers in a bit set, in order.
func members(set []uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range set {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
