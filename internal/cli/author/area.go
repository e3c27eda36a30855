package author

import (
	"fmt"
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

// closureKind says how a policy closes some URLs.
type closureKind uint8

const (
	// prohibited is for URLs that a rule prohibits.
	prohibited closureKind = iota
	// ungranted is for URLs that are closed unless one of the open selectors matches them.
	ungranted
	// queriesUngranted is like ungranted, for only those of the URLs that have a query.
	queriesUngranted
)

// region is a set of URLs that a policy closes.
type region struct {
	odexa.Selector
	kind closureKind
}

// closure is a region that a line of robots.txt closes.
type closure struct {
	region
	line robots.Line
	// widened says why the region holds more than the line matches, if it does.
	widened string
	// spared holds twins of the region's URLs that the file allows. The policy
	// names them, so that the gateway does not refuse them.
	spared []string
}

// loses reports whether a URL that a region's selector matches is closed by that region.
func (a *area) loses(r region, p probe) bool {
	path, _, hasQuery := strings.Cut(p.target, "?")
	return r.kind == prohibited || (hasQuery || r.kind == ungranted) && !anyCovers(a.open, odexa.Selector{Path: path, AnyQuery: hasQuery})
}

// strictArea returns an area that every one of the sources allows. It tries to
// open the whole site, and then each Allow path that is not open yet.
func (im *importer) strictArea(sources []source) *area {
	a := new(area)
	var sets []*ruleSet
	for _, s := range sources {
		sets = append(sets, s.sets...)
	}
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
		opens := !attempt.failed && !anyCovers(a.open, attempt.selector)
		if opens {
			a.open = append(a.open, attempt.selector)
		}
		for _, c := range attempt.closed {
			if !opens && c.kind == prohibited {
				c.kind = ungranted
			}
			a.closed = append(a.closed, c)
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
	// closed is what the lines close within the selector.
	closed []closure
	// failed is set if that is all of it.
	failed bool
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
	floor := set.coveringRank(prefix)
	o.budget.spend(len(set.rules))
	// The attempt on the whole site goes through every line, so that each gets its note.
	isWholeSite := o.selector.Prefix && o.selector.Path == "/"
	for _, r := range set.rules {
		if o.settled() && !isWholeSite || o.budget.exhausted() {
			return
		}
		if r.allow || r.rank < floor {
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
	o.budget.spend(stepsToStore)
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
		o.close(r, odexa.Selector{Path: path}, "")
	case strings.HasSuffix(path, "/"):
		o.close(r, directoryOf(path), "")
	case o.Mode == Approximate:
		o.note(r.line, "Closed as /name and /name/. Longer names, such as /name-x, are left to robots.txt.")
		o.close(r, odexa.Selector{Path: path, AnyQuery: true}, "")
		o.close(r, directoryOf(path+"/"), "")
	default:
		o.widen(r, "a prefix that is not a directory (/name also matches /name-x)", directoryOf(path))
	}
}

// widen closes a selector that holds all that a line matches, and more.
func (o *opening) widen(r *rule, inexpressible string, wider odexa.Selector) {
	if o.Mode == Approximate {
		o.note(r.line, "Left to robots.txt: Odexa cannot express %s.", inexpressible)
		return
	}
	o.close(r, wider, fmt.Sprintf("Odexa cannot express %s, so this closes all of %s.", inexpressible, wider.Path))
}

// closeQueries closes all of the selector's URLs that have a query. That is exact
// only for /*?, since a selector cannot look into a query.
func (o *opening) closeQueries(r *rule, p robots.Pattern) {
	c := closure{region: region{directoryOf(o.selector.Path), queriesUngranted}, line: r.line}
	if p != (robots.Pattern{Path: robots.Literal(c.Path).Path + "*?"}) {
		if o.Mode == Approximate {
			o.note(r.line, "Left to robots.txt: Odexa cannot express a query.")
			return
		}
		c.widened = fmt.Sprintf("Odexa cannot express a query, so this closes every URL with one under %s.", c.Path)
	}
	o.closed = append(o.closed, c)
	o.selector.AnyQuery = false
}

func (o *opening) close(r *rule, s odexa.Selector, widened string) {
	o.failed = o.failed || covers(s, o.selector)
	if isCanonical(s.Path) {
		o.closed = append(o.closed, closure{region: region{s, prohibited}, line: r.line, widened: widened})
	}
}

// trimWildcards removes the wildcards at a pattern's end, which change only its rank.
func trimWildcards(p robots.Pattern) robots.Pattern {
	if trimmed := strings.TrimRight(p.Path, "*"); trimmed != p.Path {
		return robots.Pattern{Path: trimmed}
	}
	return p
}
