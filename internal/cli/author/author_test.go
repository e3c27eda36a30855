package author

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/robotsgen"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var (
	now      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	crawlers = registry.Builtin()
)

func judgeOf(p *odexa.Policy) *survey.Judge {
	return &survey.Judge{Gate: new(gate.Gate), Policy: p, Now: now}
}

func codes(judge *survey.Judge) string {
	var all []string
	for _, warning := range Check(judge, crawlers).Warnings {
		all = append(all, warning.Code)
	}
	return strings.Join(all, " ")
}

func TestPresets(t *testing.T) {
	for name, want := range map[string]string{
		"default":     "permit permit permit prohibit no_grant",
		"search-only": "permit prohibit prohibit prohibit prohibit",
		"licensed":    "permit require_agreement require_agreement require_agreement require_agreement",
		"OPEN":        "permit permit permit permit permit",
	} {
		preset, _ := FindPreset(name)
		policy, err := preset.Policy(policies.Origin, now)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, token := range []string{"Googlebot", "OAI-SearchBot", "ChatGPT-User", "GPTBot", "CCBot"} {
			got = append(got, string(judgeOf(policy).Get(survey.Genuine(crawlers.Lookup(token)), "/a?b").Outcome))
		}
		again, _ := preset.Policy(policies.Origin, now)
		if strings.Join(got, " ") != want || codes(judgeOf(policy)) != "" || again.ID == policy.ID || !policy.ExpiresAt.Equal(policy.IssuedAt.AddDate(1, 0, 0)) {
			t.Errorf("%s: got %v with warnings %q\n%s", name, got, codes(judgeOf(policy)), policy.Bytes())
		}
	}
}

func imported(t *testing.T, preset Preset, text string, approximate bool) (*survey.Judge, []Note) {
	t.Helper()
	policy, notes, err := (&Import{Preset: preset, File: robots.Parse([]byte(text)), Crawlers: crawlers, Approximate: approximate}).Policy(policies.Origin, now)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return judgeOf(policy), notes
}

var openPreset = Presets[len(Presets)-1]

