// Package expr compiles the two small languages of Open Agent Rules 1.0:
// conditions (Appendix A) and copy templates (Appendix C). Both are checked
// against a typed Scope when compiled, and read facts lazily through an Env.
package expr

import (
	"errors"
	"fmt"
)

// Type is the type of a fact or an expression (OAR-FACT-22).
type Type uint8

// The types of OAR-FACT-22. The first four are the scalars.
const (
	Bool Type = iota + 1
	Int
	Double
	String
	StringList
	StringMap
	MapList
	Map
)

var typeNames = [...]string{"nothing", "bool", "int", "double", "string", "list<string>", "map<string,string>", "list<map>", "map"}

// ParseType returns the type with the given name, such as "list<string>".
func ParseType(name string) (Type, bool) {
	for t := Bool; t <= Map; t++ {
		if t.String() == name {
			return t, true
		}
	}
	return 0, false
}

// String returns the specification's name for t.
func (t Type) String() string { return typeNames[t] }

// Scalar reports whether t is bool, int, double or string.
func (t Type) Scalar() bool { return t >= Bool && t <= String }

func (t Type) numeric() bool { return t == Int || t == Double }
func (t Type) keyed() bool   { return t == Map || t == StringMap }

// Keys is a map as a condition sees it. The members of a map have no static
// type, so a condition can only count them and test for a key (OAR-EXPR-19).
type Keys interface {
	Len() int
	Has(key string) bool
}

// Maps is a list<map>.
type Maps interface {
	Len() int
	At(i int) Keys
}

// KeysOf adapts a Go map to Keys.
type KeysOf[V any] map[string]V

// Len returns the number of members.
func (m KeysOf[V]) Len() int { return len(m) }

// Has reports whether key is present.
func (m KeysOf[V]) Has(key string) bool {
	_, ok := m[key]
	return ok
}

// Value is a typed observation. The zero Value means that there is nothing to
// report, and reads as the zero of every type (OAR-FACT-25).
type Value struct {
	typ Type
	// data is a bool, int64, float64, string, []string, Keys or Maps, as typ says.
	data any
}

// BoolValue returns a bool.
func BoolValue(b bool) Value { return Value{Bool, b} }

// IntValue returns an int.
func IntValue(n int64) Value { return Value{Int, n} }

// DoubleValue returns a double.
func DoubleValue(f float64) Value { return Value{Double, f} }

// StringValue returns a string.
func StringValue(s string) Value { return Value{String, s} }

// StringListValue returns a list<string>.
func StringListValue(list []string) Value { return Value{StringList, list} }

// StringMapValue returns a map<string,string>.
func StringMapValue(m map[string]string) Value { return Value{StringMap, KeysOf[string](m)} }

// MapValue returns a map.
func MapValue(m Keys) Value { return Value{Map, m} }

// MapListValue returns a list<map>.
func MapListValue(list Maps) Value { return Value{MapList, list} }

// as returns the data of v, or the zero T if v holds something else.
func as[T any](v Value) T {
	data, _ := v.data.(T)
	return data
}

// Bool returns the value of a bool.
func (v Value) Bool() bool { return as[bool](v) }

// Int returns the value of an int.
func (v Value) Int() int64 { return as[int64](v) }

// Double returns the value of a double.
func (v Value) Double() float64 { return as[float64](v) }

// Text returns the value of a string.
func (v Value) Text() string { return as[string](v) }

// Strings returns the members of a list<string>.
func (v Value) Strings() []string { return as[[]string](v) }

// Maps returns the members of a list<map>, or nil when there are none.
func (v Value) Maps() Maps { return as[Maps](v) }

// promoted returns an int or a double as a double (OAR-EXPR-10).
func (v Value) promoted() float64 {
	if v.typ == Int {
		return float64(v.Int())
	}
	return v.Double()
}

// size returns the number of code points in a string, or of members in a list or a map.
func (v Value) size() int {
	switch data := v.data.(type) {
	case string:
		return codePoints(data)
	case []string:
		return len(data)
	case Keys:
		return data.Len()
	case Maps:
		return data.Len()
	}
	return 0
}

func (v Value) keys() Keys {
	if m, ok := v.data.(Keys); ok {
		return m
	}
	return noKeys
}

var noKeys Keys = KeysOf[string](nil)

var errNotFinite = errors.New("the value is not a finite double (OAR-FACT-23)")

// Check returns an error unless v may stand for a fact declared as want.
// Nothing is coerced (OAR-FACT-26), and the error never holds the value.
func (v Value) Check(want Type) error {
	switch {
	case v.typ == 0:
		return nil
	case v.typ != want:
		return fmt.Errorf("the value is of type %s, but %s is declared (OAR-FACT-26)", v.typ, want)
	case want == Double && !finite(v.Double()):
		return errNotFinite
	}
	return nil
}

// isZero reports whether v is the zero value of its type (OAR-FACT-25).
func (v Value) isZero() bool { return !v.Bool() && v.promoted() == 0 && v.size() == 0 }
