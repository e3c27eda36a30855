package view

import (
	"strconv"
	"unicode/utf8"
)

// trackedDepth is how many levels of objects are told apart. Deeper objects
// count as one, which can only make a suffix needless.
const trackedDepth = 32

// A keySet keeps edited JSON keys from colliding, which would lose a value. It
// is a Bloom filter over (object, key), filled at the first edit of a key.
type keySet struct {
	src   []byte
	start int
	bits  []uint64
	// walker follows the edits through the document.
	walker  keyWalker
	scratch []byte
	// wrap is distinguish, as a guard holds it.
	wrap func(*recorder, editedToken) (prefix, suffix string)
}

// newKeySet returns the set for the document at src[start:].
func newKeySet(src []byte, start int) *keySet {
	k := &keySet{src: src, start: start}
	k.wrap = k.distinguish
	return k
}

func (k *keySet) free(r *recorder) { r.give(8 * len(k.bits)) }

// A keyWalker steps through the keys of a document, and knows their objects.
type keyWalker struct {
	at, depth int
	objects   [trackedDepth + 1]object
}

type object struct {
	start int
	// suffixes is how many have been tried in it.
	suffixes int
}

var keyStops = setOf(`"{}`)

// next returns the following key, or false at the end of b.
func (w *keyWalker) next(b []byte) (start, end int, ok bool) {
	for w.at = keyStops.find(b, w.at); w.at < len(b); w.at = keyStops.find(b, w.at) {
		w.at++
		switch b[w.at-1] {
		case '{':
			if w.depth++; w.depth < trackedDepth {
				w.objects[w.depth] = object{start: w.at}
			}
		case '}':
			w.depth = max(w.depth-1, 0)
		default:
			start, end = w.at, stringEnd(b, w.at)
			if w.at = end + 1; isKey(b, end) {
				return start, end, true
			}
		}
	}
	return 0, 0, false
}

func (w *keyWalker) object() *object { return &w.objects[min(w.depth, trackedDepth)] }

// distinguish gives an edited key the suffix that makes it unique in its object.
func (k *keySet) distinguish(r *recorder, key editedToken) (prefix, suffix string) {
	if k.bits == nil {
		k.fill(r)
	}
	if r.err != nil || key.unchanged() {
		return "", ""
	}
	for ok := true; ok && k.walker.at <= key.start; {
		_, _, ok = k.walker.next(k.src)
	}
	in := k.walker.object()
	for hash := k.hash(r, in, key.Output); !k.add(hashRunes(hash, []byte(suffix))); {
		in.suffixes++
		suffix = keySuffix(in.suffixes + 1)
		if in.suffixes > len(k.src) {
			break // no key can have this suffix twice, or by chance
		}
	}
	return "", suffix
}

func keySuffix(number int) string {
	return string(append(strconv.AppendInt(append(make([]byte, 0, 24), " ("...), int64(number), 10), ')'))
}

func (k *keySet) fill(r *recorder) {
	// Two bits for each byte are at least ten for each key.
	words := (len(k.src)-k.start)/32 + 16
	if r.take(8 * words); r.err != nil {
		return
	}
	k.bits = make([]uint64, words)
	k.walker.at = k.start
	for w := k.walker; ; {
		start, end, ok := w.next(k.src)
		if !ok {
			return
		}
		k.add(k.hash(r, w.object(), unpatched(k.src[start:end])))
	}
}

// hash is the same for keys of an object that a parser takes as equal. It has
// no seed, so that one body always gives one output.
func (k *keySet) hash(r *recorder, in *object, key Output) uint64 {
	hash := uint64(in.start)
	for at := int64(0); at < key.Len(); {
		part, stop := r.window(key, at)
		for limit := min(stop+utf8.UTFMax-1, len(part)); stop < limit && !utf8.RuneStart(part[stop]); {
			stop++
		}
		c := cursor{codec: scriptEscapes, src: part}
		c.next()
		k.scratch, stop = c.appendUnescaped(k.scratch[:0], 0, stop)
		hash, at = hashRunes(hash, k.scratch), at+int64(stop)
	}
	return hash
}

func hashRunes(hash uint64, text []byte) uint64 {
	for _, r := range string(text) { // invalid bytes are all one to a parser
		hash = mix(hash + uint64(r) + 1)
	}
	return hash
}

// add reports whether the hash is certainly new.
func (k *keySet) add(hash uint64) (isNew bool) {
	for range 3 {
		hash = mix(hash + 1)
		slot, bit := &k.bits[hash>>6%uint64(len(k.bits))], uint64(1)<<(hash&63)
		isNew = isNew || *slot&bit == 0
		*slot |= bit
	}
	return isNew
}

func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return x ^ x>>29
}
