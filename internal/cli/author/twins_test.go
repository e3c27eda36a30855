package author

import (
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// warningOf returns the warning with a code that Check gives for a policy, or the zero Warning.
func warningOf(code string, g *gate.Gate, rules ...policies.Rule) Warning {
	judge := &survey.Judge{Gate: g, Policy: policies.Policy{Rules: rules}.Parse(), Now: time.Now()}
	for _, warning := range Check(judge, registry.Builtin()).Warnings {
		if warning.Code == code {
			return warning
		}
	}
	return Warning{}
}

func TestCheckWarnsOfWhatATwinCloses(t *testing.T) {
	for _, tc := range []struct{ permitted, prohibited, want string }{
		{"/*", "/index.php", "/"},
		{"/*", "/docs/index.html", "/docs/"},
		{"/*", "/index.php/admin/*", "/admin/"},
		{"/*", "/dump.sql.gz", "/dump.sql"},
		{"/Docs/*", "/docs/*", "/Docs/"},
		{"/* /", "/index.php", ""},
		{"/*", "/private/*", ""},
	} {
		got := warningOf(twinClosed, new(gate.Gate),
			policies.Rule{ID: "open", Effect: "permit", Paths: strings.Fields(tc.permitted)},
			policies.Rule{ID: "closed", Effect: "prohibit", Paths: []string{tc.prohibited}})
		closed, _, _ := strings.Cut(strings.TrimPrefix(got.Message, "the rules permit "), ", but")
		if closed != tc.want {
			t.Errorf("%v: got %q", tc, got.Message)
		}
	}
}
