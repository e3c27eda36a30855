package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

// manyWays answers with leakyText under the status, type and coding that the
// query names, as a file server does or else in chunks with a trailer.
func manyWays(t *testing.T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, text := r.URL.Query(), leakyText
		if coding := query.Get("coding"); coding != "" {
			w.Header().Set("Content-Encoding", coding)
			text = compressed(t, body.Coding(coding), text)
		}
		status, err := strconv.Atoi(query.Get("status"))
		if err != nil {
			serveStatic(w, r, query.Get("type"), text)
			return
		}
		w.Header()["Content-Type"], w.Header()["Trailer"] = query["type"], []string{"X-Sum"}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
		w.Header().Set("X-Sum", "1")
	}
}

func manyTargets(path string) (targets []string) {
	for _, coding := range []string{"", "gzip", "zstd"} {
		for _, kind := range []string{"", "&type=text/html", "&type=application/octet-stream"} {
			for _, status := range []string{"", "200", "404"} {
				targets = append(targets, path+"?coding="+coding+kind+"&status="+status)
			}
		}
	}
	return targets
}

func TestOARAmongOtherDirectives(t *testing.T) {
	g := publisher(t)
	half := strings.Index(leakyText, leakedToken) + 9 // inside the credential
	for name, content := range map[string]string{
		"index.html": leakyText, "error.html": `{{include "index.html"}}`, "t/a.txt": leakyText[:half], "t/b.txt": leakyText[half:],
		"t/joined.html": `{{include "t/a.txt"}}{{include "t/b.txt"}}`, "t/fetched.html": `{{httpInclude "/t/a.txt"}}{{httpInclude "/t/b.txt"}}`,
		"index.html.gz": compressed(t, body.Gzip, leakyText),
	} {
		g.Write("www/"+name, content)
	}
	g.Serve(fmt.Sprintf(`encode gzip
odexa odexa.json
oar builtin:secrets builtin:pii
root www
handle /t/* {
	templates
	file_server
}
handle /app/* {
	try_files {path} /index.html
	file_server {
		precompressed gzip
	}
}
handle /inner {
	encode zstd gzip
	respond %s
}
handle /proxy {
	reverse_proxy %s
}
handle_errors {
	rewrite /error.html
	templates
	file_server
}`, "`"+leakyText+"`", testkit.Upstream(t, manyWays(t)).URL))
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, target := range append(manyTargets("/proxy"), "/t/joined.html", "/t/fetched.html", "/t/404", "/app/deep/link", "/inner") {
			ask := func(method string, headers ...string) testkit.Response {
				return c.Do(c.Request(method, testkit.Googlebot, target, headers...))
			}
			status, partStatus, part := 200, 206, cleanText[half:]
			if strings.HasSuffix(target, "404") {
				status, partStatus, part = 404, 404, cleanText
			}
			whole, tail := ask("GET"), fmt.Sprintf("Range: bytes=%d-", half)
			wantBody(t, target, whole, status, cleanText)
			wantBody(t, target+" range", ask("GET", tail), partStatus, part)
			for _, headers := range [][]string{nil, {tail}, {"Range: bytes=99999-"}, {tail, "Accept-Encoding: gzip"}, {"If-None-Match: *", tail}} {
				get, head := ask("GET", headers...), ask("HEAD", headers...)
				for _, name := range []string{"Content-Type", "Content-Range", "Etag", "Cache-Control"} {
					if head.Status != get.Status || head.Header.Get(name) != get.Header.Get(name) {
						t.Errorf("%s %v: HEAD has %d and %s %q, GET %d and %q", target, headers, head.Status, name, head.Header.Get(name), get.Status, get.Header.Get(name))
					}
				}
			}
			zipped := ask("GET", "Accept-Encoding: gzip")
			if zipped.Header.Get("Content-Encoding") == "gzip" {
				zipped.Body = decompressed(t, body.Gzip, zipped.Body)
			}
			wantBody(t, target+" compressed", zipped, status, cleanText)
			if status == 200 {
				wantBody(t, target+" revalidated", ask("GET", tail, "If-None-Match: "+whole.Header.Get("Etag")), 304, "")
				wantBody(t, target+" resumed", ask("GET", tail, "If-Range: "+whole.Header.Get("Etag")), 206, part)
			}
		}
	}
}

