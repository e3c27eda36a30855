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
	// end is the offset of its closing quote, and lastChange the index of its last change.
	end, lastChange int
}

// distinguishKeys adds a suffix such as " (2)" to each edited key that would equal
// another key of its object. A parser would otherwise lose one of the two values.
func distinguishKeys(document formats.Region, changes []formats.Change) []formats.Change {
	edited := findEditedKeys(document, changes)
	taken := findRivalKeys(document, edited)
	colliding := edited[:0]
	for _, key := range edited {
		if taken[key.member] {
			colliding = append(colliding, key)
		}
		taken[key.member] = true
	}
	suffixesTried := map[int]int{} // by object, so that no two keys get the same suffix
	for _, key := range colliding {
		suffix := ""
		for taken[member{key.object, key.name + suffix}] {
			suffixesTried[key.object]++
			suffix = keySuffix(suffixesTried[key.object] + 1)
		}
		if last := &changes[key.lastChange]; last.End == key.end {
			last.Text += suffix
		} else {
			changes = append(changes, insertion(key.end, suffix))
		}
	}
	slices.SortStableFunc(changes, func(a, b formats.Change) int { return cmp.Compare(a.Start, b.Start) })
	return changes
}

func keySuffix(number int) string { return " (" + strconv.Itoa(number) + ")" }

func findEditedKeys(document formats.Region, changes []formats.Change) []editedKey {
	var edited []editedKey
	first := 0
	for object, key := range document.Keys() {
		for first < len(changes) && changes[first].Start < key.Start {
			first++
		}
		end := first
		for end < len(changes) && changes[end].End <= key.End {
			end++
		}
		if end == first {
			continue
		}
		if name := parseKey(key.Apply(changes[first:end])); name != parseKey(key.Bytes()) {
			edited = append(edited, editedKey{member{object, name}, key.End, end - 1})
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
