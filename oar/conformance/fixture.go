package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

// fixture is the shape of section 10.2. Documents stay raw, so that only the
// production loader judges them.
type fixture struct {
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Covers   []string        `json:"covers"`
	Rules    json.RawMessage `json:"rules"`
	Input    input           `json:"input"`
	Expected expectation     `json:"expected"`
}

type input struct {
	occurrence
	Capability  json.RawMessage   `json:"capability"`
	Config      []json.RawMessage `json:"config"`
	SessionID   string            `json:"session_id"`
	Occurrences []step            `json:"occurrences"`
}

type occurrence struct {
	Anchor         *string        `json:"anchor"`
	Facts          map[string]any `json:"facts"`
	DetectorFacts  map[string]any `json:"detector_facts"`
	RecentActivity []string       `json:"recent_activity"`
	Content        *string        `json:"content"`
	ToolCall       *toolCall      `json:"tool_call"`
}

type step struct {
	occurrence
	Expected expectation `json:"expected"`
}

type toolCall struct {
	Name      string         `json:"name"`
	Arguments map[string]any `json:"arguments"`
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

func parseFixture(id string, data []byte) (*fixture, error) {
	data = withoutBOM(data)
	// A repeated key would hide an assertion from encoding/json.
	if _, err := strictjson.Parse(data, 2*oar.MaxNesting); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	var f fixture
	if err := decoder.Decode(&f); err != nil {
		return nil, err
	}
	in := &f.Input
	switch {
	case f.ID != id:
		return nil, fmt.Errorf("its id %q is not the file's name (OAR-CONF-17)", f.ID)
	case len(f.Covers) == 0 || f.Rules == nil || f.Expected == nil:
		return nil, errors.New("it needs covers, rules and expected (OAR-CONF-17)")
	case in.Capability == nil:
		return nil, errors.New("it needs input.capability (OAR-CONF-19)")
	case in.Occurrences == nil && in.Anchor != nil:
		in.Occurrences = []step{{occurrence: in.occurrence}}
	case in.Occurrences == nil && f.Expected["error"] != nil:
		// A rejection at load reaches no occurrence.
		return &f, f.Expected.validate(&in.occurrence)
	case len(in.Occurrences) == 0 || in.Anchor != nil || in.Facts != nil || in.DetectorFacts != nil || in.RecentActivity != nil || in.Content != nil:
		return nil, errors.New("input needs either anchor or a non-empty occurrences, and not both spellings (OAR-CONF-18)")
	}
	for i := range f.Input.Occurrences {
		s := &f.Input.Occurrences[i]
		if err := errors.Join(s.validate(), s.Expected.validate(&s.occurrence)); err != nil {
			return nil, err
		}
	}
	return &f, f.Expected.validate(&f.Input.Occurrences[len(f.Input.Occurrences)-1].occurrence)
}

func (o *occurrence) validate() error {
	if o.Anchor == nil {
		return errors.New("an occurrence needs an anchor (OAR-CONF-31)")
	}
	if o.ToolCall != nil && (o.ToolCall.Name == "" || o.ToolCall.Arguments == nil) {
		return errors.New("tool_call needs a name and arguments (OAR-CONF-40)")
	}
	for _, name := range []string{"fire_count", "breaker_count", "fire_count_of", "breaker_count_of"} {
		if _, supplied := o.Facts[name]; supplied {
			return fmt.Errorf("facts supplies %s, which the engine must count (OAR-CONF-32)", name)
		}
	}
	return nil
}
