package oar

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

const (
	plainYAML = "oar: \"1.0\"\nid: A\nkind: policy\nanchor: native\neffect: warn\n"
	plainJSON = `{"oar":"1.0","id":"A","kind":"policy","anchor":"native","effect":"warn"}`
)

func loadText(name, text string) (*RuleSet, error) {
	return Load(testCapability(), []Source{{name, []byte(text)}}, Options{})
}

func TestErrorNamesEverything(t *testing.T) {
	_, err := loadText("a.yaml", "\n"+plainYAML+"namespace: acme\nwhen:   fire_count > \"3\"\n")
	same(t, err, "a.yaml:8:9: rule acme/A: when `fire_count > \"3\"`: > takes two numbers or two string, not (int, string), "+
		"at offset 11 [OAR-EXPR-10, OAR-FACT-4, OAR-CONF-5]")
	_, err = loadText("a.json", "[\n"+strings.Replace(plainJSON, `"warn"`, `"warn","on_fire":["x\ny"]`, 1)+"]")
	mentions(t, err, `a.json:2:84: rule A: on_fire[0] "x\ny": must be one of`)
	if first := new(Error); !errors.As(err, &first) || first.Value != "x\ny" {
		t.Errorf("%#v", err)
	}
}

func TestRulesAreRejected(t *testing.T) {
	const redact = "A effect: transform, transform: {action: redact, target: "
	for want, lines := range map[string][]string{
		`OAR-DOC-3|quote it, as "1.0"`:         {"A oar: 1.0"},
		"OAR-DOC-4|0.9":                        {"A oar: '0.9'"},
		"OAR-DOC-5|1.10":                       {"A oar: '1.10', later: field"},
		"OAR-DOC-7|Acme":                       {"A namespace: Acme"},
		"OAR-DOC-9|rules.yaml:1":               {"A", "A"},
		"OAR-DOC-26|x-Bad":                     {"A x-Bad: 1"},
		"OAR-DOC-23|OAR-DOC-22|replacement":    {"A kind: detector, transform: {action: replace, target: content}"},
		`OAR-SEL-1|write ["read"]`:             {"A selector: {tool: read}"},
		"OAR-PROF-4|model.input":               {"A anchor: model.input"},
		"OAR-PROF-5|before":                    {"A anchor: before"},
		"OAR-FACT-13|activity_window":          {"A flow: [a, b, c, d]"},
		"OAR-FACT-17|profile mcp":              {"A when: mcp_call_ok"},
		"OAR-FACT-19|core|h.x":                 {"A requires: {profiles: [core], facts: [h.x]}"},
		"OAR-FACT-20|add it to requires.facts": {"A requires: {profiles: [tool]}, when: h.f('') == ''"},
		"OAR-FACT-20|OAR-COPY-5|principal":     {"A requires: {}, copy: {fix: '{% if principal %}{% endif %}'}"},
		"OAR-SEL-3|OAR-FACT-27|h.f":            {"A selector: {h.f: [x]}"},
		"OAR-SEL-3|fire_count|int":             {"A selector: {fire_count: ['1']}"},
		"OAR-FIRE-10|OAR-FACT-27":              {"A counter_scope: tool_arg_string"},
		"OAR-COPY-4|OAR-FACT-27":               {"A copy: {what: '{{ h.f }}'}"},
		"OAR-OPS-14|OAR-FACT-27":               {redact + "h.f}"},
		"OAR-OPS-14|ghost":                     {redact + "ghost}"},
		"OAR-OPS-12|detector://x":              {"A kind: detector, detector: {ref: 'detector://x'}"},
		"OAR-OPS-5|n/S":                        {"A namespace: n, on_error: S", "S"},
		"OAR-FIRE-11|n/T":                      {"A namespace: n, when: breaker_count_of('T') > 0", "T"},
		"OAR-FIRE-11|must reach tool":          {"A requires: {}, when: fire_count_of('T') > 0", "T counter_scope: tool"},
		"OAR-EVAL-13|B":                        {"A overrides: [B]"},
		"OAR-EVAL-16|A overrides A":            {"A overrides: [A]"},
		"B overrides C overrides B":            {"A overrides: [B]", "B overrides: [C]", "C overrides: [B]"},
		"OAR-EVAL-17|mandatory":                {"A overrides: [B]", "B mandatory: true"},
		"rule A|rule B":                        {"A when: '1'", "B enforcement: 'off', when: ''"},
	} {
		_, err := Load(testCapability(), rules(lines...), Options{})
		mentions(t, err, strings.Split(want, "|")...)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	second := strings.Replace(plainYAML, "id: A", "id: B", 1)
	bomb := "x-a: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("x-a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "\uFEFF" + plainJSON + "\r\n", "1 rules"},
		{"a.JSON", "[]", "0 rules"},
		{"a.yaml", plainJSON, "1 rules"},
		{"a.yml", "\uFEFF" + strings.ReplaceAll("# note\n---\n"+plainYAML+"\n---\n# none\n---\n"+second+"---\n", "\n", "\r\n"), "2 rules"},
		{"a.yaml", "- " + plainJSON + "\n---\n" + second, "2 rules"},
		{"a.yaml", "\r\n", "the file is empty"},
		{"a.yaml", "# nothing\n", "0 rules"},
		{"a.yaml", plainYAML + "enforcement: off\nmandatory: True\nx-a: &t 2026-01-02\ncopy: {what: *t}\nx-n: [0x1F, 1e3, ~]", "1 rules"},
		{"a.yaml", plainYAML + "x-a: &a [*a]", "levels deep"},
		{"a.yaml", plainYAML + bomb, "aliases expand"},
		{"a.json", "", "a.json:1:1: the document is empty"},
		{"a.json", `{"id":"A","id":"B"}`, "a.json:1:11: duplicate member"},
		{"a.yaml", plainYAML + second, `a.yaml:6:1: duplicate member "oar": separate rules`},
		{"a.yaml", plainYAML + "copy:\n\twhat: x", "a.yaml:7: invalid YAML"},
		{"a.yaml", plainYAML + "when: !policy_denied", "quote a value that begins with !"},
		{"a.yaml", plainYAML + "when: ! (fire_count > 1)", "quote a value that begins with !"},
		{"a.yaml", plainYAML + "copy:\n  what: {{ anchor }}", "quote a value that begins with {{"},
		{"a.yaml", "\uFEFF" + strings.ReplaceAll(plainYAML+"copy: {why: é! b, what: ! x}", "\n", "\r\n"), "a.yaml:6:25: the YAML tag"},
		{"a.yaml", plainYAML + "when: |\n  ! (fire_count > 1)\ncopy: {why: '! a'}", "1 rules"},
		{"a.yaml", "\xff\xfeo\x00", "not UTF-8"},
		{"a.yaml", plainYAML + "copy: {what: [x}", "a.yaml:6: invalid YAML"},
		{"a.yaml", plainYAML + "when: true", `quote it, as "true"`},
		{"a.yaml", plainYAML + "when:", "must be a string, not null"},
		{"a.yaml", plainYAML + "x-a: .nan", "no JSON form"},
		{"a.yaml", "--- null", "OAR-DOC-31"},
		{"a.yaml", "oar_config: '1.0'", "this is a configuration document"},
	} {
		set, err := loadText(c.name, c.text)
		if err != nil {
			mentions(t, err, c.want)
		} else {
			same(t, fmt.Sprint(len(set.Rules()), " rules"), c.want)
		}
	}
}

