package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestExplain(t *testing.T) {
	judge := &survey.Judge{Gate: new(gate.Gate), Policy: policies.Site("").Parse(), Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, c := range []struct {
		question Question
		want     string
	}{
		{Question{"gptbot", "", "GET", "HTTPS://Publisher.Example:443/%61#b"}, "403 prohibit: client use url policy resources rules"},
		{Question{"Mozilla/5.0 (compatible; Googlebot/2.1)", "", "HEAD", "https://publisher.example?a"}, "0 permit: client use url policy resources rules aliases"},
		{Question{"Googlebot", "", "GET", "/Private/a"}, "400 invalid_request: client use url policy aliases"},
		{Question{"Googlebot", "", "GET", "/a%20b"}, "0 permit: client use url policy resources rules aliases"},
		{Question{"Googlebot", "", "GET", "/a%2Fb"}, "400 invalid_request: client use url"},
		{Question{"Googlebot", "", "GET", "http://publisher.example/"}, "400 invalid_request: client use url"},
		{Question{"Googlebot", "", "GET", "https://other.example/"}, "403 no_grant: client use url policy resources rules"},
		{Question{"Googlebot", "", "PUT", "/"}, "405 invalid_request: client use url"},
		{Question{"Googlebot", "", "POST", "/"}, "0 permit: client use url policy resources rules aliases"},
		{Question{"GPTBot", "", "GET", "/robots.txt"}, "0 permit: client use url"},
		{Question{"curl/8", "", "GET", "/private/a"}, "0 visitor: client"},
		{Question{"", "Odexa-Use: actions=(retrieve), purposes=(public_retrieval)", "GET", "/licensed/a"}, "401 require_agreement: client use url policy resources rules"},
		{Question{"", "actions=(fetch)", "GET", "/"}, "400 invalid_request: client use url"},
	} {
		e := Explain(judge, registry.Builtin(), c.question)
		var steps []string
		for _, step := range e.Steps {
			steps = append(steps, step.Name)
		}
		if got := fmt.Sprintf("%d %s: %s", e.Status, e.Outcome, strings.Join(slices.Compact(steps), " ")); got != c.want {
			t.Errorf("%v: got %s, want %s", c.question, got, c.want)
		}
	}
}
