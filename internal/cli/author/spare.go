package author

import (
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxSpellingDepth bounds the directories that are taken from one line.
const maxSpellingDepth = 16

// spellingsIn returns the paths of a file's lines and the directories above them,
// without a final slash, by their alias keys. A site that names a path is likely to have it.
func spellingsIn(file *robots.File) map[string][]string {
	spellings := map[string][]string{}
	seen := map[string]bool{}
	for r := range file.Rules() {
		head, _ := r.Pattern.Head()
		written, _, _ := strings.Cut(spell(head), "?")
		segments := strings.SplitN(written, "/", maxSpellingDepth)
		for depth := range segments {
			name := strings.TrimSuffix(strings.Join(segments[:depth+1], "/"), "/")
			if seen[name] || !isCanonical(name+"/") {
				continue
			}
			seen[name] = true
			for _, key := range alias.Keys(name) {
				spellings[key] = append(spellings[key], name)
			}
		}
	}
	return spellings
}

// fileExtension matches the end of a name that is unlikely to be a directory's.
var fileExtension = regexp.MustCompile(`\.[A-Za-z]\w{1,3}$`)

// allowedTwins finds the URLs that the gateway would refuse as twins of a selector's,
// although the file allows them. It returns those that a policy can spare by naming
// them. If there are others, it returns one of those as lost.
func (im *importer) allowedTwins(s odexa.Selector, crawlers audience) (spare []string, lost string) {
	own := strings.TrimSuffix(s.Path, "/")
	spare = []string{own, own + "/"}
	var others []odexa.Selector
	for _, key := range alias.SelectorKeys(s.Path, s.Prefix) {
		plain := strings.TrimSuffix(odexa.EscapePath(key), "/")
		for _, name := range append([]string{plain}, im.spellings[key]...) {
			switch {
			case name == own:
			case s.Prefix:
				// Naming URLs cannot spare a whole directory.
				others = append(others, directoryOf(name+"/"))
				spare = append(spare, name)
			default:
				// Nor can it spare / from /index.php, because a site rewrites the first to the second.
				others = append(others, odexa.Selector{Path: name + "/", AnyQuery: s.AnyQuery}, odexa.Selector{Path: name, AnyQuery: s.AnyQuery})
			}
		}
	}
	if !s.Prefix && alias.AreTwins(own, own+"/"+anyNames[0]) {
		others = append(others, directoryOf(own+"/")) // a script with a path after its name
	}
	for _, other := range others {
		if other.Path != "" && !covers(s, other) && crawlers.allowsSome(other) {
			return nil, other.Path
		}
	}
	// A line that ends in $ leaves open the index files of a directory with that name.
	if !s.AnyQuery && !fileExtension.MatchString(s.Path) {
		for _, name := range alias.IndexFiles() {
			spare = append(spare, own+"/"+name)
		}
	}
	return slices.DeleteFunc(spare, func(twin string) bool {
		return twin == "" || twin == s.Path || !crawlers.allowsSome(odexa.Selector{Path: twin, AnyQuery: true})
	}), ""
}

// spareTwins keeps an area's prohibitions from closing allowed URLs as twins, and
// leaves a line to robots.txt if that cannot be done. For purposes other than search
// it keeps a line whose twins differ only in letter case.
func (im *importer) spareTwins(a *area, purpose odexa.Purposes, crawlers audience) {
	const twinReason = "the gateway takes some URLs that the file allows for other spellings of this path."
	dropped := map[robots.Line]bool{}
	for i, c := range a.closed {
		spare, lost := im.allowedTwins(c.Selector, crawlers)
		a.closed[i].spared = spare
		switch {
		case lost == "":
		case im.Mode == Exact:
			im.noteOverclosed(c.line, "This also closes %s: "+twinReason, lost)
		case !isPlain(c.Selector):
			im.replaceNote(c.line, "Left to robots.txt: "+twinReason)
			dropped[c.line] = true
		case purpose == odexa.SearchIndexing:
			im.replaceNote(c.line, "Left to robots.txt for search engines: "+twinReason)
			dropped[c.line] = true
		}
	}
	a.closed = slices.DeleteFunc(a.closed, func(c closure) bool { return dropped[c.line] })
}

// isPlain reports whether a selector's path is, but for letter case, not a twin of a shorter one.
func isPlain(s odexa.Selector) bool {
	keys := alias.SelectorKeys(s.Path, s.Prefix)
	return len(keys) == 1 && strings.EqualFold(odexa.EscapePath(keys[0]), strings.TrimSuffix(s.Path, "/")+"/")
}
