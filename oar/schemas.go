package oar

import "github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"

// This file restates the published JSON Schemas, so that an error can give its
// line and cite its clause. A test checks that the two accept the same documents.

const (
	labelPattern     = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`
	namespacePattern = labelPattern + `(\.` + labelPattern + `)*`
	idPattern        = `[A-Z][A-Z0-9_]*`
	referencePattern = `(` + namespacePattern + `/)?` + idPattern
	namePattern      = `[A-Za-z_][A-Za-z0-9_]*`
	scalarPattern    = `(bool|int|double|string)`
)

var (
	versionForm   = newForm(`(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)`, `<major>.<minor> with no leading zero, such as "1.0"`)
	extensionForm = newForm(`x(-[a-z0-9]+)+`, "an extension field")

	anyText      = shape{kind: strictjson.String}
	someText     = shape{kind: strictjson.String, nonEmpty: true}
	boolean      = shape{kind: strictjson.Bool}
	namespaceRef = formed(newForm(namespacePattern, "lower-case labels joined by dots, such as acme.security"))
	ruleRef      = formed(newForm(referencePattern, "a rule identifier, such as NO_SECRETS or acme.security/NO_SECRETS"))
	anchorRef    = formed(newForm(`[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*`, "an anchor name, such as tool.pre_invoke"))
	factRef      = formed(newForm(namePattern+`(\.`+namePattern+`)*`, "the name of a fact"))
	detectorRef  = formed(newForm(`detector://`+labelPattern, "detector://<name>, with a lower-case name"))
)

var ruleShape = shape{
	kind: strictjson.Object, clauses: "OAR-DOC-27 OAR-DOC-26", extensions: true,
	required: []string{"oar", "id", "kind", "anchor", "effect"},
	fields: map[string]shape{
		"oar":         anyText,
		"id":          formed(newForm(idPattern, "capitals, digits and underscores, such as NO_SECRETS")).citing("OAR-DOC-6 OAR-DOC-2"),
		"namespace":   namespaceRef.citing("OAR-DOC-7"),
		"kind":        oneOf(kinds...).citing("OAR-DOC-10 OAR-DOC-2"),
		"anchor":      anchorRef.citing("OAR-DOC-12 OAR-DOC-2"),
		"effect":      oneOf(EffectBlock, EffectWarn, EffectNudge, EffectAllow, EffectTransform).citing("OAR-DOC-11 OAR-DOC-2"),
		"selector":    mapOf(factRef, setOf(someText)).citing("OAR-SEL-1 OAR-SEL-3 OAR-DOC-13"),
		"when":        anyText.citing("OAR-DOC-14"),
		"flow":        {kind: strictjson.Array, items: &someText, nonEmpty: true, clauses: "OAR-DOC-15"},
		"enforcement": oneOf(enforcements...).citing("OAR-DOC-16"),
		"mandatory":   boolean.citing("OAR-DOC-17"),
		"on_error": formed(newForm(FailClosed+"|"+FailOpen+"|"+referencePattern, "fail_closed, fail_open or a rule identifier")).
			citing("OAR-DOC-18"),
		"on_fire": listOf(oneOf(IncrementCounter, ResetCounter, PublishEvent, IncrementBreaker, ResetBreaker)).
			citing("OAR-FIRE-1 OAR-DOC-19"),
		"overrides":     setOf(ruleRef).citing("OAR-DOC-20"),
		"requires":      object(map[string]shape{"profiles": setOf(someText), "facts": setOf(factRef)}).citing("OAR-DOC-21"),
		"counter_scope": factRef.citing("OAR-DOC-32 OAR-FIRE-10"),
		"transform": object(map[string]shape{"action": oneOf(Redact, Replace, Annotate), "target": anyText, "replacement": anyText},
			"action", "target").citing("OAR-OPS-13 OAR-DOC-22"),
		"detector": object(map[string]shape{"ref": detectorRef}, "ref").citing("OAR-OPS-12 OAR-DOC-23"),
		"copy": object(map[string]shape{
			"title": anyText, "what": anyText, "cause": anyText, "why": anyText, "fix": anyText, "instead": anyText,
		}).citing("OAR-DOC-24"),
		"references": mapOf(anyText, listOf(someText)).citing("OAR-DOC-25"),
		"status":     oneOf("experimental", "test", "stable", "deprecated").citing("OAR-DOC-29"),
		"related": listOf(object(map[string]shape{"id": ruleRef, "type": oneOf("derived", "obsolete", "merged", "renamed", "similar")},
			"id", "type")).citing("OAR-DOC-30"),
	},
}

var configShape = object(map[string]shape{
	"oar_config":  anyText,
	"disable":     setOf(ruleRef).citing("OAR-CFG-2"),
	"enforcement": mapOf(ruleRef, oneOf(enforcements...)).citing("OAR-CFG-3"),
}).citing("OAR-CFG-1 OAR-CFG-6")

var capabilityShape = object(map[string]shape{
	"oar_capability_version": anyText,
	"host":                   namespaceRef.citing("OAR-FACT-18 OAR-FACT-21 OAR-FACT-24"),
	"anchors": object(map[string]shape{
		"core":        mapOf(oneOf(coreAnchors...), anchorRef),
		"unsupported": setOf(oneOf(coreAnchors...)),
		"host":        setOf(anchorRef).citing("OAR-PROF-5 OAR-FACT-24"),
	}, "core").citing("OAR-PROF-2 OAR-PROF-1 OAR-FACT-21 OAR-FACT-24"),
	"profiles":        setOf(someText),
	"activity_window": {kind: strictjson.Number, clauses: "OAR-PROF-3 OAR-FACT-21 OAR-FACT-24"},
	"host_facts": listOf(object(map[string]shape{
		"name": formed(newForm(namespacePattern+`\.`+namePattern, "<host>.<fact>")).
			citing("OAR-FACT-18 OAR-FACT-17 OAR-EXPR-24 OAR-FACT-24"),
		"type": formed(newForm(scalarPattern+`|list<string>|map<string,string>|list<map>|map|\(`+scalarPattern+`\) -> `+scalarPattern,
			"bool, int, double, string, list<string>, map<string,string>, list<map>, map, or a signature over the first four, such as (string) -> bool")).
			citing("OAR-FACT-22 OAR-FACT-27 OAR-FACT-24"),
		"observation": anyText,
	}, "name", "type").labelledBy("name")),
	"detectors":            setOf(detectorRef).citing("OAR-OPS-12 OAR-FACT-21 OAR-FACT-24"),
	"expression_nodes_max": {kind: strictjson.Number, minimum: 256, clauses: "OAR-EXPR-17 OAR-FACT-21 OAR-FACT-24"},
	"supports_transform":   boolean,
}, "host", "anchors", "profiles", "activity_window", "detectors", "expression_nodes_max", "supports_transform").
	citing("OAR-FACT-21 OAR-FACT-24")

// validRule reports whether the document satisfies the rule schema.
func (d *document) validRule() bool {
	if d.root.Kind != strictjson.Object {
		d.invalid(d.top(), "OAR-DOC-31 OAR-DOC-1", "a rule document is an object, not %s", d.root.Kind)
		return false
	}
	before := len(*d.faults)
	if !d.versioned("oar", "OAR-DOC-3 OAR-DOC-2") {
		return false
	}
	d.conforms(ruleShape)
	d.presentExactlyFor("detector", "kind", "OAR-DOC-23")
	d.presentExactlyFor("transform", "effect", "OAR-DOC-22")
	transform := d.field("transform")
	action := TransformAction(transform.get("action").text(""))
	if f := transform.get("replacement"); !f.present() && (action == Replace || action == Annotate) {
		d.invalid(f, "OAR-OPS-13", "is required with action: %s", action)
	}
	return len(*d.faults) == before
}

// presentExactlyFor checks that a field is there if and only if another field,
// the chooser, has its name as its value, as `transform` goes with `effect: transform`.
func (d *document) presentExactlyFor(name, chooser, clauses string) {
	f := d.field(name)
	chosen := d.field(chooser).text("")
	switch {
	case chosen == name && !f.present():
		d.invalid(f, clauses, "is required with %s: %s", chooser, name)
	case chosen != name && f.present():
		d.invalid(f, clauses, "goes only with %s: %s, not %s", chooser, name, quote(chosen))
	}
}

func (d *document) validConfig() bool {
	return d.versioned("oar_config", "OAR-CFG-1") && d.conforms(configShape)
}
