package patterns

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// MaxWordLength is the most characters in one word or phrase.
const MaxWordLength = 1024

// wordList is an Aho-Corasick automaton over normalised characters: its cost
// for each character of a text does not grow with the number of words.
type wordList struct {
	kind              string
	ignoreCase, whole bool
	nodes             []node
	// ascii holds each ASCII character normalised, and root the node to which it
	// leads from the first. Most characters of a text need only these two lookups.
	ascii [utf8.RuneSelf]rune
	root  [utf8.RuneSelf]int32
}

// node stands for a prefix of one of the words. The first node is the empty prefix.
type node struct {
	// edges holds the characters that may follow, sorted, and children the node for each.
	edges    []rune
	children []int32
	// fallback is the node for the longest proper suffix of this prefix.
	fallback int32
	// word is the node for the longest suffix that is a whole word, which may be this node, or else 0.
	word int32
	// depth is the number of characters in the prefix.
	depth int32
}

// invisible stands for characters that a reader does not see, such as a soft hyphen.
const invisible = -1

func newWordList(p Pattern) (*wordList, error) {
	w := &wordList{kind: p.Type, ignoreCase: p.IgnoreCase, whole: p.WholeWords, nodes: make([]node, 1)}
	for i, word := range p.Words {
		letters := []rune(strings.Join(strings.Fields(strings.Map(w.normalise, word)), " "))
		if len(letters) == 0 || len(letters) > MaxWordLength {
			return nil, fmt.Errorf("word %d has %d characters: it needs 1 to %d", i+1, len(letters), MaxWordLength)
		}
		w.insert(letters)
	}
	for r := range rune(utf8.RuneSelf) {
		w.ascii[r] = w.normalise(r)
		w.root[r] = w.nodes[0].child(r)
	}
	w.link()
	return w, nil
}

// normalise returns the character that stands for r in the automaton.
func (w *wordList) normalise(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Cf, r):
		return invisible
	case w.ignoreCase:
		return unicode.ToLower(unicode.ToUpper(r))
	}
	return r
}

func (w *wordList) insert(letters []rune) {
	at := int32(0)
	for _, r := range letters {
		n := &w.nodes[at]
		k, found := slices.BinarySearch(n.edges, r)
		if !found {
			n.edges = slices.Insert(n.edges, k, r)
			n.children = slices.Insert(n.children, k, int32(len(w.nodes)))
			w.nodes = append(w.nodes, node{depth: n.depth + 1})
		}
		at = w.nodes[at].children[k]
	}
	w.nodes[at].word = at
}

// link sets each node's fallback and word, breadth first.
func (w *wordList) link() {
	for queue := slices.Clone(w.nodes[0].children); len(queue) > 0; queue = queue[1:] {
		parent := &w.nodes[queue[0]]
		if parent.word == 0 {
			parent.word = w.nodes[parent.fallback].word
		}
		for k, child := range parent.children {
			w.nodes[child].fallback = w.step(parent.fallback, parent.edges[k])
		}
		queue = append(queue, parent.children...)
	}
}

func (n *node) child(r rune) int32 {
	if k, found := slices.BinarySearch(n.edges, r); found {
		return n.children[k]
	}
	return 0
}

// step returns the node for the longest prefix that the text ends in, once it has gained a character.
func (w *wordList) step(at int32, r rune) int32 {
	for ; at != 0; at = w.nodes[at].fallback {
		if child := w.nodes[at].child(r); child != 0 {
			return child
		}
	}
	if r < utf8.RuneSelf {
		return w.root[r]
	}
	return w.nodes[0].child(r)
}

func (w *wordList) find(c *detect.Content, found *detect.Collector) error {
	// starts is a ring of the offsets of the latest characters, of which there have been count.
	var starts [MaxWordLength]int32
	var at, count int32
	var previous rune
	for i, size := 0, 0; i < len(c.Text); i += size {
		var r rune
		if b := c.Text[i]; b < utf8.RuneSelf {
			r, size = w.ascii[b], 1
		} else {
			r, size = utf8.DecodeRune(c.Text[i:])
			r = w.normalise(r)
		}
		if r == invisible || r == ' ' && previous == ' ' {
			continue
		}
		if at == 0 && r < utf8.RuneSelf && w.root[r] == 0 {
			// No word starts with this character.
			continue
		}
		starts[count%MaxWordLength] = int32(i)
		count++
		previous = r
		at = w.step(at, r)
		if w.nodes[at].word == 0 || w.whole && !isEdge(c, i+size) {
			continue
		}
		// Of the words that end here, report the longest that may start where it does.
		for word := w.nodes[at].word; word != 0; word = w.nodes[w.nodes[word].fallback].word {
			start := int(starts[(count-w.nodes[word].depth)%MaxWordLength])
			if !w.whole || isEdge(c, start) {
				add(found, c.Text, start, i+size, w.kind)
				break
			}
		}
	}
	return nil
}
