package author

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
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

func TestCheckWarnsOfASlashUnlessTheOtherSpellingIsNamed(t *testing.T) {
	for permitted, want := range map[string]string{"/*": slashEscapes, "/* /jobs": ""} {
		got := warningOf(slashEscapes, new(gate.Gate),
			policies.Rule{ID: "open", Effect: "permit", Paths: strings.Fields(permitted)},
			policies.Rule{ID: "closed", Effect: "prohibit", Paths: []string{"/jobs/*"}})
		if got.Code != want {
			t.Errorf("%s: got %v", permitted, got)
		}
	}
}

func TestCheckRecommendsOnlyARetentionThatCanBeHonoured(t *testing.T) {
	noTraining := policies.Rule{ID: "no-training", Effect: "prohibit", Paths: []string{"/*"}, Purposes: odexa.ModelTraining | odexa.ModelFineTuning}
	for _, tc := range []struct {
		purposes odexa.Purposes
		seconds  int64
		more     []policies.Rule
		possible bool
	}{
		{odexa.ModelTraining, 0, nil, false},
		{odexa.ModelTraining, 86400, nil, false},
		{odexa.ModelFineTuning, 86400, nil, false},
		{odexa.SearchIndexing, 0, nil, false},
		{odexa.AllPurposes, 86400, nil, false},
		{odexa.AllPurposes, 86400, []policies.Rule{noTraining}, true},
		{odexa.SearchIndexing, 86400, nil, true},
		{odexa.PublicRetrieval, 0, nil, true},
	} {
		rules := append(slices.Clone(tc.more), policies.Rule{
			ID: "kept", Effect: "permit", Paths: []string{"/*"}, Purposes: tc.purposes,
			Duties: []odexa.Obligation{{Type: odexa.Retention, Seconds: tc.seconds}},
		})
		plain := warningOf(unsupportedDuty, new(gate.Gate), rules...)
		assumed := warningOf(unsupportedDuty, &gate.Gate{Assumed: odexa.Retention}, rules...)
		if plain.Code == "" || strings.Contains(plain.Fix, "assume_obligations") != tc.possible || (assumed.Code == "") != tc.possible {
			t.Errorf("%s for %d s: got %v, and %v when it is assumed", tc.purposes, tc.seconds, plain, assumed)
		}
	}
}
