// Package strictjson parses I-JSON into a tree whose nodes know where they
// stand in the source, so that every later error can name a line and column.
package strictjson

import "fmt"

// Kind is a JSON type.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind for an error message, with its article.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// Pos is a place in the source. Line and Column start at 1, and Column counts
// code points. Offset counts bytes.
type Pos struct{ Line, Column, Offset int }

// Value is one node of a document.
type Value struct {
	Kind Kind
	Pos  Pos
	// End is the offset just past a scalar's token.
	End int
	// Text is a string's value, or the token of a number or boolean as written.
	Text    string
	Items   []Value
	Members []Member
}

// Member is one name and value of an object. Pos is the place of the name.
type Member struct {
	Name  string
	Pos   Pos
	Value Value
}

// Get returns the named member of an object, or nil.
func (v *Value) Get(name string) *Value {
	for i := range v.Members {
		if v.Members[i].Name == name {
			return &v.Members[i].Value
		}
	}
	return nil
}

// Error is a fault at a place in the source.
type Error struct {
	Pos Pos
	Msg string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Pos.Line, e.Pos.Column, e.Msg)
}
