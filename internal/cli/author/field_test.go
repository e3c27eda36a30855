package author

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/robotsmerge"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/robotsgen"
)

// question asks whether a file lets a crawler fetch each of some URLs.
type question struct {
	File, Token string
	Targets     []string
}

const protegoScript = `
import json, sys
from protego import Protego
answers = []
for q in json.load(sys.stdin):
    file = Protego.parse(q["File"].lstrip("\ufeff"))
    answers.append([file.can_fetch("https://a.example" + t, q["Token"]) for t in q["Targets"]])
json.dump(answers, sys.stdout)
`

// askProtego gets the answers from Protego, a parser that shares nothing with ours.
func askProtego(t *testing.T, questions []question) (answers [][]bool) {
	t.Helper()
	input, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	// Debian's python3-protego is installed for this interpreter, whatever is first on the PATH.
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "/usr/bin/python3"), "-c", protegoScript)
	cmd.Stdin = strings.NewReader(string(input))
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

// realFile is a real site's robots.txt.
type realFile struct {
	name, text string
	targets    []string
}

// realFiles returns the files, each with up to a number of its likely URLs. It leaves
// out the URLs that the gateway refuses under any policy, such as those with //.
func realFiles(t *testing.T, maxTargets int) (files []realFile) {
	testkit.Extended(t)
	paths, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "field/robots"), "*.txt"))
	open, err := openPreset.Policy(policies.Origin, now)
	if err != nil || len(paths) == 0 {
		t.Fatalf("%d files, %v", len(paths), err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all := slices.DeleteFunc(robotsgen.Targets(string(text)), func(target string) bool {
			// Protego drops an empty query.
			return strings.HasSuffix(target, "?") || !judgeOf(open).Passes(searchEngine, target)
		})
		file := realFile{name: filepath.Base(path), text: string(text)}
		for i := 0; i < len(all); i += 1 + len(all)/maxTargets {
			file.targets = append(file.targets, all[i])
		}
		files = append(files, file)
	}
	return files
}

func TestRealFilesCostGooglebotNothing(t *testing.T) {
	files := realFiles(t, 20_000)
	var questions []question
	var names []string
	var tried, exact int
	for _, file := range files {
		approximate, _ := imported(t, Presets[0], file.text, Approximate)
		judges := []*survey.Judge{approximate}
		if policy, _, err := (&Import{Preset: Presets[0], Text: []byte(file.text), Crawlers: crawlers}).Policy(policies.Origin, now); err == nil {
			judges = append(judges, judgeOf(policy))
			exact++
		}
		refused := []string{}
		for _, target := range file.targets {
			if slices.ContainsFunc(judges, func(j *survey.Judge) bool { return !j.Passes(searchEngine, target) }) {
				refused = append(refused, target)
			}
		}
		tried += len(file.targets)
		for _, token := range []string{"Googlebot", "Googlebot-Image"} {
			questions = append(questions, question{file.text, token, refused})
			names = append(names, file.name)
		}
	}
	enforced := 0
	for i, allowed := range askProtego(t, questions) {
		if first := slices.Index(allowed, true); first >= 0 {
			t.Errorf("%s: %s loses %s", names[i], questions[i].Token, questions[i].Targets[first])
		}
		if questions[i].Token == "Googlebot" && len(allowed) > 0 {
			enforced++
		}
	}
	t.Logf("%d files, %d URLs; %d import exactly, and %d have a line enforced for Googlebot", len(files), tried, exact, enforced)
	if enforced < len(files)*2/3 {
		t.Errorf("only %d of %d policies refuse Googlebot anything", enforced, len(files))
	}
}

func TestRealFilesKeepTheirRulesWhenMerged(t *testing.T) {
	judge := judgeOf(policies.Site("").Parse())
	files := realFiles(t, 300)
	var questions []question
	for _, file := range files {
		merged, err := robotsmerge.Merge(robots.FromAnswer([]byte(file.text), true), judge, crawlers)
		if err != nil {
			t.Fatalf("%s: %v", file.name, err)
		}
		questions = append(questions, question{file.text, "Googlebot", file.targets}, question{string(merged.Text), "Googlebot", file.targets},
			question{string(merged.Text), "Google-Extended", []string{"/a"}})
	}
	answers := askProtego(t, questions)
	for i, file := range files {
		before, after, training := answers[3*i], answers[3*i+1], answers[3*i+2]
		site := robots.Parse([]byte(file.text))
		for j, target := range file.targets {
			parsersAgree := site.Check("Googlebot", target, 0).Allowed == before[j]
			if verdict := judge.Get(searchEngine, target); parsersAgree && verdict.Outcome != "invalid_request" && after[j] != (before[j] && !verdict.Refused()) {
				t.Errorf("%s: %s was allowed %t, and is now %t", file.name, target, before[j], after[j])
				break
			}
		}
		if training[0] {
			t.Errorf("%s: Google-Extended is allowed", file.name)
		}
	}
}
