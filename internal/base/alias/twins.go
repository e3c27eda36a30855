// Package alias knows the spellings under which routers and origins serve one
// resource. It reduces a path to keys, so that two paths are twins when they
// share one.
package alias

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const frontController = "/index.php/"

var indexFiles = IndexFiles()

// IndexFiles lists the file names that are twins of their directory, sorted.
func IndexFiles() []string {
	var names []string
	for _, stem := range []string{"default", "index"} {
		for _, extension := range []string{"asp", "aspx", "cgi", "htm", "html", "jsp", "php", "shtml", "txt", "xhtml"} {
			names = append(names, stem+"."+extension)
		}
	}
	return names
}

// Keys returns the keys of a request's percent-encoded path. Each has one more
// optional part taken off than the one before; most paths have only one. A key
// always ends in a slash, so that a directory matches with or without its own.
func Keys(path string) []string { return AppendKeys(nil, path) }

// AppendKeys is Keys for a caller that has a slice to put them in.
func AppendKeys(keys []string, path string) []string {
	folded := fold(path)
	routed := dropFrontController(folded)
	bare := dropFileSuffixes(routed)
	return slices.Compact(append(keys, folded, routed, bare, dropPathInfo(bare)))
}

// AreTwins reports whether two percent-encoded paths share a key.
func AreTwins(a, b string) bool {
	others := Keys(b)
	return slices.ContainsFunc(Keys(a), func(key string) bool { return slices.Contains(others, key) })
}

// SelectorKeys returns the keys under which a selector's twins are found.
func SelectorKeys(path string, prefix bool) []string {
	folded := fold(path)
	routed := dropFrontController(folded)
	switch {
	case !prefix:
		return slices.Compact([]string{folded, routed, dropFileSuffixes(routed)})
	case strings.HasSuffix(folded, frontController):
		// The prefix /index.php/ is used to close a site's duplicate URLs. Without
		// the front controller it would be "/", and close the whole site.
		return []string{folded}
	}
	return slices.Compact([]string{folded, routed})
}

// fold removes what a file system or a servlet container ignores in each
// segment: letter case, Unicode composition, ;parameters, an NTFS ::$stream,
// trailing dots, and white space at either end.
func fold(path string) string {
	if isFolded(path) {
		return strings.TrimSuffix(path, "/") + "/"
	}
	if decoded, err := url.PathUnescape(path); err == nil && decoded != path {
		// Upper case comes first, for the letters that have two lower-case forms.
		path = strings.ToUpper(norm.NFC.String(decoded))
	}
	key := make([]byte, 0, len(path)+2)
	for segment := range strings.SplitSeq(strings.ToLower(path), "/") {
		segment, _, _ = strings.Cut(segment, ";")
		segment, _, _ = strings.Cut(segment, "::$")
		segment = strings.TrimRight(strings.TrimSpace(segment), ". ")
		if segment != "" {
			key = append(key, '/')
			key = append(key, segment...)
		}
	}
	return string(key) + "/"
}

// isFolded recognises the plain paths from which fold has nothing to remove. Most
// paths are such, and folding one would be the dearest step of a verdict.
func isFolded(path string) bool {
	for _, c := range []byte(path) {
		isPlain := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '/' || c == '-' || c == '_' || c == '.'
		if !isPlain {
			return false
		}
	}
	return strings.HasPrefix(path, "/") && !strings.Contains(path, "//") && !strings.Contains(path, "./") && !strings.HasSuffix(path, ".")
}

func dropFrontController(key string) string { return strings.Replace(key, frontController, "/", 1) }

// dropFileSuffixes drops the extension of a precompressed copy, and then an index file's name.
func dropFileSuffixes(key string) string {
	directory, name := path.Split(strings.TrimSuffix(key, "/"))
	extension := path.Ext(name)
	if name != extension && (extension == ".gz" || extension == ".br" || extension == ".zst") {
		name = strings.TrimSuffix(name, extension)
		key = directory + name + "/"
	}
	if slices.Contains(indexFiles, name) {
		return directory
	}
	return key
}

// dropPathInfo drops what follows a script's name, as /a.php/x runs /a.php.
func dropPathInfo(key string) string {
	if script, _, found := strings.Cut(key, ".php/"); found {
		return script + ".php/"
	}
	return key
}
