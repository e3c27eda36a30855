package expr

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// These errors leave out the index and the key, which may come from a client.
var (
	errIndex = errors.New("the list index is out of range (OAR-EXPR-13)")
	errKey   = errors.New("the map has no such key (OAR-EXPR-13)")
)

// evaluator computes the value of one node. A failure is recorded in the Env,
// and the node then has the zero Value.
type evaluator func(*Env) Value

// compile returns the evaluator of a node whose types have been checked. It
// chooses each operation once, so that evaluating a condition only performs them.
func compile(n *node) evaluator {
	args := make([]evaluator, len(n.args))
	for i, arg := range n.args {
		args[i] = compile(arg)
	}
	switch n.kind {
	case nodeLiteral:
		return constant(n.value)
	case nodeFact:
		slot := n.slot
		return func(e *Env) Value { return e.fact(slot) }
	case nodeCall:
		return compileCall(n, args)
	case nodeList:
		return compileList(n, args)
	case nodeIndex:
		return func(e *Env) Value { return e.index(n.args[0].typ, args[0](e), args[1](e)) }
	case nodeUnary:
		if n.name == "!" {
			return func(e *Env) Value { return BoolValue(!args[0](e).Bool()) }
		}
		return func(e *Env) Value { return e.arithmetic("-", n.typ, Value{}, args[0](e)) }
	case nodeBinary:
		return compileBinary(n, args[0], args[1])
	}
	return func(e *Env) Value {
		if args[0](e).Bool() {
			return args[1](e)
		}
		return args[2](e)
	}
}

func constant(v Value) evaluator { return func(*Env) Value { return v } }

// stringTests holds the built-in functions other than size (OAR-EXPR-16). In
// UTF-8, comparing bytes compares code points (OAR-EXPR-22).
var stringTests = map[string]func(s, part string) bool{
	"starts_with": strings.HasPrefix,
	"ends_with":   strings.HasSuffix,
	"contains":    strings.Contains,
}

func compileCall(n *node, args []evaluator) evaluator {
	first := args[0]
	if n.name == "size" {
		return func(e *Env) Value { return IntValue(int64(first(e).size())) }
	}
	if test := stringTests[n.name]; test != nil {
		second := args[1]
		return func(e *Env) Value { return BoolValue(test(first(e).Text(), second(e).Text())) }
	}
	// The argument may be a fact that has nothing to report.
	zero := zeroScalars[n.args[0].typ]
	return func(e *Env) Value { return e.call(n.slot, cmp.Or(first(e), zero)) }
}

var zeroScalars = map[Type]Value{Bool: BoolValue(false), Int: IntValue(0), Double: DoubleValue(0), String: StringValue("")}

func compileList(n *node, args []evaluator) evaluator {
	if n.typ == MapList {
		return func(e *Env) Value {
			members := make(mapSlice, len(args))
			for i, member := range args {
				members[i] = member(e).keys()
			}
			return MapListValue(members)
		}
	}
	list := func(e *Env) Value {
		members := make([]string, len(args))
		for i, member := range args {
			members[i] = member(e).Text()
		}
		return StringListValue(members)
	}
	if every(n.args, isLiteral) {
		// A list of hundreds of names would otherwise be built again for each request.
		return constant(list(nil))
	}
	return list
}

// mapSlice is the value of a list<map> literal.
type mapSlice []Keys

func (s mapSlice) Len() int      { return len(s) }
func (s mapSlice) At(i int) Keys { return s[i] }

func (e *Env) index(typ Type, operand, subscript Value) Value {
	if typ == StringMap {
		member, found := as[KeysOf[string]](operand)[subscript.Text()]
		if !found {
			return e.raise(errKey)
		}
		return StringValue(member)
	}
	i := subscript.Int()
	if i < 0 || i >= int64(operand.size()) {
		return e.raise(errIndex)
	}
	if typ == StringList {
		return StringValue(operand.Strings()[i])
	}
	return MapValue(operand.Maps().At(int(i)))
}

func compileBinary(n *node, left, right evaluator) evaluator {
	leftType, rightType := n.args[0].typ, n.args[1].typ
	switch {
	// The right operand is not evaluated when the left one decides (OAR-EXPR-5).
	case n.name == "&&":
		return func(e *Env) Value { return BoolValue(left(e).Bool() && right(e).Bool()) }
	case n.name == "||":
		return func(e *Env) Value { return BoolValue(left(e).Bool() || right(e).Bool()) }
	case n.typ == String:
		return func(e *Env) Value { return StringValue(left(e).Text() + right(e).Text()) }
	case n.typ != Bool:
		return func(e *Env) Value { return e.arithmetic(n.name, n.typ, left(e), right(e)) }
	case n.name == "in":
		return func(e *Env) Value { return BoolValue(isIn(left(e).Text(), right(e))) }
	}
	holds := relations[n.name]
	switch {
	case leftType == Bool:
		return func(e *Env) Value { return BoolValue((left(e).Bool() == right(e).Bool()) == holds.equal) }
	case leftType == String:
		return func(e *Env) Value { return holds.given(strings.Compare(left(e).Text(), right(e).Text())) }
	case leftType == Int && rightType == Int:
		return func(e *Env) Value { return holds.given(cmp.Compare(left(e).Int(), right(e).Int())) }
	}
	return func(e *Env) Value { return holds.given(cmp.Compare(left(e).promoted(), right(e).promoted())) }
}

func isIn(name string, collection Value) bool {
	return slices.Contains(collection.Strings(), name) || collection.keys().Has(name)
}

// relation says for which orders of its operands a comparison is true.
type relation struct{ less, equal, greater bool }

var relations = map[string]relation{
	"==": {equal: true},
	"!=": {less: true, greater: true},
	"<":  {less: true},
	"<=": {less: true, equal: true},
	">":  {greater: true},
	">=": {greater: true, equal: true},
}

// given takes the result of cmp.Compare.
func (r relation) given(order int) Value {
	return BoolValue(order < 0 && r.less || order == 0 && r.equal || order > 0 && r.greater)
}
