// Package robots reads robots.txt as RFC 9309 defines it, with the
// Content-Signal and Content-Usage lines that limit what a fetch may be for.
package robots

import (
	"bytes"
	"strings"
)

// MaxSize is how much of a file is read (RFC 9309 §2.5). A caller that fetches
// one should pass a byte more, so that a line which the limit cuts is dropped.
const MaxSize = 500 << 10

// AnyAgent is the token of the group for crawlers that no group names.
const AnyAgent = "*"

// Line is a line of the file, without its comment and outer white space.
type Line struct {
	// Number counts from 1.
	Number int
	Text   string
}

// File is a parsed robots.txt. It is safe for concurrent use.
type File struct {
	// Ignored holds the lines that are not records, or that apply to nobody.
	Ignored []Line

	agents   map[string]*Agent // by lower-case token
	sitemaps bool
	size     int
}

// Empty reports whether the file has neither a group nor a sitemap.
func (f *File) Empty() bool { return len(f.agents) == 0 && !f.sitemaps }

// Agent is all that a file says to one product token: its groups, merged.
type Agent struct {
	// Line is the first line that names the token.
	Line Line

	// Groups share their records, as many tokens may head a long group.
	rules []*[]Rule
	notes []*notes
}

// notes holds the records of a group that RFC 9309 does not define.
type notes struct {
	signals []Signal
	others  []Line
}

// Parse reads a file. It cannot fail: what is not understood is left out (RFC 9309 §2.3.1.5).
func Parse(data []byte) *File {
	if len(data) > MaxSize {
		data = data[:max(0, bytes.LastIndexAny(data[:MaxSize+1], "\r\n"))]
	}
	p := parser{file: &File{agents: map[string]*Agent{}, size: fileOverhead}}
	for r := range records(string(data)) {
		if r.Text == "" {
			continue
		}
		p.file.size += lineOverhead + 4*len(r.Text)
		if !p.read(&r) {
			p.file.Ignored = append(p.file.Ignored, r.Line)
		}
	}
	return p.file
}

// What a file and each of its lines hold beyond their text, rounded up.
const fileOverhead, lineOverhead = 512, 192

// Size estimates the bytes of memory that the file holds, for a cache's budget.
func (f *File) Size() int { return f.size }

// parser holds the group that is being read.
type parser struct {
	file  *File
	rules *[]Rule
	notes *notes
}

// read takes in one record, and reports whether it means anything.
func (p *parser) read(r *record) bool {
	switch {
	case r.kind == agentRecord:
		return p.userAgent(r)
	case r.kind == fileRecord:
		p.file.sitemaps = true
	case r.kind == noRecord || p.rules == nil:
		return false
	case r.kind == ruleRecord:
		pattern, ok := parsePattern(r.value)
		if ok {
			*p.rules = append(*p.rules, Rule{Line: r.Line, Allow: r.name == "allow", Pattern: pattern})
		}
		return ok || r.value == ""
	case r.name == "content-signal" || r.name == "content-usage":
		p.notes.signals = append(p.notes.signals, parseSignal(r.Line, r.value, r.name == "content-usage"))
	default:
		p.notes.others = append(p.notes.others, r.Line)
	}
	return true
}

func (p *parser) userAgent(r *record) bool {
	if r.startsRules {
		p.rules = new([]Rule)
	}
	if r.startsNotes {
		p.notes = new(notes)
	}
	token := productToken(r.value)
	if token == "" {
		return false
	}
	agent := p.file.agents[token]
	if agent == nil {
		agent = &Agent{Line: r.Line}
		p.file.agents[token] = agent
	}
	agent.rules, agent.notes = join(agent.rules, p.rules), join(agent.notes, p.notes)
	return true
}

// join adds a group to a token's groups, once however often the group names it.
func join[T any](groups []*T, group *T) []*T {
	if len(groups) > 0 && groups[len(groups)-1] == group {
		return groups
	}
	return append(groups, group)
}

// productToken returns the token that starts a name, in lower case. RFC 9309
// §2.2.1 has no digits in a token, but crawlers such as AI2Bot do.
func productToken(name string) string {
	if name == AnyAgent || strings.HasPrefix(name, "* ") || strings.HasPrefix(name, "*\t") {
		return AnyAgent
	}
	name = strings.ToLower(name)
	return name[:len(name)-len(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789-_"))]
}
