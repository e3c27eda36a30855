package author

import (
	"maps"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxDepth is the deepest directory that is kept apart when paths must be combined.
const maxDepth = 8

// fit writes the policy for the areas, making them simpler for as long as it would
// be over a limit of Odexa §2. That is the only fault that it can have.
func (im *importer) fit(areas map[odexa.Purposes]area) (*odexa.Policy, error) {
	if im.Mode == Approximate {
		return im.fitByLeavingOut(areas)
	}
	for depth := maxDepth; depth >= 0; depth-- {
		if im.Mode == Narrow {
			if policy, err := im.compose(mapAreas(areas, area.withSlashless)); err == nil {
				return policy, nil
			}
		}
		if policy, err := im.compose(areas); err == nil {
			return policy, nil
		}
		areas = mapAreas(areas, func(a area) area { return a.coarsen(max(depth, 1)) })
		delete(im.notes, robots.Line{})
		im.noteOverclosed(robots.Line{}, "The paths do not all fit in a policy, so those deeper than directory level %d are closed with their directory.", max(depth, 1))
	}
	return nil, errTooManyPaths
}

// fitByLeavingOut leaves the last lines of the file to robots.txt, a tenth at a time.
func (im *importer) fitByLeavingOut(areas map[odexa.Purposes]area) (*odexa.Policy, error) {
	closing := map[robots.Line]bool{}
	for _, a := range areas {
		for _, c := range a.closed {
			closing[c.line] = true
		}
	}
	lines := slices.SortedFunc(maps.Keys(closing), byNumber)
	for kept := min(len(lines), maxSelectors); ; kept = kept * 9 / 10 {
		for _, line := range lines[kept:] {
			closing[line] = false
			im.replaceNote(line, "Left to robots.txt: the policy has no room for more paths.")
		}
		policy, err := im.compose(mapAreas(areas, func(a area) area {
			a.closed = slices.DeleteFunc(slices.Clone(a.closed), func(c closure) bool { return !closing[c.line] })
			return a
		}))
		if err == nil {
			return policy, nil
		}
		if kept == 0 {
			return nil, errTooManyPaths
		}
		lines = lines[:kept]
	}
}

func mapAreas(areas map[odexa.Purposes]area, change func(area) area) map[odexa.Purposes]area {
	changed := map[odexa.Purposes]area{}
	for purpose, a := range areas {
		changed[purpose] = change(a)
	}
	return changed
}

// coarsen closes whole directories at a depth, in place of what is closed below it.
func (a area) coarsen(depth int) area {
	a.closed = slices.Clone(a.closed)
	for i, c := range a.closed {
		if segments := strings.SplitAfter(c.Path, "/"); len(segments) > depth+1 {
			a.closed[i] = closure{Selector: directoryOf(strings.Join(segments[:depth+1], "")), line: c.line}
		}
	}
	return a
}

// withSlashless also closes each closed directory's name without its slash. The
// gateway refuses that as a twin anyway, and this tells crawlers so.
func (a area) withSlashless() area {
	closed := slices.Clone(a.closed)
	for _, c := range a.closed {
		if c.Prefix && c.Path != "/" {
			closed = append(closed, closure{Selector: odexa.Selector{Path: strings.TrimSuffix(c.Path, "/"), AnyQuery: true}, line: c.line})
		}
	}
	return area{open: a.open, closed: closed}
}
