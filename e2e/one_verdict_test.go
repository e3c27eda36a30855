package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/cli/replay"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

type awkwardRequest struct{ method, agent, target, use string }

func (r awkwardRequest) headers() []string {
	if r.use == "" {
		return nil
	}
	return []string{"Odexa-Use: " + r.use}
}

const answersUse = "actions=(retrieve), purposes=(public_retrieval)"

var awkwardRules = []policies.Rule{
	{ID: "handles", Effect: "prohibit", Paths: []string{"/@private/*", "/jobs/*"}},
	{ID: "jobs", Effect: "permit", Paths: []string{"/jobs"}, Purposes: odexa.SearchIndexing},
	{ID: "fleeting", Effect: "permit", Paths: []string{"/fleeting/*"}, Purposes: odexa.SearchIndexing | odexa.PublicRetrieval,
		Duties: []odexa.Obligation{{Type: odexa.Retention}}},
}

var awkwardRequests = []awkwardRequest{
	{"GET", "Googlebot", "/wiki/C%2B%2B", ""},
	{"GET", "Googlebot", "/a?f=x|y", ""},
	{"GET", "Googlebot", "/wiki/C%2B%2B", answersUse},
	{"GET", "GPTBot", "/wiki/C%2B%2B", ""},
	{"GET", "Googlebot", "/%40private/x", ""},
	{"GET", "Googlebot", "/private%3Fx", ""},
	{"GET", "Googlebot", "/licensed/a%20b", ""},
	{"GET", "Googlebot", "/a%2Fb", ""},
	{"GET", "Googlebot", "/jobs", ""},
	{"GET", "Googlebot", "/Jobs", ""},
	{"POST", "Googlebot", "/graphql", ""},
	{"OPTIONS", "Googlebot", "/private/a", ""},
	{"POST", "GPTBot", "/robots.txt", ""},
	{"GET", "Googlebot", "/a", "nonsense"},
	{"GET", "Googlebot", "/fleeting/a", ""},
	{"GET", "ChatGPT-User", "/fleeting/a", ""},
}

// answerOf names an answer by its outcome, with its status if it is a refusal.
func answerOf(outcome string, status int) string {
	if status < 400 {
		return outcome
	}
	return fmt.Sprint(status, " ", outcome)
}

func explainedAnswer(t *testing.T, document string) string {
	t.Helper()
	var e struct {
		Outcome string
		Status  int
	}
	if err := json.Unmarshal([]byte(document), &e); err != nil {
		t.Fatalf("%v: %s", err, document)
	}
	return answerOf(e.Outcome, e.Status)
}

func TestEveryInterfaceAgreesWithTheSite(t *testing.T) {
	for _, mode := range []string{"auto", "refuse", "parent"} {
		t.Run(mode, func(t *testing.T) {
			options := "assume_obligations retention\nunsupported_urls " + mode
			flags := []string{"--json", "--policy", "odexa.json", "--assume-obligations", "retention", "--unsupported-urls", mode}
			g := publisher(t, awkwardRules...).Serve("odexa odexa.json {\n" + options + "\n}\nrespond served")
			site := g.Client(testkit.HTTP1)
			admin := adminClient(t, g)
			_, check := checkEndpoint(t, "", "from caddy\n"+options, awkwardRules...)

			// askAll returns the site's answer, once `explain` and the admin API have given the same.
			refusals := map[string]int{}
			askAll := func(r awkwardRequest) string {
				got := site.Do(site.Request(r.method, r.agent, r.target, r.headers()...))
				want := answerOf(got.Header.Get("Odexa-Decision"), got.Status)
				if got.Status >= 400 {
					refusals[want]++
				}
				command := g.Run(append([]string{"odexa", "explain", "--agent", r.agent, "--use", r.use, "--method", r.method, r.target}, flags...)...)
				query := url.Values{"agent": {r.agent}, "use": {r.use}, "method": {r.method}, "url": {r.target}}
				byCommand := explainedAnswer(t, command.Stdout)
				byAdmin := explainedAnswer(t, admin.Get("", "/odexa/explain?"+query.Encode()).Body)
				if byCommand != want || byAdmin != want {
					t.Errorf("%v: the site says %s, explain %s, and the admin API %s", r, want, byCommand, byAdmin)
				}
				return want
			}
			for _, r := range awkwardRequests {
				want := askAll(r)
				subrequest := append(r.headers(), "X-Forwarded-Uri: "+r.target, "X-Forwarded-Method: "+r.method,
					"X-Forwarded-Host: publisher.example", "X-Forwarded-Proto: https")
				got := check.Get(r.agent, "/", subrequest...)
				if byCheck := answerOf(got.Header.Get("Odexa-Decision"), got.Status); byCheck != want {
					t.Errorf("%v: the site says %s, and odexa_check %s", r, want, byCheck)
				}
			}
			published := revision.Path(policies.Site(g.Origin).Parse())
			unpublished := strings.Replace(published, "/1.json", "/2.json", 1)
			for _, target := range []string{"/robots.txt?a|b", published, unpublished} {
				askAll(awkwardRequest{"GET", "GPTBot", target, ""})
			}

			g.AccessLog(unpublished, new(any))
			g.Write("access.log", g.Log())
			replayed := g.Run(append([]string{"odexa", "replay", "access.log"}, flags...)...)
			var report replay.Report
			if err := json.Unmarshal([]byte(replayed.Stdout), &report); err != nil {
				t.Fatal(cmp.Or(replayed.Stderr, err.Error()))
			}
			byReplay := map[string]int{}
			for _, group := range append(report.Refusals, report.RejectedURLs...) {
				byReplay[answerOf(string(group.Outcome), group.Status)] += group.Requests
			}
			if !maps.Equal(byReplay, refusals) {
				t.Errorf("the site refused %v, and replay %v", refusals, byReplay)
			}
		})
	}
}
