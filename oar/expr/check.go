package expr

import "strings"

// isBuiltin reports whether name is one of the four built-in functions (OAR-EXPR-16).
func isBuiltin(name string) bool { return name == "size" || stringTests[name] != nil }

// checker resolves names and gives every node its type (Appendix A.2).
type checker struct {
	text
	scope Scope
}

// mismatch returns a type error at n.
func (c checker) mismatch(n *node, clauses, format string, args ...any) (Type, error) {
	return 0, c.errorf(n.pos, clauses+" OAR-FACT-4 OAR-CONF-5", format, args...)
}

func (c checker) check(n *node) error {
	var function Symbol
	var err error
	if n.kind == nodeCall && !isBuiltin(n.name) {
		function, err = c.scope.Lookup(n.name)
		if err != nil {
			return c.locate(n.pos, err)
		}
	}
	for _, arg := range n.args {
		if err := c.check(arg); err != nil {
			return err
		}
	}
	switch n.kind {
	case nodeLiteral:
		n.typ = n.value.typ
	case nodeList:
		n.typ, err = c.list(n)
	case nodeFact:
		n.typ, err = c.fact(n)
	case nodeCall:
		n.typ, err = c.call(n, function)
	case nodeIndex:
		n.typ, err = c.index(n)
	case nodeUnary:
		n.typ, err = c.unary(n)
	case nodeBinary:
		n.typ, err = c.binary(n)
	case nodeTernary:
		n.typ, err = c.ternary(n)
	}
	return err
}

