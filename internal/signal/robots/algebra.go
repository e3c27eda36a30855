package robots

import "strings"

// Literal returns the pattern of the URLs that start with a path and query.
func Literal(prefix string) Pattern { return Pattern{Path: foldQuery(normalise(prefix, false))} }

func (p Pattern) String() string {
	if p.Anchored {
		return p.Path + "$"
	}
	return p.Path
}

// Head returns what comes before the first wildcard, and whether there is one.
func (p Pattern) Head() (head string, wild bool) {
	head, _, wild = strings.Cut(p.Path, "*")
	return head, wild
}

// Within returns patterns that together match the URLs which match both p and
// a Literal. It is that Literal alone when p matches all of its URLs.
func (p Pattern) Within(prefix Pattern) []Pattern {
	head, rest, wild := strings.Cut(p.Path, "*")
	if len(head) >= len(prefix.Path) && !strings.HasPrefix(head, prefix.Path) {
		return nil
	}
	if len(head) > len(prefix.Path) || !wild && head == prefix.Path {
		return []Pattern{p}
	}
	unread, found := strings.CutPrefix(prefix.Path, head)
	if !found || !wild && p.Anchored {
		return nil
	}
	// As in matches, each piece takes its leftmost place in the prefix.
	for rest = strings.TrimLeft(rest, "*"); rest != ""; rest = strings.TrimLeft(rest, "*") {
		piece, more, wild := strings.Cut(rest, "*")
		_, after, found := strings.Cut(unread, piece)
		if found && (wild || !p.Anchored) {
			unread, rest = after, more
			continue
		}
		// The piece lies beyond the prefix, or begins at its end.
		patterns := []Pattern{{prefix.Path + "*" + rest, p.Anchored}}
		for n := 1; n <= min(len(piece), len(unread)); n++ {
			if strings.HasSuffix(unread, piece[:n]) {
				patterns = append(patterns, Pattern{prefix.Path + rest[n:], p.Anchored})
			}
		}
		return patterns
	}
	return []Pattern{prefix}
}

// Overlaps is false only when no URL matches both patterns.
func (p Pattern) Overlaps(q Pattern) bool {
	pHead, pWild := p.Head()
	qHead, qWild := q.Head()
	switch {
	case !strings.HasPrefix(pHead, qHead) && !strings.HasPrefix(qHead, pHead):
		return false
	case p.Anchored && !pWild:
		return q.matches(target{p.Path, p.Path})
	case q.Anchored && !qWild:
		return p.matches(target{q.Path, q.Path})
	}
	return true
}

// Rank orders rules: of two that match a URL the higher decides (RFC 9309 §2.2.2).
func (r *Rule) Rank() int {
	if r.Allow {
		return 2*r.Pattern.length() + 1
	}
	return 2 * r.Pattern.length()
}
