package identity

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dunglas/httpsfv"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// UseHeader is the request header in which a client declares its operation.
const UseHeader = "Odexa-Use"

// maxUseLength is about four times the length of a declaration that uses every word.
const maxUseLength = 1024

// maxKnownUses bounds the declarations that are remembered.
const maxKnownUses = 256

// knownUses caches parsed declarations, which a crawler repeats in every request.
// Parsing one takes about 2 µs, or 4% of a small proxied request. New fails only
// for a size below one.
var knownUses, _ = lru.New[string, odexa.Operation](maxKnownUses)

// ParseUse reads the lines of an Odexa-Use header, one RFC 9651 dictionary.
func ParseUse(lines []string) (odexa.Operation, error) {
	value := strings.Join(lines, ",")
	// Peek needs only a read lock. It does not renew the entry, which at worst is parsed again.
	if op, known := knownUses.Peek(value); known {
		return op, nil
	}
	op, err := parseUse(value)
	if err != nil {
		return odexa.Operation{}, fmt.Errorf("invalid %s header: %w", UseHeader, err)
	}
	knownUses.Add(strings.Clone(value), op)
	return op, nil
}

func parseUse(value string) (odexa.Operation, error) {
	if len(value) > maxUseLength {
		return odexa.Operation{}, fmt.Errorf("it is longer than %d bytes", maxUseLength)
	}
	dictionary, err := httpsfv.UnmarshalDictionary([]string{value})
	if err != nil {
		return odexa.Operation{}, fmt.Errorf("it is not a structured dictionary: %w", err)
	}
	lists := map[string][]string{"actions": nil, "purposes": nil, "obligations": nil}
	for _, name := range dictionary.Names() {
		if _, known := lists[name]; !known {
			return odexa.Operation{}, fmt.Errorf("unknown member %.64q (use actions, purposes, obligations)", name)
		}
		member, _ := dictionary.Get(name)
		lists[name], err = tokens(member)
		if err != nil {
			return odexa.Operation{}, fmt.Errorf("%s %w", name, err)
		}
	}
	// RFC 9651 keeps the last of two members with one name, which would let a
	// second line take back a purpose that the first declared.
	members := 1 + strings.Count(value, ",") // No valid member contains a comma.
	if members > max(len(dictionary.Names()), 1) {
		return odexa.Operation{}, errors.New("a member is repeated")
	}
	op, err := odexa.ParseOperation(lists["actions"], lists["purposes"], lists["obligations"])
	if err == nil && op.Actions&odexa.Retrieve == 0 {
		err = errors.New("actions must include retrieve")
	}
	return op, err
}

var errNotTokens = errors.New("must be bare words in parentheses, separated by spaces")

func tokens(member httpsfv.Member) ([]string, error) {
	list, ok := member.(httpsfv.InnerList)
	if !ok || len(list.Params.Names()) > 0 {
		return nil, errNotTokens
	}
	words := make([]string, len(list.Items))
	for i, item := range list.Items {
		token, ok := item.Value.(httpsfv.Token)
		if !ok || len(item.Params.Names()) > 0 {
			return nil, errNotTokens
		}
		words[i] = string(token)
	}
	return words, nil
}

// FormatUse writes an operation as the value of an Odexa-Use header.
func FormatUse(op odexa.Operation) string {
	value := "actions=(" + op.Actions.String() + "), purposes=(" + op.Purposes.String() + ")"
	if op.Supported != 0 {
		value += ", obligations=(" + op.Supported.String() + ")"
	}
	return value
}
