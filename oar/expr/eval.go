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

// eval returns the value of a node whose types have been checked. A failure is
// recorded in the Env, and the node then has the zero Value.
func (e *Env) eval(n *node) Value {
	switch n.kind {
	case nodeLiteral:
		return n.value
	case nodeFact:
		return e.fact(n.slot)
	case nodeCall:
		return e.evalCall(n)
	case nodeList:
		return e.evalList(n)
	case nodeIndex:
		return e.evalIndex(n)
	case nodeUnary:
		return e.evalUnary(n)
	case nodeBinary:
		return e.evalBinary(n)
	}
	if e.eval(n.args[0]).Bool() {
		return e.eval(n.args[1])
	}
	return e.eval(n.args[2])
}

// evalCall calls one of the four built-ins (OAR-EXPR-16) or an observation
// function. In UTF-8, comparing bytes compares code points (OAR-EXPR-22).
func (e *Env) evalCall(n *node) Value {
	first := e.eval(n.args[0])
	switch n.name {
	case "size":
		return IntValue(int64(first.size()))
	case "starts_with":
		return BoolValue(strings.HasPrefix(first.Text(), e.eval(n.args[1]).Text()))
	case "ends_with":
		return BoolValue(strings.HasSuffix(first.Text(), e.eval(n.args[1]).Text()))
	case "contains":
		return BoolValue(strings.Contains(first.Text(), e.eval(n.args[1]).Text()))
	}
	if first.typ == 0 {
		first = zeroScalars[n.args[0].typ]
	}
	return e.call(n.slot, first)
}

// zeroScalars holds the argument that a function gets for a fact that has nothing to report.
var zeroScalars = map[Type]Value{Bool: BoolValue(false), Int: IntValue(0), Double: DoubleValue(0), String: StringValue("")}

func (e *Env) evalList(n *node) Value {
	if n.typ == StringList {
		members := make([]string, len(n.args))
		for i, member := range n.args {
			members[i] = e.eval(member).Text()
		}
		return StringListValue(members)
	}
	members := make(mapSlice, len(n.args))
	for i, member := range n.args {
		members[i] = e.eval(member).keys()
	}
	return MapListValue(members)
}

// mapSlice is the value of a list<map> literal.
type mapSlice []Keys

func (s mapSlice) Len() int      { return len(s) }
func (s mapSlice) At(i int) Keys { return s[i] }

func (e *Env) evalIndex(n *node) Value {
	operand := e.eval(n.args[0])
	subscript := e.eval(n.args[1])
	if n.args[0].typ == StringMap {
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
	if n.args[0].typ == StringList {
		return StringValue(operand.Strings()[i])
	}
	return MapValue(operand.Maps().At(int(i)))
}

func (e *Env) evalUnary(n *node) Value {
	operand := e.eval(n.args[0])
	if n.name == "!" {
		return BoolValue(!operand.Bool())
	}
	return e.arithmetic("-", n.typ, Value{}, operand)
}

func (e *Env) evalBinary(n *node) Value {
	left := e.eval(n.args[0])
	// The right operand is not evaluated when the left one decides (OAR-EXPR-5).
	switch n.name {
	case "&&":
		return BoolValue(left.Bool() && e.eval(n.args[1]).Bool())
	case "||":
		return BoolValue(left.Bool() || e.eval(n.args[1]).Bool())
	}

	right := e.eval(n.args[1])
	leftType, rightType := n.args[0].typ, n.args[1].typ
	switch {
	case n.typ == String:
		return StringValue(left.Text() + right.Text())
	case n.typ != Bool:
		return e.arithmetic(n.name, n.typ, left, right)
	case rightType == StringList:
		return BoolValue(slices.Contains(right.Strings(), left.Text()))
	case rightType.keyed():
		return BoolValue(right.keys().Has(left.Text()))
	case leftType == Bool:
		equal := left.Bool() == right.Bool()
		return BoolValue(equal == (n.name == "=="))
	case leftType == String:
		return BoolValue(compare(n.name, left.Text(), right.Text()))
	case leftType == Int && rightType == Int:
		return BoolValue(compare(n.name, left.Int(), right.Int()))
	}
	return BoolValue(compare(n.name, left.promoted(), right.promoted()))
}

func compare[T cmp.Ordered](operator string, a, b T) bool {
	switch operator {
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	}
	return a >= b
}
