package expr

// Condition is a compiled `when`. It is safe for concurrent use.
type Condition struct {
	evaluate evaluator
}

// Compile parses and type-checks a condition of at most maxNodes nodes. The
// error is an *Error.
func Compile(source string, scope Scope, maxNodes int) (*Condition, error) {
	root, err := parse(text(source), maxNodes)
	if err != nil {
		return nil, err
	}
	c := checker{text(source), scope}
	if err := c.check(root); err != nil {
		return nil, err
	}
	if root.typ != Bool {
		return nil, c.errorf(0, "OAR-FACT-4 OAR-CONF-5", "the condition produces %s, and must produce bool", root.typ)
	}
	return &Condition{compile(root)}, nil
}

// Eval reports whether the condition holds. It fails when a fact does, or when
// the condition raises (OAR-EXPR-13 to 15).
func (c *Condition) Eval(e *Env) (bool, error) {
	holds := c.evaluate(e).Bool()
	if err := e.takeError(); err != nil {
		return false, err
	}
	return holds, nil
}
