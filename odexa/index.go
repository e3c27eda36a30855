package odexa

import (
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
)

// index is a radix tree over selector paths. Each node holds the complete scope of
// its own path, and that of the paths below it, so a lookup combines nothing. The
// tree is stored in three flat arrays, with siblings side by side, because a busy
// server looks paths up with cold CPU caches.
type index struct {
	nodes  []node
	text   string
	scopes []scope // The first is the empty scope.
}

type node struct {
	// The node's label is the part of a path that leads here from the parent. It
	// starts at text[at], and is followed by the first byte of each child's label.
	at          uint32
	labelLength uint16
	// The node's children are nodes[firstChild:][:children].
	children   uint16
	firstChild uint32
	// exact is for the node's own path, and below for the longer ones that no child matches.
	exact, below scopePair
}

// scopePair holds two indexes into scopes: for a URL without a query, and with one.
type scopePair [2]uint16

// lookup returns the scope of a path.
func lookup[S string | []byte](ix *index, path S, hasQuery bool) *scope {
	q := 0
	if hasQuery {
		q = 1
	}
	n := &ix.nodes[0]
	for len(path) > 0 {
		i := strings.IndexByte(ix.text[n.at+uint32(n.labelLength):][:n.children], path[0])
		if i < 0 {
			return &ix.scopes[n.below[q]]
		}
		child := &ix.nodes[int(n.firstChild)+i]
		label := ix.text[child.at:][:child.labelLength]
		if len(path) < len(label) || string(path[:len(label)]) != label {
			return &ix.scopes[n.below[q]]
		}
		n = child
		path = path[child.labelLength:]
	}
	return &ix.scopes[n.exact[q]]
}

// entry is a selector and the scope of its resource alone.
type entry struct {
	Selector
	scope *scope
}

// compile builds the index of the selectors, and the index of their twins.
func (p *Policy) compile() {
	own := make(map[string]*scope, len(p.Resources))
	for i, resource := range p.Resources {
		own[resource.ID] = new(scope)
		own[resource.ID].resources[i/64] = 1 << (i % 64)
	}
	for i := range p.Rules {
		var rule scope
		rule.addRule(i, &p.Rules[i])
		for _, id := range p.Rules[i].ResourceIDs {
			*own[id] = own[id].union(&rule)
		}
	}
	var entries, twins []entry
	for _, resource := range p.Resources {
		s := own[resource.ID]
		named := new(s.union(&scope{named: true}))
		for _, selector := range resource.Selectors {
			if selector.Prefix {
				entries = append(entries, entry{selector, s})
			} else {
				entries = append(entries, entry{selector, named})
			}
			if s.prohibited|s.agreement == 0 {
				continue
			}
			for _, key := range alias.SelectorKeys(selector.Path, selector.Prefix) {
				twins = append(twins, entry{Selector{key, selector.Prefix, selector.AnyQuery}, s})
			}
		}
	}
	p.scopes = newIndex(entries)
	p.twins = newIndex(twins)
	// The document and its parsed form take about three times its length.
	p.size = 512 + 3*len(p.source) + p.scopes.size() + p.twins.size()
}

func (ix *index) size() int {
	const nodeSize, scopeSize = 20, 128
	return nodeSize*len(ix.nodes) + len(ix.text) + scopeSize*len(ix.scopes)
}

// builder makes an index with one copy of each distinct scope. A policy has room
// for under 3,000 selectors, each with up to three keys that each add up to four
// scopes, so their numbers fit in 16 bits.
type builder struct {
	nodes   []node
	text    []byte
	scopes  []scope
	numbers map[scope]uint16
}

func newIndex(entries []entry) index {
	slices.SortFunc(entries, func(x, y entry) int { return strings.Compare(x.Path, y.Path) })
	b := builder{nodes: make([]node, 1), scopes: make([]scope, 1), numbers: map[scope]uint16{}}
	b.fill(0, "", entries, 0, scopePair{})
	return index{slices.Clone(b.nodes), string(b.text), slices.Clone(b.scopes)}
}

// fill builds node i from sorted entries that share their first depth bytes.
func (b *builder) fill(i int, label string, entries []entry, depth int, inherited scopePair) {
	n := node{at: uint32(len(b.text)), firstChild: uint32(len(b.nodes)), labelLength: uint16(len(label)), exact: inherited, below: inherited}
	b.text = append(b.text, label...)
	for ; len(entries) > 0 && len(entries[0].Path) == depth; entries = entries[1:] {
		b.add(&n.exact, entries[0])
		if entries[0].Prefix {
			b.add(&n.below, entries[0])
		}
	}
	var groups [][]entry // one for each next byte
	for len(entries) > 0 {
		next := entries[0].Path[depth]
		size := 1
		for size < len(entries) && entries[size].Path[depth] == next {
			size++
		}
		b.text = append(b.text, next)
		groups = append(groups, entries[:size])
		entries = entries[size:]
	}
	n.children = uint16(len(groups))
	b.nodes[i] = n
	b.nodes = append(b.nodes, make([]node, len(groups))...)
	for j, group := range groups {
		// The group is sorted, so what its first and last paths share, all of them do.
		first, last := group[0].Path, group[len(group)-1].Path
		shared := depth
		for shared < len(first) && first[shared] == last[shared] {
			shared++
		}
		b.fill(int(n.firstChild)+j, first[depth:shared], group, shared, n.below)
	}
}

func (b *builder) add(pair *scopePair, e entry) {
	pair[0] = b.number(b.scopes[pair[0]].union(e.scope))
	if e.AnyQuery {
		pair[1] = b.number(b.scopes[pair[1]].union(e.scope))
	}
}

// number returns the index of a scope, and adds the scope if it is new.
func (b *builder) number(s scope) uint16 {
	if _, known := b.numbers[s]; !known {
		b.numbers[s] = uint16(len(b.scopes))
		b.scopes = append(b.scopes, s)
	}
	return b.numbers[s]
}