func TestConfiguration(t *testing.T) {
	lines := []string{"A", "A namespace: x", "B namespace: x", "B namespace: y", "C namespace: x", "M mandatory: true", "W mandatory: true, enforcement: monitor"}
	for _, c := range []struct {
		config  string
		monitor bool
		want    string
	}{
		{"disable: [A, C]", false, "A:off W:monitor x/C:off"},
		{"enforcement: {x/A: monitor, W: enforce, M: enforce}", false, "x/A:monitor"},
		{"disable: [A]\n---\noar_config: '1.0'\nenforcement: {A: enforce, W: monitor}", false, "W:monitor"},
		{"disable: [A]\nenforcement: {A: monitor}", false, "A:monitor W:monitor"},
		{"disable: [A]\nenforcement: {C: enforce}", true, "A:off W:monitor x/A:monitor x/B:monitor x/C:monitor y/B:monitor"},
		{"disable: [B]", false, `c.yaml:2:11: disable[0] "B": is ambiguous: write one of x/B, y/B [OAR-CFG-8]`},
		{"disable: [y/C]", false, "OAR-CFG-4"},
		{"disable: [W]", false, "OAR-CFG-5"},
		{"enforcement: {M: monitor}", false, "OAR-CFG-5"},
		{"x-note: 1", false, "OAR-CFG-1"},
	} {
		set, err := Load(testCapability(), rules(lines...), Options{Monitor: c.monitor, Config: []Source{{"c.yaml", []byte("oar_config: '1.0'\n" + c.config)}}})
		if err != nil {
			mentions(t, err, c.want)
			continue
		}
		var lowered []string
		for _, r := range set.Rules() {
			if r.Enforcement != Enforce {
				lowered = append(lowered, r.Name+":"+string(r.Enforcement))
			}
		}
		same(t, strings.Join(lowered, " "), c.want)
	}
}

