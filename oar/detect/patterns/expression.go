package patterns

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

const (
	// MaxInstructions is the most instructions that one expression may compile to.
	MaxInstructions = 10_000

	// An expression such as a+b|a reads to the end of a run before each short
	// match, which takes quadratic time. Past maxPasses over the text, and
	// spareSteps more, the search fails.
	maxPasses  = 8
	spareSteps = 1 << 20
)

// expression finds what package regexp would, but runs the compiled program
// itself, for two reasons. \b has to hold at a seam, and all the matches
// together have to take linear time.
type expression struct {
	kind    string
	whole   bool
	program *syntax.Prog
	// value is the number of the group to report, or 0 for the whole match.
	value int
	// cannotStart holds the bytes with which no match starts.
	cannotStart scan.Set
}

func newExpression(source string, p Pattern) (*expression, error) {
	flags := syntax.Perl
	if p.IgnoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(source, flags)
	if err != nil {
		return nil, err
	}
	e := &expression{kind: p.Type, whole: p.WholeWords, value: max(slices.Index(tree.CapNames(), "value"), 0)}
	e.program, err = syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if len(e.program.Inst) > MaxInstructions {
		return nil, fmt.Errorf("expression %.40q compiles to %d instructions, over the limit of %d: list literal text as words", source, len(e.program.Inst), MaxInstructions)
	}
	if !e.findFirstBytes() {
		return nil, fmt.Errorf("expression %q matches empty text", source)
	}
	return e, nil
}

// findFirstBytes fills in cannotStart. It reports false if a match may be empty.
func (e *expression) findFirstBytes() bool {
	m := newMachine(e, &detect.Content{})
	m.follow(&m.current, uint32(e.program.Start), thread{}, 0, ^syntax.EmptyOp(0))
	for b := range e.cannotStart {
		e.cannotStart[b] = true
	}
	for _, t := range m.current.threads {
		inst := &e.program.Inst[t.pc]
		if inst.Op == syntax.InstMatch {
			return false
		}
		matchesNonASCII := syntax.Flags(inst.Arg)&syntax.FoldCase != 0 || slices.ContainsFunc(inst.Rune, func(r rune) bool { return r >= utf8.RuneSelf })
		for b := range e.cannotStart {
			if b < utf8.RuneSelf && inst.MatchRune(rune(b)) || b >= utf8.RuneSelf && matchesNonASCII {
				e.cannotStart[b] = false
			}
		}
	}
	return true
}

func (e *expression) find(c *detect.Content, found *detect.Collector) error {
	m := newMachine(e, c)
	for at := 0; m.steps <= maxPasses*len(c.Text)+spareSteps; {
		match, end := m.search(at)
		if end < 0 || found.Full() {
			return nil
		}
		add(found, c.Text, int(match.start), int(match.end), e.kind)
		at = end
	}
	return fmt.Errorf("an expression of type %q read the content more than %d times over: give its repetitions an upper bound", e.kind, maxPasses)
}
