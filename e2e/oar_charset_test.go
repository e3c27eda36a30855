package e2e

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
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

func TestOARWithholdsABodyInTwoCharsets(t *testing.T) {
	c := inspecting(t, "", "oar {\nrules builtin:secrets\n}", echoBody).Client(testkit.HTTP1)
	wide, _ := media.UTF16LE.NewEncoder().String(leakedToken) // it is ASCII
	if got := echoed(c, "Googlebot", "text/plain", cleanText+wide); got.Status != 502 {
		t.Errorf("status %d", got.Status)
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
