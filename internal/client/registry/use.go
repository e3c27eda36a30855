package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Use is what a crawler's operator says that it is for.
type Use string

// The uses. A client whose use is None is a visitor.
const (
	Training  Use = "training"
	Search    Use = "search"
	AISearch  Use = "ai_search"
	UserFetch Use = "user_fetch"
	Dataset   Use = "dataset"
	Other     Use = "other"
	None      Use = "none"
)

var (
	indexing  = odexa.Operation{Actions: odexa.Retrieve | odexa.Store, Purposes: odexa.SearchIndexing}
	answering = odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.PublicRetrieval}

	operations = map[Use][]odexa.Operation{
		Training:  {{Actions: odexa.Retrieve | odexa.Store | odexa.Transform, Purposes: odexa.ModelTraining}},
		Search:    {indexing},
		AISearch:  {indexing, answering},
		UserFetch: {answering},
		Dataset:   {{Actions: odexa.Retrieve | odexa.Store | odexa.Redistribute, Purposes: odexa.Redistribution}},
		Other:     {{Actions: odexa.Retrieve | odexa.Store, Purposes: odexa.InternalKnowledge}},
		None:      nil,
	}
)

// ParseUse reads the name of a use.
func ParseUse(name string) (Use, error) {
	if _, known := operations[Use(name)]; !known {
		var names []string
		for _, use := range slices.Sorted(maps.Keys(operations)) {
			names = append(names, string(use))
		}
		return "", fmt.Errorf("unknown use %q (the uses are %s)", name, strings.Join(names, ", "))
	}
	return Use(name), nil
}

// Operations returns the Odexa operations that the use stands for. They must not be changed.
func (u Use) Operations() []odexa.Operation { return operations[u] }
