package robots

import (
	"iter"
	"maps"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Path is where a site publishes the file. It is always allowed (RFC 9309 §2.2.2).
const Path = "/robots.txt"

// MaxTarget is the longest path and query that is matched, twice what common
// servers accept. It bounds the work that a file of wildcards can cause: a
// longer target is refused wherever there are rules.
const MaxTarget = 16 << 10

// Rule is an Allow or Disallow line.
type Rule struct {
	Line    Line
	Allow   bool
	Pattern Pattern
}

// Verdict is the answer for one fetch.
type Verdict struct {
	Allowed bool
	// Line is the line that decided, or zero when none did.
	Line Line
}

// Check says whether the crawler with a product token may fetch a path and
// query, as sent, for all of some purposes. With no purposes it is RFC 9309 alone.
func (f *File) Check(token, pathAndQuery string, purposes odexa.Purposes) Verdict {
	return f.Agent(token).Check(pathAndQuery, purposes)
}

// Agent returns the groups that a crawler obeys: those of the first of its
// tokens that the file names, or else those of * (RFC 9309 §2.2.1). It is nil
// when there are none, and a nil Agent allows everything.
func (f *File) Agent(tokens ...string) *Agent {
	for _, token := range tokens {
		if agent := f.agents[productToken(token)]; agent != nil {
			return agent
		}
	}
	return f.agents[AnyAgent]
}

// Fallback returns the token whose groups a crawler obeys ahead of those of *,
// as its operator documents, or else the crawler's own.
func Fallback(token string) string {
	switch productToken(token) {
	case "googlebot-image", "googlebot-video", "googlebot-news", "google-inspectiontool", "google-cloudvertexbot", "applebot":
		return "Googlebot"
	case "yandexbot":
		return "Yandex"
	}
	return token
}

// Names reports whether a group names a token.
func (f *File) Names(token string) bool { return f.agents[productToken(token)] != nil }

// Tokens lists the tokens that groups name, sorted and in lower case.
func (f *File) Tokens() []string { return slices.Sorted(maps.Keys(f.agents)) }

// Check is File.Check for groups that are already chosen.
func (a *Agent) Check(pathAndQuery string, purposes odexa.Purposes) Verdict {
	if a == nil {
		return Verdict{Allowed: true}
	}
	if len(pathAndQuery) > MaxTarget {
		return Verdict{}
	}
	t := newTarget(pathAndQuery)
	if t.plain == Path {
		return Verdict{Allowed: true}
	}
	verdict := a.crawl(t)
	if verdict.Allowed && purposes != 0 {
		for _, usage := range []bool{false, true} {
			if line := a.refusal(t, purposes, usage); line.Number != 0 {
				return Verdict{Line: line}
			}
		}
	}
	return verdict
}

// crawl finds the matching rule of the highest rank.
func (a *Agent) crawl(t target) Verdict {
	verdict, highest := Verdict{Allowed: true}, 0
	for rule := range a.Rules() {
		if rank := rule.Rank(); rank > highest && rule.Pattern.matches(t) {
			verdict, highest = Verdict{rule.Allow, rule.Line}, rank
		}
	}
	return verdict
}

// refusal finds a line of one kind that refuses a purpose. The lines with the
// longest matching path apply, and among them a no wins.
func (a *Agent) refusal(t target, purposes odexa.Purposes, usage bool) (line Line) {
	longest := 0
	for signal := range a.Signals() {
		length := signal.Pattern.length()
		if signal.Usage != usage || length < longest || !signal.Pattern.matches(t) {
			continue
		}
		if length > longest {
			line, longest = Line{}, length
		}
		if line.Number == 0 && signal.No&purposes != 0 {
			line = signal.Line
		}
	}
	return line
}

// Rules yields the Allow and Disallow lines that have a path, in the file's order.
func (a *Agent) Rules() iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		if a != nil {
			each(a.rules, func(rules *[]Rule) []Rule { return *rules }, yield)
		}
	}
}

// Signals yields the Content-Signal and Content-Usage lines, in the file's order.
func (a *Agent) Signals() iter.Seq[*Signal] {
	return func(yield func(*Signal) bool) {
		if a != nil {
			each(a.notes, func(n *notes) []Signal { return n.signals }, yield)
		}
	}
}

// Others yields the records that we do not interpret, such as Crawl-delay.
func (a *Agent) Others() iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		if a != nil {
			each(a.notes, func(n *notes) []Line { return n.others }, yield)
		}
	}
}

func each[G, R any](groups []G, records func(G) []R, yield func(*R) bool) {
	for _, group := range groups {
		list := records(group)
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
}
