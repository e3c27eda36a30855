package author

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// maxAllowed is how many selectors open paths for one purpose. Many more would
	// not fit in a policy. `Allow: /name` takes two: /name and /name/.
	maxAllowed = 1024
	// maxCandidates has room for two for the whole site, and two for each Allow path.
	maxCandidates = 2 + 2*maxAllowed
)

// area is where a robots.txt lets a purpose go: what is open, less what is closed.
type area struct{ open, closed []odexa.Selector }

// area tries the whole site, and then each Allow path that is not open yet.
func (im *Import) area(purpose odexa.Purposes) (a area) {
	sources := im.sources(purpose)
	for _, candidate := range candidates(sources) {
		if len(a.open) == maxAllowed {
			break
		}
		if slices.ContainsFunc(a.open, func(s odexa.Selector) bool { return covers(s, candidate) }) {
			continue
		}
		attempt := opening{Import: im, selector: candidate}
		for _, s := range sources {
			attempt.limit(s)
		}
		if !attempt.shut && !slices.ContainsFunc(a.open, func(s odexa.Selector) bool { return covers(s, attempt.selector) }) {
			a.open, a.closed = append(a.open, attempt.selector), append(a.closed, attempt.closed...)
		}
	}
	if a.open == nil {
		a.closed = []odexa.Selector{wholeSite}
	}
	a.closed = outermost(a.closed)
	return a
}

func covers(outer, inner odexa.Selector) bool {
	return (outer.AnyQuery || !inner.AnyQuery) &&
		(outer.Prefix && strings.HasPrefix(inner.Path, outer.Path) || !inner.Prefix && inner.Path == outer.Path)
}

// sortSelectors puts each selector after those that may cover it.
func sortSelectors(selectors []odexa.Selector) []odexa.Selector {
	narrowness := func(s odexa.Selector) int {
		if s.Prefix {
			return 0
		}
		return 1
	}
	slices.SortFunc(selectors, func(a, b odexa.Selector) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), narrowness(a)-narrowness(b))
	})
	return slices.Compact(selectors)
}

