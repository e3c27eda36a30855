package oar

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// compileRule checks a rule against the host and the other rules
// (OAR-CONF-3 to 6), and compiles what it evaluates.
func (l *loader) compileRule(r *Rule) {
	requires := r.doc.field("requires")
	var direct reads
	s := &scope{
		loader:   l,
		rule:     r,
		profiles: requires.get("profiles").texts(),
		facts:    requires.get("facts").texts(),
		reads:    &direct,
	}
	s.resolveAnchor()
	s.checkRequires(requires)
	s.checkFlow()
	s.checkDetector()
	s.compileSelector()
	s.compileCondition()
	s.compileTransform()
	if f := r.doc.field("counter_scope"); f.present() {
		r.scopeSlot = s.typedFact(f, "OAR-FIRE-10 OAR-DOC-32", expr.String)
	}
	l.resolveOverrides(r)
	l.resolveSubstitute(r)
	// What the copy reads is kept apart, for the rules that name this one in on_error.
	s.reads = &r.copy.reads
	s.compileCopy()
	r.include(direct)
	r.include(r.copy.reads)

	report := &r.portability
	report.Profiles = s.profiles
	report.ActivityWindow = len(r.Flow)
	report.LooseFacts = sortedSet(report.LooseFacts)
	report.Portable = report.HostAnchor == "" && len(report.HostFacts)+len(report.LooseFacts) == 0
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// include adds to what the rule reads.
func (r *Rule) include(more reads) {
	r.Facts = sortedSet(append(r.Facts, more.facts...))
	r.counted = append(r.counted, more.counted...)
}

func (s *scope) warn(f field, clauses, format string, args ...any) {
	s.warnings = append(s.warnings, s.rule.doc.errorAt(f, clauses, format, args...))
}

func (s *scope) resolveAnchor() {
	r, anchors := s.rule, s.capability.Anchors
	local, mapped := anchors.Core[r.Anchor]
	if mapped {
		r.LocalAnchor = local
		return
	}
	if slices.Contains(anchors.Host, r.Anchor) {
		r.LocalAnchor = r.Anchor
		r.portability.HostAnchor = r.Anchor
		return
	}
	offered := strings.Join(append(slices.Sorted(maps.Keys(anchors.Core)), anchors.Host...), ", ")
	if slices.Contains(coreAnchors, r.Anchor) {
		r.doc.fail(r.doc.field("anchor"), "OAR-PROF-4 OAR-DOC-12 OAR-CONF-3", "is unsupported on this host, which has %s", offered)
	} else {
		r.doc.fail(r.doc.field("anchor"), "OAR-PROF-5 OAR-DOC-12 OAR-CONF-3", "is not an anchor; this host has %s", offered)
	}
}

func (s *scope) checkRequires(requires field) {
	const clauses = "OAR-FACT-19 OAR-CONF-4"
	for _, f := range requires.get("profiles").items() {
		if !slices.Contains(s.capability.Profiles, f.value.Text) {
			s.rule.doc.fail(f, clauses, "this host does not provide the profile; it has [%s]", strings.Join(s.capability.Profiles, ", "))
		}
	}
	for _, f := range requires.get("facts").items() {
		if index, declared := s.symbols[f.value.Text]; !declared {
			s.rule.doc.fail(f, clauses, "this host does not provide the fact or function")
		} else if s.slots[index].tier == hostTier {
			s.rule.portability.HostFacts = append(s.rule.portability.HostFacts, f.value.Text)
		}
	}
}

func (s *scope) checkFlow() {
	r := s.rule
	if window := s.capability.ActivityWindow; len(r.Flow) > window {
		r.doc.fail(r.doc.field("flow"), "OAR-FACT-13 OAR-PROF-3", "has %d steps, but the host's activity_window is %d", len(r.Flow), window)
	}
}

func (s *scope) checkDetector() {
	if ref := s.rule.Detector; ref != "" && !slices.Contains(s.capability.Detectors, ref) {
		s.rule.doc.fail(s.rule.doc.field("detector").get("ref"), "OAR-OPS-12",
			"is not registered; the host's detectors are [%s]", strings.Join(s.capability.Detectors, ", "))
	}
}

// typedFact resolves a field whose text names a fact of one of the given types.
func (s *scope) typedFact(f field, clauses string, types ...expr.Type) int {
	symbol, err := s.Lookup(f.value.Text)
	needed := types[0].String()
	for _, other := range types[1:] {
		needed += " or " + other.String()
	}
	var cause *expr.Error
	switch {
	case errors.As(err, &cause):
		s.rule.doc.fail(f, clauses+" "+strings.Join(cause.Clauses, " "), "%s", cause.Message)
	case symbol.Param != 0:
		s.rule.doc.fail(f, clauses+" OAR-FACT-27", "is a function, but a fact of type %s is needed", needed)
	case !slices.Contains(types, symbol.Type):
		s.rule.doc.fail(f, clauses, "is of type %s, but %s is needed", symbol.Type, needed)
	}
	return symbol.Slot
}

func (s *scope) compileSelector() {
	var detected []clause
	for _, m := range s.rule.doc.field("selector").members() {
		index := s.typedFact(m.key, "OAR-SEL-3 OAR-SEL-9", expr.String, expr.StringList)
		values := m.value.texts()
		if len(values) == 0 {
			s.warn(m.value, "OAR-SEL-6", "is empty, so the rule is never selected")
		}
		slices.Sort(values)
		c := clause{slot: index, values: values, detected: s.rule.Detector != "" && needsDetector(s.slots[index].tier)}
		if c.detected {
			detected = append(detected, c)
		} else {
			s.rule.selector = append(s.rule.selector, c)
		}
	}
	// These clauses go last, so that the detector runs only if every other clause matches (OAR-FACT-11).
	s.rule.selector = append(s.rule.selector, detected...)
}

// failText records the rejection of a condition or a template.
func (s *scope) failText(f field, err error, clauses string) {
	if cause, ok := errors.AsType[*expr.Error](err); ok {
		clauses = strings.Join(cause.Clauses, " ") + " " + clauses
	}
	s.rule.doc.fail(f, clauses, "%v", err)
}

func (s *scope) compileCondition() {
	f := s.rule.doc.field("when")
	if !f.present() {
		return
	}
	when, err := expr.Compile(f.value.Text, s, s.capability.ExpressionNodesMax)
	if err != nil {
		s.failText(f, err, "")
	}
	s.rule.when = when
	for _, owner := range s.reads.counted {
		if owner.fire.Add+owner.breaker.Add == 0 {
			s.warn(f, "OAR-FIRE-3", "reads a counter of %s, whose on_fire increments none, so it is always 0", owner.Name)
		}
	}
}

func (s *scope) compileTransform() {
	r := s.rule
	if r.Transform == nil {
		return
	}
	if !s.capability.SupportsTransform {
		r.doc.fail(r.doc.field("effect"), "OAR-OPS-18", "the host does not mutate content: its supports_transform is false")
	}
	if r.Transform.Target != TargetContent {
		r.targetSlot = s.typedFact(r.doc.field("transform").get("target"), "OAR-OPS-14", expr.MapList)
	}
}

// ruleCopy is a rule's compiled `copy`.
type ruleCopy struct {
	members map[string]*expr.Template
	reads   reads
}

func (s *scope) compileCopy() {
	c := &s.rule.copy
	for _, m := range s.rule.doc.field("copy").members() {
		template, err := expr.CompileTemplate(m.value.text(""), s)
		if err != nil {
			s.failText(m.value, err, "OAR-COPY-2 OAR-COPY-5")
			continue
		}
		c.members = withDefault(c.members, m.name, template)
	}
}

func (c *ruleCopy) render(env *expr.Env) (Copy, error) {
	if len(c.members) == 0 {
		return nil, nil
	}
	rendered := Copy{}
	for name, template := range c.members {
		text, err := template.Render(env)
		if err != nil {
			return nil, err
		}
		rendered[name] = text
	}
	return rendered, nil
}