// Whatever is asked, the answer under monitored rules is that of a bare proxy.
func TestOARMonitoringChangesNothing(t *testing.T) {
	noPDF := oarRule("NO_PDF", "tool.post_invoke", "block", "selector: {gateway.media_type: [application/pdf]}")
	g := inspecting(t, redactRule("x", "enforcement: monitor")+noPDF, `@alone path /alone
@beside path /beside
oar @alone builtin:secrets-everyone {
	mode monitor
}
oar @beside rules.yaml`, manyWays(t))
	c := g.Client(testkit.HTTP2)
	describe := func(method, target string, headers ...string) string {
		resp, err := c.Transport.RoundTrip(c.Request(method, testkit.Browser, target, headers...))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		resp.Header.Del("Date")
		resp.Header.Del("Vary")
		if !strings.Contains(target, "type=") {
			resp.Header.Del("Content-Type") // the server guesses one unless the head has left before the body comes
		}
		return fmt.Sprint(resp.StatusCode, resp.Header, resp.Trailer, body.ETag(text), err)
	}
	for _, query := range append(manyTargets(""), "?status=204", "?status=205&type=text/html") {
		for _, method := range []string{"GET", "HEAD", "POST"} {
			for _, header := range []string{"Accept: */*", "Range: bytes=9-", "Range: bytes=99999-", `If-None-Match: "other"`} {
				if method == "POST" && strings.HasPrefix(header, "Range") {
					continue // it means nothing there, and the enforced rule drops it
				}
				want := describe(method, "/bare"+query, header, "Accept-Encoding: gzip")
				for _, path := range []string{"/alone", "/beside"} {
					if got := describe(method, path+query, header, "Accept-Encoding: gzip"); got != want {
						t.Fatalf("%s %s with %s:\n got %s\nwant %s", method, path+query, header, got, want)
					}
				}
			}
		}
	}
	c.Get(testkit.Browser, "/beside?coding=gzip")
	if trace := fmt.Sprint(oarLog(g, "/beside?coding=gzip").OAR.Trace); !strings.Contains(trace, "REDACT:monitored_fired") {
		t.Errorf("the trace is %s", trace)
	}
}

func TestOARDeliversAStreamOfJSONLines(t *testing.T) {
	lines, left := make(chan string), make(chan bool, 1)
	stop := oarRule("STOP", "model.tool_result", "block", "when: size(pii_entities) > 0")
	g := inspecting(t, stop, "encode gzip\noar builtin:secrets rules.yaml", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		_, _ = io.WriteString(w, "{}\n")
		for {
			w.(http.Flusher).Flush()
			select {
			case line := <-lines:
				_, _ = io.WriteString(w, line)
			case <-r.Context().Done():
				left <- true
				return
			}
		}
	})
	for _, protocol := range protocols {
		stream := bufio.NewReader(openResponse(t, g.Client(protocol), "/"))
		if got, err := stream.ReadString('\n'); got != "{}\n" {
			t.Fatalf("HTTP/%d: got %q, %v", protocol, got, err)
		}
		for range 2 {
			lines <- `{"key":"` + leakedToken + "\"}\n"
			if got, err := stream.ReadString('\n'); got != `{"key":"`+redacted+"\"}\n" {
				t.Fatalf("HTTP/%d: got %q, %v", protocol, got, err)
			}
		}
		lines <- "\"jane.doe@example.org\"\n"
		if rest, err := io.ReadAll(stream); err == nil || len(rest) > 0 {
			t.Errorf("HTTP/%d: a block left %q, %v", protocol, rest, err)
		}
		<-left
	}
}

func TestOARRedactsALargeBodyThatIsAllFindings(t *testing.T) {
	const address = "jane.doe@example.org"
	forms := map[string]string{"/text/plain": "%s\n", "/text/csv": "%s\n", "/text/html": "<p>%s", "/application/x-ndjson": "%q\n"}
	page := func(path, text string) string { return strings.Repeat(fmt.Sprintf(forms[path], text), 150_000) }
	t.Parallel()
	g := testkit.NewGateway(t)
	origin := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		serveStatic(w, r, r.URL.Path[1:], page(r.URL.Path, address))
	})
	c := g.Start("odexa {\nmemory_budget 32MiB\n}", g.Site("oar builtin:secrets builtin:pii\nreverse_proxy "+origin.URL)).Client(testkit.HTTP1)
	for path := range forms {
		wantBody(t, path, c.Get(testkit.GPTBot, path), 200, page(path, redacted))
	}
}
