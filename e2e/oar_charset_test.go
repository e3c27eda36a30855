package e2e

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

func TestOARRedactsWhateverTheCharsetLabelSays(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:secrets\n}", echoBody).Client(testkit.HTTP1)
	for _, tt := range []struct {
		text     string
		encoding encoding.Encoding
	}{
		{"<p>caf\xe9 \x93\xfa\x96\x7b token " + leakedToken, encoding.Nop},
		{"<p>café 日本 token " + leakedToken, encoding.Nop},
		{"<p>café token " + leakedToken, media.UTF16LE},
		{"\uFEFF<p>café token " + leakedToken, media.UTF16BE},
	} {
		// Each of these encodings has every character of its text.
		sent, _ := tt.encoding.NewEncoder().String(tt.text)
		want, _ := tt.encoding.NewEncoder().String(strings.Replace(tt.text, leakedToken, redacted, 1))
		for _, label := range []string{"latin-1", "cp932", "uft-8", "utf-8", "utf-16", "iso-2022-kr"} {
			for _, mediaType := range []string{"text/html", "text/plain"} {
				contentType := mediaType + url.PathEscape(";charset="+label)
				wantBody(t, contentType, echoed(c, "Googlebot", contentType, sent), 200, want)
			}
		}
	}
}

func TestOARRedactsABodyInTwoCharsets(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:secrets\n}", echoBody).Client(testkit.HTTP1)
	body := func(token string) string {
		wide, _ := media.UTF16LE.NewEncoder().String("key " + token + "\r\n") // it is ASCII
		return cleanText + wide + "and " + token
	}
	wantBody(t, "both parts", echoed(c, "Googlebot", "text/plain", body(leakedToken)), 200, body(redacted))
}

// In each text, the byte before the number is an ASCII letter or pairs with one.
func TestOARFindsANumberBesideADoubleByteCharacter(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:secrets builtin:sensitive\n}", echoBody).Client(testkit.HTTP1)
	for text, enc := range map[string]encoding.Encoding{
		"<p>番号：%です。":    japanese.ShiftJIS,
		"<p>値は%です":      japanese.ISO2022JP,
		"<p>密碼是%。":      traditionalchinese.Big5,
		"<p>key “%” ok": charmap.Windows1252,
	} {
		around, _ := enc.NewEncoder().String(text) // the charset has every character of its text
		for _, secret := range []string{leakedToken, fake.AWSAccessKey(), fake.Card()} {
			for _, label := range []string{"", "cp932", "uft-8", "utf-8", "iso-8859-1", "shift_jis", "gbk"} {
				contentType := "text/html" + url.PathEscape(";charset="+label)
				got := echoed(c, "Googlebot", contentType, strings.Replace(around, "%", secret, 1))
				wantBody(t, text+" as "+label, got, 200, strings.Replace(around, "%", redacted, 1))
			}
		}
	}
}

func TestOARLimitsFindingsByTheSizeOfTheBody(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:pii\n}", echoBody).Client(testkit.HTTP1)
	// At 10 bytes each, 200,000 findings are 100,000 and one in every 20 bytes.
	const line, most = "a@acme.io\n", 200_000
	wantBody(t, "at the limit", echoed(c, "Googlebot", "text/plain", strings.Repeat(line, most)), 200, strings.Repeat(redacted+"\n", most))
	if got := echoed(c, "Googlebot", "text/plain", strings.Repeat(line, most+1)); got.Status != 502 {
		t.Errorf("past the limit: status %d", got.Status)
	}
}

func TestOARRedactsALabelledColumnInAnyTable(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:secrets\n}", echoBody).Client(testkit.HTTP1)
	const password = "sunshine42"
	const headings = "<table><tr><th>Team</th><th>User</th><th>Password</th></tr>"
	for _, tt := range []struct{ mediaType, text string }{
		{"text/html", headings + "<tr><td rowspan=2>operations<td>margaret<td>%<tr><td>jonathan<td>%</table>"},
		{"text/html", headings + "<tr><td colspan=2>operations<td>%<tr><td>finance<tr><td>finance<td>jonathan<td>%</table>"},
		{"text/html", headings + "<tr><td><table><tr><td>north<td>southern<td>western</table><td>margaret<td>%</table>"},
		{"application/xhtml+xml", headings + `<tr><td colspan="2">operations</td><td>%</td></tr></table>`},
		{"text/csv", "team,user,password\r\n\"night\r\nshift, late\",margaret,%\r\nfinance\r\nfinance,jonathan,%\r\n"},
	} {
		got := echoed(c, "Googlebot", tt.mediaType, strings.ReplaceAll(tt.text, "%", password))
		wantBody(t, tt.text, got, 200, strings.ReplaceAll(tt.text, "%", redacted))
	}
}
