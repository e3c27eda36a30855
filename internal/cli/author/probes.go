package author

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// anyName stands for any text in a URL. It is unlikely to be in a file's patterns.
const anyName = "qz"

// samples returns URLs that a pattern matches, and which few other patterns do.
func samples(p robots.Pattern) []string {
	fill := func(name string) string {
		return "/" + strings.TrimPrefix(spell(strings.ReplaceAll(p.Path, "*", name)), "/")
	}
	all := []string{fill(anyName), fill("?" + anyName)}
	if !p.Anchored {
		all = append(all, all[0]+anyName, all[0]+"?"+anyName)
	}
	return slices.Compact(all)
}

// maxKnownDepth bounds the directories that are taken from one line.
const maxKnownDepth = 16

// knownURL is a URL that a file gives reason to think the site has.
type knownURL struct {
	// key is one of the alias keys of its path.
	key    string
	target string
}

// knownURLs lists the URLs that a file's lines match, the directories above them,
// and the plain spellings of their paths. It is sorted by key.
func knownURLs(file *robots.File) (known []knownURL) {
	targets := map[string]bool{}
	addDirectory := func(directory string) {
		for _, path := range []string{directory, strings.TrimSuffix(directory, "/"), directory + anyName} {
			targets[path] = true
			targets[path+"?"+anyName] = true
		}
	}
	for r := range file.Rules() {
		if _, wild := r.Pattern.Head(); r.Allow || !wild {
			for _, target := range samples(r.Pattern) {
				targets[target] = true
			}
		}
		head, _ := r.Pattern.Head()
		path, _, _ := strings.Cut(spell(head), "?")
		targets[path] = true
		segments := strings.SplitAfterN(path, "/", maxKnownDepth)
		for depth := 1; depth < len(segments); depth++ {
			addDirectory(strings.Join(segments[:depth], ""))
		}
		for _, key := range alias.SelectorKeys(path, false) {
			addDirectory(odexa.EscapePath(key))
		}
	}
	for target := range targets {
		if path, _, _ := strings.Cut(target, "?"); isCanonical(path) && path != "" {
			for _, key := range alias.Keys(path) {
				known = append(known, knownURL{key: key, target: target})
			}
		}
	}
	slices.SortFunc(known, func(a, b knownURL) int {
		return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.target, b.target))
	})
	return known
}

// withKey returns the known URLs that have a key or, with prefix, a key that starts with it.
func (im *importer) withKey(key string, prefix bool) []knownURL {
	start, _ := slices.BinarySearchFunc(im.known, key, func(u knownURL, key string) int { return strings.Compare(u.key, key) })
	end := start
	for end < len(im.known) && (im.known[end].key == key || prefix && strings.HasPrefix(im.known[end].key, key)) {
		end++
	}
	return im.known[start:end]
}

// allowedTwins finds the URLs that the gateway would refuse as twins of a
// selector's, although the file allows them. It returns those that a policy can
// spare by naming them. If there are others, it returns one of them as lost.
func (im *importer) allowedTwins(s odexa.Selector, allowed func(target string) bool) (spare []string, lost string) {
	for _, key := range alias.SelectorKeys(s.Path, s.Prefix) {
		for _, u := range im.withKey(key, s.Prefix) {
			path, _, hasQuery := strings.Cut(u.target, "?")
			if hasQuery && !s.AnyQuery || covers(s, odexa.Selector{Path: path}) || !allowed(u.target) {
				continue
			}
			// Naming URLs cannot spare a whole directory. Nor can it spare / from
			// /index.php, because a site serves the first by rewriting it to the second.
			bare := strings.TrimSuffix(path, "/")
			differsInSlash := bare == strings.TrimSuffix(s.Path, "/")
			if !differsInSlash && (!s.Prefix || u.key != key || allowed(bare+"/"+anyName)) {
				return nil, strings.TrimSuffix(path, anyName)
			}
			spare = append(spare, path)
		}
	}
	for _, twin := range usualTwins(s) {
		if allowed(twin) {
			spare = append(spare, twin)
		}
	}
	return spare, ""
}

// usualTwins returns the twins of a selector that any site may have.
func usualTwins(s odexa.Selector) (twins []string) {
	bare := strings.TrimSuffix(s.Path, "/")
	if bare != "" {
		twins = append(twins, bare)
	}
	if s.Prefix {
		return twins
	}
	twins = append(twins, bare+"/")
	// A line that ends in $ leaves open the index files of a directory with that name.
	if !s.AnyQuery && path.Ext(s.Path) == "" {
		for _, name := range alias.IndexFiles() {
			twins = append(twins, bare+"/"+name)
		}
	}
	return twins
}

// spareTwins keeps an area's closures from closing allowed URLs as twins. A line for
// which that cannot be done is left to robots.txt, or noted as closing too much.
func (im *importer) spareTwins(a area, purpose odexa.Purposes, allowed func(target string) bool) area {
	dropped := map[robots.Line]bool{}
	for i := range a.closed {
		c := &a.closed[i]
		spare, lost := im.allowedTwins(c.Selector, allowed)
		const reason = "the gateway takes some URLs that the file allows for other spellings of this path."
		switch {
		case lost == "":
			c.spared = exactSelectors(spare, a.open)
		case im.Mode == Exact:
			im.noteOverclosed(c.line, "This also closes %s: "+reason, lost)
		case !isPlain(c.Selector):
			im.replaceNote(c.line, "Left to robots.txt: "+reason)
			dropped[c.line] = true
		case purpose == odexa.SearchIndexing:
			im.replaceNote(c.line, "Left to robots.txt for search engines: "+reason)
			dropped[c.line] = true
		}
	}
	a.closed = slices.DeleteFunc(a.closed, func(c closure) bool { return dropped[c.line] })
	return a
}

// isPlain reports whether a selector's path is, but for letter case, not a twin of a shorter one.
func isPlain(s odexa.Selector) bool {
	keys := alias.SelectorKeys(s.Path, s.Prefix)
	return len(keys) == 1 && strings.EqualFold(odexa.EscapePath(keys[0]), strings.TrimSuffix(s.Path, "/")+"/")
}

// exactSelectors names paths, as far as they are open already.
func exactSelectors(paths []string, open []odexa.Selector) (selectors []odexa.Selector) {
	for _, path := range paths {
		s := odexa.Selector{Path: path, AnyQuery: true}
		s.AnyQuery = anyCovers(open, s)
		if anyCovers(open, s) {
			selectors = append(selectors, s)
		}
	}
	return selectors
}
