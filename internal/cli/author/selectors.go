package author

import (
	"cmp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var wholeSite = odexa.Selector{Path: "/", Prefix: true, AnyQuery: true}

// directoryOf returns the selector of the directory that a path is in.
func directoryOf(path string) odexa.Selector {
	return odexa.Selector{Path: path[:strings.LastIndexByte(path, '/')+1], Prefix: true, AnyQuery: true}
}

// covers reports whether outer matches every URL that inner does.
func covers(outer, inner odexa.Selector) bool {
	if inner.AnyQuery && !outer.AnyQuery {
		return false
	}
	if outer.Prefix {
		return strings.HasPrefix(inner.Path, outer.Path)
	}
	return !inner.Prefix && inner.Path == outer.Path
}

func anyCovers(selectors []odexa.Selector, inner odexa.Selector) bool {
	return slices.ContainsFunc(selectors, func(outer odexa.Selector) bool { return covers(outer, inner) })
}

// sortSelectors removes duplicates, and puts each selector after those that may cover it.
func sortSelectors(selectors []odexa.Selector) []odexa.Selector {
	trueFirst := func(b bool) int {
		if b {
			return 0
		}
		return 1
	}
	slices.SortFunc(selectors, func(a, b odexa.Selector) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), trueFirst(a.Prefix)-trueFirst(b.Prefix), trueFirst(a.AnyQuery)-trueFirst(b.AnyQuery))
	})
	return slices.Compact(selectors)
}

// outermost drops the selectors that others cover. Directories must be for any query.
func outermost(selectors []odexa.Selector) (kept []odexa.Selector) {
	for _, s := range sortSelectors(selectors) {
		if kept == nil || !covers(kept[len(kept)-1], s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// spell writes the literal text of a robots.txt pattern as Odexa §3.5 does.
var spell = strings.NewReplacer("%2A", "*", "%24", "$").Replace

func isCanonical(path string) bool {
	u, err := odexa.ParseTarget("", path)
	return err == nil && u.Path == path
}
