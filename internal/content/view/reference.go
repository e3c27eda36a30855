package view

import (
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/charmap"
)

const (
	// maxEntityName is the length of HTML's longest entity name.
	maxEntityName = 31
	// maxCachedEntities is above the number of entities that HTML has.
	maxCachedEntities = 4096
	// maxAmpersands is how many extra rounds of "&amp;" are undone in text
	// whose escaping nothing declares.
	maxAmpersands = 3
)

// reference reads the character reference at i.
func (c *cursor) reference(i int) bool {
	if c.codec == looseReferences {
		name := i + 1
		for n := 0; n < maxAmpersands && hasPrefix(c.src[name:], "amp;"); n++ {
			name += len("amp;")
		}
		return c.referenceBody(name) || name > i+1 && c.setByte('&', name)
	}
	if c.referenceBody(i + 1) {
		return true
	}
	if c.codec != xmlReferences {
		return false
	}
	// An edit must take all of an entity or none of it.
	end := entityNameEnds.find(c.src, i+1)
	c.size, c.end = -1, end+1
	return hasPrefix(c.src[end:], ";")
}

var entityNameEnds = setOf(whitespace + `;&<>"'`)

// referenceBody reads what follows an ampersand.
func (c *cursor) referenceBody(i int) bool {
	b := c.src
	if hasPrefix(b[i:], "#") {
		return c.numericReference(i + 1)
	}
	end := i
	for end < len(b) && end-i < maxEntityName && isAlnum(b[end]) {
		end++
	}
	if end-i < 2 {
		return false
	}
	complete := end < len(b) && b[end] == ';'
	if complete {
		end++
	} else if c.codec >= xmlReferences {
		return false
	}
	e := c.entities.lookUp(b[i:end])
	stop := i + e.length
	if e.length == 0 {
		return false
	}
	if b[stop-1] != ';' && c.codec != textReferences {
		// "?a=1&copy=2" holds no copyright sign.
		if c.codec != attributeReferences || stop < len(b) && (b[stop] == '=' || isAlnum(b[stop])) {
			return false
		}
	}
	c.size, c.end = copy(c.text[:], e.text), stop
	return true
}

func (c *cursor) numericReference(i int) bool {
	base := rune(10)
	if hasPrefixFold(c.src[i:], "x") {
		base, i = 16, i+1
	}
	r, end := number(c.src, i, math.MaxInt, base)
	if end == i {
		return false
	}
	if hasPrefix(c.src[end:], ";") {
		end++
	}
	if r == 0 {
		r = utf8.RuneError
	} else if 0x80 <= r && r <= 0x9f {
		if mapped := charmap.Windows1252.DecodeByte(byte(r)); mapped != utf8.RuneError {
			r = mapped
		}
	}
	return c.setRune(r, end)
}

// An entity is the text that the first length bytes of a name stand for.
type entity struct {
	text   string
	length int
}

// entityCache spares the allocations of html.UnescapeString, which is the only
// way to that package's table.
type entityCache struct{ byName map[string]entity }

func (cache *entityCache) lookUp(name []byte) entity {
	switch string(name) {
	case "amp;":
		return entity{"&", 4}
	case "lt;":
		return entity{"<", 3}
	case "gt;":
		return entity{">", 3}
	case "quot;":
		return entity{`"`, 5}
	}
	e, ok := cache.byName[string(name)]
	if !ok {
		if cache.byName == nil || len(cache.byName) >= maxCachedEntities {
			cache.byName = make(map[string]entity)
		}
		e = parseEntity(string(name))
		cache.byName[string(name)] = e
	}
	return e
}

func parseEntity(name string) entity {
	text := html.UnescapeString("&" + name)
	if text[1:] == name {
		return entity{}
	}
	// An entity that needs no semicolon is one character, and may match only
	// the start of the name.
	_, size := utf8.DecodeRuneInString(text)
	if rest := text[size:]; rest != "" && strings.HasSuffix(name, rest) {
		return entity{text[:size], len(name) - len(rest)}
	}
	return entity{text, len(name)}
}
