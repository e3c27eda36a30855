package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

// Status is how a fixture ended.
type Status string

// The statuses. A fixture is skipped only when it runs a detector that the
// corpus does not reserve, and a skip is not a pass (OAR-CONF-24).
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Outcome is the result of one fixture.
type Outcome struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Reason says why the fixture failed or was skipped.
	Reason string `json:"reason,omitempty"`
}

// Run runs one fixture. id is its file's name without ".json".
func Run(id string, data []byte) Outcome {
	f, err := parseFixture(id, data)
	if err != nil {
		return Outcome{id, Failed, "invalid fixture: " + err.Error()}
	}
	h := &host{counters: map[oar.CounterKey]oar.Counter{}}
	err = f.run(h)
	switch {
	case h.foreign != "":
		return Outcome{id, Skipped, "it runs " + h.foreign + ", which the corpus does not reserve (OAR-CONF-20)"}
	case err != nil:
		return Outcome{id, Failed, err.Error()}
	}
	return Outcome{ID: id, Status: Passed}
}

func (f *fixture) load(h *host) (*oar.Engine[*occurrence], error) {
	capability, err := oar.ParseCapability(oar.Source{Name: "capability.json", Data: f.Input.Capability})
	if err != nil {
		return nil, err
	}
	var options oar.Options
	for i, config := range f.Input.Config {
		options.Config = append(options.Config, oar.Source{Name: fmt.Sprintf("config-%d.json", i+1), Data: config})
	}
	set, err := oar.Load(capability, []oar.Source{{Name: "rules.json", Data: f.Rules}}, options)
	if err != nil {
		return nil, err
	}
	return oar.NewEngine(set, h.providers(capability, f.Input.SessionID), h)
}

func (f *fixture) run(h *host) error {
	engine, err := f.load(h)
	if err != nil {
		return f.Expected.matchRejection(err)
	}
	var actual report
	var mismatches []string
	for i := range f.Input.Occurrences {
		s := &f.Input.Occurrences[i]
		h.current = &s.occurrence
		var result oar.Result
		// The only error is an anchor that the host lacks. The result is then "none", which is right.
		_ = engine.Evaluate(context.Background(), *s.Anchor, h.current, &result)
		actual = newReport(&result, h)
		for _, mismatch := range s.Expected.compare(actual) {
			mismatches = append(mismatches, fmt.Sprintf("occurrence %d: %s", i+1, mismatch))
		}
	}
	mismatches = append(mismatches, f.Expected.compare(actual)...)
	if len(mismatches) > 0 {
		return errors.New(strings.Join(mismatches, "; "))
	}
	return nil
}
