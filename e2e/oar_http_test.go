package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestOARUndoesCodings(t *testing.T) {
	picture := noise(300_000)
	g := inspecting(t, "", "encode gzip\noar builtin:secrets {\nmax_body 100KiB\n}", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		text := map[string]string{"/": leakyText, "/binary": picture, "/bomb": strings.Repeat("a", 8<<20)}[r.URL.Path]
		for _, coding := range query["coding"] {
			text = compressed(t, body.Coding(coding), text)
		}
		w.Header()["Content-Encoding"], w.Header()["Content-Type"] = slices.Concat(query["coding"], query["claim"]), query["type"]
		_, _ = io.WriteString(w, text)
	})
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, coding := range []string{"gzip", "deflate", "br", "zstd", "gzip&coding=br"} {
			for _, kind := range []string{"&type=text/plain", "&type=application/octet-stream", ""} {
				target := "/?coding=" + coding + kind
				wantBody(t, target, c.Get(testkit.GPTBot, target), 200, cleanText)
			}
			wantWithheld(t, "bomb", c.Get(testkit.GPTBot, "/bomb?coding="+coding), 502, "gateway/CREDENTIALS")
		}
		for _, claim := range []string{"compress", "gzip", "br"} {
			wantBody(t, claim, c.Get(testkit.GPTBot, "/?type=text/plain&claim="+claim), 200, cleanText)
		}
		wantBody(t, "compressed binary", c.Get(testkit.GPTBot, "/binary?coding=zstd"), 200, compressed(t, body.Zstd, picture))
		wantBody(t, "two types", c.Get(testkit.GPTBot, "/?type=image/png&type=text/plain"), 200, cleanText)
		got := c.Get(testkit.GPTBot, "/?coding=br&type=text/plain", "Accept-Encoding: gzip, br")
		if got.Header.Get("Content-Encoding") != "gzip" || decompressed(t, body.Gzip, got.Body) != cleanText {
			t.Errorf("the client's compression was lost: %v", got.Header)
		}
	}
}

func TestOARLeaksNothingAroundTheBody(t *testing.T) {
	g := inspecting(t, "", "oar builtin:secrets", func(w http.ResponseWriter, _ *http.Request) {
		h := w.Header()
		h.Set("Link", "</"+leakedToken+">; rel=preload")
		w.WriteHeader(http.StatusEarlyHints)
		h.Del("Link")
		for _, name := range []string{"Content-Digest", "Repr-Digest", "Digest", "Content-Md5", "Etag", "X-Amz-Checksum-Sha256"} {
			h.Set(name, "original")
		}
		h.Set("Trailer", "X-Announced")
		_, _ = io.WriteString(w, leakyText)
		h.Set("X-Announced", "original")
		h.Set(http.TrailerPrefix+"X-Late", "original")
	})
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for agent, wantHints := range map[string]bool{testkit.GPTBot: false, testkit.Browser: true} {
			hinted := false
			req := c.Request(http.MethodGet, agent, "/")
			resp, err := c.Transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
				Got1xxResponse: func(int, textproto.MIMEHeader) error { hinted = true; return nil },
			})))
			if err != nil {
				t.Fatal(err)
			}
			text, _ := io.ReadAll(resp.Body)
			resp.Body.Close()
			if all := fmt.Sprint(resp.Header, resp.Trailer, string(text)); hinted != wantHints ||
				strings.Contains(all, "original") != wantHints || strings.Contains(all, leakedToken) != wantHints {
				t.Errorf("HTTP/%d: hinted %v, %v %v", protocol, hinted, resp.Header, resp.Trailer)
			}
		}
	}
}

func TestOARInspectsEveryStatusAndMethod(t *testing.T) {
	g := inspecting(t, "", "oar builtin:secrets", func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		_, _ = fmt.Sscanf(r.URL.Path, "/%d", &status)
		if r.Header.Get("Upgrade") == "h2c" || r.Method != http.MethodGet && r.Header.Get("Range") != "" {
			t.Errorf("the upstream was sent %v", r.Header)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, leakyText)
	})
	for _, protocol := range protocols {
		c := g.Client(protocol)
		for _, status := range []int{201, 302, 404, 500} {
			wantBody(t, fmt.Sprint(status), c.Get(testkit.GPTBot, fmt.Sprint("/", status)), status, cleanText)
		}
		for _, method := range []string{"POST", "PUT", "DELETE", "OPTIONS", "QUERY"} {
			wantBody(t, method, c.Do(c.Request(method, testkit.GPTBot, "/", "Range: bytes=0-9")), 200, cleanText)
		}
		wantWithheld(t, "a part that nobody asked for", c.Get(testkit.GPTBot, "/206"), 502, "gateway/CREDENTIALS")
	}
	c := g.Client(testkit.HTTP1)
	for _, protocol := range []string{"websocket", "h2c"} {
		wantBody(t, protocol, c.Get(testkit.GPTBot, "/", "Connection: Upgrade", "Upgrade: "+protocol), 200, cleanText)
	}
	for _, target := range []string{"/", "localhost:443"} {
		req := c.Request(http.MethodConnect, testkit.GPTBot, target)
		if got, _ := g.Client(testkit.HTTP1).Try(req); got.Body != cleanText {
			t.Errorf("CONNECT %s: %d %.40q", target, got.Status, got.Body)
		}
	}
}

