package expr

import "fmt"

// Symbol is a declared fact or observation function.
type Symbol struct {
	// Slot identifies the symbol to a Source.
	Slot int
	// Type is the type of the fact, or of the function's result.
	Type Type
	// Param is the type of a function's one argument, and zero for a fact.
	Param Type
	// LiteralOnly marks a function whose argument must be a string literal
	// (OAR-FIRE-11).
	LiteralOnly bool
}

// Scope resolves names while compiling. If a method returns an *Error, the
// compiler keeps its message and clauses, and fills in the offset.
type Scope interface {
	// Lookup resolves a fact or a function.
	Lookup(name string) (Symbol, error)
	// Bind returns a slot that holds the function's result for a string
	// literal, so that the call is then read like a fact.
	Bind(function, argument string) (slot int, err error)
}

// Source produces values while evaluating. Each must have passed Value.Check,
// and stay unchanged until the Env forgets it.
type Source interface {
	Fact(slot int) (*Value, error)
	Call(slot int, argument Value) (*Value, error)
}

// Error is a rejected condition or template.
type Error struct {
	// Offset counts the code points before the offending construct.
	Offset  int
	Message string
	// Clauses lists the requirements that the text breaks.
	Clauses []string
}

// Error returns the message and the offset.
func (e *Error) Error() string { return fmt.Sprintf("%s, at offset %d", e.Message, e.Offset) }

// Env evaluates conditions and templates over one Source, and remembers the
// facts that it has read. It is not safe for concurrent use.
type Env struct {
	source Source
	// facts is indexed by slot, and loaded lists the slots that are filled.
	facts  []*Value
	loaded []int
	// err is the first failure of the current evaluation. After a failure the
	// evaluation runs to its end over zero values and does not ask the source
	// again, so that no step of it has to return an error.
	err error
}

// NewEnv returns an Env over the slots [0, slots) of source.
func NewEnv(source Source, slots int) *Env {
	return &Env{source: source, facts: make([]*Value, slots)}
}

// Forget drops every fact, so that the next read asks the source again.
func (e *Env) Forget() {
	for _, slot := range e.loaded {
		e.facts[slot] = nil
	}
	e.loaded = e.loaded[:0]
}

func (e *Env) fact(slot int) Value {
	if v := e.facts[slot]; v != nil {
		return *v
	}
	if e.err != nil {
		return Value{}
	}
	v, err := e.source.Fact(slot)
	if err != nil {
		return e.raise(err)
	}
	e.facts[slot] = v
	e.loaded = append(e.loaded, slot)
	return *v
}

func (e *Env) call(slot int, argument Value) Value {
	if e.err != nil {
		return Value{}
	}
	v, err := e.source.Call(slot, argument)
	if err != nil {
		return e.raise(err)
	}
	return *v
}

// raise records a failure, and returns the value to go on with.
func (e *Env) raise(err error) Value {
	if e.err == nil {
		e.err = err
	}
	return Value{}
}

// takeError ends an evaluation and returns its first failure.
func (e *Env) takeError() error {
	err := e.err
	e.err = nil
	return err
}
