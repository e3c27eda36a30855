package patterns

import (
	"regexp/syntax"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// thread is one way in which a match may go on, with the range that it would report.
type thread struct {
	pc         uint32
	start, end int32
}

// queue holds threads in order of priority, at most one for each instruction.
type queue struct {
	threads []thread
	// An instruction has been reached when its entry in seen equals round.
	seen  []uint32
	round uint32
}

func (q *queue) clear() {
	q.threads = q.threads[:0]
	q.round++
}

// machine runs all the threads of an expression in step over a text (Pike's method).
type machine struct {
	*expression
	content       *detect.Content
	current, next queue
	// steps counts the characters read.
	steps int
}

func newMachine(e *expression, c *detect.Content) *machine {
	newQueue := func() queue { return queue{seen: make([]uint32, len(e.program.Inst)), round: 1} }
	return &machine{expression: e, content: c, current: newQueue(), next: newQueue()}
}

// search returns the leftmost match from an offset on and its end, which is -1 when there is none.
func (m *machine) search(at int) (match thread, end int) {
	text := m.content.Text
	current, next := &m.current, &m.next
	current.clear()
	for end = -1; ; m.steps++ {
		if len(current.threads) == 0 {
			if end >= 0 {
				return match, end
			}
			current.clear()
			at = m.cannotStart.Skip(text, at, len(text))
		}
		if end < 0 && at < len(text) && !m.cannotStart[text[at]] && m.mayBreak(at) {
			m.follow(current, uint32(m.program.Start), thread{start: int32(at)}, at, m.conditions(at))
		}
		r, size := utf8.DecodeRune(text[at:])
		next.clear()
		conditions := m.conditions(at + size)
		for _, t := range current.threads {
			inst := &m.program.Inst[t.pc]
			if inst.Op == syntax.InstMatch && m.mayBreak(at) {
				match = t
				end = at
				if m.value == 0 {
					match.end = int32(at)
				}
				// The threads after this one have lower priority.
				break
			}
			if size > 0 && inst.Op != syntax.InstMatch && inst.MatchRune(r) {
				m.follow(next, inst.Out, t, at+size, conditions)
			}
		}
		if size == 0 {
			return match, end
		}
		at += size
		current, next = next, current
	}
}

// mayBreak reports whether a match may start or end at an offset.
func (m *machine) mayBreak(at int) bool { return !m.whole || isEdge(m.content, at) }

// conditions returns the assertions that hold at an offset. All of them
// concern ASCII only. At a seam, both \b and \B hold.
func (m *machine) conditions(at int) syntax.EmptyOp {
	text, before, after := m.content.Text, rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	conditions := syntax.EmptyOpContext(before, after)
	if m.content.SeamAt(at) {
		conditions |= syntax.EmptyWordBoundary
	}
	return conditions
}

// follow queues the instructions that read a character or match and can be reached from pc.
func (m *machine) follow(q *queue, pc uint32, t thread, at int, conditions syntax.EmptyOp) {
	for q.seen[pc] != q.round {
		q.seen[pc] = q.round
		inst := &m.program.Inst[pc]
		switch inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			m.follow(q, inst.Out, t, at, conditions)
			pc = inst.Arg
			continue
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^conditions != 0 {
				return
			}
		case syntax.InstCapture:
			switch int(inst.Arg) {
			case 2 * m.value:
				t.start = int32(at)
			case 2*m.value + 1:
				t.end = int32(at)
			}
		default:
			t.pc = pc
			q.threads = append(q.threads, t)
			return
		}
		pc = inst.Out
	}
}
