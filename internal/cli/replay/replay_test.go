package replay

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

var judge = &survey.Judge{Gate: new(gate.Gate), Policy: policies.Site("").Parse(), Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}

func combined(method, target, userAgent string) string {
	return fmt.Sprintf(`203.0.113.7 - - [10/Oct/1990:13:55:36 +0000] %q 200 2326 "https://search.example/?q=a" %q`+"\n", method+" "+target+" HTTP/1.1", userAgent)
}

// caddy is an entry as Caddy writes it for a browser's request over TLS.
func caddy(method, target, userAgent string) string {
	return fmt.Sprintf(`{"level":"info","ts":1767225600.1234567,"logger":"http.log.access.log0","msg":"handled request","request":{"remote_ip":"203.0.113.7",`+
		`"remote_port":"41342","client_ip":"203.0.113.7","proto":"HTTP/2.0","method":%q,"host":"publisher.example","uri":%q,"headers":{`+
		`"Accept":["text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"],"Sec-Ch-Ua":["\"Chromium\";v=\"141\""],"User-Agent":[%q],`+
		`"Accept-Encoding":["gzip, deflate, br"],"Accept-Language":["en-GB,en;q=0.9"]},"tls":{"resumed":false,"version":772,"cipher_suite":4865,`+
		`"proto":"h2","server_name":"publisher.example"}},"bytes_read":0,"user_id":"","duration":0.000929675,"size":10900,"status":200,`+
		`"resp_headers":{"Server":["Caddy"],"Content-Encoding":["gzip"],"Content-Type":["text/html; charset=utf-8"],"Vary":["Accept-Encoding"]}}`+"\n",
		method, target, userAgent)
}

var formats = map[string]func(method, target, userAgent string) string{"caddy": caddy, "combined": combined}

