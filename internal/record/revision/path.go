package revision

import "strings"

// IsPath reports whether a URL path is spelled as Path spells a revision's.
func IsPath(path string) bool {
	name, found := strings.CutPrefix(path, PathPrefix)
	return found && validName.MatchString(name)
}
