package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// host is the host that a fixture describes (OAR-CONF-20), and its store.
type host struct {
	counters map[oar.CounterKey]oar.Counter
	activity []string
	current  *occurrence
	// foreign is the reference of a detector that a rule ran, if it is not one of
	// the three that the corpus reserves.
	foreign string
}

//nolint:unparam // providers have a fixed signature
func (h *host) providers(capability *oar.Capability, session string) oar.Providers[*occurrence] {
	p := oar.Providers[*occurrence]{Session: func(*occurrence) string { return session }}
	p.ProvideTool((*occurrence).toolName, (*occurrence).toolArguments)
	p.Facts["content_length"] = func(o *occurrence) (oar.Value, error) {
		return oar.Int(int64(utf8.RuneCountInString(o.content()))), nil
	}
	// flow needs the tool's name even when the profile is not claimed.
	for _, f := range append(capability.Facts(), oar.Fact{Name: "tool", Type: "string"}) {
		override(&p, f)
	}
	p.Detectors = map[string]func(*occurrence, *oar.Observations) error{}
	for _, ref := range capability.Detectors {
		p.Detectors[ref] = h.detector(ref, capability.Facts())
	}
	return p
}

// override lets a fixture's facts take the place of what the host would observe
// (OAR-CONF-40). A function has one result for every argument (OAR-CONF-26).
func override(p *oar.Providers[*occurrence], f oar.Fact) {
	param, typ := f.Types()
	fact, function := p.Facts[f.Name], p.Functions[f.Name]
	provider := func(o *occurrence, argument oar.Value) (oar.Value, error) {
		x, supplied := o.Facts[f.Name]
		switch {
		case supplied:
			return valueOf(typ, x)
		case fact != nil:
			return fact(o)
		case function != nil:
			return function(o, argument)
		}
		return oar.Value{}, nil
	}
	if param != 0 {
		p.Functions[f.Name] = provider
	} else {
		p.Facts[f.Name] = func(o *occurrence) (oar.Value, error) { return provider(o, oar.Value{}) }
	}
}

// detector implements the reserved references of OAR-CONF-25.
func (h *host) detector(ref string, declared []oar.Fact) func(*occurrence, *oar.Observations) error {
	return func(o *occurrence, into *oar.Observations) error {
		switch ref {
		case "detector://noop":
		case "detector://error":
			return errors.New("always fails")
		case "detector://fixture":
			for _, f := range declared {
				if x, supplied := o.DetectorFacts[f.Name]; supplied {
					_, typ := f.Types()
					into.SetFunction(f.Name, func(oar.Value) (oar.Value, error) { return valueOf(typ, x) })
				}
			}
		default:
			h.foreign = ref
		}
		return nil
	}
}

func (o *occurrence) content() string {
	if o.Content == nil {
		return ""
	}
	return *o.Content
}

func (o *occurrence) toolName() string {
	if o.ToolCall == nil {
		return ""
	}
	return o.ToolCall.Name
}

func (o *occurrence) toolArguments() map[string]any {
	if o.ToolCall != nil {
		return o.ToolCall.Arguments
	}
	arguments, _ := o.Facts["tool_args"].(map[string]any)
	return arguments
}

// valueOf converts a JSON value without coercing it, and leaves the type check to
// the engine. The declared type only settles what JSON leaves open: whether a
// number is an int, and what kind of list or map a container is.
func valueOf(declared expr.Type, x any) (oar.Value, error) {
	switch v := x.(type) {
	case bool:
		return oar.Bool(v), nil
	case string:
		return oar.String(v), nil
	case json.Number:
		if n, ok := oar.Integer(v); ok && declared != expr.Double {
			return oar.Int(n), nil
		}
		f, _ := v.Float64() // out of range is infinite, which the engine refuses
		return oar.Double(f), nil
	case []any:
		if records, ok := allOf[map[string]any](v); ok && (len(v) > 0 || declared == expr.MapList) {
			return oar.Records(records), nil
		}
		if list, ok := allOf[string](v); ok {
			return oar.Strings(list), nil
		}
	case map[string]any:
		if m, ok := stringMap(v); ok && declared == expr.StringMap {
			return oar.StringMap(m), nil
		}
		return oar.Map(v), nil
	}
	return oar.Value{}, fmt.Errorf("the value has no OAR type, but %s is declared (OAR-FACT-26)", declared)
}

func allOf[T any](items []any) ([]T, bool) {
	typed := make([]T, len(items))
	for i, item := range items {
		member, ok := item.(T)
		if !ok {
			return nil, false
		}
		typed[i] = member
	}
	return typed, true
}

func stringMap(members map[string]any) (map[string]string, bool) {
	typed := make(map[string]string, len(members))
	for key, member := range members {
		text, ok := member.(string)
		if !ok {
			return nil, false
		}
		typed[key] = text
	}
	return typed, true
}

// Read implements oar.Store. An explicit window replaces the kept one for its
// occurrence only (OAR-CONF-40).
func (h *host) Read(_ context.Context, _ string, snapshot *oar.Snapshot) error {
	for i, wanted := range snapshot.Counters {
		kept := h.counters[wanted.Key]
		snapshot.Counters[i] = oar.Counter{Key: wanted.Key, Fire: kept.Fire, Breaker: kept.Breaker}
	}
	activity := h.activity
	if h.current.RecentActivity != nil {
		activity = h.current.RecentActivity
	}
	snapshot.Activity = append(snapshot.Activity, activity...)
	return nil
}

// Write implements oar.Store.
func (h *host) Write(_ context.Context, _ string, update *oar.Update) error {
	for _, c := range update.Changes {
		kept := h.counters[c.Key]
		h.counters[c.Key] = oar.Counter{Key: c.Key, Fire: c.Fire.Apply(kept.Fire), Breaker: c.Breaker.Apply(kept.Breaker)}
	}
	if update.Step != "" {
		h.activity = append(h.activity, update.Step)
		h.activity = h.activity[max(0, len(h.activity)-update.Window):]
	}
	return nil
}
