package oar

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func testCapability() *Capability {
	return &Capability{
		Version: Version, Host: "h", ActivityWindow: 3, SupportsTransform: true, ExpressionNodesMax: 256,
		Anchors: Anchors{
			Core:        map[string]string{ToolPreInvoke: "before", ModelOutput: "after"},
			Unsupported: []string{ToolHandler, ToolPostInvoke, AgentPostTurn, AgentFinalize, ModelInput, ModelToolResult},
			Host:        []string{"native"},
		},
		Profiles:  []string{"tool", "session", "secrets", "pii", "moderation"},
		Detectors: []string{"detector://scan", "detector://quiet"},
		HostFacts: []Fact{{Name: "h.n", Type: "int"}, {Name: "h.d", Type: "double"}, {Name: "h.f", Type: "(string) -> string"}},
	}
}

// rules expands lines of "ID field: value, …" into a YAML stream. A line may
// set kind, anchor, effect or requires in place of the default.
func rules(lines ...string) []Source {
	var b strings.Builder
	for _, line := range lines {
		id, fields, _ := strings.Cut(line, " ")
		fmt.Fprintf(&b, "--- {<<: {oar: '1.0', kind: policy, anchor: tool.pre_invoke, effect: warn, "+
			"requires: {profiles: [tool, session, secrets, pii, moderation], facts: [h.n, h.d, h.f]}}, id: %s, %s}\n", id, fields)
	}
	return []Source{{"rules.yaml", []byte(b.String())}}
}

const scans = "kind: detector, detector: {ref: 'detector://scan'}, "

func mustLoad(tb testing.TB, lines ...string) *RuleSet {
	tb.Helper()
	set, err := Load(testCapability(), rules(lines...), Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

// subject is one occurrence. It logs what the engine asks of it.
type subject struct {
	session  string
	facts    facts
	detected func(*Observations) error
	refuse   bool // the event stream
	asked    []string
}

type facts map[string]Value

var (
	errProvider = errors.New("provider down")
	errStore    = errors.New("store down")
	errStream   = errors.New("stream down")
	// failing, as a fact's value, makes its provider fail.
	failing = String("\x00")
)

func (s *subject) fact(name string) (Value, error) {
	s.asked = append(s.asked, name)
	v := s.facts[name]
	if v.Text() == failing.Text() {
		return Value{}, errProvider
	}
	return v, nil
}

func testProviders() Providers[*subject] {
	p := Providers[*subject]{
		Facts:     map[string]func(*subject) (Value, error){},
		Functions: map[string]func(*subject, Value) (Value, error){},
		Session:   func(s *subject) string { return s.session },
		Detectors: map[string]func(*subject, *Observations) error{
			"detector://quiet": func(*subject, *Observations) error { return nil },
			"detector://scan": func(s *subject, into *Observations) error {
				s.asked = append(s.asked, "scan")
				if s.detected == nil {
					return errProvider
				}
				return s.detected(into)
			},
		},
		Publish: func(s *subject, _ Event) error {
			if s.refuse {
				return errStream
			}
			return nil
		},
	}
	for _, f := range testCapability().Facts() {
		p.Facts[f.Name] = func(s *subject) (Value, error) { return s.fact(f.Name) }
		p.Functions[f.Name] = func(s *subject, argument Value) (Value, error) { return s.fact(f.Name + "(" + argument.Text() + ")") }
	}
	return p
}

// mapStore counts its calls, and fails on demand.
type mapStore struct {
	counters          map[string][2]int64
	activity          map[string][]string
	reads, writes     int
	readErr, writeErr error
}

func (m *mapStore) Read(_ context.Context, session string, snapshot *Snapshot) error {
	m.reads++
	for i := range snapshot.Counters {
		c := &snapshot.Counters[i]
		kept := m.counters[session+c.Key.String()]
		c.Fire, c.Breaker = kept[0], kept[1]
	}
	snapshot.Activity = append(snapshot.Activity, m.activity[session]...)
	return m.readErr
}

func (m *mapStore) Write(_ context.Context, session string, update *Update) error {
	m.writes++
	if m.writeErr != nil {
		return m.writeErr
	}
	for _, c := range update.Changes {
		kept := m.counters[session+c.Key.String()]
		m.counters[session+c.Key.String()] = [2]int64{c.Fire.Apply(kept[0]), c.Breaker.Apply(kept[1])}
	}
	if update.Step != "" {
		m.activity[session] = append(m.activity[session], update.Step)
	}
	return nil
}

type rig struct {
	*Engine[*subject]
	state *mapStore
	tb    testing.TB
}

func newRig(tb testing.TB, lines ...string) rig {
	tb.Helper()
	state := &mapStore{counters: map[string][2]int64{}, activity: map[string][]string{}}
	engine, err := NewEngine(mustLoad(tb, lines...), testProviders(), state)
	if err != nil {
		tb.Fatal(err)
	}
	return rig{engine, state, tb}
}

func (r rig) at(anchor string, s *subject) *Result {
	r.tb.Helper()
	var result Result
	if err := r.Evaluate(r.tb.Context(), anchor, s, &result); err != nil {
		r.tb.Fatal(err)
	}
	return &result
}

// expect evaluates tool.pre_invoke, and compares "effect rule [trace]".
func (r rig) expect(s *subject, want string) *Result {
	r.tb.Helper()
	result := r.at("before", s)
	got := string(result.Effect)
	if result.Rule != nil {
		got += " " + result.Rule.Name
	}
	got += fmt.Sprint(" ", result.Trace)
	if got != want {
		r.tb.Errorf("got  %s\nwant %s", got, want)
	}
	return result
}

func same(tb testing.TB, got any, want string) {
	tb.Helper()
	if fmt.Sprint(got) != want {
		tb.Errorf("got  %v\nwant %s", got, want)
	}
}

func mentions(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Errorf("want an error with %q, got %v", part, err)
		}
	}
}
