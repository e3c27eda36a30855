package oar

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// mutator changes one place in a document, drawing on the keys and values seen
// in others so that many mutants stay valid.
type mutator struct {
	*rand.Rand
	keys   []string
	values []any
	byKey  map[string][]any
}

func (m *mutator) learn(x any) {
	m.values = append(m.values, x)
	switch v := x.(type) {
	case []any:
		for _, item := range v {
			m.learn(item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if m.byKey[key] == nil {
				m.keys = append(m.keys, key)
			}
			m.byKey[key] = append(m.byKey[key], v[key])
			m.learn(v[key])
		}
	}
}

func pick[T any](m *mutator, from []T) T { return from[m.IntN(len(from))] }

func (m *mutator) mutate(x any) any {
	switch v := x.(type) {
	case map[string]any:
		v = maps.Clone(v)
		key, choice := pick(m, m.keys), m.IntN(8)
		if choice < 3 || len(v) == 0 {
			v[key] = pick(m, m.byKey[key])
			return v
		}
		key = pick(m, slices.Sorted(maps.Keys(v)))
		if choice == 3 {
			delete(v, key)
		} else {
			v[key] = m.mutate(v[key])
		}
		return v
	case []any:
		v = slices.Clone(v)
		if len(v) > 0 && m.IntN(4) > 0 {
			i := m.IntN(len(v))
			return pick(m, [][]any{append(slices.Clone(v), v[i]), slices.Delete(slices.Clone(v), i, i+1), append(v[:i:i], m.mutate(v[i]))})
		}
	case string:
		if i := m.IntN(len(v) + 1); m.IntN(2) == 0 {
			return v[:i] + pick(m, []string{"", "-", ".", "/", "_", "0", "A", "a", " ", "\n"}) + v[min(len(v), i+m.IntN(2)):]
		}
	}
	return pick(m, []any{nil, true, "", -1.0, 0.0, 1.5, 255.0, 256.0, 1e30, []any{}, []any{""}, map[string]any{}, pick(m, m.values)})
}

func fixtureDocuments(t *testing.T) map[string][]any {
	paths, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "oar/conformance"), "*-*.json"))
	documents := map[string][]any{}
	for _, path := range paths {
		var fixture struct {
			Rules []any
			Input struct {
				Capability any
				Config     []any
			}
		}
		readJSON(t, path, &fixture)
		documents["oar"] = append(documents["oar"], fixture.Rules...)
		documents["oar-config"] = append(documents["oar-config"], fixture.Input.Config...)
		documents["oar-capability"] = append(documents["oar-capability"], fixture.Input.Capability)
	}
	return documents
}

func TestValidationAgreesWithThePublishedSchemas(t *testing.T) {
	documents := fixtureDocuments(t)
	for name, valid := range map[string]func(*document) bool{
		"oar": (*document).validRule, "oar-config": (*document).validConfig, "oar-capability": (*document).validCapabilityShape,
	} {
		schema, err := jsonschema.NewCompiler().Compile(testkit.Shared(t, "oar/schemas/"+name+".schema.json"))
		if err != nil {
			t.Fatal(err)
		}
		m := &mutator{Rand: rand.New(rand.NewPCG(1, 1)), byKey: map[string][]any{}}
		m.learn(documents[name])
		cases, verdicts := documents[name], map[bool]int{}
		for range 4000 {
			cases = append(cases, m.mutate(pick(m, documents[name])), m.mutate(m.mutate(pick(m, documents[name]))))
		}
		for _, c := range cases {
			data, _ := json.Marshal(c)
			var faults Errors
			docs, _ := Source{"mutant.json", data}.parse(&faults)
			ours, theirs := valid(docs[0]), schema.Validate(c)
			// The schemas admit any version, and leave its support to the engine.
			if unsupported := !ours && faults[0].Clauses[0] == "OAR-DOC-4"; ours != (theirs == nil) && !unsupported {
				t.Fatalf("%s\nours: %v\nschema: %v", data, faults, theirs)
			}
			verdicts[ours]++
		}
		if verdicts[true] < 200 || verdicts[false] < 200 {
			t.Errorf("%s: one-sided verdicts %v", name, verdicts)
		}
	}
}
