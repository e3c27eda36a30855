package oar_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

var capability = &oar.Capability{
	Version: oar.Version,
	Host:    "chat",
	Anchors: oar.Anchors{
		Core: map[string]string{oar.ModelOutput: "reply"},
		Unsupported: []string{
			oar.ToolPreInvoke, oar.ToolHandler, oar.ToolPostInvoke, oar.AgentPostTurn,
			oar.AgentFinalize, oar.ModelInput, oar.ModelToolResult,
		},
	},
	Profiles:           []string{"pii"},
	Detectors:          []string{"detector://phones"},
	HostFacts:          []oar.Fact{{Name: "chat.audience", Type: "string"}},
	SupportsTransform:  true,
	ExpressionNodesMax: 256,
}

//nolint:unparam // providers have a fixed signature
func Example() {
	set, err := oar.Load(capability, []oar.Source{{Name: "rules.yaml", Data: []byte(`
oar: "1.0"
id: REDACT_PHONES
kind: detector
anchor: model.output
requires: {profiles: [pii], facts: [chat.audience]}
selector: {chat.audience: [public]}
detector: {ref: "detector://phones"}
when: size(pii_entities) > 0
effect: transform
transform: {action: redact, target: pii_entities}
`)}}, oar.Options{})
	if err != nil {
		log.Fatal(err)
	}

	type reply struct{ audience, text string }
	engine, err := oar.NewEngine(set, oar.Providers[*reply]{
		Facts: map[string]func(*reply) (oar.Value, error){
			"chat.audience": func(r *reply) (oar.Value, error) { return oar.String(r.audience), nil },
		},
		Detectors: map[string]func(*reply, *oar.Observations) error{
			"detector://phones": func(_ *reply, found *oar.Observations) error {
				// A real detector would search the text.
				found.Set("pii_entities", oar.Spans([]detect.Span{{Range: detect.Range{Start: 5, End: 13}}}))
				return nil
			},
		},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}

	r := &reply{"public", "Call 555-0100 today."}
	var result oar.Result
	if err := engine.Evaluate(context.Background(), "reply", r, &result); err != nil {
		log.Fatal(err)
	}
	text, _ := result.Apply(r.text)
	fmt.Println(result.Effect, result.Trace, text)
	// Output: transform [REDACT_PHONES:fired] Call [REDACTED] today.
}

func ExampleLoad() {
	_, err := oar.Load(capability, []oar.Source{{Name: "rules.yaml", Data: []byte(`oar: "1.0"
id: NO_PHONES
kind: policy
anchor: model.output
when: size(pii_entities) > 0
effect: block
`)}}, oar.Options{})
	fmt.Println(err)
	// Output: rules.yaml:5:7: rule NO_PHONES: when "size(pii_entities) > 0": pii_entities is outside the core tier: add pii to requires.profiles, at offset 5 [OAR-FACT-20, OAR-CONF-4]
}

func ExampleOptions() {
	rules := oar.Source{Name: "rules.json", Data: []byte(`{"oar": "1.0", "id": "SILENCE", "kind": "policy", "anchor": "model.output", "effect": "block"}`)}
	config := oar.Source{Name: "config.yaml", Data: []byte(`{oar_config: "1.0", enforcement: {SILENCE: monitor}}`)}
	set, err := oar.Load(capability, []oar.Source{rules}, oar.Options{Config: []oar.Source{config}})
	if err != nil {
		log.Fatal(err)
	}
	rule := set.At("reply")[0]
	fmt.Println(rule.Name, rule.Enforcement, rule.Portability().Portable)
	// Output: SILENCE monitor true
}

// A host that streams its output, or counts in bytes, applies the edits itself.
func ExampleResult_Plan() {
	const text = "Café: 555-0100."
	result := oar.Result{Transforms: []oar.Mutation{{ // as Engine.Evaluate leaves it
		Rule:  &oar.Rule{Transform: &oar.Transform{Action: oar.Redact, Target: "pii_entities"}},
		Spans: []detect.Span{{Range: detect.Range{Start: 7, End: 15}}},
	}}}
	at := 0
	for edit := range result.Plan(len(text)).Edits() {
		fmt.Print(text[at:edit.Start], edit.Text())
		at = edit.End
	}
	fmt.Println(text[at:])
	// Output: Café: [REDACTED].
}

// fireCounts is a Store for rules that use neither flow nor breakers.
type fireCounts struct {
	mu     sync.Mutex
	counts map[[2]string]int64 // by session and counter
}

func (s *fireCounts) Read(_ context.Context, session string, snapshot *oar.Snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, counter := range snapshot.Counters {
		snapshot.Counters[i].Fire = s.counts[[2]string{session, counter.Key.String()}]
	}
	return nil
}

func (s *fireCounts) Write(_ context.Context, session string, update *oar.Update) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range update.Changes {
		key := [2]string{session, change.Key.String()}
		s.counts[key] = change.Fire.Apply(s.counts[key])
	}
	return nil
}

func ExampleStore() {
	set, err := oar.Load(capability, []oar.Source{{Name: "rules.yaml", Data: []byte(`
- {oar: "1.0", id: TALLY, kind: schema, anchor: model.output, effect: allow, on_fire: [increment_counter]}
- {oar: "1.0", id: ENOUGH, kind: policy, anchor: model.output, effect: block, when: fire_count_of("TALLY") >= 2}
`)}}, oar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := oar.NewEngine(set, oar.Providers[string]{
		Session: func(user string) string { return user },
		// Every declared name needs an entry, though no rule here reads these.
		Facts:     map[string]func(string) (oar.Value, error){"chat.audience": nil},
		Detectors: map[string]func(string, *oar.Observations) error{"detector://phones": func(string, *oar.Observations) error { return nil }},
	}, &fireCounts{counts: map[[2]string]int64{}})
	if err != nil {
		log.Fatal(err)
	}
	var result oar.Result
	for _, user := range []string{"a", "a", "a", "b"} {
		if err := engine.Evaluate(context.Background(), "reply", user, &result); err != nil {
			log.Fatal(err)
		}
		fmt.Println(user, result.Effect)
	}
	// Output:
	// a none
	// a none
	// a block
	// b none
}