func TestOARCoversErrorRoutes(t *testing.T) {
	tally := oarRule("TALLY", "tool.pre_invoke", "allow", "on_fire: [increment_counter]")
	count := oarRule("COUNT", "tool.pre_invoke", "nudge", `when: fire_count_of("TALLY") == 1`, "copy: {what: second}")
	g := inspecting(t, tally+count, "oar builtin:secrets rules.yaml\nroot www\nfile_server\nbasic_auth /locked {\n}\n"+
		"handle_errors {\nrewrite /error.txt\nfile_server\n}", nil)
	g.Write("www/error.txt", leakyText)
	c := g.Client(testkit.HTTP1)
	for i := range 3 {
		got := c.Get(testkit.GPTBot, "/missing")
		wantBody(t, "an error from inside", got, 404, cleanText)
		if strings.Count(got.Header.Get("OAR-Advisory"), "second") != i%2 {
			t.Errorf("request %d was counted wrongly: %v", i, got.Header)
		}
	}
	wantBody(t, "a range of an error page", c.Get(testkit.GPTBot, "/missing", "Range: bytes=-30"), 404, cleanText)
	wantBody(t, "an error from ahead", c.Get(testkit.GPTBot, "/locked"), 401, cleanText)
	wantBody(t, "a visitor", c.Get(testkit.Browser, "/missing"), 404, leakyText)
}

func TestOARWithholdsABodyCutShort(t *testing.T) {
	g := inspecting(t, "", "oar builtin:secrets", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Length"] = r.URL.Query()["length"]
		w.Header().Set("Set-Cookie", "upstream=1")
		_, _ = io.WriteString(w, leakyText[:len(leakyText)-25])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	for _, protocol := range protocols {
		for _, target := range []string{"/", "/?length=5000"} {
			got := g.Client(protocol).Get(testkit.GPTBot, target)
			wantWithheld(t, target, got, 502, "gateway/CREDENTIALS")
			if got.Header.Get("Set-Cookie") != "" {
				t.Errorf("%s: %v", target, got.Header)
			}
		}
	}
}

func TestOARLeavesAloneWhatNoRuleReads(t *testing.T) {
	blockPDF := oarRule("NO_PDF", "tool.post_invoke", "block", "selector: {gateway.media_type: [application/pdf]}")
	g := inspecting(t, blockPDF, "oar builtin:secrets builtin:pii rules.yaml", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "upstream=1")
		w.Header().Set("X-Saw", r.Header.Get("Accept-Encoding")+r.Header.Get("Range")+r.Header.Get("If-None-Match"))
		serveStatic(w, r, r.URL.Path[1:], leakyText)
	})
	c := g.Client(testkit.HTTP1)
	got := c.Get(testkit.Browser, "/text/plain", "Accept-Encoding: br", "Range: bytes=9-", `If-None-Match: "a"`)
	wantBody(t, "text", got, 206, leakyText[9:])
	if got.Header.Get("X-Saw") != "brbytes=9-" ||
		got.Header.Get("Last-Modified") == "" || !strings.Contains(got.Header.Get("Vary"), "User-Agent") {
		t.Errorf("%v", got.Header)
	}
	wantBody(t, "a copy that is still allowed", c.Get(testkit.Browser, "/text/plain", `If-None-Match: "origin"`), 304, "")
	for _, header := range []string{"Accept: */*", "Range: bytes=0-9", "Range: bytes=0-9,10-", `If-None-Match: "origin"`} {
		got := c.Get(testkit.Browser, "/application/pdf", header)
		wantWithheld(t, header, got, 403, "NO_PDF")
		if got.Header.Get("Set-Cookie")+got.Header.Get("Etag") != "" {
			t.Errorf("the refusal has the upstream's headers: %v", got.Header)
		}
	}
}

func TestOARBehindOdexa(t *testing.T) {
	g := publisher(t)
	g.Write("rules.yaml", oarRule("NO", "tool.post_invoke", "block", "selector: {gateway.path: [/no]}"))
	origin := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) { serveStatic(w, r, "text/plain", leakyText) })
	g.Serve("reverse_proxy " + origin.URL + "\noar builtin:secrets rules.yaml\nodexa odexa.json\nencode gzip\n" +
		"handle /hidden {\nrewrite /private/x\n}")
	for _, protocol := range protocols {
		c := g.Client(protocol)
		got := c.Get(testkit.Googlebot, "/page", "Range: bytes=5-")
		wantBody(t, "permitted", got, 206, cleanText[5:])
		if !strings.HasPrefix(got.Header.Get("Odexa-Decision"), "permit") {
			t.Errorf("%v", got.Header)
		}
		wantWithheld(t, "permitted and blocked", c.Get(testkit.Googlebot, "/no"), 403, "NO")
		for _, header := range []string{"Accept: */*", "Range: bytes=5-", "Range: bytes=1-2,5-"} {
			if got := c.Get(testkit.Googlebot, "/hidden", header); got.Status != 403 || strings.Contains(got.Body, "words") {
				t.Errorf("a rewrite to a prohibited page, with %s: %d %.80q", header, got.Status, got.Body)
			}
		}
	}
}
