package escape

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

// WordEnds holds the bytes that cannot be part of a link in running text.
var WordEnds = ascii.NewSet(ascii.Whitespace + "\"'`<>")

var authorityEnds = ascii.NewSet("/?#")

func (d *Decoder) percentEscape(i int) bool {
	b, end := number(d.src, i+1, 2, 16)
	return end == i+3 && d.acceptByte(byte(b), end)
}

// inLink reports whether the percent escape at i is to be undone.
func (d *Decoder) inLink(i int) bool {
	if i >= d.wordEnd {
		start := i
		for start > d.wordEnd && !WordEnds[d.src[start-1]] {
			start--
		}
		d.wordEnd = WordEnds.Find(d.src, i)
		d.linkStart = start + linkStart(d.src[start:d.wordEnd], d.codec == Percent)
	}
	return i >= d.linkStart
}

// linkStart returns the offset in a word from which percent escapes are undone,
// which is len(word) if the word is no link. A URL's password is left as it is,
// because turning "%2F" into a slash would hide that it is a password.
func linkStart(word []byte, isLink bool) int {
	query := ascii.FindByte(word, 0, '?')
	if scheme := ascii.Find(word, 0, "://"); scheme < query {
		authority := word[:authorityEnds.Find(word, scheme+len("://"))]
		return bytes.LastIndexByte(authority, '@') + 1
	}
	hasParameter := bytes.IndexByte(word[query:], '=') >= 0
	if isLink || word[0] == '/' || hasParameter || bytes.Contains(word, []byte("%40")) {
		return 0
	}
	for colon := ascii.FindByte(word, 0, ':'); colon < len(word); colon = ascii.FindByte(word, colon+1, ':') {
		for _, scheme := range [...]string{"mailto", "tel", "sms"} {
			if colon >= len(scheme) && ascii.EqualFold(word[colon-len(scheme):colon], scheme) {
				return colon
			}
		}
	}
	return len(word)
}
