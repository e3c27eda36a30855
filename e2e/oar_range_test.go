package e2e

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

// staticSites returns a gateway that has the same files under /proxy and /disk.
// Both are `handle` blocks that rewrite, which a second pass must take again.
func staticSites(t *testing.T, files map[string]string, served *atomic.Int64) *testkit.Gateway {
	t.Parallel()
	g := testkit.NewGateway(t)
	for name, content := range files {
		g.Write("www"+name, content)
	}
	origin := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		if r.Header.Get("X-Pass") != "1" || len(r.Header["X-Pass"]) > 1 {
			t.Errorf("X-Pass: %q", r.Header["X-Pass"])
		}
		kinds := map[string]string{"/a.txt": "text/plain", "/film.mp4": "video/mp4", "/blob": "application/octet-stream"}
		serveStatic(w, r, kinds[r.URL.Path], files[r.URL.Path])
	})
	return g.Serve("encode gzip\noar builtin:secrets\nhandle_path /proxy/* {\nrequest_header +X-Pass 1\nreverse_proxy " + origin.URL +
		"\n}\nhandle_path /disk/* {\nroot www\nfile_server {\nprecompressed gzip br zstd\n}\n}\nhandle {\nrespond fallback 418\n}")
}

func TestOARAnswersRangesFromDeliveredText(t *testing.T) {
	g := staticSites(t, map[string]string{"/a.txt": leakyText, "/untyped": leakyText}, new(atomic.Int64))
	at := strings.Index(leakyText, leakedToken)
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, target := range []string{"/proxy/a.txt", "/proxy/untyped", "/disk/a.txt", "/disk/untyped"} {
			get := func(headers ...string) testkit.Response { return c.Get(testkit.GPTBot, target, headers...) }
			whole := get()
			wantBody(t, target, whole, 200, cleanText)
			etag, tail := whole.Header.Get("Etag"), fmt.Sprintf("Range: bytes=%d-", at+5)
			wantBody(t, target+" start", get(fmt.Sprint("Range: bytes=0-", at+4)), 206, cleanText[:at+5])
			wantBody(t, target+" rest", get(tail), 206, cleanText[at+5:])
			wantBody(t, target+" suffix", get("Range: bytes=-20"), 206, cleanText[len(cleanText)-20:])
			wantBody(t, target+" If-Range", get(tail, "If-Range: "+etag), 206, cleanText[at+5:])
			wantBody(t, target+" stale If-Range", get(tail, `If-Range: "origin"`), 200, cleanText)
			wantBody(t, target+" dated If-Range", get(tail, "If-Range: "+originTime.Format(http.TimeFormat)), 200, cleanText)
			wantBody(t, target+" too many", get("Range: bytes=0-0"+strings.Repeat(",1-1", body.MaxRanges)), 200, cleanText)
			for _, start := range []int{len(cleanText), 1 << 20} {
				if got := get(fmt.Sprintf("Range: bytes=%d-", start)); got.Status != 416 || got.Header.Get("Content-Range") != fmt.Sprint("bytes */", len(cleanText)) {
					t.Errorf("%s past the end: %d %v", target, got.Status, got.Header)
				}
			}
			if got := joinedParts(t, get(fmt.Sprintf("Range: bytes=%d-%d,%d-", at, at+3, at+4))); got != cleanText[at:] {
				t.Errorf("%s in parts: %q", target, got)
			}
			head := c.Do(c.Request(http.MethodHead, testkit.GPTBot, target))
			for _, name := range []string{"Content-Length", "Content-Type", "Etag", "Cache-Control"} {
				if head.Status != 200 || head.Header.Get(name) != whole.Header.Get(name) {
					t.Errorf("HEAD %s: %d, %s is %q, not %q", target, head.Status, name, head.Header.Get(name), whole.Header.Get(name))
				}
			}
			wantBody(t, target+" for a visitor", c.Get(testkit.Browser, target, tail), 206, leakyText[at+5:])
		}
	}
}

func joinedParts(t *testing.T, got testkit.Response) string {
	t.Helper()
	_, params, err := mime.ParseMediaType(got.Header.Get("Content-Type"))
	if err != nil || got.Status != 206 {
		t.Fatalf("%d %v", got.Status, got.Header)
	}
	var all strings.Builder
	for parts := multipart.NewReader(strings.NewReader(got.Body), params["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return all.String()
		}
		_, _ = io.Copy(&all, part)
	}
}

