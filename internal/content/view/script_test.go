package view

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestJSONInAScriptStaysValid(t *testing.T) {
	g := grammar{media.Script, jsonRules, func(doc string) (string, bool) {
		_, valid := jsonShape(doc)
		return "", valid
	}}
	rng := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		doc := g.expand(rng, 'β', 0)
		g.checkShape(t, doc, func(v *View) []Edit { return randomEdits(rng, v.Content().Text) })
	}
}

// runEach reports the scripts that do not parse, throw, or call alert.
const runEach = `
const f = () => {}, x = {};
for (const script of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
	try { new Function("f", "x", "alert", script)(f, x, () => { throw "injected" }) }
	catch (e) { console.log(JSON.stringify(script), String(e)) }
}`

func TestEditedScriptsRunInNode(t *testing.T) {
	node := testkit.Program(t, "node")
	rng := rand.New(rand.NewPCG(7, 8))
	var scripts []string
	for range 3000 {
		out, _ := edit(t, media.Script, scriptGrammar.expand(rng, 'α', 0), func(v *View) []Edit {
			return editsOf(v, []string{secret, "1111111"}[rng.IntN(2)], attacks[rng.IntN(len(attacks))])
		})
		scripts = append(scripts, out)
	}
	input, err := json.Marshal(scripts)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), node, "-e", runEach)
	cmd.Stdin = bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%v\n%.2000s", err, out)
	}
}
