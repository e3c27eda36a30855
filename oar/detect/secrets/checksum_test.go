package secrets_test

import (
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/detecttest"
)

// mistype changes one character of a token, well before its checksum.
func mistype(token string) string {
	at := len(token) - 20
	return token[:at] + "Z" + token[at+1:]
}

// A right checksum lets a token be cut out of the letters around it. A wrong one
// hides no token that stands alone. Another program computed each checksum here.
func TestChecksums(t *testing.T) {
	const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	for _, test := range []struct{ kind, prefix, rest, source string }{
		{"grafana-token", "glsa_", "iNValIdinValiDinvalidinvalidinva_5b582697", "Grafana's tests"},
		{"github-token", "ghp_", base62[:30] + "4PMbyp", "zlib"},
		{"github-token", "ghr_", (base62 + base62)[:70] + "3PdKhU", "zlib"},
		{"npm-token", "npm_", base62[:30] + "4PMbyp", "zlib"},
		{"netbird-token", "nbp_", base62[:30] + "4PMbyp", "zlib"},
		{"matrix-token", "syt_", "YWxpY2U_" + base62[10:30] + "_1xk2PB", "zlib"},
	} {
		t.Run(test.prefix+" by "+test.source, func(t *testing.T) {
			token := test.prefix + test.rest
			detecttest.Check(t, all, test.kind, "abc"+found(token)+"def", found(mistype(token)), "abc"+mistype(token)+"def")
		})
	}
}

// A long prefix needs no checksum: the token is found amid letters, together with those that follow.
func TestLongPrefixInsideWords(t *testing.T) {
	for _, token := range []string{
		"glpat-" + alnum(27) + ".01." + fake.Chars(fake.Hex, 9), "polar_oat_" + alnum(43), "sb_secret_" + alnum(31),
		"packagist_ort_" + hex(68), alnum(76) + "+ASt" + alnum(6) + "==", alnum(52) + "JQQJ99" + alnum(26),
		"AGE-SECRET-KEY-1" + fake.Chars(fake.Upper, 58), alnum(3) + "8Q~" + alnum(34),
	} {
		c := detecttest.Content("abc" + token + "def")
		spans := detecttest.Spans(t, all, c)
		if len(spans) != 1 || !strings.HasPrefix(string(c.Text[spans[0].Start:spans[0].End]), token) {
			t.Errorf("%s: found %v", c.Text, spans)
		}
	}
}

// A token that must stand as a word does so after an escape that a log has kept.
func TestTokenAfterAnEscape(t *testing.T) {
	for _, token := range []string{"mat_" + alnum(30) + "_" + alnum(6), "SUAA" + fake.Chars(fake.Upper, 54), "AKIA" + fake.Chars(fake.Upper, 16)} {
		detecttest.Check(t, all, "", "\x1b[1;32m"+found(token)+"\x1b[0m", `key\u003d`+found(token), "from"+token)
	}
}