func TestHostMayRefuseARule(t *testing.T) {
	for want, admit := range map[string]func(*Rule) error{
		`a.yaml:5:9: rule A: effect "warn": not here [OAR-PROF-10]`: func(r *Rule) error { return r.Reject("effect", "OAR-PROF-10", "not here") },
		`a.yaml:1:1: rule A: not here [OAR-PROF-10]`:                func(*Rule) error { return errors.New("not here") },
	} {
		_, err := Load(testCapability(), []Source{{"a.yaml", []byte(plainYAML)}}, Options{Admit: admit})
		same(t, err, want)
	}
}

func TestCapabilityIsValidated(t *testing.T) {
	for want, change := range map[string]func(*Capability){
		"OAR-DOC-5":                  func(c *Capability) { c.Version = "1.1" },
		"OAR-PROF-2|both":            func(c *Capability) { c.Anchors.Core[ModelInput] = "in" },
		"OAR-PROF-2|neither":         func(c *Capability) { c.Anchors.Core = nil },
		"OAR-PROF-5|model.input":     func(c *Capability) { c.Anchors.Host = []string{ModelInput} },
		"OAR-FACT-16|telepathy":      func(c *Capability) { c.Profiles = []string{"telepathy"} },
		"OAR-OPS-22|pii|moderation":  func(c *Capability) { c.Detectors = nil },
		"OAR-EXPR-17|at least 256":   func(c *Capability) { c.ExpressionNodesMax = 255 },
		"OAR-PROF-3":                 func(c *Capability) { c.ActivityWindow = -1 },
		"OAR-FACT-18|hx.n":           func(c *Capability) { c.HostFacts[0].Name = "hx.n" },
		"OAR-FACT-2|OAR-FACT-27|h.f": func(c *Capability) { c.HostFacts[0].Name = "h.f" },
		"OAR-FACT-27|(map) -> bool":  func(c *Capability) { c.HostFacts[0].Type = "(map) -> bool" },
		"OAR-FACT-22|h.odd|int64":    func(c *Capability) { c.HostFacts[0] = Fact{Name: "h.odd", Type: "int64"} },
		"OAR-OPS-18":                 func(c *Capability) { c.SupportsTransform = false },
	} {
		c := testCapability()
		change(c)
		_, err := Load(c, rules("A effect: transform, transform: {action: redact, target: content}"), Options{})
		mentions(t, err, strings.Split(want, "|")...)
	}
	text := testCapability().JSON()
	if back, err := ParseCapability(Source{"c.json", text}); !reflect.DeepEqual(back, testCapability()) || !strings.Contains(string(text), "(string) -> string") {
		t.Errorf("%s came back as %+v, %v", text, back, err)
	}
}

