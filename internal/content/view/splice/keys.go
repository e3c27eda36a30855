package splice

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

// member is a key of one JSON object, as a parser reads it.
type member struct {
	object int
	name   string
}

// editedKey is a key that changes have given a new name.
type editedKey struct {
	member
	// end is the offset of its closing quote.
	end int
}

// distinguishKeys adds a suffix such as " (2)" to each edited key that would equal
// another key of its object. A parser would otherwise lose one of the two values.
func distinguishKeys(document formats.Region, changes []formats.Change) []formats.Change {
	edited := findEditedKeys(document, changes)
	taken := findRivalKeys(document, edited)
	suffixesTried := map[int]int{} // by object
	for _, key := range edited {
		candidate, suffix := key.member, ""
		for taken[candidate] {
			suffixesTried[key.object]++
			suffix = keySuffix(suffixesTried[key.object] + 1)
			candidate.name = key.name + suffix
		}
		taken[candidate] = true
		if suffix != "" {
			changes = append(changes, insertion(key.end, suffix))
		}
	}
	slices.SortStableFunc(changes, func(a, b formats.Change) int { return cmp.Compare(a.Start, b.Start) })
	return changes
}

func keySuffix(number int) string { return " (" + strconv.Itoa(number) + ")" }

func findEditedKeys(document formats.Region, changes []formats.Change) []editedKey {
	var edited []editedKey
	for object, key := range document.Keys() {
		for len(changes) > 0 && changes[0].Start < key.Start {
			changes = changes[1:]
		}
		if len(changes) == 0 {
			break
		}
		inside := 0
		for inside < len(changes) && changes[inside].End <= key.End {
			inside++
		}
		if inside == 0 {
			continue
		}
		if name := parseKey(key.Apply(changes[:inside])); name != parseKey(key.Bytes()) {
			edited = append(edited, editedKey{member{object, name}, key.End})
		}
	}
	return edited
}

// findRivalKeys returns the original keys that an edited one could equal, with or
// without a suffix.
func findRivalKeys(document formats.Region, edited []editedKey) map[member]bool {
	rivals := map[member]bool{}
	if len(edited) == 0 {
		return rivals
	}
	newNames := map[string]bool{}
	for _, key := range edited {
		newNames[key.name] = true
	}
	for object, key := range document.Keys() {
		name := parseKey(key.Bytes())
		suffix := strings.LastIndex(name, " (")
		if newNames[name] || suffix >= 0 && newNames[name[:suffix]] {
			rivals[member{object, name}] = true
		}
	}
	return rivals
}

// parseKey returns the name that a parser reads. To a parser, every invalid byte is U+FFFD.
func parseKey(key []byte) string { return string(bytes.Runes(escape.Script.Unescape(key))) }
