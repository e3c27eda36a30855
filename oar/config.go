package oar

import (
	"slices"
	"strings"
)

// configure applies operator configuration. The last statement about a rule
// wins (OAR-CFG-7).
func (l *loader) configure(options Options) {
	levels := map[*Rule]Enforcement{}
	for _, source := range options.Config {
		docs, _ := source.parse(&l.faults)
		for _, d := range docs {
			if d.validConfig() {
				l.readConfig(d, levels)
			}
		}
	}
	for _, r := range l.rules {
		if level, ok := levels[r]; ok {
			r.Enforcement = level
		}
		if options.Monitor && r.Enforcement == Enforce && !r.Mandatory {
			r.Enforcement = Monitor
		}
	}
}

func (l *loader) readConfig(d *document, levels map[*Rule]Enforcement) {
	setLevel := func(reference field, level Enforcement) {
		r := l.configured(d, reference)
		switch {
		case r == nil:
			return
		case r.Mandatory && (level == Off || slices.Index(enforcements, level) < slices.Index(enforcements, r.Enforcement)):
			d.fail(reference, "OAR-CFG-5 OAR-OPS-7 OAR-CONF-7", "%s is mandatory, and cannot be disabled or downgraded to %s", r.Name, level)
		default:
			levels[r] = level
		}
	}
	// The only list is `disable` and the only object is `enforcement`. They are
	// read in the order in which they are written.
	for _, section := range d.top().members() {
		for _, reference := range section.value.items() {
			setLevel(reference, Off)
		}
		for _, m := range section.value.members() {
			setLevel(m.key, Enforcement(m.value.text("")))
		}
	}
}

// configured returns the rule that a configuration document names, or nil. A
// qualified identifier that matches exactly wins. Otherwise the reference must
// be the bare identifier of exactly one rule in any namespace (OAR-CFG-8).
func (l *loader) configured(d *document, reference field) *Rule {
	if r := l.byName[reference.value.Text]; r != nil {
		return r
	}
	matches := l.byID[reference.value.Text]
	switch len(matches) {
	case 0:
		d.fail(reference, "OAR-CFG-4 OAR-CONF-7", "names no loaded rule")
	case 1:
		return matches[0]
	default:
		names := make([]string, len(matches))
		for i, r := range matches {
			names[i] = r.Name
		}
		d.fail(reference, "OAR-CFG-8", "is ambiguous: write one of %s", strings.Join(names, ", "))
	}
	return nil
}