func TestRulesDescribeThemselves(t *testing.T) {
	set := mustLoad(t,
		"A requires: {profiles: [tool]}, selector: {tool: []}, when: fire_count_of('T') > 0, on_error: S, flow: [x]",
		"B anchor: native, requires: {facts: [tool, h.f, tool_arg_string]}, when: h.f('k') == tool_arg_string(tool)",
		"S copy: {what: '{{ principal }}'}", "T counter_scope: tool_args_fingerprint")
	a, b := set.Rules()[0], set.Rules()[1]
	same(t, a.Facts, "[fire_count_of principal tool tool_args_fingerprint]")
	same(t, []bool{a.Reads("principal"), b.Reads("principal"), a.ReadsState(), b.ReadsState(), set.Stateful()}, "[true false true false true]")
	same(t, a.Portability(), "{true [tool]  [] [] 1}")
	same(t, b.Portability(), "{false [] native [h.f] [tool tool_arg_string] 0}")
	same(t, fmt.Sprint(b.Arguments("h.f")), "[k] true")
	same(t, fmt.Sprint(b.Arguments("tool_arg_string")), "[] false")
	mentions(t, Errors(set.Warnings()), "OAR-SEL-6", "always 0")
}

func TestPublishedPackLoads(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "oar/packs/portable-pack"), "*.yaml"))
	var capability *Capability
	var sources []Source
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if filepath.Base(path) == "capability.yaml" {
			capability, err = ParseCapability(Source{path, data})
		} else {
			sources = append(sources, Source{path, data})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	set, err := Load(capability, sources, Options{})
	if err != nil || len(set.Rules()) < len(sources) {
		t.Fatal(err)
	}
	for _, r := range set.Rules() {
		if !r.Portability().Portable {
			t.Errorf("%s: %+v", r.Name, r.Portability())
		}
	}
}

func TestNoBreakSpaceIsNamed(t *testing.T) {
	_, err := loadText("a.yaml", "oar:\u00a0'1.0'\nid: A\n")
	mentions(t, err, "a.yaml:2", "no-break space")
}

// FuzzLoad checks that a document is refused with a reason, or else evaluates.
func FuzzLoad(f *testing.F) {
	f.Add([]byte(plainJSON), true)
	f.Add([]byte(plainYAML), false)
	f.Add(rules("A "+scans+"on_error: B, overrides: [B], selector: {tool: [x]}",
		"B flow: [x], counter_scope: tool, on_fire: [increment_counter], when: fire_count_of('A') < 1, copy: {what: '{{ h.n }}'}",
		"C effect: transform, transform: {action: redact, target: pii_entities}")[0].Data, false)
	f.Fuzz(func(t *testing.T, data []byte, isJSON bool) {
		set, err := loadText(map[bool]string{true: "f.json", false: "f.yaml"}[isJSON], string(data))
		if err != nil {
			if first := new(Error); !errors.As(err, &first) || first.Message == "" || len(first.Clauses) == 0 {
				t.Fatalf("%#v", err)
			}
			return
		}
		engine, err := NewEngine(set, testProviders(), newRig(t, "A").state)
		if err != nil {
			t.Fatal(err)
		}
		for _, anchor := range []string{"before", "after", "native"} {
			result := rig{Engine: engine, tb: t}.at(anchor, calling("x"))
			result.Apply("text") // must not panic
			if (result.Rule == nil) != (result.Effect == EffectNone) {
				t.Fatalf("%+v", result)
			}
		}
	})
}

// FuzzConfig checks that no configuration document disarms a mandatory rule (OAR-CFG-5).
func FuzzConfig(f *testing.F) {
	f.Add([]byte("oar_config: '1.0'\ndisable: [A]\nenforcement: {x/B: monitor, M: enforce}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := Load(testCapability(), rules("A", "B namespace: x", "M mandatory: true"), Options{Config: []Source{{"c.yaml", data}}})
		if err == nil && !slices.ContainsFunc(set.Rules(), func(r *Rule) bool { return r.Name == "M" && r.Enforcement == Enforce }) {
			t.Fatalf("%q disarms a mandatory rule", data)
		}
	})
}

// FuzzParseCapability checks that an accepted document survives being written out.
func FuzzParseCapability(f *testing.F) {
	f.Add(testCapability().JSON())
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := ParseCapability(Source{"c.json", data})
		if err != nil {
			return
		}
		if again, err := ParseCapability(Source{"c.json", c.JSON()}); err != nil || string(again.JSON()) != string(c.JSON()) {
			t.Fatalf("%q is written as %s: %v", data, c.JSON(), err)
		}
	})
}
