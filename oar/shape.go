package oar

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// shape is the part of JSON Schema that the published schemas use, with the
// clause behind each constraint so that errors can cite it.
type shape struct {
	kind strictjson.Kind
	// clauses is inherited from the enclosing shape when empty.
	clauses string

	nonEmpty bool // of a string or an array
	form     *form
	enum     []string
	minimum  int // of a number, which must be an integer

	items  *shape
	unique bool

	// An object has fixed fields, or else any keys of one shape.
	fields       map[string]shape
	required     []string
	extensions   bool
	keys, values *shape
	// label names the field that identifies an object of a list in error messages.
	label string
}

// form is a pattern for a string, with the description that an error message gives.
type form struct {
	*regexp.Regexp
	description string
}

func newForm(pattern, description string) *form {
	return &form{regexp.MustCompile("^(?:" + pattern + ")$"), description}
}

func (s shape) citing(clauses string) shape {
	s.clauses = clauses
	return s
}

func (s shape) labelledBy(field string) shape {
	s.label = field
	return s
}

func formed(f *form) shape { return shape{kind: strictjson.String, form: f} }

func oneOf[T ~string](values ...T) shape {
	s := shape{kind: strictjson.String}
	for _, v := range values {
		s.enum = append(s.enum, string(v))
	}
	return s
}

func listOf(item shape) shape { return shape{kind: strictjson.Array, items: &item} }
func setOf(item shape) shape  { return shape{kind: strictjson.Array, items: &item, unique: true} }

func mapOf(key, value shape) shape {
	return shape{kind: strictjson.Object, keys: &key, values: &value}
}

func object(fields map[string]shape, required ...string) shape {
	return shape{kind: strictjson.Object, fields: fields, required: required}
}

// conforms validates the document, and reports whether it found no fault.
func (d *document) conforms(s shape) bool {
	before := len(*d.faults)
	d.validate(d.top(), s, "")
	return len(*d.faults) == before
}

func (d *document) validate(f field, s shape, inherited string) {
	clauses := cmp.Or(s.clauses, inherited)
	v := f.value
	switch {
	case v.Kind != s.kind:
		d.wrongKind(f, s.kind, clauses)
	case s.nonEmpty && v.Text == "" && len(v.Items) == 0:
		d.invalid(f, clauses, "must not be empty")
	case s.form != nil && !s.form.MatchString(v.Text):
		d.invalid(f, clauses, "must be %s", s.form.description)
	case s.enum != nil && !slices.Contains(s.enum, v.Text):
		d.invalid(f, clauses, "must be one of %s", strings.Join(s.enum, ", "))
	case s.kind == strictjson.Number && f.integer() < s.minimum:
		d.invalid(f, clauses, "must be an integer of at least %d", s.minimum)
	case s.kind == strictjson.Array:
		d.validateItems(f, s, clauses)
	case s.fields != nil:
		if label := f.get(s.label).text(""); s.label != "" && label != "" {
			f.path += "(" + label + ")"
		}
		d.validateFields(f, s, clauses)
	case s.keys != nil:
		for _, m := range f.members() {
			d.validate(m.key, *s.keys, clauses)
			d.validate(m.value, *s.values, clauses)
		}
	}
}

// invalid records a failure of schema validation.
func (d *document) invalid(f field, clauses, format string, args ...any) {
	d.fail(f, clauses+" OAR-CONF-1", format, args...)
}

func (d *document) wrongKind(f field, want strictjson.Kind, clauses string) {
	hint := ""
	got := f.value.Kind
	switch {
	case want == strictjson.String && (got == strictjson.Number || got == strictjson.Bool):
		hint = ": quote it, as " + quote(f.value.Text)
	case want == strictjson.Array && got == strictjson.String:
		hint = ": write [" + quote(f.value.Text) + "]"
	}
	d.invalid(f, clauses, "must be %s, not %s%s", want, f.value.Kind, hint)
}

// integer returns a number's value, capped at the largest int32, or a negative
// number if it has a fraction.
func (f field) integer() int {
	n, _ := strconv.ParseFloat(f.value.Text, 64)
	if n != math.Trunc(n) || n < 0 {
		return -1
	}
	return int(min(n, math.MaxInt32))
}

func (d *document) validateItems(f field, s shape, clauses string) {
	seen := map[string]bool{}
	for _, item := range f.items() {
		d.validate(item, *s.items, clauses)
		if s.unique && item.value.Kind == strictjson.String {
			if seen[item.value.Text] {
				d.invalid(item, clauses, "is listed twice")
			}
			seen[item.value.Text] = true
		}
	}
}

func (d *document) validateFields(f field, s shape, clauses string) {
	for _, m := range f.members() {
		if known, ok := s.fields[m.name]; ok {
			d.validate(m.value, known, clauses)
		} else if !s.extensions || !extensionForm.MatchString(m.name) {
			m.value.pos = m.key.pos
			d.invalid(m.value, clauses, "is not a defined field; the fields are %s", strings.Join(slices.Sorted(maps.Keys(s.fields)), ", "))
		}
	}
	for _, name := range s.required {
		if missing := f.get(name); !missing.present() {
			d.invalid(missing, cmp.Or(s.fields[name].clauses, clauses), "is required")
		}
	}
}

// versioned checks the format marker, which comes before everything else
// (OAR-CONF-2): the other fields of another version mean nothing to us.
func (d *document) versioned(marker, clauses string) bool {
	f := d.field(marker)
	switch {
	case !f.present():
		d.invalid(f, clauses, "is required: write %s: %q%s", marker, Version, d.mistakenKind())
	case f.value.Kind != strictjson.String:
		d.wrongKind(f, strictjson.String, clauses)
	case !versionForm.MatchString(f.value.Text):
		d.invalid(f, clauses, "must be %s", versionForm.description)
	case f.value.Text != Version:
		d.fail(f, "OAR-DOC-4 OAR-DOC-5 OAR-CONF-2 "+clauses, "this engine implements version %s, and no other major or later minor", Version)
	default:
		return true
	}
	return false
}

// mistakenKind returns a hint for a document that is of another kind than was expected.
func (d *document) mistakenKind() string {
	for marker, kind := range map[string]string{"oar": "rule", "oar_config": "configuration", "oar_capability_version": "capability"} {
		if d.field(marker).present() {
			return " (this is a " + kind + " document)"
		}
	}
	return ""
}
