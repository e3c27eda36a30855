// Package odexa implements the Odexa policy core, version 1.2.0-draft.1:
// canonical URLs (§3), the policy document (§2), decisions (§4) and
// obligations (§5). It does no I/O.
package odexa

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// Actions is a set of actions. Each constant is the set of one.
type Actions uint8

// The actions of Odexa §4.
const (
	Retrieve Actions = 1 << iota
	Store
	Transform
	Redistribute

	AllActions Actions = 1<<iota - 1
)

// Purposes is a set of purposes. Each constant is the set of one.
type Purposes uint8

// The purposes of Odexa §4.
const (
	SearchIndexing Purposes = 1 << iota
	PublicRetrieval
	InternalKnowledge
	ModelTraining
	ModelFineTuning
	Redistribution

	AllPurposes Purposes = 1<<iota - 1
)

// Duties is a set of obligation types. Each constant is the set of one.
type Duties uint8

// The obligation types of Odexa §5.
const (
	Attribution Duties = 1 << iota
	Retention
	ReportUsage

	AllDuties Duties = 1<<iota - 1
)

var (
	actionWords  = vocabulary[Actions]{"action", []string{"retrieve", "store", "transform", "redistribute"}}
	purposeWords = vocabulary[Purposes]{"purpose", []string{
		"search_indexing", "public_retrieval", "internal_knowledge", "model_training", "model_fine_tuning", "redistribution",
	}}
	dutyWords = vocabulary[Duties]{"obligation type", []string{"attribution", "retention", "report_usage"}}
)

// ParseActions reads a list of actions. An unknown or repeated word is an error.
func ParseActions(words ...string) (Actions, error) { return actionWords.parse(words) }

// ParsePurposes reads a list of purposes. An unknown or repeated word is an error.
func ParsePurposes(words ...string) (Purposes, error) { return purposeWords.parse(words) }

// ParseDuties reads a list of obligation types. An unknown or repeated word is an error.
func ParseDuties(words ...string) (Duties, error) { return dutyWords.parse(words) }

// Words lists the members in the order of the specification.
func (s Actions) Words() []string { return actionWords.list(s) }

// Words lists the members in the order of the specification.
func (s Purposes) Words() []string { return purposeWords.list(s) }

// Words lists the members in the order of the specification.
func (s Duties) Words() []string { return dutyWords.list(s) }

// String joins the members with spaces.
func (s Actions) String() string { return actionWords.join(s) }

// String joins the members with spaces.
func (s Purposes) String() string { return purposeWords.join(s) }

// String joins the members with spaces.
func (s Duties) String() string { return dutyWords.join(s) }

// vocabulary spells a set whose bit i stands for words[i].
type vocabulary[S ~uint8] struct {
	noun  string
	words []string
}

func (v vocabulary[S]) parse(words []string) (set S, err error) {
	for _, word := range words {
		set, err = v.add(set, word)
		if err != nil {
			return 0, err
		}
	}
	return set, nil
}

func (v vocabulary[S]) add(set S, word string) (S, error) {
	i := slices.Index(v.words, word)
	if i < 0 {
		return 0, fmt.Errorf("unknown %s %.64q (use %s)", v.noun, word, strings.Join(v.words, ", "))
	}
	if set&(1<<i) != 0 {
		return 0, fmt.Errorf("%s %q is repeated", v.noun, word)
	}
	return set | 1<<i, nil
}

func (v vocabulary[S]) list(set S) []string {
	words := make([]string, 0, bits.OnesCount8(uint8(set)))
	for i, word := range v.words {
		if set&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return words
}

func (v vocabulary[S]) join(set S) string {
	i := bits.TrailingZeros8(uint8(set))
	if set == 1<<i && i < len(v.words) {
		return v.words[i] // A set of one needs no allocation.
	}
	return strings.Join(v.list(set), " ")
}

// Operation is what a client does with a resource: every one of its actions
// for every one of its purposes (Odexa §4).
type Operation struct {
	Actions  Actions
	Purposes Purposes
	// Supported holds the obligation types that the client performs.
	Supported Duties
}

// ParseOperation reads the three lists of an evaluator input (Odexa §2).
func ParseOperation(actions, purposes, supported []string) (op Operation, err error) {
	op.Actions, err = ParseActions(actions...)
	if err != nil {
		return Operation{}, err
	}
	op.Purposes, err = ParsePurposes(purposes...)
	if err != nil {
		return Operation{}, err
	}
	op.Supported, err = ParseDuties(supported...)
	if err != nil {
		return Operation{}, err
	}
	if !op.valid() {
		return Operation{}, ErrEmptyOperation
	}
	return op, nil
}

// ErrEmptyOperation reports an operation that asserts no tuple.
const ErrEmptyOperation = requestError("an operation needs at least one action and one purpose")

func (op Operation) valid() bool {
	return op.Actions != 0 && op.Actions <= AllActions && op.Purposes != 0 && op.Purposes <= AllPurposes
}

// Tuples yields each action and purpose of the operation's Cartesian product.
func (op Operation) Tuples() iter.Seq2[Actions, Purposes] {
	return func(yield func(Actions, Purposes) bool) {
		// x&-x is the lowest member of a set, and x&(x-1) is the rest.
		for actions := op.Actions; actions != 0; actions &= actions - 1 {
			for purposes := op.Purposes; purposes != 0; purposes &= purposes - 1 {
				if !yield(actions&-actions, purposes&-purposes) {
					return
				}
			}
		}
	}
}

// tuples is a set of action and purpose pairs: one byte of purposes per action.
type tuples uint32

// product returns the tuples of every action for every purpose.
func product(actions Actions, purposes Purposes) tuples {
	var all tuples
	for i := range bits.Len8(uint8(AllActions)) {
		if actions&(1<<i) != 0 {
			all |= tuples(purposes) << (8 * i)
		}
	}
	return all
}
