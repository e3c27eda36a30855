package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

func TestRuleLimitsOfTheHost(t *testing.T) {
	host, err := NewHost("", nil)
	if err != nil {
		t.Fatal(err)
	}
	condition := func(nodes int) string {
		return `"when": "` + strings.Repeat("!", 1-nodes%2) + "true" + strings.Repeat(" && true", (nodes-1)/2) + `"`
	}
	flow := func(steps int) string { return `"flow": [` + strings.Repeat(`"fetch", `, steps-1) + `"fetch"]` }
	for field, want := range map[string]string{
		condition(maxExpressionNodes): "<nil>", condition(maxExpressionNodes + 1): "more than 1024 nodes",
		flow(activityWindow): "<nil>", flow(activityWindow + 1): "has 17 steps, but the host's activity_window is 16",
	} {
		rule := `{"oar": "` + oar.Version + `", "id": "A", "kind": "policy", "anchor": "tool.pre_invoke", "effect": "block", ` + field + `}`
		if _, err := oar.Load(host.Capability(), []oar.Source{{Name: "a.json", Data: []byte(rule)}}, oar.Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20s: got %v, want %s", field, err, want)
		}
	}
}

func TestRemarksAreBounded(t *testing.T) {
	var r remarks
	const quoted, fit = MaxRemarkText + len(`""`), MaxRemarkBytes / (MaxRemarkText + len(`""`))
	for n := range fit {
		r.annotate(fmt.Sprint(n, strings.Repeat("a", MaxRemarkText)))
	}
	room := MaxRemarkBytes - fit*quoted - len(`""`)
	r.annotate(strings.Repeat("b", room+1), strings.Repeat("c", room), "d")
	if all := strings.Join(r.annotations, ""); len(all) != MaxRemarkBytes || len(r.annotations[0]) != quoted || strings.ContainsAny(all, "bd") {
		t.Errorf("%d annotations in %d bytes", len(r.annotations), len(all))
	}
}

func TestFindingTypesAreBounded(t *testing.T) {
	var s Summary
	for n := range maxFindingTypes + 2 {
		s.count(map[string]int{fmt.Sprint(n): 1})
	}
	s.count(map[string]int{"0": 1})
	if len(s.Findings) != maxFindingTypes+1 || s.Findings["other"] != 2 || s.Findings["0"] != 2 {
		t.Errorf("got %v", s.Findings)
	}
}
