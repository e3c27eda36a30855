package robots

import (
	"iter"
	"slices"
	"strings"
)

type recordKind uint8

const (
	noRecord    recordKind = iota // blank, a comment, or not "name: value"
	agentRecord                   // User-agent
	ruleRecord                    // Allow, Disallow
	noteRecord                    // any other record of a group
	fileRecord                    // Sitemap, and RSL's License: they belong to no group
)

// record is a line, and its part in the file's groups.
type record struct {
	Line
	// raw is the line as written, with its ending.
	raw         string
	name, value string
	kind        recordKind
	// Other records must not end a group's list of tokens (RFC 9309 §2.2.4), yet
	// they are meant for the tokens right above them. So a User-agent line can
	// start a new list for notes without starting one for rules.
	startsRules, startsNotes bool
}

// records yields every line. Each ends in CR, LF or CRLF.
func records(text string) iter.Seq[record] {
	return func(yield func(record) bool) {
		text := strings.TrimPrefix(text, "\uFEFF")
		afterRule, afterRecord := true, true
		for number := 1; text != ""; number++ {
			end := strings.IndexAny(text, "\r\n") + 1
			if end == 0 {
				end = len(text)
			} else if strings.HasPrefix(text[end-1:], "\r\n") {
				end++
			}
			r := newRecord(number, text[:end])
			switch text = text[end:]; r.kind {
			case agentRecord:
				r.startsRules, r.startsNotes, afterRule, afterRecord = afterRule, afterRecord, false, false
			case ruleRecord:
				afterRule, afterRecord = true, true
			case noteRecord:
				afterRecord = true
			}
			if !yield(r) {
				return
			}
		}
	}
}

func newRecord(number int, raw string) record {
	text, _, _ := strings.Cut(raw, "#")
	// The copy lets a File be kept without its comments.
	r := record{Line: Line{number, strings.Clone(strings.TrimSpace(text))}, raw: raw}
	name, value, found := strings.Cut(r.Text, ":")
	r.name, r.value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
	switch {
	case !found && strings.HasPrefix(r.name, "disallow "):
		r.kind = noteRecord // Google obeys it without the colon, so it stays with its group
	case !found:
	case r.name == "user-agent":
		r.kind = agentRecord
	case r.name == "allow" || r.name == "disallow":
		r.kind = ruleRecord
	case r.name == "sitemap" || r.name == "license":
		r.kind = fileRecord
	default:
		r.kind = noteRecord
	}
	return r
}

// Without returns a file's text less what it says to some tokens, ending so
// that a new group can follow. With terse, comments and blank lines go too.
func Without(text []byte, tokens []string, terse bool) []byte {
	out := make([]byte, 0, len(text))
	rulesKept, notesKept, listOpen := true, true, false
	for r := range records(string(text)) {
		keep := !terse || r.Text != ""
		switch r.kind {
		case agentRecord:
			token := productToken(r.value)
			keep = !slices.ContainsFunc(tokens, func(t string) bool { return strings.EqualFold(t, token) })
			rulesKept, notesKept = keep || rulesKept && !r.startsRules, keep || notesKept && !r.startsNotes
			listOpen = rulesKept
		case ruleRecord:
			keep, listOpen = rulesKept, false
		case noteRecord:
			keep = notesKept
		}
		if keep && terse {
			out = append(append(out, r.Text...), '\n')
		} else if keep {
			out = append(out, r.raw...)
		}
	}
	if len(out) > 0 && out[len(out)-1] != '\n' {
		out = append(out, '\n')
	}
	if listOpen {
		out = append(out, "Disallow:\n"...) // or the last tokens would join the next group
	}
	return out
}
