package author

import (
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// maxAllowed is how many selectors may open paths for one purpose. Many more
	// would not fit in a policy. `Allow: /name` takes two: /name and /name/.
	maxAllowed = 1024
	// maxCandidates has room for two for the whole site, and two for each Allow path.
	maxCandidates = 2 + 2*maxAllowed
)

// area is the part of a site that robots.txt leaves to one purpose: the URLs that
// the open selectors match, less those that are closed.
type area struct {
	open   []odexa.Selector
	closed []closure
}

// closure is a selector that a line of robots.txt closes.
type closure struct {
	odexa.Selector
	line robots.Line
	// spared holds twins of the selector's URLs that the file allows. The policy
	// names them, so that the gateway does not refuse them.
	spared []odexa.Selector
}

// strictArea returns an area that every one of the sources allows. It tries to
// open the whole site, and then each Allow path that is not open yet.
func (im *importer) strictArea(sources []source) (a area) {
	sets := slices.Concat(sources...)
	for _, candidate := range candidates(sets) {
		if len(a.open) == maxAllowed {
			break
		}
		if anyCovers(a.open, candidate) {
			continue
		}
		attempt := opening{importer: im, selector: candidate}
		for _, set := range sets {
			attempt.limit(set)
		}
		if !attempt.failed && !anyCovers(a.open, attempt.selector) {
			a.open = append(a.open, attempt.selector)
			a.closed = append(a.closed, attempt.closed...)
		}
	}
	return a
}

// candidates lists the selectors that a file could leave open, widest first.
func candidates(sets []*ruleSet) []odexa.Selector {
	all := []odexa.Selector{wholeSite, {Path: "/", AnyQuery: true}}
	for _, set := range sets {
		for _, allow := range set.allows {
			pattern := trimWildcards(allow.pattern)
			if strings.ContainsAny(pattern.Path, "*?") {
				continue
			}
			path := spell(pattern.Path)
			all = append(all, odexa.Selector{Path: path, AnyQuery: true})
			if !pattern.Anchored {
				all = append(all, directoryOf(strings.TrimSuffix(path, "/")+"/"))
			}
		}
	}
	all = slices.DeleteFunc(sortSelectors(all), func(s odexa.Selector) bool { return !isCanonical(s.Path) })
	return all[:min(len(all), maxCandidates)]
}

// opening is an attempt to open one selector.
type opening struct {
	*importer
	// selector loses AnyQuery if its URLs with a query are disallowed.
	selector odexa.Selector
	// closed is what must be prohibited within the selector.
	closed []closure
	// failed is set if that is all of it.
	failed bool

	// set is the rule set that is being applied. A Disallow in it that ranks below
	// floor is overridden throughout the selector.
	set   *ruleSet
	floor int
}

// settled reports whether no further line can change the attempt.
func (o *opening) settled() bool { return o.failed || !o.selector.Prefix && !o.selector.AnyQuery }

// limit takes from the selector what one rule set disallows.
func (o *opening) limit(set *ruleSet) {
	prefix := robots.Literal(o.selector.Path)
	if !o.selector.Prefix {
		o.failed = o.failed || !set.allowsURL(o.selector.Path)
		prefix = robots.Literal(o.selector.Path + "?") // only the queries are left to decide
	}
	o.set = set
	o.floor = 0
	if allow := set.highest(prefix, func(r *rule) bool { return r.allow && r.pattern.Covers(prefix) }); allow != nil {
		o.floor = allow.rank
	}
	// The attempt on the whole site goes through every line, so that each gets its note.
	isWholeSite := o.selector.Prefix && o.selector.Path == "/"
	for _, r := range set.rules {
		if o.settled() && !isWholeSite {
			return
		}
		if r.allow || r.rank < o.floor {
			continue
		}
		for _, pattern := range r.pattern.Within(prefix) {
			o.exclude(r, trimWildcards(pattern))
		}
	}
}

var escapedNonASCII = regexp.MustCompile(`%[89A-F].`)

// exclude closes the URLs of the selector that match p, which is all or part of a Disallow.
func (o *opening) exclude(r *rule, p robots.Pattern) {
	head, wild := p.Head()
	path, _, hasQuery := strings.Cut(spell(head), "?")
	switch {
	case !isCanonical(escapedNonASCII.ReplaceAllString(path, "x") + "x"):
		o.note(r.line, "Left to robots.txt: a policy cannot name such a URL.")
	case !o.selector.Prefix:
		o.selector.AnyQuery = false
	case hasQuery && path != o.selector.Path:
		o.widen(r, "a query", odexa.Selector{Path: path, AnyQuery: true})
	case strings.Contains(p.Path, "?"):
		o.closeQueries(r, p)
	case wild:
		o.widen(r, "a wildcard", directoryOf(path))
	case p.Anchored:
		// The line does not match the path with a query.
		o.close(r, odexa.Selector{Path: path, AnyQuery: o.Mode == Narrow})
	case strings.HasSuffix(path, "/"):
		o.close(r, directoryOf(path))
	case o.Mode == Approximate:
		o.note(r.line, "Closed as /name and /name/. Longer names, such as /name-x, are left to robots.txt.")
		o.close(r, odexa.Selector{Path: path, AnyQuery: true})
		o.close(r, directoryOf(path+"/"))
	default:
		o.widen(r, "a prefix that is not a directory (/name also matches /name-x)", directoryOf(path))
	}
}

// inEffect reports whether there is a Disallow, and the selector's own Allow does not override it.
func (o *opening) inEffect(disallow *rule) bool { return disallow != nil && disallow.rank > o.floor }

// widen closes a selector that holds all that a line matches, and more.
func (o *opening) widen(r *rule, inexpressible string, wider odexa.Selector) {
	if o.Mode == Approximate {
		o.note(r.line, "Left to robots.txt: Odexa cannot express %s.", inexpressible)
		return
	}
	if !o.inEffect(o.set.covering(robots.Literal(wider.Path))) {
		o.noteOverclosed(r.line, "Odexa cannot express %s, so this closes all of %s.", inexpressible, wider.Path)
	}
	o.close(r, wider)
}

// closeQueries closes all of the selector's URLs that have a query. That is exact
// only for /*?, since a selector cannot look into a query.
func (o *opening) closeQueries(r *rule, p robots.Pattern) {
	directory := robots.Literal(o.selector.Path)
	switch {
	case p == robots.Pattern{Path: directory.Path + "*?"}:
	case o.Mode == Approximate:
		o.note(r.line, "Left to robots.txt: Odexa cannot express a query.")
		return
	case !o.inEffect(o.set.coveringQueries(directory)):
		o.noteOverclosed(r.line, "Odexa cannot express a query, so this closes every URL with one under %s.", o.selector.Path)
	}
	o.selector.AnyQuery = false
}

func (o *opening) close(r *rule, s odexa.Selector) {
	switch {
	case covers(s, o.selector):
		o.failed = true
	case isCanonical(s.Path):
		o.closed = append(o.closed, closure{Selector: s, line: r.line})
		if o.Mode != Approximate && s.Prefix && o.set.exceptions(r, robots.Literal(s.Path)) != nil {
			o.noteOverclosed(r.line, "An Allow line opens part of this directory, and in Odexa no permit overrides a prohibition.")
		}
	}
}
