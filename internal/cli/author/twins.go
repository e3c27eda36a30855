package author

import (
	"path"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// checkTwins warns of URLs that the rules permit and the gateway refuses, because
// they are twins of restricted ones. A path has countless twins, so it tries those
// that a site is likely to have: the policy's own paths and their plainer spellings.
func (c *checker) checkTwins() {
	var closed []string
	for _, place := range survey.Places(c.Policy) {
		if c.closedAsTwin(place.Sample) {
			closed = append(closed, place.Path)
		}
		for _, spelling := range plainerSpellings(place) {
			if c.closedAsTwin(spelling) {
				closed = append(closed, spelling)
			}
		}
	}
	if len(closed) == 0 {
		return
	}
	slices.Sort(closed)
	c.warn(twinClosed,
		"the rules permit "+some(slices.Compact(closed))+", but the gateway refuses each as a twin: another spelling of a URL that the policy restricts",
		"if it is a page of its own, name it with an exact selector in a resource that is permitted; if it is the same page, add it to the restricted resource")
}

// plainerSpellings returns a place's path in lower case, without an index file's
// name, and so on. It leaves a mere trailing slash to checkSlashes.
func plainerSpellings(place survey.Place) []string {
	var spellings []string
	for _, key := range alias.SelectorKeys(place.Path, place.Prefix) {
		directory := odexa.EscapePath(key)
		file := strings.TrimSuffix(directory, "/")
		switch {
		case place.Path == directory || place.Path == file:
		case path.Ext(file) != "":
			spellings = append(spellings, file)
		default:
			spellings = append(spellings, directory)
		}
	}
	return spellings
}

// closedAsTwin reports whether some use that the rules permit at a URL is refused because of a twin.
func (c *checker) closedAsTwin(target string) bool {
	for action, purpose := range (odexa.Operation{Actions: odexa.AllActions, Purposes: odexa.AllPurposes}).Tuples() {
		client := survey.Declaring(odexa.Operation{Actions: action, Purposes: purpose, Supported: odexa.AllDuties})
		if c.Get(client, target).Twin {
			return true
		}
	}
	return false
}
