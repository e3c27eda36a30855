package oar

import (
	"cmp"
	"errors"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// Options lets the operator and the host change how rules are loaded.
type Options struct {
	// Config lists operator configuration documents, applied in order.
	Config []Source
	// Monitor lowers every enforced rule that is not mandatory to monitor,
	// after Config.
	Monitor bool
	// Admit, if set, may refuse a rule that the host cannot honour
	// (OAR-PROF-10). Rule.Reject makes an error that points at a field. Admit
	// sees every rule, even one that is off.
	Admit func(*Rule) error
}

// Load validates the capability document, and compiles the rules in sources
// against it. A source holds one rule, an array of rules or a YAML stream of
// either. The error is of type Errors, and lists every fault of the first stage
// that found any.
func Load(capability *Capability, sources []Source, options Options) (*RuleSet, error) {
	// Reading the document back validates it, and gives the set its own copy.
	capability, err := ParseCapability(Source{"capability.json", capability.JSON()})
	if err != nil {
		return nil, err
	}
	l := newLoader(capability)
	for _, stage := range []func(){
		func() { l.read(sources) },
		l.compile,
		func() { l.configure(options) },
		func() { l.admit(options.Admit) },
	} {
		stage()
		if len(l.faults) > 0 {
			return nil, l.faults
		}
	}
	l.groupByAnchor()
	return l.RuleSet, nil
}

// loader builds a RuleSet, and collects the faults that it finds on the way.
type loader struct {
	*RuleSet
	faults Errors
	// byName is keyed by qualified identifier, and byID by bare identifier.
	byName map[string]*Rule
	byID   map[string][]*Rule
	// symbols holds the slot of each declared name, and slotIndex that of each slot.
	symbols   map[string]int
	slotIndex map[slot]int
}

func newLoader(c *Capability) *loader {
	l := &loader{
		RuleSet:   &RuleSet{capability: c},
		byName:    map[string]*Rule{},
		byID:      map[string][]*Rule{},
		symbols:   map[string]int{},
		slotIndex: map[slot]int{},
	}
	l.declare(coreTier, coreFacts)
	for _, profile := range c.Profiles {
		l.declare(profile, profiles[profile])
	}
	l.declare(hostTier, c.HostFacts)
	return l
}

func (l *loader) declare(tier string, facts []Fact) {
	for _, f := range facts {
		param, typ := f.Types()
		l.symbols[f.Name] = l.addSlot(slot{name: f.Name, tier: tier, typ: typ, param: param})
	}
}

// addSlot returns the index of a slot. Rules that read the same value share one.
func (l *loader) addSlot(s slot) int {
	index, found := l.slotIndex[s]
	if !found {
		index = len(l.slots)
		l.slotIndex[s] = index
		l.slots = append(l.slots, s)
	}
	return index
}

func (l *loader) read(sources []Source) {
	for _, source := range sources {
		docs, _ := source.parse(&l.faults)
		for _, d := range docs {
			if d.root.Kind != strictjson.Array {
				l.add(d)
			}
			for i := range d.root.Items {
				l.add(&document{file: d.file, root: &d.root.Items[i], faults: d.faults})
			}
		}
	}
}

func qualify(namespace, id string) string {
	if namespace == "" || id == "" {
		return id
	}
	return namespace + "/" + id
}

func (l *loader) add(d *document) {
	d.rule = qualify(d.field("namespace").text(""), d.field("id").text(""))
	if !d.validRule() {
		return
	}
	if first := l.byName[d.rule]; first != nil {
		d.fail(d.field("id"), "OAR-DOC-9 OAR-OPS-7", "duplicate of the rule at %s:%d", first.File, first.Line)
		return
	}
	r := newRule(d)
	l.rules = append(l.rules, r)
	l.byName[r.Name] = r
	l.byID[r.ID] = append(l.byID[r.ID], r)
}

// newRule reads the plain fields of a valid document, with their defaults.
func newRule(d *document) *Rule {
	r := &Rule{
		ID:           d.field("id").text(""),
		Namespace:    d.field("namespace").text(""),
		Name:         d.rule,
		Kind:         Kind(d.field("kind").text("")),
		Anchor:       d.field("anchor").text(""),
		Effect:       Effect(d.field("effect").text("")),
		Enforcement:  Enforcement(d.field("enforcement").text(string(Enforce))),
		Mandatory:    d.field("mandatory").text("false") == "true",
		OnError:      d.field("on_error").text(FailClosed),
		Flow:         d.field("flow").texts(),
		CounterScope: d.field("counter_scope").text(""),
		Detector:     d.field("detector").get("ref").text(""),
		Status:       d.field("status").text("stable"),
		File:         d.file,
		Line:         d.root.Pos.Line,
		doc:          d,
	}
	if t := d.field("transform"); t.present() {
		r.Transform = &Transform{Action: TransformAction(t.get("action").text("")), Target: t.get("target").text("")}
		if f := t.get("replacement"); f.present() {
			r.Transform.Replacement = &f.value.Text
		}
	}
	for _, action := range d.field("on_fire").texts() {
		r.declareAction(Action(action))
	}
	return r
}

// declareAction folds the actions, in order, into one change for each counter
// (OAR-FIRE-3, OAR-FIRE-4, OAR-FIRE-8).
func (r *Rule) declareAction(action Action) {
	r.OnFire = append(r.OnFire, action)
	switch action {
	case IncrementCounter:
		r.fire.Add++
	case ResetCounter:
		r.fire = Delta{Reset: true}
	case IncrementBreaker:
		r.breaker.Add++
	case ResetBreaker:
		r.breaker = Delta{Reset: true}
	}
}

func (l *loader) compile() {
	for _, r := range l.rules {
		l.compileRule(r)
	}
	slices.SortFunc(l.rules, func(a, b *Rule) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	for i, r := range l.rules {
		r.index = i
		r.inheritSubstitute()
	}
	l.rejectCycles()
}

func (l *loader) admit(admit func(*Rule) error) {
	if admit == nil {
		return
	}
	for _, r := range l.rules {
		err := admit(r)
		if fault, ok := errors.AsType[*Error](err); ok {
			l.faults = append(l.faults, fault)
		} else if err != nil {
			r.doc.fail(r.doc.top(), "OAR-PROF-10", "%v", err)
		}
	}
}
