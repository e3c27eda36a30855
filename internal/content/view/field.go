package view

import (
	"bytes"
	"math"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// fields is a view as its Content's Fields.
type fields View

// A fieldSearch takes the place of labels in a run that follows names.
type fieldSearch struct {
	typeOf func(name []byte) string
	found  []detect.Span
	// entries, if it is not nil, gets a bit for each offset at which one begins.
	entries []uint64
}

// Find implements [detect.Fields].
func (f *fields) Find(typeOf func(name []byte) string) []detect.Span {
	search := &fieldSearch{typeOf: typeOf}
	(*View)(f).followNames(search)
	return search.found
}

// Declares implements [detect.Fields].
func (f *fields) Declares(typeOf func(name []byte) string) bool {
	set := &f.scanner.declared
	return set.overflowed || slices.ContainsFunc(set.names[:set.count], func(name []byte) bool { return typeOf(name) != "" })
}

// StartsEntry implements [detect.Fields].
func (f *fields) StartsEntry(offset int) bool {
	v := (*View)(f)
	if words := v.textLen>>6 + 1; v.entries == nil && v.take(8*words) {
		v.entries = make([]uint64, words)
		v.followNames(&fieldSearch{typeOf: func([]byte) string { return "" }, entries: v.entries})
	}
	return offset>>6 < len(v.entries) && v.entries[offset>>6]&(1<<(offset&63)) != 0
}

// offsetIn converts an offset from the start of a stream into one in the text.
func (h *headings) offsetIn(w *stream, at int) int {
	if w == &h.owner.scanner.side {
		return h.owner.mainLen + at
	}
	return at
}

// addField takes the value that a stream has gained since it had from bytes.
func (h *headings) addField(w *stream, id uint16, from int) {
	end, found := w.len(), &h.search.found
	if w.n == w.lineStart {
		end-- // a separator
	}
	if id != 0 && end > from && h.owner.err == nil {
		*found = append(*found, detect.Span{Range: detect.Range{Start: int32(h.offsetIn(w, from)), End: int32(h.offsetIn(w, end))}, Type: h.names[id]})
	}
}

// addEntry notes that what a stream has gained since it had from bytes starts an entry.
func (h *headings) addEntry(w *stream, from int) {
	if at := h.offsetIn(w, from); h.search != nil && h.search.entries != nil && w.len() > from {
		h.search.entries[at>>6] |= 1 << (at & 63)
	}
}

// key takes the JSON key or form name that a stream has just gained, and returns its index.
func (h *headings) key(w *stream, from int) uint16 {
	h.addEntry(w, from)
	return h.intern(h.owner.scanner.buf[w.start+from : w.n])
}

// A memberFinder pairs the keys of one JSON document with their values.
type memberFinder struct {
	*headings
	// from is the length of the stream before the next token, which is the value of id.
	from int
	id   uint16
}

// token takes the string, number or literal that ends at b[end].
func (m *memberFinder) token(w *stream, b []byte, end int) {
	if end > len(b) || b[end-1] != '"' || !isKey(b, end-1) {
		m.addField(w, m.id, m.from)
		m.id = 0
	} else if m.id = m.key(w, m.from); m.id != 0 {
		// What an object or an array holds is not the key's own value.
		if value := skipSpace(b, findByte(b, end, ':')+1); value == len(b) || b[value] != '"' && !isDigit(b[value]) {
			m.id = 0
		}
	}
	m.from = w.len()
}

// maxDeclared is how many names a nameSet holds. Few vocabularies are larger.
const maxDeclared = math.MaxUint8

// A nameSet holds the different XML names or CSV headings of a body.
type nameSet struct {
	// slots is an open-addressed table of places in names, counted from 1.
	slots      [512]uint8
	names      [maxDeclared][]byte
	count      int
	overflowed bool
}

func (set *nameSet) reset() {
	if set.count > 0 {
		set.slots, set.count, set.overflowed = [512]uint8{}, 0, false
	}
}

func (set *nameSet) add(name []byte) {
	n := len(name)
	if n == 0 || n > maxHeading || set.overflowed {
		return
	}
	slot := (uint32(n) | uint32(name[0])<<8 | uint32(name[n/2])<<16 | uint32(name[n-1])<<24) * 0x9e3779b1 >> 23
	for ; set.slots[slot] != 0; slot = (slot + 1) % 512 {
		if bytes.Equal(set.names[set.slots[slot]-1], name) {
			return
		}
	}
	if set.overflowed = set.count == maxDeclared; !set.overflowed {
		set.names[set.count] = append(set.names[set.count][:0], name...)
		set.count++
		set.slots[slot] = uint8(set.count)
	}
}
