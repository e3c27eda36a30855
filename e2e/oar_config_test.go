package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestOARAppliesEdits(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules/a.yaml", oarRule("A", "tool.pre_invoke", "block", "selector: {gateway.path: [/a]}"))
	g.Write("rules/README.md", "Not a rule.")
	g.Write("rules/capability.yaml", "oar_capability_version: '1.0'")
	g.Write("rules/config.yaml", "oar_config: '1.0'")
	c := g.Serve("oar rules {\nconfig rules/config.yaml\n}\nrespond ok").Client(testkit.HTTP1)
	becomes := func(target string, status int) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint(target, " to be ", status), func() bool { return c.Get(testkit.GPTBot, target).Status == status })
	}
	added := g.Write("rules/more/b.yml", oarRule("B", "tool.pre_invoke", "block", "selector: {gateway.path: [/b]}"))
	becomes("/b", 403)
	g.Write("rules/more/b.yml", oarRule("B", "tool.pre_invoke", "block", "when: no_such_fact"))
	g.WaitLog("no_such_fact")
	wantWithheld(t, "the last good set", c.Get(testkit.GPTBot, "/b"), 403, "B")
	if err := os.Remove(added); err != nil {
		t.Fatal(err)
	}
	becomes("/b", 200)
	becomes("/a", 403)
	g.Write("rules/config.yaml", "oar_config: '1.0'\ndisable: [A]")
	becomes("/a", 200)
}

// Each compiled set has a watcher of its own, which logs the edits that it applies.
func TestOARSitesWithTheSameRulesShareOneSet(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Write("rules.yaml", oarRule("A", "tool.pre_invoke", "allow"))
	sites := map[string]string{"a": "", "b": "", "c": "max_body 1MiB", "other": "content_anchor model.output"}
	var config string
	for name, option := range sites {
		config += fmt.Sprintf("http://%s.test:%d {\noar rules.yaml {\n%s\n}\nrespond ok\n}\n", name, g.Port, option)
	}
	g.Start("", config)
	g.Write("rules.yaml", oarRule("A", "tool.pre_invoke", "block"))
	for name := range sites {
		c := testkit.NewClient(t, fmt.Sprintf("http://%s.test:%d", name, g.Port), testkit.HTTP1)
		testkit.Eventually(t, "the edit at "+name, func() bool { return c.Get(testkit.GPTBot, "/").Status == 403 })
	}
	g.Stop()
	if strings.Count(g.Log(), "updated the rules") != 2 {
		t.Error("four sites with two kinds of rules do not have two sets")
	}
}

func TestOARValidate(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	for name, content := range map[string]string{
		"syntax.json":     "{\n\"oar\": }",
		"typo.yaml":       oarRule("TYPO", "tool.pre_invoke", "block", "when: gateway.pth == 1"),
		"early.yaml":      oarRule("EARLY", "tool.pre_invoke", "transform", "transform: {action: redact, target: content}"),
		"output.yaml":     oarRule("OUT", "model.output", "block"),
		"matches.yaml":    oarRule("M", "tool.post_invoke", "block", "when: size(gateway.matches) > 0"),
		"score.yaml":      "oar: '1.0'\nid: S\nkind: policy\nanchor: tool.post_invoke\neffect: block\nrequires: {profiles: [jailbreak]}",
		"detector.yaml":   oarRule("D", "tool.post_invoke", "block", "kind: detector", "detector: {ref: 'detector://nobody'}"),
		"blank.yaml":      "# nothing\n",
		"config/a.yaml":   "oar_config: '1.0'\ndisable: [NOBODY]",
		"empty/notes.txt": "",
	} {
		g.Write(name, content)
	}
	for directive, want := range map[string][]string{
		"oar syntax.json":   {"syntax.json:2:8"},
		"oar typo.yaml":     {"typo.yaml:10:", "rule TYPO", "gateway.pth", "OAR-FACT-3"},
		"oar early.yaml":    {"early.yaml:4:", "no content to transform"},
		"oar output.yaml":   {"output.yaml:4:", "content_anchor model.output"},
		"oar matches.yaml":  {"needs kind: detector"},
		"oar score.yaml":    {"score.yaml:6:", "jailbreak"},
		"oar detector.yaml": {"detector://nobody"},
		"oar blank.yaml":    {"blank.yaml", "no rule"},
		"oar config":        {"a.yaml", "name the file under `config`"},
		"oar empty":         {"empty: no rule file"},
		"oar *.none":        {"*.none: no rule file"},
		"oar /no/such.yaml": {"/no/such.yaml", "no such file"},
		"oar builtin:nope":  {"builtin:secrets-everyone"},
		"oar":               {"rules are required"},

		"oar builtin:pii {\nconfig config/a.yaml\n}":           {"a.yaml:2:", "NOBODY"},
		"oar builtin:pii {\ncontent_anchor tool.pre_invoke\n}": {"content_anchor is one of"},
		"oar builtin:pii {\nmax_body 512MiB\n}":                nil,
		"oar builtin:pii {\nmax_body 536870913\n}":             {"max_body is between 1 and 536870912 bytes"},
		"oar builtin:pii {\ndetector Mine hidden-text\n}":      {"OAR-OPS-12"},
		"oar builtin:pii {\ndetector pii secrets\n}":           {"another name"},

		"oar builtin:pii builtin:pii output.yaml ./output.yaml {\ncontent_anchor model.output\n}": nil,
	} {
		got := g.Validate("", g.Site(directive))
		if got.OK != (want == nil) || slices.ContainsFunc(want, func(s string) bool { return !strings.Contains(got.Stderr, s) }) {
			t.Errorf("%s: want %q in\n%s", directive, want, got.Stderr[strings.LastIndex(got.Stderr, "\n{")+1:])
		}
	}
}
