package identity

import (
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const plain = "actions=(retrieve), purposes=(public_retrieval)"

var useCases = map[string]string{
	plain: "",
	"purposes=( model_training search_indexing )\nactions=(store retrieve), obligations=()": "",
	"":                   "at least one action",
	"actions=(retrieve)": "at least one action and one purpose",
	"actions=(store), purposes=(redistribution)":             "must include retrieve",
	"actions=(retrieve retrieve), purposes=(redistribution)": `"retrieve" is repeated`,
	"actions=(Retrieve), purposes=(redistribution)":          `unknown action "Retrieve"`,
	"actions=retrieve, purposes=(redistribution)":            "bare words in parentheses",
	`actions=("retrieve"), purposes=(redistribution)`:        "bare words in parentheses",
	"actions=(retrieve;a), purposes=(redistribution)":        "bare words in parentheses",
	"actions=(retrieve, store)":                              "not a structured dictionary",
	plain + ", price=(free)":                                 `unknown member "price"`,
	"purposes=(model_training)\n" + plain:                    "a member is repeated",
	"purposes=model_training, " + plain:                      "a member is repeated",
	plain + strings.Repeat(" ", maxUseLength+1-len(plain)):   "longer than 1024 bytes",
}

func TestParseUse(t *testing.T) {
	for header, want := range useCases {
		if _, err := ParseUse(strings.Split(header, "\n")); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", header, err, want)
		}
	}
}

func TestRememberedDeclarationsAreBoundedAndKeptApart(t *testing.T) {
	for range 2 {
		for n := range maxKnownUses + 1 {
			want := odexa.Operation{Actions: odexa.Retrieve, Purposes: 1 + odexa.Purposes(n)%odexa.AllPurposes}
			header := FormatUse(want) + strings.Repeat(" ", n)
			for range 2 {
				if got, err := ParseUse([]string{header}); got != want {
					t.Fatalf("%q: got %v, %v", header, got, err)
				}
			}
		}
	}
	if knownUses.Len() != 256 {
		t.Errorf("%d declarations are remembered", knownUses.Len())
	}
}

// An accepted header holds every word that it spells, and survives being rewritten.
func FuzzParseUse(f *testing.F) {
	for header := range useCases {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		op, err := ParseUse(strings.Split(header, "\n"))
		if err != nil {
			return
		}
		if again, err := ParseUse([]string{FormatUse(op)}); again != op {
			t.Fatalf("%q is %v, and then %v, %v", header, op, again, err)
		}
		for _, word := range (odexa.AllPurposes &^ op.Purposes).Words() {
			if strings.Contains(header, word) {
				t.Fatalf("%q lost %s", header, word)
			}
		}
	})
}
