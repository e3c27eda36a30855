package odexa_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var (
	answering = odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.PublicRetrieval}
	now       = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
)

// byTheSteps is §4 for one tuple, read off the page with no index.
func byTheSteps(p *odexa.Policy, u odexa.URL, action odexa.Actions, purpose odexa.Purposes, supported odexa.Duties) (odexa.Outcome, []string, []odexa.Obligation) {
	selected := map[string]bool{}
	for _, resource := range p.Resources {
		selected[resource.ID] = u.Origin == p.Origin && slices.ContainsFunc(resource.Selectors, func(s odexa.Selector) bool {
			return (s.AnyQuery || u.Query == "") && (s.Path == u.Path || s.Prefix && strings.HasPrefix(u.Path, s.Path))
		})
	}
	ids, effects := []string{}, map[odexa.Outcome]bool{}
	var owed []odexa.Obligation
	for _, rule := range p.Rules {
		if rule.Actions&action != 0 && rule.Purposes&purpose != 0 && slices.ContainsFunc(rule.ResourceIDs, func(id string) bool { return selected[id] }) {
			ids, effects[rule.Effect], owed = append(ids, rule.ID), true, append(owed, rule.Obligations...)
		}
	}
	switch {
	case effects[odexa.Prohibit]:
		return odexa.Prohibit, ids, nil
	case len(ids) == 0:
		return odexa.NoGrant, ids, nil
	case slices.ContainsFunc(owed, func(o odexa.Obligation) bool { return o.Type&supported == 0 }):
		return odexa.Unsupported, ids, owed
	case effects[odexa.RequireAgreement]:
		return odexa.RequireAgreement, ids, owed
	}
	return odexa.Permit, ids, owed
}

func agreeWithSteps(t *testing.T, p *odexa.Policy, u odexa.URL, op odexa.Operation, at time.Time) odexa.Outcome {
	d := p.Decide(u, op, at)
	seen := map[odexa.Outcome]bool{}
	var owed []odexa.Obligation
	for action, purpose := range op.Tuples() {
		outcome, ids, obligations := byTheSteps(p, u, action, purpose, op.Supported)
		if got := d.Tuple(action, purpose); got.Outcome != outcome || !slices.Equal(got.RuleIDs(), ids) {
			t.Fatalf("%s %s %s: got %s %v, want %s %v\n%s", u, action, purpose, got.Outcome, got.RuleIDs(), outcome, ids, p.Bytes())
		}
		seen[outcome], owed = true, append(owed, obligations...)
	}
	precedence := []odexa.Outcome{odexa.Prohibit, odexa.NoGrant, odexa.Unsupported, odexa.RequireAgreement, odexa.Permit}
	want := precedence[slices.IndexFunc(precedence, func(o odexa.Outcome) bool { return seen[o] })]
	if d.Outcome != want || !slices.Equal(d.Obligations(), odexa.Combine(owed)) {
		t.Fatalf("%s %v: got %s %v, want %s %v\n%s", u, op, d.Outcome, d.Obligations(), want, owed, p.Bytes())
	}
	return want
}

func randomPath(r *rand.Rand) (path string) {
	for range r.IntN(3) {
		path += "/" + []string{"a", "ab", "A", "b"}[r.IntN(4)]
	}
	if path == "" || r.IntN(2) == 0 {
		path += "/"
	}
	return path
}

func randomPolicy(r *rand.Rand) *odexa.Policy {
	duties := []odexa.Obligation{
		{Type: odexa.Attribution, Name: "A", URL: "https://a.example/"}, {Type: odexa.Retention, Seconds: 5}, {Type: odexa.Retention, Seconds: 9},
		{Type: odexa.ReportUsage, URL: "https://a.example/r", Seconds: 3},
	}
	var p policies.Policy
	for i := range 1 + r.IntN(12) {
		rule := policies.Rule{
			ID: fmt.Sprint("r", i), Effect: []string{"permit", "permit", "permit", "require_agreement", "prohibit"}[r.IntN(5)],
			Actions: odexa.Actions(r.IntN(16)), Purposes: odexa.Purposes(r.IntN(64)),
		}
		for range 1 + r.IntN(3) {
			path := randomPath(r)
			if strings.HasSuffix(path, "/") && r.IntN(4) > 0 {
				path += "*"
			}
			rule.Paths = append(rule.Paths, path+[]string{"", "!"}[r.IntN(2)])
		}
		slices.Sort(rule.Paths)
		rule.Paths = slices.Compact(rule.Paths)
		if rule.Effect != "prohibit" {
			rule.Duties = duties[r.IntN(4):][:r.IntN(2)]
		}
		p.Rules = append(p.Rules, rule)
	}
	return p.Parse()
}

