package secrets

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// unbounded is the greatest length of a part whose shape states none.
const unbounded = math.MaxInt32

// shape is one spelling of a token: a literal prefix and runs of bytes. A run
// takes as much as it may and gives nothing back, so matching never backtracks.
type shape struct {
	prefix string
	parts  []part
}

// part is a run of min to max bytes from one set.
type part struct {
	bytes    *scan.Set
	min, max int
}

// expand returns every spelling of a pattern with (a|b) choices, in order.
func expand(pattern string) []string {
	open := strings.IndexByte(pattern, '(')
	if open < 0 {
		return []string{pattern}
	}
	var choices, spellings []string
	from := open + 1
	i := from
	for depth := 1; depth > 0; i++ {
		switch pattern[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 || depth == 1 && pattern[i] == '|' {
			choices = append(choices, pattern[from:i])
			from = i + 1
		}
	}
	for _, choice := range choices {
		spellings = append(spellings, expand(pattern[:open]+choice+pattern[i:])...)
	}
	return spellings
}

// setOf returns the set of the bytes in some ranges, each given by its first and its last member.
func setOf(ranges ...rune) *scan.Set {
	var set scan.Set
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], 0xff); r++ {
			set[r] = true
		}
	}
	return &set
}

// parseShape reads literals, classes and counted classes in the syntax of
// package regexp. It panics on anything else, since shapes are constants.
func parseShape(pattern string) shape {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(err)
	}
	nodes := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		nodes = tree.Sub
	}
	var s shape
	for _, node := range nodes {
		least, most := 1, 1
		if node.Op == syntax.OpRepeat {
			least, most = node.Min, node.Max
			node = node.Sub[0]
		}
		if most < 0 {
			most = unbounded
		}
		switch {
		case node.Op == syntax.OpCharClass:
			s.parts = append(s.parts, part{setOf(node.Rune...), least, most})
		case node.Op != syntax.OpLiteral || node.Flags&syntax.FoldCase != 0:
			panic("secrets: unsupported shape " + pattern)
		case s.parts == nil:
			s.prefix += string(node.Rune)
		default:
			for _, r := range node.Rune {
				s.parts = append(s.parts, part{setOf(r, r), least, most})
			}
		}
	}
	return s
}

// pattern returns the bytes that may stand at each of the shape's first positions.
func (s *shape) pattern() scan.Pattern {
	var positions []*scan.Set
	for _, r := range s.prefix {
		positions = append(positions, setOf(r, r))
	}
	for _, p := range s.parts {
		for range min(p.min, scan.Width) {
			positions = append(positions, p.bytes)
		}
		if p.min != p.max {
			break
		}
	}
	for len(positions) < scan.Width {
		positions = append(positions, setOf(0, 0xff))
	}
	return scan.Pattern(positions)
}

// match returns where the shape that starts at an offset ends, or -1. reach is
// the end of the first unbounded run that was read.
func (s *shape) match(text []byte, at int) (end, reach int) {
	end = at + len(s.prefix)
	for _, p := range s.parts {
		from := end
		end = p.bytes.Skip(text, from, from+min(p.max, len(text)))
		if reach == 0 && p.max == unbounded {
			reach = end
		}
		if end-from < p.min {
			return -1, reach
		}
	}
	return end, reach
}

// matchBack returns where the shape that ends at an offset starts, or -1.
func (s *shape) matchBack(text []byte, end int) int {
	for _, p := range slices.Backward(s.parts) {
		start := p.bytes.SkipBack(text, end, end-p.max)
		if end-start < p.min {
			return -1
		}
		end = start
	}
	start := end - len(s.prefix)
	if !scan.HasAt(text, start, s.prefix) {
		return -1
	}
	return start
}

// fixed reports whether the shape's last run has one length.
func (s *shape) fixed() bool {
	last := s.parts[len(s.parts)-1]
	return last.min == last.max
}