// outermost drops the selectors that others cover. All are for any query.
func outermost(selectors []odexa.Selector) (kept []odexa.Selector) {
	for _, s := range sortSelectors(selectors) {
		if kept == nil || !covers(kept[len(kept)-1], s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// coarsen closes whole directories at a depth in place of what is closed below it.
func (a area) coarsen(depth int) area {
	closed := slices.Clone(a.closed)
	for i, s := range closed {
		if segments := strings.SplitAfter(s.Path, "/"); len(segments) > depth+1 {
			closed[i] = odexa.Selector{Path: strings.Join(segments[:depth+1], ""), Prefix: true, AnyQuery: true}
		}
	}
	return area{a.open, outermost(closed)}
}

// candidates lists the selectors that a file could leave open, widest first.
func candidates(sources []source) []odexa.Selector {
	all := []odexa.Selector{wholeSite, {Path: "/", AnyQuery: true}}
	for _, s := range sources {
		for rule := range s.Rules() {
			path := strings.TrimRight(rule.Pattern.Path, "*")
			if !rule.Allow || strings.ContainsAny(path, "*?") {
				continue
			}
			path = spell(path)
			all = append(all, odexa.Selector{Path: path, AnyQuery: true})
			if !rule.Pattern.Anchored {
				all = append(all, odexa.Selector{Path: strings.TrimSuffix(path, "/") + "/", Prefix: true, AnyQuery: true})
			}
		}
	}
	all = slices.DeleteFunc(sortSelectors(all), func(s odexa.Selector) bool { return !isCanonical(s.Path) })
	return all[:min(len(all), maxCandidates)]
}

// spell writes a pattern's literal text as Odexa §3.5 does.
var spell = strings.NewReplacer("%2A", "*", "%24", "$").Replace

func isCanonical(path string) bool {
	u, err := odexa.ParseTarget("", path)
	return err == nil && u.Path == path
}

var nonASCII = regexp.MustCompile(`%[89A-F].`)

// opening is an attempt to open one selector.
type opening struct {
	*Import
	selector odexa.Selector
	// closed is what must be prohibited within it, and shut is set if that is all of it.
	closed []odexa.Selector
	shut   bool
}

// settled reports whether no further line can change the attempt. Of one path, a line can take only the queries.
func (o *opening) settled() bool { return o.shut || !o.selector.Prefix && !o.selector.AnyQuery }

// limit takes away what one source disallows.
func (o *opening) limit(s source) {
	prefix := robots.Literal(o.selector.Path)
	if !o.selector.Prefix {
		o.shut = o.shut || !s.Check(o.selector.Path, s.signalled).Allowed
		prefix = robots.Literal(o.selector.Path + "?")
	}
	// A Disallow matters unless an Allow of the whole prefix outranks it.
	floor := 0
	for rule := range s.Rules() {
		if rule.Allow && slices.Equal(rule.Pattern.Within(prefix), []robots.Pattern{prefix}) {
			floor = max(floor, rule.Rank())
		}
	}
	for rule := range s.Rules() {
		if o.settled() && (o.selector.Path != "/" || !o.selector.Prefix) {
			return // the attempt on the whole site has noted the other lines
		}
		if !rule.Allow && rule.Rank() > floor {
			o.exclude(rule.Line, rule.Pattern.Within(prefix))
		}
	}
	for signal := range s.Signals() {
		if signal.No&s.signalled != 0 {
			o.exclude(signal.Line, signal.Pattern.Within(prefix))
		}
	}
}

// exclude closes the URLs of the selector that match a line.
func (o *opening) exclude(line robots.Line, patterns []robots.Pattern) {
	for _, p := range patterns {
		if !p.Anchored {
			p.Path = strings.TrimRight(p.Path, "*")
		}
		head, wild := p.Head()
		path, _, hasQuery := strings.Cut(spell(head), "?")
		switch {
		case !isCanonical(nonASCII.ReplaceAllString(path, "x") + "x"):
			o.note(line, "Left out: Odexa rejects such URLs anyway.")
		case !o.selector.Prefix:
			o.selector.AnyQuery = false
		case hasQuery && path != o.selector.Path:
			o.widen(line, "a query", odexa.Selector{Path: path, AnyQuery: true})
		case strings.Contains(p.Path, "?"):
			o.closeQueries(line, p)
		case !wild && (p.Anchored || strings.HasSuffix(path, "/")):
			o.close(odexa.Selector{Path: path, Prefix: !p.Anchored, AnyQuery: true})
		case !wild && o.Approximate:
			o.note(line, "Closed as /name and /name/. Longer names, such as /name-x, are left to robots.txt.")
			o.close(odexa.Selector{Path: path, AnyQuery: true})
			o.close(odexa.Selector{Path: path + "/", Prefix: true, AnyQuery: true})
		default:
			what := "a wildcard"
			if !wild {
				what = "a prefix that is not a directory (/name also matches /name-x)"
			}
			o.widen(line, what, odexa.Selector{Path: path[:strings.LastIndexByte(path, '/')+1], Prefix: true, AnyQuery: true})
		}
	}
}

func (o *opening) widen(line robots.Line, what string, wider odexa.Selector) {
	if o.Approximate {
		o.note(line, "Left to robots.txt: Odexa cannot express %s.", what)
		return
	}
	o.noteOverclosed(line, "Odexa cannot express %s, so all of %s is closed.", what, wider.Path)
	o.close(wider)
}

// closeQueries is exact for /*? alone, since a selector cannot look into a query.
func (o *opening) closeQueries(line robots.Line, p robots.Pattern) {
	switch {
	case p == robots.Pattern{Path: robots.Literal(o.selector.Path).Path + "*?"}:
	case o.Approximate:
		o.note(line, "Left to robots.txt: Odexa cannot express a query.")
		return
	default:
		o.noteOverclosed(line, "Odexa cannot express a query, so every URL with one is closed under %s.", o.selector.Path)
	}
	o.selector.AnyQuery = false
}

func (o *opening) close(s odexa.Selector) {
	if covers(s, o.selector) {
		o.shut = true
	} else if isCanonical(s.Path) {
		o.closed = append(o.closed, s)
	}
}
