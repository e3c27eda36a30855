package escape

import (
	"bytes"
	"encoding/xml"
	"math"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/charmap"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

const (
	// MaxEntityName is the length of the longest entity name in HTML.
	MaxEntityName = 31
	// MaxAmpersands is how many extra rounds of "&amp;" LooseReferences undoes.
	MaxAmpersands = 3
)

var entityNameEnds = ascii.NewSet(ascii.Whitespace + `;&<>"'`)

// reference reads the character reference whose ampersand is at i.
func (d *Decoder) reference(i int) bool {
	switch d.codec {
	case LooseReferences:
		return d.looseReference(i)
	case XMLReferences:
		return d.referenceBody(i+1) || d.unknownEntity(i+1)
	}
	return d.referenceBody(i + 1)
}

func (d *Decoder) looseReference(i int) bool {
	name := i + 1
	for n := 0; n < MaxAmpersands && ascii.HasPrefix(d.src[name:], "amp;"); n++ {
		name += len("amp;")
	}
	return d.referenceBody(name) || name > i+1 && d.acceptByte('&', name)
}

// unknownEntity reads an entity that an XML document may have declared itself. It
// counts as an escape so that an edit takes either all of it or none.
func (d *Decoder) unknownEntity(name int) bool {
	end := entityNameEnds.Find(d.src, name)
	if !ascii.HasPrefix(d.src[end:], ";") {
		return false
	}
	d.size = -1
	d.end = end + 1
	return true
}

// referenceBody reads the name or number that follows an ampersand.
func (d *Decoder) referenceBody(i int) bool {
	b := d.src
	if ascii.HasPrefix(b[i:], "#") {
		return d.numericReference(i + 1)
	}
	end := i
	for end < len(b) && end-i < MaxEntityName && ascii.IsAlnum(b[end]) {
		end++
	}
	if end-i < 2 {
		return false
	}
	needsSemicolon := d.codec == XMLReferences || d.codec == LooseReferences
	if ascii.HasPrefix(b[end:], ";") {
		end++
	} else if needsSemicolon {
		return false
	}
	text, length := lookUpEntity(b[i:end])
	if length == 0 {
		return false
	}
	end = i + length
	if b[end-1] != ';' {
		// In an attribute, "?a=1&copy=2" holds no copyright sign.
		continues := end < len(b) && (b[end] == '=' || ascii.IsAlnum(b[end]))
		if needsSemicolon || d.codec == AttributeReferences && continues {
			return false
		}
	}
	d.size = copy(d.text[:], text)
	d.end = end
	return true
}

func (d *Decoder) numericReference(i int) bool {
	base := rune(10)
	if ascii.HasPrefixFold(d.src[i:], "x") {
		base = 16
		i++
	}
	r, end := number(d.src, i, math.MaxInt, base)
	if end == i {
		return false
	}
	if ascii.HasPrefix(d.src[end:], ";") {
		end++
	}
	switch {
	case r == 0:
		r = utf8.RuneError
	case 0x80 <= r && r <= 0x9f: // HTML reads these numbers as windows-1252
		if mapped := charmap.Windows1252.DecodeByte(byte(r)); mapped != utf8.RuneError {
			r = mapped
		}
	}
	return d.acceptRune(r, end)
}

// commonEntities holds the entities of HTML 4, by their name and semicolon. They
// are nearly all that pages use, and html.UnescapeString allocates for each call.
var commonEntities = func() map[string]string {
	entities := map[string]string{"amp;": "&", "lt;": "<", "gt;": ">", "quot;": `"`}
	for name := range xml.HTMLEntity {
		entities[name+";"] = html.UnescapeString("&" + name + ";")
	}
	return entities
}()

// lookUpEntity returns the text that the first length bytes of a name stand for.
// The length is 0 if the name does not begin with an entity.
func lookUpEntity(name []byte) (text string, length int) {
	if text, ok := commonEntities[string(name)]; ok {
		return text, len(name)
	}
	text = html.UnescapeString("&" + string(name))
	if text[1:] == string(name) {
		return "", 0
	}
	// An entity that needs no semicolon is one character, and may match only the
	// start of the name, as "not" does in "&notit;".
	_, size := utf8.DecodeRuneInString(text)
	if rest := text[size:]; rest != "" && bytes.HasSuffix(name, []byte(rest)) {
		return text[:size], len(name) - len(rest)
	}
	return text, len(name)
}
