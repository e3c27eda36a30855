package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

// wantRedacted checks that an agent gets a body with exactly the parts in «…» redacted.
func wantRedacted(t *testing.T, c *testkit.Client, mediaType, marked string) {
	t.Helper()
	body := strings.NewReplacer("«", "", "»", "").Replace(marked)
	want := regexp.MustCompile("«.*?»").ReplaceAllLiteralString(marked, redacted)
	wantBody(t, mediaType, getEcho(c, "/", mediaType, body), http.StatusOK, want)
}

func TestSensitivePack(t *testing.T) {
	card, testCard := fake.Card(), fake.Card()
	page := strings.NewReplacer("CARD", card, "TEST", testCard, "IBAN", fake.IBAN())
	// A site's settings for one pack neither empty nor widen the other.
	for _, test := range []struct{ name, oar, marked string }{
		{"alone", "oar builtin:sensitive", "info@shop.example, +44 20 7946 0958, IBAN, «CARD», «219-09-9999»"},
		{"beside pii", "oar builtin:sensitive builtin:pii", "«info@shop.example», «+44 20 7946 0958», «IBAN», «CARD», «219-09-9999»"},
		{"own pii", "oar builtin:sensitive {\n detector pii pii {\n types email ip\n}\n}", "info@shop.example, 203.0.113.7, «CARD»"},
		{"allowed card", "oar builtin:sensitive {\n detector sensitive sensitive {\n allow " + testCard + "\n}\n}", "info@shop.example, TEST, «CARD»"},
		{
			"allowed contacts", "oar builtin:pii {\n detector pii pii {\n allow Shop.example a@b.org\n allow `020 7946 0958`\n}\n}",
			"info@shop.example, A@B.org, «c@b.org», +44 20 7946 0958, «+44 20 7946 0959»",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantRedacted(t, inspecting(t, "", test.oar, echoQuery).Client(testkit.HTTP1), "text/plain", page.Replace(test.marked))
		})
	}
}

// Each table is served once with a column of passwords and once with a column of SSNs.
func TestColumnsKeepTheirLabels(t *testing.T) {
	c := inspecting(t, "", "oar builtin:secrets builtin:sensitive", echoQuery).Client(testkit.HTTP1)
	const (
		markdown  = "| Note | HEAD | Other |\n|---|---|---|\n| a \\| b | «VALUE» | OTHER |\n| short |\n| c | «VALUE» |\n| d | «VALUE» | OTHER |\n"
		delimited = "note,HEAD,other\n\"a\n\nb, c\",«VALUE»,OTHER\nshort\nd,«VALUE»\ne,«VALUE»,OTHER\n"
		headings  = "<table><tr><th>Note<th>HEAD<th>Other"
	)
	inJSON := func(text string) string {
		quoted, _ := json.Marshal(text)
		return `{"report":` + string(quoted) + `,"next":"OTHER"}`
	}
	for _, table := range []struct{ mediaType, body string }{
		{"text/markdown", markdown},
		{"text/plain", delimited},
		{"text/plain", strings.ReplaceAll(delimited, ",", "\t")},
		{"text/csv", delimited},
		{"text/html", "<h1>Staff</h1><pre>" + markdown + "</pre><p>OTHER</p>"},
		{"text/html", "<h1>Staff</h1><pre>" + delimited + "</pre><p>OTHER</p>"},
		{"application/json", inJSON(markdown)},
		{"application/json", inJSON(delimited)},
		{"text/html", headings + "<tr><td rowspan=2>a<td>«VALUE»<td>OTHER<tr><td>«VALUE»<td>OTHER<tr><td>short<tr><td>b<td>«VALUE»</table>"},
		{"text/html", headings + "<tr><td colspan=2>a<td>OTHER<tr><td><table><tr><td>b<td>OTHER</table><td>«VALUE»<td>OTHER</table>"},
		{"text/html", headings + "<tr><td>a<td><table><tr><td>«VALUE»</table><td>OTHER</table>"},
		{"text/html", "<table><tr><th rowspan=2>Note<th colspan=2>Details<tr><th>Other<th>HEAD<tr><td>OTHER<td>OTHER<td>«VALUE»</table>"},
		{"text/csv", "other,HEAD\nOTHER,«VALUE»\nOTHER,«VALUE»\n"},
	} {
		for _, column := range []*strings.Replacer{
			strings.NewReplacer("HEAD", "Password", "VALUE", "sunshine", "OTHER", "Edinburgh"),
			strings.NewReplacer("HEAD", "SSN", "VALUE", "219099999", "OTHER", "219099998"),
		} {
			wantRedacted(t, c, table.mediaType, column.Replace(table.body))
		}
	}
}

// recordingService reports each occurrence of a word as a span, and passes on the text that it was sent.
func recordingService(t *testing.T, word string) (url string, sent <-chan string) {
	texts := make(chan string, 8)
	service := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		texts <- request.Text
		span := ""
		if before, _, found := strings.Cut(request.Text, word); found {
			start := utf8.RuneCountInString(before)
			span = fmt.Sprintf(`{"start":%d,"end":%d,"type":"word"}`, start, start+utf8.RuneCountInString(word))
		}
		_, _ = io.WriteString(w, `{"spans":[`+span+`]}`)
	})
	return service.URL, texts
}

func TestRemoteDetectorIsSentNoCredentials(t *testing.T) {
	token := fake.GitHubToken()
	stars := strings.Repeat("*", len(token))
	const own = "detector secrets patterns {\n regexp clé-[0-9]+\n profile secrets\n}\n"
	scannerURL, _ := recordingService(t, "clé-1234")
	for _, test := range []struct{ name, detectors, options, sent, marked string }{
		{"default", "", "", stars + " clé-1234", "«TOKEN» clé-1234 «Zoë»"},
		{"unmasked", own, "unmasked", token + " clé-1234", "TOKEN «clé-1234» «Zoë»"},
		{"narrowed", "detector secrets secrets {\n except github-token\n}\n", "", stars + " clé-1234", "TOKEN clé-1234 «Zoë»"},
		{"own patterns", own, "", stars + " ********", "TOKEN «clé-1234» «Zoë»"},
		{"own scanner", "detector secrets remote {\n url " + scannerURL + "\n}\n", "", stars + " ********", "«TOKEN» «clé-1234» «Zoë»"},
	} {
		t.Run(test.name, func(t *testing.T) {
			url, sent := recordingService(t, "Zoë")
			oar := fmt.Sprintf("oar builtin:secrets builtin:pii {\n%s detector pii remote {\n url %s\n profiles pii\n %s\n}\n}", test.detectors, url, test.options)
			c := inspecting(t, "", oar, echoQuery).Client(testkit.HTTP1)
			wantRedacted(t, c, "text/plain; charset=utf-8", strings.Replace(test.marked, "TOKEN", token, 1))
			select {
			case got := <-sent:
				if want := test.sent + " Zoë"; got != want {
					t.Errorf("the service was sent %q, want %q", got, want)
				}
			default:
				t.Error("the service was not asked")
			}
		})
	}
}
