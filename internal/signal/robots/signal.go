package robots

import (
	"strings"

	"github.com/dunglas/httpsfv"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// The Odexa purposes that fall under each category of a signal.
const (
	Search   = odexa.SearchIndexing
	AIInput  = odexa.PublicRetrieval | odexa.InternalKnowledge
	Training = odexa.ModelTraining | odexa.ModelFineTuning
)

var (
	signalLabels = map[string]odexa.Purposes{"search": Search, "ai-input": AIInput, "ai-train": Training}
	usageLabels  = map[string]odexa.Purposes{"search": Search, "ai-use": AIInput, "train-ai": Training}
)

// Signal is a Content-Signal line, or a Content-Usage line of the IETF's AIPREF drafts.
type Signal struct {
	Line Line
	// Usage is true for Content-Usage.
	Usage bool
	// Pattern is empty, and matches every URL, when the line has no path.
	Pattern Pattern
	// No holds the purposes that the line refuses. A "yes" is not recorded: its only
	// effect is that the line overrides those with a shorter path.
	No odexa.Purposes
}

// Rank orders the lines of one kind for some purposes: of two that match a URL,
// the higher decides. The longer path ranks higher, and a refusal wins a tie.
func (s *Signal) Rank(purposes odexa.Purposes) int {
	if s.No&purposes != 0 {
		return 2*s.Pattern.length() + 2
	}
	return 2*s.Pattern.length() + 1
}

func parseSignal(line Line, value string, usage bool) Signal {
	s := Signal{Line: line, Usage: usage}
	path, statement := value, ""
	if i := strings.IndexAny(value, " \t"); i >= 0 {
		path, statement = value[:i], strings.TrimSpace(value[i:])
	}
	if pattern, ok := parsePattern(path); ok {
		s.Pattern = pattern
	} else {
		statement = value
	}
	if usage {
		s.readUsage(statement)
	} else {
		s.readSignal(statement)
	}
	return s
}

// readSignal reads "search=yes, ai-train=no". No grammar is published, so any
// letter case and spacing will do, and a "no" outweighs a "yes".
func (s *Signal) readSignal(statement string) {
	for member := range strings.SplitSeq(strings.ToLower(statement), ",") {
		label, answer, _ := strings.Cut(member, "=")
		if strings.TrimSpace(answer) == "no" {
			s.No |= signalLabels[strings.TrimSpace(label)]
		}
	}
}

// readUsage reads an RFC 9651 dictionary. One that does not parse states nothing.
func (s *Signal) readUsage(statement string) {
	dictionary, err := httpsfv.UnmarshalDictionary([]string{statement})
	if err != nil {
		return
	}
	for label, purposes := range usageLabels {
		member, _ := dictionary.Get(label)
		if item, _ := member.(httpsfv.Item); item.Value == httpsfv.Token("n") {
			s.No |= purposes
		}
	}
}
