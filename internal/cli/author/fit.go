package author

import (
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxDepth is the deepest directory that is kept apart when paths must be combined.
const maxDepth = 8

// fitByClosingMore writes the policy for the areas. For as long as it would be over
// a limit of Odexa §2, it closes whole directories in place of the paths in them.
func (im *importer) fitByClosingMore(areas map[odexa.Purposes]*area) (*odexa.Policy, error) {
	for depth := maxDepth; depth >= 0; depth-- {
		for _, slashless := range []bool{im.Mode == Narrow, false} {
			if policy, err := im.compose(areas, slashless); err == nil {
				return policy, nil
			}
		}
		for _, a := range areas {
			for i, c := range a.closed {
				if segments := strings.SplitAfter(c.Path, "/"); len(segments) > depth+1 && depth > 0 {
					a.closed[i].Selector = directoryOf(strings.Join(segments[:depth+1], ""))
				}
			}
		}
		delete(im.notes, robots.Line{})
		im.noteOverclosed(robots.Line{}, "The paths do not all fit in a policy, so those deeper than directory level %d are closed with their directory.", max(depth, 1))
	}
	return nil, errTooManyPaths
}

// fitByLeavingOut writes the policy for the areas. For as long as it would be over
// a limit of Odexa §2, it leaves more of the last lines to robots.txt.
func (im *importer) fitByLeavingOut(areas map[odexa.Purposes]*area) (*odexa.Policy, error) {
	for limit := maxSelectors; limit > 0; limit = limit * 9 / 10 {
		for _, a := range areas {
			kept := min(len(a.closed), limit)
			for _, c := range a.closed[kept:] {
				im.replaceNote(c.line, "Left to robots.txt: the policy has no room for more paths.")
			}
			a.closed = a.closed[:kept]
		}
		if policy, err := im.compose(areas, false); err == nil {
			return policy, nil
		}
	}
	return nil, errTooManyPaths
}
