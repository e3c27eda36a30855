package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

// conditionRow matches a row of the manual that gives a condition and its result.
var conditionRow = regexp.MustCompile("(?m)^\\| `(.*?)` \\| (true|false|fails|rejected) \\|")

func conditionRule(id, condition string) string {
	rule := oarRule(id, "model.tool_result", "allow", "on_error: fail_open", fmt.Sprintf("when: %q", condition))
	return strings.NewReplacer("profiles: [", "profiles: [moderation, ", "facts: [", "facts: [gateway.method, ").Replace(rule)
}

func TestConditionsInTheManualGiveTheirResults(t *testing.T) {
	t.Parallel()
	manual := string(readFile(t, testkit.Root(t), "docs/conditions.md"))
	classifier := testkit.Upstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"moderation":{"spam":0.25}}`) })
	detector := fmt.Sprintf(`classifier={"detector":"remote","url":%q,"profiles":["moderation"]}`, classifier.URL)
	g := testkit.NewGateway(t)
	capability, err := oar.ParseCapability(oar.Source{Name: "capability.json", Data: []byte(run(t, g, "oar capability --detector "+detector))})
	if err != nil {
		t.Fatal(err)
	}

	tally := oarRule("FETCH_TALLY", "tool.pre_invoke", "allow", "on_fire: [increment_counter]")
	rules := tally
	outcomes := map[string]string{"true": "fired", "false": "passed", "fails": "errored"}
	conditions := map[string]string{} // by the entry that each should have in the trace
	for i, row := range conditionRow.FindAllStringSubmatch(manual, -1) {
		id := fmt.Sprint("ROW_", i)
		condition := strings.ReplaceAll(row[1], `\|`, "|")
		if row[2] != "rejected" {
			rules += conditionRule(id, condition)
			conditions[id+":"+outcomes[row[2]]] = condition
			continue
		}
		_, err := oar.Load(capability, []oar.Source{{Name: "a.yaml", Data: []byte(tally + conditionRule(id, condition))}}, oar.Options{})
		if !strings.Contains(fmt.Sprint(err), id+": when") {
			t.Errorf("%s should be rejected, and gives %v", condition, err)
		}
	}

	origin := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Robots-Tag", "noai")
		serveStatic(w, r, "text/html", "<p>Write to <b>ann@tides.org</b>.</p>")
	})
	g.Write("rules.yaml", rules)
	g.Serve(fmt.Sprintf("oar rules.yaml {\ndetector classifier remote {\nurl %s\nprofiles moderation\n}\n}\nreverse_proxy %s", classifier.URL, origin.URL))
	const target = "/articles/tides?page=2"
	g.Client(testkit.HTTP1).Get("GPTBot", target, "Accept-Language: fr")
	trace := oarLog(g, target).OAR.Trace
	var evaluated string
	for entry, condition := range conditions {
		evaluated += " " + condition
		if !slices.Contains(trace, entry) {
			t.Errorf("%s should give %s", condition, entry)
		}
	}

	functions := []string{"size", "starts_with", "ends_with", "contains", "fire_count_of", "breaker_count_of"}
	for _, fact := range capability.Facts() {
		if param, _ := fact.Types(); param != 0 {
			functions = append(functions, fact.Name)
		}
	}
	for _, function := range functions {
		if !strings.Contains(evaluated, function+"(") {
			t.Errorf("the manual has no example of %s", function)
		}
	}
}

func TestFirstConditionInTheManualBlocks(t *testing.T) {
	t.Parallel()
	manual := string(readFile(t, testkit.Root(t), "docs/conditions.md"))
	g := testkit.NewGateway(t)
	g.Write("exports.yaml", regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual)[1])
	c := g.Serve("oar exports.yaml\nrespond a,b").Client(testkit.HTTP1)
	wantWithheld(t, "an export", c.Get(testkit.GPTBot, "/exports/all.csv"), 403, "NO_EXPORTS_FOR_TRAINING")
	wantBody(t, "the sample", c.Get(testkit.GPTBot, "/exports/sample.csv"), 200, "a,b")
}