func TestImport(t *testing.T) {
	const star = "User-agent: *\n"
	for _, c := range []struct {
		file            string
		approximate     bool
		allowed, closed []string
		noted           []int
	}{
		{star + "Disallow: /admin/\nDisallow: /a.html$\nSitemap: https://publisher.example/s", false,
			[]string{"GPTBot /a?b", "Googlebot /admin-x"}, []string{"Googlebot /admin/a", "GPTBot /a.html"}, nil},
		{star + "Disallow: /a/tmp", false, []string{"Googlebot /b"}, []string{"Googlebot /a/tmp-x", "Googlebot /a/b"}, []int{2}},
		{star + "Disallow: /tmp\nDisallow: /*.pdf$", true, []string{"Googlebot /b"}, []string{"Googlebot /tmp", "Googlebot /tmp/a"}, []int{2, 3}},
		{star + "Disallow: /tmp\nDisallow: /*?s=\nDisallow: /*.pdf$", false, []string{"Googlebot /"}, []string{"Googlebot /a.pdf"}, []int{2, 3, 4}},
		{star + "Disallow: /*?", false, []string{"Googlebot /a"}, []string{"Googlebot /a?"}, nil},
		{star + "Disallow: /?s=\nDisallow: /find?q=", false, []string{"Googlebot /"}, []string{"Googlebot /?s=a", "Googlebot /find?q=a"}, []int{2, 3}},
		{star + "Disallow: /\nAllow: /pub/\nAllow: /$\nDisallow: /pub/x/", false, []string{"Googlebot /pub/a", "Googlebot /"}, []string{"Googlebot /a", "Googlebot /pub/x/"}, nil},
		{star + "Disallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\nCrawl-delay: 1\nnonsense", false, []string{"Googlebot /a"}, []string{"Googlebot /wp-admin/"}, []int{3, 4, 5}},
		{star + "Disallow: /my%20files\nDisallow: /é/", false, []string{"Googlebot /a"}, []string{"Googlebot /%C3%A9/a"}, []int{2}},
		{"User-agent: GPTBot\nUser-agent: PerplexityBot\nUser-agent: BadBot\nDisallow: /", false,
			[]string{"Googlebot /a", "CCBot /a"}, []string{"ClaudeBot /a", "PerplexityBot /a", "ChatGPT-User /a"}, []int{1, 2, 3}},
		{star + "Disallow: /a/\nUser-agent: bingbot\nDisallow: /a/", false, []string{"Googlebot /b"}, []string{"bingbot /a/"}, nil},
		{"User-agent: Yandex\nDisallow: /", false, nil, []string{"YandexBot /a", "Googlebot /a"}, []int{1}},
		{star + "Disallow: /a/\nUser-agent: Yandex\nUser-agent: Googlebot-Image\nDisallow: /", true, []string{"Googlebot /b"}, []string{"Googlebot /a/"}, []int{3, 4}},
		{star + "Disallow: /\nUser-agent: Googlebot\nDisallow: /a/", true, []string{"Googlebot /b"}, []string{"Googlebot /a/", "GPTBot /b", "ChatGPT-User /b"}, []int{3}},
		{star + "Content-Signal: search=yes, ai-train=no\nAllow: /", false, []string{"OAI-SearchBot /a"}, []string{"GPTBot /a"}, nil},
	} {
		judge, notes := imported(t, openPreset, c.file, c.approximate)
		for _, fetch := range slices.Concat(c.allowed, c.closed) {
			if token, target, _ := strings.Cut(fetch, " "); judge.Passes(survey.Genuine(crawlers.Lookup(token)), target) != slices.Contains(c.allowed, fetch) {
				t.Errorf("%q: wrong for %s\n%s", c.file, fetch, judge.Policy.Bytes())
			}
		}
		var noted []int
		for _, note := range notes {
			for _, line := range note.Lines {
				noted = append(noted, line.Number)
			}
		}
		if slices.Sort(noted); !slices.Equal(noted, c.noted) {
			t.Errorf("%q: got notes %v, want them on lines %v", c.file, notes, c.noted)
		}
	}
}

func TestImportNeverGrantsMore(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 1))
	granted := 0
	for range 500 {
		text := robotsgen.File(random)
		judge, _ := imported(t, openPreset, text, false)
		file := robots.Parse([]byte(text))
		for range 30 {
			target := robotsgen.Target(random)
			// The bare evaluator, so that no alias check hides a grant.
			grants := func(ops ...odexa.Operation) bool {
				return !slices.ContainsFunc(ops, func(op odexa.Operation) bool {
					return judge.Policy.Evaluate(policies.Origin+target, op, now).Outcome != odexa.Permit
				})
			}
			check := func(token string, agent *robots.Agent, purposes odexa.Purposes) {
				if granted++; !agent.Check(target, purposes).Allowed {
					t.Fatalf("%s gets %s\n%s\n%s", token, target, text, judge.Policy.Bytes())
				}
			}
			for _, crawler := range crawlers.All() {
				if _, purposes := survey.Genuine(crawler).Uses(); grants(crawler.Operations...) {
					check(crawler.Token, file.Agent(crawler.Token), purposes)
					check(crawler.Token, file.Agent(crawler.Token, robots.Fallback(crawler.Token)), purposes)
				}
			}
			for purpose := range survey.EachPurpose(odexa.AllPurposes) {
				if grants(odexa.Operation{Actions: odexa.Retrieve, Purposes: purpose}) {
					check("any crawler", file.Agent(), purpose)
				}
			}
		}
	}
	if granted < 500_000 {
		t.Errorf("only %d fetches are granted", granted)
	}
}

