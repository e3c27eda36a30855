package oar

import (
	"fmt"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// document is one parsed document, and where its faults are collected.
type document struct {
	file, rule string
	root       *strictjson.Value
	faults     *Errors
}

// field is a place in a document. An absent field has no value, and the
// position of the object that lacks it.
type field struct {
	path  string
	pos   strictjson.Pos
	value *strictjson.Value
}

func (d *document) top() field              { return field{"", d.root.Pos, d.root} }
func (d *document) field(name string) field { return d.top().get(name) }

func (f field) present() bool { return f.value != nil }

func (f field) child(name string, pos strictjson.Pos, value *strictjson.Value) field {
	if f.path != "" {
		name = f.path + "." + name
	}
	return field{name, pos, value}
}

func (f field) get(name string) field {
	if f.present() {
		if v := f.value.Get(name); v != nil {
			return f.child(name, v.Pos, v)
		}
	}
	return f.child(name, f.pos, nil)
}

// text returns a scalar's text, or fallback when the field is absent.
func (f field) text(fallback string) string {
	if !f.present() {
		return fallback
	}
	return f.value.Text
}

func (f field) items() []field {
	if !f.present() {
		return nil
	}
	items := make([]field, len(f.value.Items))
	for i := range items {
		v := &f.value.Items[i]
		items[i] = field{fmt.Sprintf("%s[%d]", f.path, i), v.Pos, v}
	}
	return items
}

func (f field) texts() []string {
	var texts []string
	for _, item := range f.items() {
		texts = append(texts, item.value.Text)
	}
	return texts
}

// member is an object's member. Its key is a field too, so that an error can
// point at it.
type member struct {
	name       string
	key, value field
}

func (f field) members() []member {
	if !f.present() {
		return nil
	}
	members := make([]member, len(f.value.Members))
	for i := range members {
		m := &f.value.Members[i]
		key := &strictjson.Value{Kind: strictjson.String, Text: m.Name}
		members[i] = member{m.Name, field{f.path, m.Pos, key}, f.child(m.Name, m.Value.Pos, &m.Value)}
	}
	return members
}

// errorAt returns an error at f. clauses is separated by spaces.
func (d *document) errorAt(f field, clauses, format string, args ...any) *Error {
	return &Error{
		File: d.file, Line: f.pos.Line, Column: f.pos.Column,
		Rule: d.rule, Field: f.path, Value: f.text(""),
		Message: fmt.Sprintf(format, args...), Clauses: strings.Fields(clauses),
	}
}

func (d *document) fail(f field, clauses, format string, args ...any) {
	*d.faults = append(*d.faults, d.errorAt(f, clauses, format, args...))
}