func typesOf(nodes []*node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.typ.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func every(nodes []*node, test func(*node) bool) bool {
	for _, n := range nodes {
		if !test(n) {
			return false
		}
	}
	return true
}

func isString(n *node) bool  { return n.typ == String }
func isLiteral(n *node) bool { return n.kind == nodeLiteral }

func (c checker) list(n *node) (Type, error) {
	switch {
	case len(n.args) == 0:
		return c.mismatch(n, "OAR-EXPR-21", "the empty list [] has no type")
	case every(n.args, isString):
		return StringList, nil
	case every(n.args, func(member *node) bool { return member.typ.keyed() }):
		return MapList, nil
	}
	return c.mismatch(n, "OAR-EXPR-21 OAR-FACT-22", "a list literal is a list<string> or a list<map>, but its members are %s", typesOf(n.args))
}

func (c checker) fact(n *node) (Type, error) {
	if isBuiltin(n.name) {
		return c.mismatch(n, "OAR-EXPR-16 OAR-FACT-3", "%s is a built-in function and must be called", n.name)
	}
	symbol, err := c.scope.Lookup(n.name)
	if err != nil {
		return 0, c.locate(n.pos, err)
	}
	if symbol.Param != 0 {
		return c.mismatch(n, "OAR-FACT-2 OAR-FACT-27", "%s is a function (%s) -> %s and must be called", n.name, symbol.Param, symbol.Type)
	}
	n.slot = symbol.Slot
	return symbol.Type, nil
}

func (c checker) call(n *node, function Symbol) (Type, error) {
	switch {
	case isBuiltin(n.name):
		return c.builtin(n)
	case function.Param == 0:
		return c.mismatch(n, "OAR-FACT-2 OAR-FACT-27", "%s is a fact of type %s, not a function", n.name, function.Type)
	case function.LiteralOnly && (len(n.args) != 1 || !isLiteral(n.args[0]) || !isString(n.args[0])):
		return c.mismatch(n, "OAR-FIRE-11", "%s takes one string literal that names a rule", n.name)
	case len(n.args) != 1 || n.args[0].typ != function.Param:
		return c.mismatch(n, "OAR-FACT-9 OAR-FACT-27", "%s takes (%s), not %s", n.name, function.Param, typesOf(n.args))
	}
	n.slot = function.Slot
	if argument := n.args[0]; isLiteral(argument) && isString(argument) {
		slot, err := c.scope.Bind(n.name, argument.value.Text())
		if err != nil {
			return 0, c.locate(argument.pos, err)
		}
		// The call is now read like a fact, from the slot that holds its result.
		n.kind = nodeFact
		n.slot = slot
		n.args = nil
	}
	return function.Type, nil
}

func (c checker) builtin(n *node) (Type, error) {
	if n.name == "size" {
		if len(n.args) != 1 || n.args[0].typ.Scalar() && !isString(n.args[0]) {
			return c.mismatch(n, "OAR-EXPR-16", "size takes one string, list or map, not %s", typesOf(n.args))
		}
		return Int, nil
	}
	if len(n.args) != 2 || !every(n.args, isString) {
		return c.mismatch(n, "OAR-EXPR-16 OAR-EXPR-22", "%s takes (string, string), not %s", n.name, typesOf(n.args))
	}
	return Bool, nil
}

func (c checker) index(n *node) (Type, error) {
	operand, subscript := n.args[0].typ, n.args[1].typ
	switch {
	case operand == StringMap && subscript == String, operand == StringList && subscript == Int:
		return String, nil
	case operand == MapList && subscript == Int:
		return Map, nil
	case operand == Map:
		return c.mismatch(n, "OAR-EXPR-19 OAR-EXPR-13 OAR-EXPR-2", `a map cannot be indexed: use "in", size() or a typed function`)
	default:
		return c.mismatch(n, "OAR-EXPR-13", "%s cannot be indexed by %s", operand, subscript)
	}
}

func (c checker) unary(n *node) (Type, error) {
	operand := n.args[0].typ
	switch {
	case n.name == "!" && operand != Bool:
		return c.mismatch(n, "OAR-EXPR-8", "! takes a bool, not %s", operand)
	case n.name == "-" && !operand.numeric():
		return c.mismatch(n, "OAR-EXPR-9", "- takes an int or a double, not %s", operand)
	}
	return operand, nil
}

func (c checker) binary(n *node) (Type, error) {
	left, right := n.args[0].typ, n.args[1].typ
	same := left == right
	numbers := left.numeric() && right.numeric()
	// accept gives the node its result type if the operands are ones that the operator takes.
	accept := func(ok bool, result Type, clauses, takes string) (Type, error) {
		if !ok {
			return c.mismatch(n, clauses, "%s takes %s, not %s", n.name, takes, typesOf(n.args))
		}
		return result, nil
	}
	switch n.name {
	case "&&", "||":
		return accept(same && left == Bool, Bool, "OAR-EXPR-8", "two bool")
	case "==", "!=":
		return accept(numbers || same && left.Scalar(), Bool, "OAR-EXPR-11 OAR-EXPR-21", "two scalars of one type, or an int and a double")
	case "<", "<=", ">", ">=":
		return accept(numbers || same && left == String, Bool, "OAR-EXPR-10", "two numbers or two string")
	case "in":
		return accept(left == String && (right == StringList || right.keyed()), Bool, "OAR-EXPR-12", "a string and a list<string> or a map")
	case "+":
		return accept(same && (numbers || left == String), left, "OAR-EXPR-9", "two int, two double or two string")
	case "%":
		return accept(same && left == Int, Int, "OAR-EXPR-9", "two int")
	}
	return accept(same && numbers, left, "OAR-EXPR-9", "two int or two double")
}

func (c checker) ternary(n *node) (Type, error) {
	switch {
	case n.args[0].typ != Bool:
		return c.mismatch(n, "OAR-EXPR-8", "the test of a ternary ? : must be bool, not %s", n.args[0].typ)
	case n.args[1].typ != n.args[2].typ:
		return c.mismatch(n, "OAR-EXPR-8", "the branches of a ternary ? : must share a type, but are %s", typesOf(n.args[1:]))
	}
	return n.args[1].typ, nil
}