func TestWarnings(t *testing.T) {
	type rules = []policies.Rule
	rule := func(effect string, purposes odexa.Purposes, paths ...string) policies.Rule {
		return policies.Rule{ID: fmt.Sprint(effect, uint8(purposes)), Effect: effect, Purposes: purposes, Paths: paths}
	}
	const free = odexa.SearchIndexing | odexa.PublicRetrieval
	open := rule("permit", free, "/*")
	credited := rule("permit", odexa.PublicRetrieval, "/a/*")
	credited.Duties = []odexa.Obligation{{Type: odexa.Attribution, Name: "Example", URL: policies.Origin + "/"}}
	for _, c := range []struct {
		policy policies.Policy
		want   string
	}{
		{policies.Policy{Rules: rules{open, rule("prohibit", 0, "/private/*", "/private", "/a.pdf")}}, ""},
		{policies.Policy{Rules: rules{rule("permit", odexa.PublicRetrieval, "/*")}}, SearchRefused},
		{policies.Policy{Rules: rules{rule("permit", free, "/*!")}}, SearchRefused},
		{policies.Policy{Rules: rules{open}, Expires: now.Add(expiryNotice)}, nearExpiry},
		{policies.Policy{Rules: rules{open}, Expires: now.Add(expiryNotice + time.Second)}, ""},
		{policies.Policy{Rules: rules{open}, Expires: now}, expired},
		{policies.Policy{Rules: rules{open}, Issued: now.Add(time.Second)}, notYetValid},
		{policies.Policy{Rules: rules{open, credited}}, unsupportedDuty},
		{policies.Policy{Rules: rules{open, rule("prohibit", robots.Training, "/*"), rule("permit", odexa.ModelTraining, "/open/*")}}, beatenPermit},
		{policies.Policy{Rules: rules{open, rule("prohibit", robots.Training, "/*"), rule("require_agreement", odexa.ModelTraining, "/*")}}, beatenPermit},
		{policies.Policy{Rules: rules{open, rule("prohibit", 0, "/a.pdf!")}}, queryEscapes},
		{policies.Policy{Rules: rules{open, rule("prohibit", robots.Training, "/a/*!")}}, ""},
		{policies.Policy{Rules: rules{open, rule("prohibit", 0, "/private/*")}}, slashEscapes},
		{policies.Policy{Rules: rules{open, rule("prohibit", 0, "/private")}}, slashEscapes},
		{policies.Policy{Rules: rules{open, rule("require_agreement", odexa.InternalKnowledge, "/paid/*")}}, givenAway},
		{policies.Policy{Rules: rules{open, rule("require_agreement", 0, "/paid/*", "/paid")}}, ""},
		{policies.Policy{Rules: rules{rule("permit", free, "/*", "/paid/*"), rule("require_agreement", odexa.InternalKnowledge, "/paid/*")}}, ""},
		{policies.Policy{Rules: rules{rule("permit", free|odexa.Redistribution, "/*"), rule("require_agreement", robots.Training, "/*")}}, givenAway},
	} {
		if got := codes(judgeOf(c.policy.Parse())); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.policy, got, c.want)
		}
	}
	assuming := judgeOf(policies.Policy{Rules: rules{open, credited}}.Parse())
	if assuming.Gate.Assumed = odexa.Attribution; codes(assuming) != "" {
		t.Errorf("an assumed duty: got %q", codes(assuming))
	}
}

func TestRenewNeverMovesTheDatesBack(t *testing.T) {
	p := policies.Site("")
	p.Issued, p.Expires = now.Add(-time.Second), now.Add(time.Hour)
	if next, err := Renew(p.Parse(), 0, now); err != nil || !next.IssuedAt.Equal(now) || !next.ExpiresAt.Equal(p.Expires.Add(time.Second)) {
		t.Errorf("got %+v, %v", next, err)
	}
}

func TestReplaceKeepsLinksAndMode(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(file, []byte("old"), 0o640), os.Symlink("file", link)); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(file)
	if err := Replace(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	after, _ := os.Stat(link)
	if entries, _ := os.ReadDir(dir); string(data) != "new" || after.Mode() != before.Mode() || os.SameFile(before, after) || len(entries) != 2 {
		t.Errorf("got %q with mode %v, among %v", data, after.Mode(), entries)
	}
}
