package view

import "bytes"

// xmlName reads a name that may be content. It is edited under g unless it has
// one of the fixing bytes.
func (s *scanner) xmlName(b []byte, i, j int, g guard, fixing string) {
	name := b[i:j]
	if !isOddName(name) {
		return
	}
	if bytes.ContainsAny(name, fixing) {
		g = fixedNameGuard(name)
	}
	s.name(i, j, g)
}

// fixedNameGuard refuses to edit a well-formed name: a namespace or a program depends on it.
func fixedNameGuard(name []byte) guard {
	if bytes.IndexByte(name, '@') >= 0 {
		return nameGuard
	}
	return guard{quote: refuse}
}

// elementNameGuard edits a name with no namespace prefix, provided that its start
// and end tags come out alike.
var elementNameGuard = guard{
	quote: quoteName,
	wrap: func(r *recorder, t editedToken) (prefix, suffix string) {
		if t.Len() > maxRenamed {
			r.err = errStructure
		}
		name, _ := r.window(t.Output, 0)
		r.renamed.latest = editedPrefix + string(name)
		return editedPrefix, ""
	},
}

// maxRenamed bounds the length of an edited element name, and how many may be open at once.
const maxRenamed = 256

// renames follows the elements whose names a splice has edited.
type renames struct {
	depth int
	open  []renamedElement
	// latest is the new name of the tag being read, or empty.
	latest string
}

type renamedElement struct {
	depth int
	name  string
}

// pairNames takes a tag, and fails the splice if it leaves its element with two names.
func (r *recorder) pairNames(closing, selfClosing bool) {
	n := &r.renamed
	tag := renamedElement{n.depth, n.latest}
	switch n.latest = ""; {
	case closing:
		start := renamedElement{depth: n.depth}
		if last := len(n.open) - 1; last >= 0 && n.open[last].depth == n.depth {
			start, n.open = n.open[last], n.open[:last]
		}
		if n.depth--; tag != start {
			r.err = errStructure
		}
	case selfClosing:
	case tag.name == "":
		n.depth++
	case len(n.open) == maxRenamed:
		r.err = errStructure
	default:
		n.depth++
		n.open = append(n.open, renamedElement{n.depth, tag.name})
	}
}
