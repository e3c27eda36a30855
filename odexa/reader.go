package odexa

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// reader takes typed values from a JSON tree. It keeps the first fault and
// then returns zero values, so that its callers need no error checks.
type reader struct{ err *PolicyError }

// field is a value and the name that an error calls it by.
type field struct {
	*strictjson.Value
	name string
}

// member returns a member that reader.object has required.
func (f field) member(name string) field {
	if value := f.Get(name); value != nil {
		return field{value, name}
	}
	return field{new(strictjson.Value), name}
}

func (r *reader) failAt(pos strictjson.Pos, name, format string, args ...any) {
	if r.err == nil {
		r.err = &PolicyError{pos.Line, pos.Column, name + ": " + fmt.Sprintf(format, args...)}
	}
}

func (r *reader) fail(f field, format string, args ...any) { r.failAt(f.Pos, f.name, format, args...) }

func (r *reader) check(f field, err error) {
	if err != nil {
		r.fail(f, "%v", err)
	}
}

func (r *reader) is(f field, kind strictjson.Kind) bool {
	if f.Kind != kind {
		r.fail(f, "must be %s, not %s", kind, f.Kind)
	}
	return f.Kind == kind
}

// object requires exactly the named members.
func (r *reader) object(f field, names ...string) {
	if !r.is(f, strictjson.Object) {
		return
	}
	for _, member := range f.Members {
		if !slices.Contains(names, member.Name) {
			r.failAt(member.Pos, f.name, "unknown member %.64q (the members are %s)", member.Name, strings.Join(names, ", "))
		}
	}
	for _, name := range names {
		if f.Get(name) == nil {
			r.fail(f, "the member %q is missing", name)
		}
	}
}

// list reads an array of least to most items.
func list[T any](r *reader, f field, least, most int, read func(field) T) []T {
	if r.is(f, strictjson.Array) && (len(f.Items) < least || len(f.Items) > most) {
		r.fail(f, "must have %d to %d items, not %d", least, most, len(f.Items))
	}
	if r.err != nil || len(f.Items) == 0 {
		return nil
	}
	items := make([]T, len(f.Items))
	for i := range items {
		items[i] = read(field{&f.Items[i], f.name})
	}
	return items
}

// distinct reads a nonempty array in which no item is repeated.
func distinct[T comparable](r *reader, f field, most int, read func(field) T) []T {
	seen := map[T]bool{}
	return list(r, f, 1, most, func(item field) T {
		value := read(item)
		if seen[value] {
			r.fail(item, "this item repeats an earlier one")
		}
		seen[value] = true
		return value
	})
}

// words reads a nonempty array of one vocabulary.
func words[S ~uint8](r *reader, f field, v vocabulary[S]) (set S, inOrder []S) {
	if r.is(f, strictjson.Array) && len(f.Items) == 0 {
		r.fail(f, "must not be empty")
	}
	for i := range f.Items {
		item := field{&f.Items[i], f.name}
		grown, err := v.add(set, r.text(item))
		r.check(item, err)
		inOrder = append(inOrder, grown&^set)
		set = grown
	}
	return set, inOrder
}

func (r *reader) text(f field) string {
	if r.is(f, strictjson.String) && f.Text == "" {
		r.fail(f, "must not be empty")
	}
	return f.Text
}

func (r *reader) oneOf(f field, choices ...string) string {
	if !slices.Contains(choices, r.text(f)) {
		r.fail(f, "must be %s, not %.64q", strings.Join(choices, " or "), f.Text)
	}
	return f.Text
}

// integer reads a lexical integer: digits only (Odexa §2).
func (r *reader) integer(f field, least uint64) int64 {
	n, err := strconv.ParseUint(f.Text, 10, 64)
	if r.is(f, strictjson.Number) && (err != nil || n < least || n > maxInteger) {
		r.fail(f, "must be a whole number from %d to %d, in digits only, not %.64s", least, int64(maxInteger), f.Text)
	}
	return int64(n)
}
