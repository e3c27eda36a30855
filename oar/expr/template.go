package expr

import (
	"strconv"
	"strings"
)

// MaxTemplateDepth is how deeply a template's conditionals may nest.
const MaxTemplateDepth = 256

// Template is a compiled member of `copy`. It is safe for concurrent use.
type Template struct{ parts []part }

type partKind uint8

const (
	partLiteral partKind = iota
	partBinding
	partConditional
)

type part struct {
	kind    partKind
	literal string
	fact    Symbol
	// nonzero and zero are the branches of a conditional. It renders the second
	// when its fact has the zero value of its type (OAR-COPY-3).
	nonzero, zero []part
}

// CompileTemplate parses the text of Appendix C. The error is an *Error.
func CompileTemplate(source string, scope Scope) (*Template, error) {
	p := templateParser{lexer: lexer{text: text(source)}, scope: scope}
	parts, closer, err := p.parts(0)
	if err != nil {
		return nil, err
	}
	if closer.body != "" {
		return nil, p.errorf(closer.pos, "OAR-COPY-3", "{%% %s %%} has no {%% if %%}", closer.body)
	}
	return &Template{parts}, nil
}

// Constant returns the text of a template that reads no fact.
func (t *Template) Constant() (string, bool) {
	if len(t.parts) == 0 {
		return "", true
	}
	return t.parts[0].literal, len(t.parts) == 1 && t.parts[0].kind == partLiteral
}

// Render substitutes the facts. It fails when one that it reads does.
func (t *Template) Render(e *Env) (string, error) {
	var out strings.Builder
	render(&out, t.parts, e)
	if err := e.takeError(); err != nil {
		return "", err
	}
	return out.String(), nil
}

func render(out *strings.Builder, parts []part, e *Env) {
	for _, p := range parts {
		switch {
		case p.kind == partLiteral:
			out.WriteString(p.literal)
		case p.kind == partBinding:
			out.WriteString(interpolate(e.fact(p.fact.Slot), p.fact.Type))
		case e.fact(p.fact.Slot).isZero():
			render(out, p.zero, e)
		default:
			render(out, p.nonzero, e)
		}
	}
}

// interpolate implements OAR-COPY-4.
func interpolate(v Value, t Type) string {
	switch t {
	case Bool:
		return strconv.FormatBool(v.Bool())
	case Int:
		return strconv.FormatInt(v.Int(), 10)
	case Double:
		return FormatDouble(v.Double())
	case StringList:
		return strings.Join(v.Strings(), ", ")
	}
	return v.Text()
}

type templateParser struct {
	lexer
	scope Scope
}

// tag is a {{ }} or {% %} construct, without its delimiters and whitespace.
type tag struct {
	pos     int
	binding bool
	body    string
}

// parts reads up to an else, an endif or the end of the text. It also returns
// the tag that stopped it, which is the zero tag at the end.
func (p *templateParser) parts(depth int) ([]part, tag, error) {
	var parts []part
	for p.rest() != "" {
		if n := literalLength(p.rest()); n > 0 {
			parts = append(parts, part{literal: p.take(tokenString, n).text})
			continue
		}
		t, err := p.tag()
		if err != nil {
			return nil, tag{}, err
		}
		var next part
		switch {
		case t.binding:
			next, err = p.binding(t)
		case t.body == "else" || t.body == "endif":
			return parts, t, nil
		default:
			next, err = p.conditional(t, depth+1)
		}
		if err != nil {
			return nil, tag{}, err
		}
		parts = append(parts, next)
	}
	return parts, tag{}, nil
}

func literalLength(s string) int {
	for i := 0; i+1 < len(s); i++ {
		if s[i] == '{' && (s[i+1] == '{' || s[i+1] == '%') {
			return i
		}
	}
	return len(s)
}

func (p *templateParser) tag() (tag, error) {
	opener, closer := p.rest()[:2], "%}"
	if opener == "{{" {
		closer = "}}"
	}
	body, _, closed := strings.Cut(p.rest()[2:], closer)
	if !closed {
		return tag{}, p.errorf(p.pos, "OAR-COPY-3", "%s is never closed by %s", opener, closer)
	}
	t := tag{pos: p.pos, binding: opener == "{{", body: strings.Trim(body, whitespace)}
	p.pos += len(opener) + len(body) + len(closer)
	return t, nil
}

func (p *templateParser) fact(t tag, name string) (Symbol, error) {
	if name == "" || identifierLength(name) != len(name) {
		return Symbol{}, p.errorf(t.pos, "OAR-COPY-3",
			"unsupported construct %.*q: copy has only {{ fact }} and {%% if [not] fact %%} … {%% else %%} … {%% endif %%}", maxQuoted, t.body)
	}
	symbol, err := p.scope.Lookup(name)
	if err != nil {
		return Symbol{}, p.locate(t.pos, err)
	}
	if symbol.Param != 0 {
		return Symbol{}, p.errorf(t.pos, "OAR-COPY-4 OAR-COPY-2 OAR-FACT-27", "%s is a function, and copy can only name a fact", name)
	}
	return symbol, nil
}

func (p *templateParser) binding(t tag) (part, error) {
	fact, err := p.fact(t, t.body)
	if err == nil && !fact.Type.Scalar() && fact.Type != StringList {
		err = p.errorf(t.pos, "OAR-COPY-4", "%s is of type %s, which cannot be interpolated", t.body, fact.Type)
	}
	return part{kind: partBinding, fact: fact}, err
}

// test reads `if [not] fact`. The grammar needs no space after "not", so
// `if not_found` could be read in two ways. A fact of the whole name wins.
func (p *templateParser) test(t tag) (fact Symbol, negated bool, err error) {
	name, isIf := strings.CutPrefix(t.body, "if")
	if !isIf {
		name = ""
	}
	name = strings.TrimLeft(name, whitespace)
	fact, err = p.fact(t, name)
	rest, hasNot := strings.CutPrefix(name, "not")
	if err == nil || !hasNot {
		return fact, false, err
	}
	name = strings.TrimLeft(rest, whitespace)
	fact, negatedErr := p.fact(t, name)
	if negatedErr != nil && name == rest {
		return fact, false, err
	}
	return fact, true, negatedErr
}

func (p *templateParser) conditional(t tag, depth int) (part, error) {
	if depth > MaxTemplateDepth {
		return part{}, p.errorf(t.pos, "OAR-COPY-3", "conditionals nest more than %d levels deep", MaxTemplateDepth)
	}
	fact, negated, err := p.test(t)
	if err != nil {
		return part{}, err
	}
	var otherwise []part
	then, closer, err := p.parts(depth)
	if err == nil && closer.body == "else" {
		otherwise, closer, err = p.parts(depth)
	}
	switch {
	case err != nil:
		return part{}, err
	case closer.body == "else":
		return part{}, p.errorf(closer.pos, "OAR-COPY-3", "a second {%% else %%} where {%% endif %%} belongs")
	case closer.body == "":
		return part{}, p.errorf(t.pos, "OAR-COPY-3", "{%% %s %%} has no {%% endif %%}", t.body)
	case negated:
		then, otherwise = otherwise, then
	}
	return part{kind: partConditional, fact: fact, nonzero: then, zero: otherwise}, nil
}