func TestDecideAgreesWithTheSteps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	fewOf := func(n int) int {
		first := 1 << r.IntN(n)
		return first | 1<<r.IntN(n)
	}
	seen := map[odexa.Outcome]int{}
	for range 400 {
		p := randomPolicy(r)
		for range 60 {
			u := odexa.URL{Origin: p.Origin, Path: randomPath(r), Query: []string{"", "", "?"}[r.IntN(3)]}
			op := odexa.Operation{Actions: odexa.Actions(fewOf(4)), Purposes: odexa.Purposes(fewOf(6)), Supported: odexa.Duties(r.IntN(8))}
			seen[agreeWithSteps(t, p, u, op, now)]++
		}
	}
	if len(seen) != 5 {
		t.Errorf("the cases reached only %v", seen)
	}
}

func TestStepsBeforeTheRules(t *testing.T) {
	p := policies.Site(policies.Origin).Parse()
	for _, tc := range []struct {
		url  string
		op   odexa.Operation
		at   time.Time
		want odexa.Outcome
	}{
		{"HTTPS://Publisher.example:443/%61", answering, p.IssuedAt, odexa.Permit},
		{policies.Origin + "/%70rivate/", answering, now, odexa.Prohibit},
		{policies.Origin, answering, p.IssuedAt.Add(-1), odexa.NotYetValid},
		{policies.Origin, answering, p.ExpiresAt.Add(-1), odexa.Permit},
		{policies.Origin, answering, p.ExpiresAt, odexa.Expired},
		{policies.Origin + "//", answering, p.ExpiresAt, odexa.InvalidRequest},
		{policies.Origin, odexa.Operation{Actions: odexa.Retrieve}, now, odexa.InvalidRequest},
		{policies.Origin + ":8443/private/", answering, now, odexa.NoGrant},
	} {
		if got := p.Evaluate(tc.url, tc.op, tc.at).Outcome; got != tc.want {
			t.Errorf("%v: got %s", tc, got)
		}
	}
}

func TestCombine(t *testing.T) {
	credit := func(name, url string) odexa.Obligation {
		return odexa.Obligation{Type: odexa.Attribution, Name: name, URL: url}
	}
	report := func(url string, seconds int64) odexa.Obligation {
		return odexa.Obligation{Type: odexa.ReportUsage, URL: url, Seconds: seconds}
	}
	got, err := json.Marshal(odexa.Combine([]odexa.Obligation{
		report("x", 9), {Type: odexa.Retention, Seconds: 5}, credit("A", "u"), report("y", 20), credit("A", "v"), {Type: odexa.Retention}, report("x", 3), credit("A", "u"),
	}))
	const want = `[{"type":"attribution","name":"A","url":"u"},{"type":"attribution","name":"A","url":"v"},{"type":"retention","max_seconds":0},` +
		`{"type":"report_usage","endpoint":"x","deadline_seconds":3},{"type":"report_usage","endpoint":"y","deadline_seconds":20}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTwins(t *testing.T) {
	p := policies.Site(policies.Origin).With(policies.Rule{ID: "closed", Effect: "prohibit", Paths: []string{
		"/secret.txt", "/team/index.html", "/board/", "/caf%C3%A9/*", "/export.php", "/plain!", "/index.php/admin/*", "/blog/index.php/*", "/dump.sql.gz",
	}}).Parse()
	for want, targets := range map[odexa.Outcome][]string{
		odexa.Prohibit: {
			"/PRIVATE/x", "/private", "/private;a=1/x", "/private./x", "/index.php/private/x", "/INDEX.PHP/private", "/private::$INDEX_ALLOCATION/x",
			"/secret.txt/", "/secret.txt.", "/Secret.TXT;x", "/secret.txt.gz", "/secret.txt.br", "/secret.txt.zst", "/%C5%BFecret.txt",
			"/team/", "/team", "/team/index.htm", "/board/index.html", "/board/index.html.gz", "/board/Default.aspx",
			"/CAF%C3%89/a", "/cafe%CC%81/a", "/export.php/x", "/PLAIN", "/admin/a", "/blog/INDEX.php/a", "/dump.sql",
		},
		odexa.RequireAgreement: {"/Licensed/a", "/licensed"},
		odexa.Permit:           {"/", "/private-view/x", "/a/private/x", "/secret.txt/more", "/team/a", "/board/index.css", "/PLAIN?q", "/blog/a", "/.gz"},
	} {
		for _, target := range targets {
			u, err := odexa.ParseTarget(p.Origin, target)
			if got := p.Twins(u, answering).Outcome; err != nil || got != want {
				t.Errorf("%s: got %s, %v; want %s", target, got, err, want)
			}
		}
	}
}

func TestStricter(t *testing.T) {
	p := policies.Site(policies.Origin).With(
		policies.Rule{ID: "kept", Effect: "permit", Paths: []string{"/kept/*"}, Duties: []odexa.Obligation{{Type: odexa.Retention}}},
		policies.Rule{ID: "wider", Effect: "permit", Paths: []string{"/wider/*"}},
	).Parse()
	for path, want := range map[string]bool{"/a.css": false, "/wider/a": false, "/private/a": true, "/licensed/a": true, "/kept/a": true} {
		if got := p.Stricter(odexa.URL{Path: path}, odexa.URL{Path: "/"}); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