func TestOARLetsBinariesSeek(t *testing.T) {
	// The middle is text with a credential: only byte 0 may decide the format.
	film := noise(1<<20) + leakyText + noise(1<<20)
	var served atomic.Int64
	g := staticSites(t, map[string]string{"/film.mp4": film, "/blob": film}, &served)
	middle := fmt.Sprintf("Range: bytes=%d-%d", 1<<20, 1<<20+len(leakyText)-1)
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, target := range []string{"/proxy/film.mp4", "/proxy/blob", "/disk/film.mp4", "/disk/blob"} {
			get := func(headers ...string) testkit.Response { return c.Get(testkit.GPTBot, target, headers...) }
			whole := get()
			wantBody(t, target, whole, 200, film)
			served.Store(0)
			wantBody(t, target+" range", get(middle, "If-Range: "+whole.Header.Get("Etag")), 206, leakyText)
			if served.Load() > 2 {
				t.Errorf("a seek in a video took %d requests", served.Load())
			}
			if got := joinedParts(t, get("Range: bytes=0-9,100-109")); got != film[:10]+film[100:110] {
				t.Errorf("%s in parts: %q", target, got)
			}
			if got := get("Range: bytes=9999999-"); got.Status != 416 {
				t.Errorf("%s past the end: %d", target, got.Status)
			}
			wantBody(t, target+" by tag", get("If-None-Match: "+whole.Header.Get("Etag")), 304, "")
			wantBody(t, target+" by date", get("If-Modified-Since: "+whole.Header.Get("Last-Modified")), 304, "")
			if head := c.Do(c.Request(http.MethodHead, testkit.GPTBot, target)); head.Header.Get("Content-Length") != fmt.Sprint(len(film)) {
				t.Errorf("HEAD %s: %v", target, head.Header)
			}
		}
	}
}

func TestOARInspectsSidecars(t *testing.T) {
	files := map[string]string{"/a.txt": leakyText, "/clean.xml.gz": compressed(t, body.Gzip, "<urlset/>"), "/a.tar.gz": compressed(t, body.Gzip, noise(5000))}
	codings := map[string]body.Coding{".gz": body.Gzip, ".br": body.Brotli, ".zst": body.Zstd}
	for extension, coding := range codings {
		files["/a.txt"+extension] = compressed(t, coding, leakyText)
	}
	c := staticSites(t, files, new(atomic.Int64)).Client(testkit.HTTP1)
	wantBody(t, "negotiated", c.Get(testkit.GPTBot, "/disk/a.txt", "Accept-Encoding: br, zstd"), 200, cleanText)
	wantBody(t, "negotiated by a visitor", c.Get(testkit.Browser, "/disk/a.txt", "Accept-Encoding: br"), 200, files["/a.txt.br"])
	for extension, coding := range codings {
		target := "/disk/a.txt" + extension
		whole := c.Get(testkit.GPTBot, target)
		if decompressed(t, coding, whole.Body) != cleanText {
			t.Errorf("%s is not redacted", target)
		}
		wantBody(t, target+" range", c.Get(testkit.GPTBot, target, "Range: bytes=5-"), 206, whole.Body[5:])
	}
	for _, name := range []string{"/clean.xml.gz", "/a.tar.gz"} {
		wantBody(t, name, c.Get(testkit.GPTBot, "/disk"+name), 200, files[name])
	}
}

func TestOARValidatorsFollowTheRules(t *testing.T) {
	g := inspecting(t, redactRule("x", "selector: {gateway.agent: [Nobody]}"), "encode gzip\noar rules.yaml",
		func(w http.ResponseWriter, r *http.Request) { serveStatic(w, r, "text/plain", leakyText) })
	c := g.Client(testkit.HTTP2)
	tags := []string{c.Get(testkit.GPTBot, "/").Header.Get("Etag")}
	for _, replacement := range []string{"[one]", "[two]"} {
		want := strings.Replace(leakyText, leakedToken, replacement, 1)
		g.Write("rules.yaml", redactRule(replacement))
		testkit.Eventually(t, "the edit", func() bool { return c.Get(testkit.GPTBot, "/").Body == want })
		got := c.Get(testkit.GPTBot, "/", "If-None-Match: "+strings.Join(tags, ", "))
		wantBody(t, "older tags", got, 200, want)
		wantBody(t, "a date", c.Get(testkit.GPTBot, "/", "If-Modified-Since: Fri, 01 Jan 2100 00:00:00 GMT"), 200, want)
		wantBody(t, "the upstream's tag", c.Get(testkit.GPTBot, "/", `If-Match: "origin"`), 412, "")
		tags = append(tags, got.Header.Get("Etag"))
		wantBody(t, "its own tag", c.Get(testkit.GPTBot, "/", "If-None-Match: "+got.Header.Get("Etag")), 304, "")
		zipped := c.Get(testkit.GPTBot, "/", "Accept-Encoding: gzip").Header.Get("Etag")
		wantBody(t, "its tag under encode", c.Get(testkit.GPTBot, "/", "Accept-Encoding: gzip", "If-None-Match: "+zipped), 304, "")
	}
}
