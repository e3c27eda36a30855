package oar

import (
	"maps"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// Providers is how a host observes a subject S, such as a request. Each
// provider is called at most once for an occurrence (a function, once for each
// argument), and only when a rule reads it. An error sends that rule to its
// on_error; it reaches the trace, so it must not hold content.
//
// Every declared name needs an entry, except the facts that only detectors
// produce. A nil fact or function says that the host never has anything to report.
// Entries that the capability document does not declare are ignored.
type Providers[S any] struct {
	Facts     map[string]func(S) (Value, error)
	Functions map[string]func(S, Value) (Value, error)
	// Detectors is keyed by detector:// reference. Only the rules that name a
	// detector see what it observes, and they see it in place of Facts (OAR-FACT-11).
	Detectors map[string]func(S, *Observations) error
	// Session names the session that counters and activity belong to. If it is
	// nil, there is one session.
	Session func(S) string
	// Publish writes to the host's event stream (OAR-FIRE-7). If it is nil,
	// Result.Events is the stream.
	Publish func(S, Event) error
	// FailOpen, if set, names the subjects that the host must not refuse merely
	// because a rule failed. For those, every rule is treated as though its
	// on_error were fail_open. That departs from OAR-OPS-3, so leave it nil to
	// follow the specification exactly.
	FailOpen func(S) bool
}

// Observations collects what a detector reports.
type Observations struct {
	reported []observation
}

// observation is a fact's value, or else a function that produces one.
type observation struct {
	name     string
	value    Value
	function func(argument Value) (Value, error)
}

func (o *observation) read(argument Value) (Value, error) {
	if o.function != nil {
		return o.function(argument)
	}
	return o.value, nil
}

// Set reports a fact.
func (o *Observations) Set(name string, value Value) {
	o.reported = append(o.reported, observation{name: name, value: value})
}

// SetFunction reports an observation function. Under the name of a fact, it is
// called when the fact is read.
func (o *Observations) SetFunction(name string, function func(argument Value) (Value, error)) {
	o.reported = append(o.reported, observation{name: name, function: function})
}

// find returns what was last reported under a name, or nil.
func (o *Observations) find(name string) *observation {
	for i := range slices.Backward(o.reported) {
		if o.reported[i].name == name {
			return &o.reported[i]
		}
	}
	return nil
}

// Report sets the facts of the given profiles from a detector's findings.
func (o *Observations) Report(profiles []detect.Profile, findings detect.Findings) {
	for _, profile := range profiles {
		switch profile {
		case detect.Secrets:
			o.Set("secret_matches", Spans(findings.Spans))
		case detect.PII:
			o.Set("pii_entities", Spans(findings.Spans))
		case detect.PromptInjection:
			o.Set("prompt_injection_score", Double(findings.PromptInjection))
		case detect.Jailbreak:
			o.Set("jailbreak_score", Double(findings.Jailbreak))
		case detect.Moderation:
			scores := findings.Moderation
			o.Set("moderation_categories", Strings(slices.Sorted(maps.Keys(scores))))
			o.SetFunction("moderation_score", func(category Value) (Value, error) { return Double(scores[category.Text()]), nil })
		}
	}
}

// provide adds a fact's provider, unless the host has set its own.
func (p *Providers[S]) provide(name string, provider func(S) (Value, error)) {
	p.Facts = withDefault(p.Facts, name, provider)
}

// withDefault sets a key that is not set yet, in a map that may be nil.
func withDefault[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	if _, set := m[key]; !set {
		m[key] = value
	}
	return m
}

// Segment is one piece of content, with the provenance that the host assigns.
type Segment struct{ Role, Origin, Authority, TrustTier, Source string }

// ProvideProvenance fills in the content-provenance profile from one list of
// segments, which keeps its lists aligned. Entries already set are kept.
func (p *Providers[S]) ProvideProvenance(segments func(S) []Segment) {
	for name, column := range map[string]func(Segment) string{
		"content_roles":       func(s Segment) string { return s.Role },
		"content_origins":     func(s Segment) string { return s.Origin },
		"content_authorities": func(s Segment) string { return s.Authority },
		"content_trust_tiers": func(s Segment) string { return s.TrustTier },
		"content_sources":     func(s Segment) string { return s.Source },
	} {
		p.provide(name, func(subject S) (Value, error) {
			var list []string
			for _, segment := range segments(subject) {
				list = append(list, column(segment))
			}
			return Strings(list), nil
		})
	}
	p.provide("content_segment_count", func(subject S) (Value, error) { return Int(int64(len(segments(subject)))), nil })
	p.provide("content_contains_untrusted", func(subject S) (Value, error) {
		return Bool(slices.ContainsFunc(segments(subject), func(s Segment) bool { return s.TrustTier == "untrusted" })), nil
	})
}
