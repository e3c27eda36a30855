// Package alias knows the spellings under which routers and origins serve one
// resource. It reduces a path to keys, so that two paths are twins when they
// share one.
package alias

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	sidecars        = []string{".gz/", ".br/", ".zst/"}
	indexStems      = map[string]bool{"index": true, "default": true}
	indexExtensions = map[string]bool{
		"html": true, "htm": true, "xhtml": true, "shtml": true, "txt": true, "php": true, "asp": true, "aspx": true, "jsp": true, "cgi": true,
	}
	frontController = []byte("/index.php/")
	script          = []byte(".php/")
)

// Keys steps through the keys of a request's path. A key always ends in a
// slash, so that a directory matches with or without its own.
type Keys struct {
	key  []byte
	step int
}

// The steps from one key to the next.
const (
	stepFold = iota + 1
	stepFrontController
	stepFileSuffixes
	stepPathInfo
	lastStep = stepPathInfo
)

// NewKeys starts on a percent-encoded path, using buf while it is large enough.
func NewKeys(buf []byte, path string) Keys { return Keys{key: fold(buf, path)} }

// Key returns the current key, which is valid until the next call of Next.
func (k *Keys) Key() []byte { return k.key }

// Next moves to the next key, and reports whether there is one. Each step
// takes one more thing off the path; most paths have only their first key.
func (k *Keys) Next() bool {
	for length := len(k.key); k.step < lastStep; {
		k.step++
		switch k.step {
		case stepFold:
			if bytes.IndexByte(k.key, '.') < 0 {
				k.step = lastStep // Every part that the later steps remove has a dot in it.
			}
			return true
		case stepFrontController:
			k.key = k.key[:dropFrontController(k.key)]
		case stepFileSuffixes:
			k.key = k.key[:dropFileSuffixes(k.key)]
		case stepPathInfo:
			k.key = k.key[:dropPathInfo(k.key)]
		}
		if len(k.key) < length {
			return true
		}
	}
	return false
}

// AreTwins reports whether two percent-encoded paths share a key.
func AreTwins(a, b string) bool {
	for first := NewKeys(nil, a); first.Next(); {
		for second := NewKeys(nil, b); second.Next(); {
			if bytes.Equal(first.Key(), second.Key()) {
				return true
			}
		}
	}
	return false
}

// SelectorKeys returns the keys under which a selector's twins are found.
func SelectorKeys(path string, prefix bool) []string {
	key := fold(nil, path)
	keys := []string{string(key)}
	// The prefix /index.php/ is used to close a site's duplicate URLs. Without
	// the front controller it would be "/", and close the whole site.
	if !prefix || !bytes.HasSuffix(key, frontController) {
		key = key[:dropFrontController(key)]
		keys = append(keys, string(key))
	}
	if !prefix {
		keys = append(keys, string(key[:dropFileSuffixes(key)]))
	}
	return slices.Compact(keys)
}

// fold removes what a file system or a servlet container ignores in each
// segment: letter case, Unicode composition, ;parameters, an NTFS ::$stream,
// trailing dots, and white space at either end.
func fold(dst []byte, path string) []byte {
	if strings.IndexByte(path, '%') >= 0 {
		if decoded, err := url.PathUnescape(path); err == nil {
			path = strings.ToLower(strings.ToUpper(norm.NFC.String(decoded)))
		}
	}
	hasSuffixes := strings.IndexByte(path, ';') >= 0 || strings.IndexByte(path, '$') >= 0
	dst = append(dst, '/')
	for path != "" {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		if hasSuffixes {
			segment, _, _ = strings.Cut(segment, ";")
			segment, _, _ = strings.Cut(segment, "::$")
		}
		segment = strings.TrimRight(strings.TrimSpace(segment), ". ")
		if segment != "" {
			dst = append(append(dst, segment...), '/')
		}
	}
	for i, b := range dst {
		if 'A' <= b && b <= 'Z' {
			dst[i] = b + 'a' - 'A'
		}
	}
	return dst
}

// dropFrontController drops an index.php segment. Like the other drop functions,
// it shortens a key in place and returns its new length.
func dropFrontController(key []byte) int {
	i := bytes.Index(key, frontController)
	if i < 0 {
		return len(key)
	}
	return i + copy(key[i:], key[i+len(frontController)-1:])
}

// dropFileSuffixes drops the extension of a precompressed copy, and then an index file's name.
func dropFileSuffixes(key []byte) int {
	for _, sidecar := range sidecars {
		if n := len(key) - len(sidecar); n > 0 && key[n-1] != '/' && string(key[n:]) == sidecar {
			key = append(key[:n], '/')
			break
		}
	}
	start := bytes.LastIndexByte(key[:len(key)-1], '/') + 1
	stem, extension, _ := bytes.Cut(key[start:len(key)-1], []byte("."))
	if indexStems[string(stem)] && indexExtensions[string(extension)] {
		return start
	}
	return len(key)
}

// dropPathInfo drops what follows a script's name, as /a.php/x runs /a.php.
func dropPathInfo(key []byte) int {
	if i := bytes.Index(key, script); i >= 0 {
		return i + len(script)
	}
	return len(key)
}

// IndexFiles lists the file names that are twins of their directory, sorted.
func IndexFiles() (names []string) {
	for stem := range indexStems {
		for extension := range indexExtensions {
			names = append(names, stem+"."+extension)
		}
	}
	slices.Sort(names)
	return names
}
