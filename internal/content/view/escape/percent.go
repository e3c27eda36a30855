package escape

import (
	"bytes"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
)

func percentEscape(b []byte) (string, int) {
	octet, end := number(b, 1, 2, 16)
	if end != len("%XX") {
		return "", 0
	}
	return string([]byte{byte(octet)}), end
}

func formEscape(b []byte) (string, int) {
	if b[0] == '+' {
		return " ", 1
	}
	return percentEscape(b)
}

var authorityEnds = ascii.NewSet("/?#")

// afterPassword returns the offset after a URL's user and password, or 0. Their
// escapes stay, because turning "%2F" into a slash would hide that there is a password.
func afterPassword(url []byte) int {
	scheme := ascii.Find(url, 0, "://")
	if scheme >= ascii.FindByte(url, 0, '?') {
		return 0
	}
	return bytes.LastIndexByte(url[:authorityEnds.Find(url, scheme+len("://"))], '@') + 1
}

// linkStart returns the offset in a word at which a link begins, or len(word).
func linkStart(word []byte) int {
	query := ascii.FindByte(word, 0, '?')
	hasParameter := bytes.IndexByte(word[query:], '=') >= 0
	if word[0] == '/' || hasParameter || ascii.Find(word, 0, "://") < query || bytes.Contains(word, []byte("%40")) {
		return afterPassword(word)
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
