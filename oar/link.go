package oar

import (
	"slices"
	"strings"
)

// resolve returns the rule that a reference names, or nil, and the qualified
// form of the reference. A bare identifier is looked up in the namespace of the
// rule that holds it (OAR-EVAL-13).
func (l *loader) resolve(from *Rule, reference string) (*Rule, string) {
	if !strings.Contains(reference, "/") {
		reference = qualify(from.Namespace, reference)
	}
	return l.byName[reference], reference
}

func (l *loader) resolveOverrides(r *Rule) {
	for _, f := range r.doc.field("overrides").items() {
		target, name := l.resolve(r, f.value.Text)
		switch {
		case target == nil:
			r.doc.fail(f, "OAR-EVAL-13 OAR-CONF-6", "names %s, which is not loaded", name)
		case target.Mandatory:
			r.doc.fail(f, "OAR-EVAL-17 OAR-OPS-7", "names %s, which is mandatory and cannot be suppressed", name)
		default:
			r.overrides = append(r.overrides, target)
		}
	}
}

func (l *loader) resolveSubstitute(r *Rule) {
	if r.OnError == FailClosed || r.OnError == FailOpen {
		return
	}
	substitute, name := l.resolve(r, r.OnError)
	if substitute == nil {
		r.doc.fail(r.doc.field("on_error"), "OAR-OPS-5 OAR-CONF-6", "names %s, which is not loaded", name)
	}
	r.substitute = substitute
}

// inheritSubstitute adds what the substitute's copy reads, since it is
// rendered when this rule fails.
func (r *Rule) inheritSubstitute() {
	if s := r.substitute; s != nil {
		r.include(s.copy.reads)
		if s.CounterScope != "" && len(s.copy.reads.counted) > 0 {
			r.include(reads{facts: []string{s.CounterScope}})
		}
	}
}

// rejectCycles reports the first cycle of overrides (OAR-EVAL-16).
func (l *loader) rejectCycles() {
	const onPath, finished = 1, 2
	marks := make([]uint8, len(l.rules))
	var path []string
	var visit func(r *Rule) bool
	visit = func(r *Rule) bool {
		switch marks[r.index] {
		case finished:
			return false
		case onPath:
			cycle := append(path[slices.Index(path, r.Name):], r.Name) //nolint:gocritic // the search ends here
			r.doc.fail(r.doc.field("overrides"), "OAR-EVAL-16 OAR-CONF-6", "forms a cycle: %s", strings.Join(cycle, " overrides "))
			return true
		}
		marks[r.index] = onPath
		path = append(path, r.Name)
		found := slices.ContainsFunc(r.overrides, visit)
		marks[r.index] = finished
		path = path[:len(path)-1]
		return found
	}
	_ = slices.ContainsFunc(l.rules, visit)
}
