package author

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Note says what became of some lines that Odexa cannot express.
type Note struct {
	// Lines is empty for a note on the whole file.
	Lines []robots.Line
	Text  string
	// Overclosed marks lines that close more than they match, and would not with Approximate.
	Overclosed bool
}

// remark is a Note on one line.
type remark struct {
	text       string
	overclosed bool
}

// note keeps the first thing that is said of a line.
func (im *Import) note(line robots.Line, format string, args ...any) {
	if _, noted := im.notes[line]; !noted {
		im.notes[line] = remark{text: fmt.Sprintf(format, args...)}
	}
}

func (im *Import) noteOverclosed(line robots.Line, format string, args ...any) {
	if _, noted := im.notes[line]; !noted {
		im.notes[line] = remark{fmt.Sprintf(format, args...), true}
	}
}

// sortedNotes gathers the lines that fared alike, in the file's order.
func (im *Import) sortedNotes() (notes []Note) {
	index := map[remark]int{}
	for _, line := range slices.SortedFunc(maps.Keys(im.notes), func(a, b robots.Line) int { return a.Number - b.Number }) {
		r := im.notes[line]
		if _, seen := index[r]; !seen {
			index[r], notes = len(notes), append(notes, Note{Text: r.text, Overclosed: r.overclosed})
		}
		if note := &notes[index[r]]; line.Number != 0 {
			note.Lines = append(note.Lines, line)
		}
	}
	return notes
}

// noteLosses notes the lines that the policy has no counterpart for.
func (im *Import) noteLosses(judge *survey.Judge, areas map[odexa.Purposes]area) {
	if len(im.File.Tokens()) == 0 {
		im.note(robots.Line{}, "It has no groups, so the policy is the preset alone.")
	}
	for _, line := range im.File.Ignored {
		im.note(line, "Left out: not a rule that a crawler would follow.")
	}
	var granted odexa.Purposes
	for purpose := range areas {
		granted |= purpose
	}
	for _, token := range im.File.Tokens() {
		agent, crawler := im.File.Agent(token), im.crawlerNamed(token)
		for line := range agent.Others() {
			im.note(*line, "Left to robots.txt: Odexa has no counterpart.")
		}
		if crawler == nil {
			im.note(agent.Line, "Left to robots.txt: not a crawler in the registry, and Odexa goes by use and not by name.")
			continue
		}
		if token != robots.AnyAgent && im.closesMoreThanAnyAgent(agent) {
			im.noteSpread(agent, crawler, granted)
		}
		for rule := range agent.Rules() {
			if rule.Allow && !judge.Passes(survey.Genuine(crawler), sampleOf(rule)) {
				im.note(rule.Line, "Not carried over: the preset, a Disallow or another group closes this, and in Odexa no permit overrides that.")
			}
		}
	}
}

// crawlerNamed returns a crawler that obeys a token's groups, or nil if the registry has none.
func (im *Import) crawlerNamed(token string) *registry.Crawler {
	if token == robots.AnyAgent {
		token = leadingSearchEngine // every preset lets search through
	}
	if crawler := im.Crawlers.Lookup(token); crawler != nil {
		return crawler
	}
	for _, crawler := range im.Crawlers.All() {
		if strings.EqualFold(robots.Fallback(crawler.Token), token) {
			return crawler
		}
	}
	return nil
}

// noteSpread says whom else one crawler's groups limit.
func (im *Import) noteSpread(agent *robots.Agent, crawler *registry.Crawler, granted odexa.Purposes) {
	const byUse = "Odexa goes by use and not by name"
	switch _, limited := purposesOf(crawler); {
	case limited&granted == 0:
	case limited != odexa.SearchIndexing:
		im.note(agent.Line, byUse+", so what is disallowed here is closed to every crawler for %s.", limited)
	case agent == im.File.Agent(leadingSearchEngine):
		im.note(agent.Line, byUse+", so what is disallowed here is closed to every search engine.")
	case im.Approximate:
		im.note(agent.Line, "Left to robots.txt: "+byUse+", and every search engine gets what %s does.", leadingSearchEngine)
	default:
		im.noteOverclosed(agent.Line, byUse+", so what is disallowed here is closed to EVERY search engine, %s included.", leadingSearchEngine)
	}
}

// closesMoreThanAnyAgent is false for groups that only repeat the Disallow lines of *.
func (im *Import) closesMoreThanAnyAgent(agent *robots.Agent) bool {
	common := map[robots.Pattern]bool{}
	for rule := range im.File.Agent().Rules() {
		common[rule.Pattern] = common[rule.Pattern] || !rule.Allow
	}
	for rule := range agent.Rules() {
		if !rule.Allow && !common[rule.Pattern] {
			return true
		}
	}
	return false
}

// sampleOf returns a target that a rule matches.
func sampleOf(rule *robots.Rule) string {
	return "/" + strings.TrimPrefix(strings.ReplaceAll(spell(rule.Pattern.Path), "*", "x"), "/")
}
