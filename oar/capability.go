package oar

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Capability is a host's capability document (OAR-FACT-21).
type Capability struct {
	// Version must be Version.
	Version string `json:"oar_capability_version"`
	// Host is the namespace that prefixes every name in HostFacts.
	Host               string   `json:"host"`
	Anchors            Anchors  `json:"anchors"`
	Profiles           []string `json:"profiles"`
	ActivityWindow     int      `json:"activity_window"`
	SupportsTransform  bool     `json:"supports_transform"`
	ExpressionNodesMax int      `json:"expression_nodes_max"`
	HostFacts          []Fact   `json:"host_facts,omitempty"`
	// Detectors lists references of the form detector://<name>.
	Detectors []string `json:"detectors"`
}

// Anchors is a host's anchor profile map. Each core anchor is a key of Core or
// a member of Unsupported (OAR-PROF-2).
type Anchors struct {
	// Core maps a core anchor to the local anchor that implements it.
	Core        map[string]string `json:"core"`
	Unsupported []string          `json:"unsupported,omitempty"`
	// Host is the catalogue of host-native anchors (OAR-PROF-5).
	Host []string `json:"host,omitempty"`
}

// ParseCapability reads and validates a capability document. The error is of
// type Errors.
func ParseCapability(source Source) (*Capability, error) {
	var faults Errors
	docs, ok := source.parse(&faults)
	if ok && len(docs) != 1 {
		faults = append(faults, &Error{File: source.Name, Message: "expected one capability document", Clauses: []string{"OAR-FACT-21"}})
	}
	if len(faults) > 0 || !docs[0].validCapabilityShape() {
		return nil, faults
	}
	c := docs[0].capability()
	if len(faults) > 0 {
		return nil, faults
	}
	return c, nil
}

// JSON returns the document, indented and ending in a newline.
func (c *Capability) JSON() []byte {
	doc := *c
	// The schema wants these members to be empty, not null.
	doc.Profiles = append([]string{}, c.Profiles...)
	doc.Detectors = append([]string{}, c.Detectors...)
	if doc.Anchors.Core == nil {
		doc.Anchors.Core = map[string]string{}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(doc) // strings, ints and bools always encode
	return out.Bytes()
}

// Facts returns every fact and function that the host must provide: those of
// its profiles, then its own. The engine provides the core tier.
func (c *Capability) Facts() []Fact {
	var facts []Fact
	for _, profile := range c.Profiles {
		facts = append(facts, profiles[profile]...)
	}
	return append(facts, c.HostFacts...)
}

func (d *document) validCapabilityShape() bool {
	if !d.versioned("oar_capability_version", "OAR-FACT-21 OAR-FACT-24") || !d.conforms(capabilityShape) {
		return false
	}
	anchors := d.field("anchors")
	unsupported := anchors.get("unsupported").texts()
	for _, name := range coreAnchors {
		mapped := anchors.get("core").get(name).present()
		switch {
		case mapped && slices.Contains(unsupported, name):
			d.invalid(anchors, "OAR-PROF-2 OAR-FACT-24", "the core anchor %s is in both core and unsupported", name)
		case !mapped && !slices.Contains(unsupported, name):
			d.invalid(anchors, "OAR-PROF-2 OAR-FACT-24", "the core anchor %s is in neither core nor unsupported", name)
		}
	}
	return len(*d.faults) == 0
}

// capability reads a document of the right shape, and records the faults that
// a schema cannot express (OAR-FACT-24).
func (d *document) capability() *Capability {
	c := &Capability{
		Version:            Version,
		Host:               d.field("host").text(""),
		Anchors:            d.anchors(),
		Profiles:           d.field("profiles").texts(),
		ActivityWindow:     d.field("activity_window").integer(),
		SupportsTransform:  d.field("supports_transform").text("") == "true",
		ExpressionNodesMax: d.field("expression_nodes_max").integer(),
		Detectors:          d.field("detectors").texts(),
	}
	for _, f := range d.field("profiles").items() {
		name := f.value.Text
		switch {
		case profiles[name] == nil:
			d.fail(f, "OAR-FACT-16 OAR-FACT-24", "is not a profile; the profiles are %s", strings.Join(slices.Sorted(maps.Keys(profiles)), ", "))
		case needsDetector(name) && len(c.Detectors) == 0:
			d.fail(f, "OAR-OPS-22 OAR-FACT-24", "only a detector produces this profile's facts, and detectors is empty")
		}
	}
	declared := map[string]bool{}
	for _, f := range d.field("host_facts").items() {
		name := f.get("name")
		switch {
		case !strings.HasPrefix(name.value.Text, c.Host+"."):
			d.fail(name, "OAR-FACT-18 OAR-FACT-24", "is outside the host's namespace %s", c.Host)
		case declared[name.value.Text]:
			d.fail(name, "OAR-FACT-27 OAR-FACT-2 OAR-FACT-14 OAR-FACT-24", "is declared twice, and facts and functions share one namespace")
		}
		declared[name.value.Text] = true
		c.HostFacts = append(c.HostFacts, Fact{name.value.Text, f.get("type").text(""), f.get("observation").text("")})
	}
	return c
}

func (d *document) anchors() Anchors {
	f := d.field("anchors")
	a := Anchors{Core: map[string]string{}, Unsupported: f.get("unsupported").texts(), Host: f.get("host").texts()}
	for _, m := range f.get("core").members() {
		a.Core[m.name] = m.value.text("")
	}
	for _, native := range f.get("host").items() {
		if slices.Contains(coreAnchors, native.value.Text) {
			d.fail(native, "OAR-PROF-5 OAR-PROF-1 OAR-FACT-24", "a host-native anchor must not collide with a core anchor")
		}
	}
	return a
}