func replay(tb testing.TB, log string) Report {
	tb.Helper()
	r := New(judge, registry.Builtin(), "")
	if err := r.Read("log", strings.NewReader(log)); err != nil {
		tb.Fatal(err)
	}
	return r.Report()
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestReport(t *testing.T) {
	want := Report{
		Requests: 8, Visitors: 2, Refused: 4,
		Agents: []*Agent{{"GPTBot", registry.Training, 3, 1, 2, 0}, {"Googlebot", registry.Search, 3, 1, 1, 1}},
		Refusals: []*Group{
			{Cause{"GPTBot", "prohibit", 403, "/guides/", ""}, 2, []string{"/guides/a", "/guides/b?c"}},
			{Cause{"Googlebot", "invalid_request", 405, "/", ""}, 1, []string{"/a?b/c"}},
		},
		RejectedURLs: []*Group{{Cause{"", "invalid_request", 400, "",
			"The path has a backslash, or an encoded slash, percent sign or control character, which could change the resource that it names."}, 1, []string{"/a%2Fb"}}},
	}
	for name, format := range formats {
		log := format("GET", "/guides/a", testkit.GPTBot) + format("HEAD", "https://publisher.example/guides/b?c", `"quoted" \ GPTBot/1`) +
			format("GET", "/robots.txt", testkit.GPTBot) + format("GET", "/a", testkit.Googlebot) + format("PUT", "/a?b/c", testkit.Googlebot) +
			format("GET", "/a%2Fb", testkit.Googlebot) + format("POST", "/private/a%20b", testkit.Browser) + format("GET", `/" "GPTBot/1`, "")
		for form, text := range map[string]string{
			"plain": log, "no last newline": strings.TrimSpace(log), "CR": strings.ReplaceAll(log, "\n", "\r"),
			"BOM, CRLF and blank lines": "\uFEFF" + strings.ReplaceAll(log, "\n", "\r\n\r\n"), "gzip in two parts": gzipped(log[:99]) + gzipped(log[99:]),
		} {
			if got := replay(t, text); !reflect.DeepEqual(got, want) {
				printed, _ := json.Marshal(got)
				t.Errorf("%s, %s: got %s", name, form, printed)
			}
		}
	}
}

func TestLines(t *testing.T) {
	inJSON, inCombined := caddy("GET", "/a", "GPTBot"), combined("GET", "/a", "GPTBot")
	for _, c := range []struct{ line, want string }{
		{"publisher.example:443 " + inCombined, "refused"},
		{"other.example:443 " + combined("HEAD", "/", "-"), "other host"},
		{strings.Replace(inCombined, "- - [", "- A User [", 1), "refused"},
		{strings.TrimSpace(inCombined) + ` "203.0.113.9" 0.1`, "refused"},
		{strings.Replace(inCombined, "GET /a HTTP/1.1", `\x16\x03\x01`, 1), "other entry"},
		{strings.Split(inCombined, ` "https`)[0], "no User-Agent"},
		{inCombined[:len(inCombined)-3], "neither"},
		{"2026/01/01 00:00:00.000\tINFO\thttp.log.access\thandled request\t" + `{"request": {"method": "GET", "uri": "/a", "headers": {"user-agent": ["GPTBot"]}}}`, "refused"},
		{strings.Replace(inJSON, `"GPTBot"`, `"tool","GPT\u0042ot"`, 1), "refused"},
		{strings.Replace(inJSON, `["GPTBot"]`, `["tool"],"Odexa-Use":["actions=(retrieve), purposes=(model_training)"]`, 1), "refused"},
		{strings.Replace(inJSON, `"host":"publisher.example"`, `"host":"other.example"`, 1), "other host"},
		{strings.Replace(inJSON, "log.access", "log.error", 1), "other entry"},
		{`{"level":"info","msg":"serving"}`, "other entry"},
		{strings.Replace(inJSON, `"headers"`, `"gone"`, 1), "filter"},
		{inJSON[:len(inJSON)-2], "cut short"},
		{strings.TrimSpace(inJSON) + inJSON, "not one JSON object"},
		{"\xff\xfe{\x00}\x00", "UTF-16"},
		{inJSON[:len(inJSON)-2] + strings.Repeat(" ", maxLine-len(inJSON)+1) + "}", "refused"},
		{inJSON[:len(inJSON)-2] + strings.Repeat(" ", maxLine-len(inJSON)+2) + "}", "longer than"},
	} {
		r := replay(t, "\n"+c.line+"\n"+caddy("GET", "/", testkit.Browser))
		got := strings.Repeat("refused", r.Refused) + strings.Repeat("other host", r.OtherHosts) + strings.Repeat("other entry", r.OtherEntries) +
			strings.TrimPrefix(r.FirstMalformed, "log, line 2")
		if !strings.Contains(got, c.want) || strings.Contains(got, "line") || r.Visitors != 1 {
			t.Errorf("%.200s: got %q and %d visitors, want %q", c.line, got, r.Visitors, c.want)
		}
	}
}

func TestCutGzipIsAnError(t *testing.T) {
	whole := gzipped(strings.Repeat(combined("GET", "/", "a"), 100))
	if err := New(judge, registry.Builtin(), "").Read("a.gz", strings.NewReader(whole[:len(whole)-9])); err == nil || !strings.Contains(err.Error(), "a.gz") {
		t.Errorf("got %v", err)
	}
}

func TestGroupsAreBounded(t *testing.T) {
	r := New(judge, registry.Builtin(), "")
	for n := range maxGroups + 1 {
		if err := r.judgeLine([]byte(combined("GET", fmt.Sprintf("/%d/a", n), fmt.Sprint("GPTBot/", n)))); err != nil {
			t.Fatal(err)
		}
	}
	got := r.Report()
	if rest := got.Refusals[0]; got.Refused != 10_001 || len(got.Refusals) != 10_001 || rest.Directory != others || fmt.Sprint(rest.Examples) != "[/10000/a]" {
		t.Errorf("%d refused in %d groups, the first %+v", got.Refused, len(got.Refusals), rest)
	}
}

func TestOrdinaryURLsThatAreRejectedAreCounted(t *testing.T) {
	strict := *judge
	strict.Gate = &gate.Gate{UnsupportedURLs: gate.URLsRefuse}
	r := New(&strict, registry.Builtin(), "")
	if err := r.Read("log", strings.NewReader(combined("GET", "/a%20b", "Googlebot")+combined("GET", "/a%2Fb", "Googlebot"))); err != nil {
		t.Fatal(err)
	}
	if got := r.Report(); got.Agents[0].RejectedURLs != 2 || got.OrdinaryRejected != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAgentsAreBounded(t *testing.T) {
	all := newTally()
	for n := 1; n <= 501; n++ {
		if got := all.agent(fmt.Sprint(n)).Name; (got == others) != (n == 501) {
			t.Errorf("agent %d is counted as %s", n, got)
		}
	}
}

func TestExamplesAreBounded(t *testing.T) {
	longest, log := "/"+strings.Repeat("a", 199), ""
	for _, target := range []string{longest, "/b" + longest[1:], "/c", "/d"} {
		log += combined("GET", target, "GPTBot")
	}
	if got := replay(t, log).Refusals[0]; got.Requests != 4 || !reflect.DeepEqual(got.Examples, []string{longest, "/b" + longest[2:], "/c"}) {
		t.Errorf("got %+v", got)
	}
}

// FuzzLine checks that no line upsets a replay, and that whatever a client
// sends is read back from its entry.
func FuzzLine(f *testing.F) {
	f.Add(caddy("GET", "/a", "GPTBot"), `a"\`)
	f.Add("h:1 "+combined("GET", "/a", "GPTBot"), `"}],"uri":"/`)
	f.Fuzz(func(t *testing.T, line, text string) {
		_ = New(judge, registry.Builtin(), anyHost).judgeLine([]byte(line))
		text = "/" + strings.ToValidUTF8(text, "")
		written, _ := json.Marshal(map[string]any{"a": []any{text, map[string]string{text: text}},
			"request": map[string]any{"method": "GET", "uri": text, "headers": map[string][]string{"Referer": {text}, "User-Agent": {text}}}})
		for _, line := range []string{string(written), combined("GET", text, text)} {
			e, err := parseEntry([]byte(strings.TrimSpace(line)))
			if err != nil || e.target != text || e.header.Get("User-Agent") != text {
				t.Errorf("%s: got %+v, %v", line, e, err)
			}
		}
	})
}

// BenchmarkRead replays logs in which half of the requests are agents', and one in ten has a new User-Agent.
func BenchmarkRead(b *testing.B) {
	const lines = 50_000
	for name, format := range formats {
		random := rand.New(rand.NewPCG(1, 2))
		var log strings.Builder
		for n := range lines {
			userAgent := []string{testkit.Browser, testkit.Browser, testkit.GPTBot, testkit.Googlebot}[random.IntN(4)]
			if n%10 == 0 {
				userAgent += fmt.Sprint(" Build/", n)
			}
			log.WriteString(format("GET", fmt.Sprintf("/section-%d/2026/a-long-title-%d?page=2", random.IntN(50), n), userAgent))
		}
		for name, text := range map[string]string{name: log.String(), name + "-gzip": gzipped(log.String())} {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					if got := replay(b, text); got.Requests != lines {
						b.Fatal(got.FirstMalformed)
					}
				}
				b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
			})
		}
	}
}
