package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is how deeply a condition may nest. Parentheses are not nodes
// (OAR-EXPR-20), so the node limit alone would not bound the parser's stack.
const MaxDepth = 4096

type nodeKind uint8

const (
	nodeLiteral nodeKind = iota
	nodeList
	nodeFact
	nodeCall
	nodeIndex
	nodeUnary
	nodeBinary
	nodeTernary
)

// node is a node of the parse tree. The checker fills in typ and slot, and
// turns a call that the Scope bound into a fact.
type node struct {
	kind  nodeKind
	pos   int
	name  string // an identifier or an operator
	value Value  // of a literal
	args  []*node

	typ  Type
	slot int
}

// parser follows the grammar of Appendix A.1. After the first error it sees
// only the end of the text, so the grammar's functions need not return errors.
type parser struct {
	lexer
	token           token
	err             error
	nodes, maxNodes int
	depth           int
}

func parse(source text, maxNodes int) (*node, error) {
	p := &parser{lexer: lexer{text: source}, maxNodes: maxNodes}
	p.advance()
	root := p.ternary()
	if p.token.kind != tokenEnd {
		p.unexpected("an operator or the end of the condition")
	}
	return root, p.err
}

// fail records the first error, and makes the current token the end of the text.
func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.token = token{pos: len(p.text)}
}

func (p *parser) unexpected(wanted string) {
	if p.err == nil {
		p.fail(p.errorf(p.token.pos, "OAR-EXPR-1", "expected %s, found %s", wanted, p.token))
	}
}

// advance returns the current token and reads the next.
func (p *parser) advance() token {
	current := p.token
	if p.err != nil {
		return current
	}
	next, err := p.next()
	p.token = next
	if err != nil {
		p.fail(err)
	}
	return current
}

// at reports whether the current token is one of the symbols.
func (p *parser) at(symbols ...string) bool {
	return p.token.kind == tokenSymbol && slices.Contains(symbols, p.token.text)
}

func (p *parser) expect(symbol string) {
	if !p.at(symbol) {
		p.unexpected(strconv.Quote(symbol))
	}
	p.advance()
}

// node makes a node and counts it (OAR-EXPR-20).
func (p *parser) node(kind nodeKind, t token, args ...*node) *node {
	p.nodes++
	if p.nodes > p.maxNodes && p.err == nil {
		p.fail(p.errorf(t.pos, "OAR-EXPR-17 OAR-EXPR-20", "the parse tree has more than %d nodes, the host's expression_nodes_max", p.maxNodes))
	}
	return &node{kind: kind, pos: t.pos, name: t.text, args: args}
}

func (p *parser) literal(t token, v Value) *node {
	n := p.node(nodeLiteral, t)
	n.value = v
	return n
}

func (p *parser) ternary() *node {
	if p.depth > MaxDepth {
		p.fail(p.errorf(p.token.pos, "OAR-EXPR-17", "the condition nests more than %d levels deep", MaxDepth))
	}
	p.depth++
	defer func() { p.depth-- }()
	test := p.disjunction()
	if !p.at("?") {
		return test
	}
	operator := p.advance()
	then := p.ternary()
	p.expect(":")
	return p.node(nodeTernary, operator, test, then, p.ternary())
}

func (p *parser) leftAssociative(operand func() *node, operators ...string) *node {
	left := operand()
	for p.at(operators...) {
		operator := p.advance()
		left = p.node(nodeBinary, operator, left, operand())
	}
	return left
}

func (p *parser) disjunction() *node    { return p.leftAssociative(p.conjunction, "||") }
func (p *parser) conjunction() *node    { return p.leftAssociative(p.relation, "&&") }
func (p *parser) addition() *node       { return p.leftAssociative(p.multiplication, "+", "-") }
func (p *parser) multiplication() *node { return p.leftAssociative(p.unary, "*", "/", "%") }

var relationalOperators = []string{"==", "!=", "<", "<=", ">", ">=", "in"}

func (p *parser) relation() *node {
	left := p.addition()
	if !p.at(relationalOperators...) {
		return left
	}
	operator := p.advance()
	n := p.node(nodeBinary, operator, left, p.addition())
	if p.at(relationalOperators...) {
		p.fail(p.errorf(p.token.pos, "OAR-EXPR-4 OAR-EXPR-1", "a relation has one operator, but %s follows %s: add parentheses", p.token, operator))
	}
	return n
}

func (p *parser) unary() *node {
	if !p.at("!", "-") {
		return p.postfix(p.primary())
	}
	operator := p.advance()
	if operator.text == "-" && p.token.kind == tokenInt && strings.TrimLeft(p.token.text, "0") == "9223372036854775808" {
		// This magnitude fits 64 bits only with its sign (OAR-EXPR-21), so the two
		// are read as one literal. They still count as two nodes (OAR-EXPR-20).
		p.node(nodeUnary, p.advance())
		return p.postfix(p.literal(operator, IntValue(math.MinInt64)))
	}
	return p.node(nodeUnary, operator, p.postfix(p.primary()))
}

func (p *parser) postfix(operand *node) *node {
	for p.at("[") {
		bracket := p.advance()
		operand = p.node(nodeIndex, bracket, operand, p.ternary())
		p.expect("]")
	}
	return operand
}

func (p *parser) primary() *node {
	switch {
	case p.token.kind == tokenInt || p.token.kind == tokenDouble:
		return p.number(p.advance())
	case p.token.kind == tokenString:
		t := p.advance()
		return p.literal(t, StringValue(t.text))
	case p.at("true", "false"):
		t := p.advance()
		return p.literal(t, BoolValue(t.text == "true"))
	case p.token.kind == tokenName:
		name := p.advance()
		if !p.at("(") {
			return p.node(nodeFact, name)
		}
		p.advance()
		return p.node(nodeCall, name, p.sequence(")")...)
	case p.at("["):
		bracket := p.advance()
		return p.node(nodeList, bracket, p.sequence("]")...)
	case p.at("("):
		p.advance()
		inner := p.ternary()
		p.expect(")")
		return inner
	case p.at("in"):
		p.fail(p.errorf(p.token.pos, "OAR-EXPR-24 OAR-EXPR-1", `"in" is a reserved word, not an identifier`))
	}
	p.unexpected("a value")
	return nil
}

func (p *parser) number(t token) *node {
	if t.kind == tokenInt {
		n, err := strconv.ParseInt(t.text, 10, 64)
		if err != nil {
			p.fail(p.errorf(t.pos, "OAR-EXPR-21", "the int literal %.*s does not fit 64 bits", maxQuoted, t.text))
		}
		return p.literal(t, IntValue(n))
	}
	f, err := strconv.ParseFloat(t.text, 64)
	if err != nil {
		p.fail(p.errorf(t.pos, "OAR-EXPR-21", "the double literal %.*s is not finite", maxQuoted, t.text))
	}
	return p.literal(t, DoubleValue(f))
}

// sequence reads expressions separated by commas, and then the closing bracket.
func (p *parser) sequence(closer string) []*node {
	var members []*node
	if !p.at(closer) {
		members = append(members, p.ternary())
		for p.at(",") {
			p.advance()
			members = append(members, p.ternary())
		}
	}
	p.expect(closer)
	return members
}
