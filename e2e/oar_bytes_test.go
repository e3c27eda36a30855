package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

// labelledFiles starts a gateway with the same files on disk, under /disk, and at
// an upstream, under /proxy. The upstream takes its headers from the query, and
// adds the bytes that it sends to sent.
func labelledFiles(t *testing.T, files map[string]string, sent *atomic.Int64) *testkit.Gateway {
	t.Parallel()
	g := testkit.NewGateway(t)
	for name, content := range files {
		g.Write("www"+name, content)
	}
	origin := testkit.Upstream(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		w.Header()["Content-Type"] = query["type"]
		w.Header()["Content-Encoding"] = query["coding"]
		http.ServeContent(countedWriter{w, sent}, r, "", originTime, strings.NewReader(files[r.URL.Path]))
	})
	return g.Serve("oar builtin:secrets {\nmax_body 1MiB\n}\nhandle_path /proxy/* {\nreverse_proxy " + origin.URL +
		"\n}\nhandle_path /disk/* {\nroot www\nfile_server\n}")
}

type countedWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countedWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// wantEveryWay checks that a GET, a range and a HEAD all describe the same bytes.
func wantEveryWay(t *testing.T, c *testkit.Client, target, want string) {
	t.Helper()
	wantBody(t, target, c.Get(testkit.GPTBot, target), 200, want)
	for _, start := range []int{0, 1, len(want) - 30} {
		wantBody(t, fmt.Sprint(target, " from ", start), c.Get(testkit.GPTBot, target, fmt.Sprintf("Range: bytes=%d-", start)), 206, want[start:])
	}
	head := c.Do(c.Request(http.MethodHead, testkit.GPTBot, target))
	if head.Status != 200 || head.Header.Get("Content-Length") != fmt.Sprint(len(want)) {
		t.Errorf("HEAD %s: %d %v", target, head.Status, head.Header)
	}
}

func TestOARReadsTextWhateverItsLabel(t *testing.T) {
	long := strings.Repeat("A line of words.\n", 5000) + leakyText
	files := map[string]string{
		"/config.ts": "export const token = \"" + leakedToken + "\";\n", "/page.png": "<!doctype html><p>" + leakyText,
		"/long.mp4": long, "/magic.pdf": "%PDF-1.7\n" + leakyText, "/magic.png": "\x89PNG\r\n\x1a\n" + long, "/magic.zip": "PK\x03\x04" + leakyText,
	}
	c := labelledFiles(t, files, new(atomic.Int64)).Client(testkit.HTTP1)
	for name, content := range files {
		want := strings.Replace(content, leakedToken, redacted, 1)
		wantEveryWay(t, c, "/disk"+name, want)
		for _, label := range []string{"video/mp2t", "image/png", "application/pdf", "font/woff2", "application/gzip", "application/grpc"} {
			wantEveryWay(t, c, "/proxy"+name+"?type="+label, want)
		}
	}
}

func TestOARReadsCompressedTextWhateverItsName(t *testing.T) {
	codings := map[string]body.Coding{
		"/prod.env.gz": body.Gzip, "/access.log.1.gz": body.Gzip, "/a.svgz": body.Gzip, "/dump": body.Gzip, "/film.mp4": body.Gzip,
		"/prod.env.zst": body.Zstd, "/backup": body.Zstd, "/prod.env.br": body.Brotli,
	}
	files := map[string]string{
		"/appended.gz": compressed(t, body.Gzip, "some words") + leakyText,
		"/huge.log.gz": compressed(t, body.Gzip, sizedText(2<<20)),
	}
	for name, coding := range codings {
		files[name] = compressed(t, coding, leakyText)
	}
	c := labelledFiles(t, files, new(atomic.Int64)).Client(testkit.HTTP1)
	for name, coding := range codings {
		for _, target := range []string{"/disk" + name, "/proxy" + name, "/proxy" + name + "?type=text/plain"} {
			whole := c.Get(testkit.GPTBot, target)
			if decompressed(t, coding, whole.Body) != cleanText {
				t.Errorf("%s is not redacted", target)
			}
			wantEveryWay(t, c, target, whole.Body)
		}
	}
	if got := c.Get(testkit.GPTBot, "/disk/appended.gz"); strings.Contains(got.Body, leakedToken) || decompressed(t, body.Gzip, got.Body) != "some words" {
		t.Errorf("text after the compressed data: %d %q", got.Status, got.Body)
	}
	wantWithheld(t, "too large", c.Get(testkit.GPTBot, "/disk/huge.log.gz", "Range: bytes=1-"), 502, "gateway/CREDENTIALS")
}

// stoppingEarly returns the gzip of a text, without the block that ends it.
func stoppingEarly(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Flush()
	return out.String()
}

func TestOARToleratesTheCodingsThatBrowsersDo(t *testing.T) {
	var raw bytes.Buffer
	deflater, _ := flate.NewWriter(&raw, flate.BestSpeed)
	_, _ = io.WriteString(deflater, leakyText)
	deflater.Close()
	zipped := compressed(t, body.Gzip, leakyText)
	c := labelledFiles(t, map[string]string{
		"/plain": leakyText, "/gzip": zipped, "/newline": zipped + "\n", "/comment": zipped + "<!-- " + leakedToken + " -->",
		"/unsummed": zipped[:len(zipped)-8], "/half": stoppingEarly("KEY=" + leakedToken[:30]), "/unfinished": stoppingEarly(leakyText + leakedToken[:30]),
		"/raw":  raw.String(),
		"/zlib": compressed(t, body.Deflate, leakyText), "/br": compressed(t, body.Brotli, leakyText),
	}, new(atomic.Int64)).Client(testkit.HTTP1)
	for _, target := range []string{
		"/plain?coding=UTF-8", "/plain?coding=none", "/plain?coding=aws-chunked", "/plain?coding=text/html", "/plain?coding=gzip",
		"/gzip?coding=x-gzip", "/gzip?coding=aws-chunked,gzip", "/newline?coding=gzip", "/comment?coding=gzip", "/unsummed?coding=gzip",
		"/unfinished?coding=gzip", "/raw?coding=deflate", "/zlib?coding=deflate",
	} {
		wantEveryWay(t, c, "/proxy"+target+"&type=text/html", cleanText)
	}
	for _, target := range []string{"/half?coding=gzip", "/unfinished?coding=", "/zlib?coding=compress", "/raw?coding=none", "/br?coding=UTF-8"} {
		wantWithheld(t, target, c.Get(testkit.GPTBot, "/proxy"+target+"&type=text/html"), 502, "gateway/CREDENTIALS")
	}
	const events = "&type=text/event-stream"
	wantBody(t, "events", c.Get(testkit.GPTBot, "/proxy/plain?coding=none"+events), 200, ":"+cleanText)
	for _, target := range []string{"/gzip?coding=", "/br?coding=none"} {
		wantBody(t, target+events, c.Get(testkit.GPTBot, "/proxy"+target+events), 200, "")
	}
	if got := c.Get(testkit.GPTBot, "/proxy/gzip?coding=x-unknown&type=text/html"); decompressed(t, body.Gzip, got.Body) != cleanText {
		t.Errorf("gzip under another name: %d %v", got.Status, got.Header)
	}
}

// realBinaries returns files that each hold a credential, which is not content.
func realBinaries(t *testing.T) map[string]string {
	payload := leakyText + noise(2<<20)
	var tarFile, zipFile, picture bytes.Buffer
	tarWriter := tar.NewWriter(&tarFile)
	headerErr := tarWriter.WriteHeader(&tar.Header{Name: "a.txt", Size: int64(len(payload))})
	_, _ = io.WriteString(tarWriter, payload)
	zipWriter := zip.NewWriter(&zipFile)
	member, _ := zipWriter.CreateHeader(&zip.FileHeader{Name: "a.txt", Method: zip.Store})
	_, _ = io.WriteString(member, payload)
	if err := errors.Join(headerErr, tarWriter.Close(), zipWriter.Close(), png.Encode(&picture, image.NewGray(image.Rect(0, 0, 9, 9)))); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"/a.tar.gz": compressed(t, body.Gzip, tarFile.String()), "/a.tar.zst": compressed(t, body.Zstd, tarFile.String()),
		"/a.zip": zipFile.String(), "/a.png": picture.String() + payload,
		"/a.pdf": "%PDF-1.4\n1 0 obj\n(" + strings.Repeat(leakyText, 500) + ")\nendobj\n%%EOF\n",
		"/a.ts":  strings.Repeat("\x47\x41\x00\x10\x00\x00\x01\xe0"+(leakedToken + strings.Repeat(" ", 180))[:180], 10_000),
	}
}

func TestOARPassesRealBinariesUnread(t *testing.T) {
	files := realBinaries(t)
	var sent atomic.Int64
	g := labelledFiles(t, files, &sent)
	c := g.Client(testkit.HTTP2)
	for name, content := range files {
		wantEveryWay(t, c, "/disk"+name, content)
		wantEveryWay(t, c, "/proxy"+name, content)

		sent.Store(0)
		wantBody(t, name+" seek", c.Get(testkit.GPTBot, "/proxy"+name+"?seek", "Range: bytes=900000-900099"), 206, content[900000:900100])
		// A zstd block is longer than the probe, so the whole is begun and broken off.
		if name != "/a.tar.zst" && sent.Load() > 100+16<<10 {
			t.Errorf("a seek in %s took %d bytes from the upstream", name, sent.Load())
		}
		for _, target := range []string{"/disk" + name, "/proxy" + name + "?seek"} {
			var entry struct{ OAR struct{ Unread string } }
			g.AccessLog(target, &entry)
			if entry.OAR.Unread != "binary" {
				t.Errorf("the log of %s says %+v", target, entry)
			}
		}
	}
}

// The upstream sends no more until the client has the first piece, and then a trailer.
func TestOARStreamsSmallBinaryMessages(t *testing.T) {
	pieces := map[string]string{
		"/application/grpc":                     "\x00\x00\x00\x00\x2a\x0a\x28" + leakedToken,
		"/application/grpc+proto":               "",
		"/application/x-git-upload-pack-result": "0008NAK\n",
		"/multipart/x-mixed-replace":            "--frame\r\nContent-Type: image/jpeg\r\n\r\n\xff\xd8\xff" + noise(500),
	}
	resume := make(chan struct{})
	c := inspecting(t, "", "oar builtin:secrets", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Path[1:])
		_, _ = io.WriteString(w, pieces[r.URL.Path])
		w.(http.Flusher).Flush()
		<-resume
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	}).Client(testkit.HTTP2)
	for target, piece := range pieces {
		resp, err := c.Transport.RoundTrip(c.Request(http.MethodGet, testkit.GPTBot, target))
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(piece))
		_, err = io.ReadFull(resp.Body, got)
		resume <- struct{}{}
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		if err != nil || string(got) != piece || resp.Trailer.Get("Grpc-Status") != "0" {
			t.Errorf("%s: %s %.40q %v, %v", target, resp.Status, got, resp.Trailer, err)
		}
	}
}

func TestOARApplyGoesByTheBytes(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	apply := func(name, content string) (stdout, stderr string) {
		got := g.Run("oar", "apply", "--rules", "builtin:secrets", "--agent", "GPTBot", g.Write(name, content))
		if !got.OK {
			t.Errorf("%s: %s", name, got.Stderr)
		}
		return got.Stdout, got.Stderr
	}
	for name, coding := range map[string]body.Coding{"prod.env.gz": body.Gzip, "prod.env.br": body.Brotli, "dump": body.Zstd} {
		if stdout, _ := apply(name, compressed(t, coding, leakyText)); decompressed(t, coding, stdout) != cleanText {
			t.Errorf("%s is not redacted", name)
		}
	}
	if stdout, _ := apply("page.png", leakyText); stdout != cleanText {
		t.Error("page.png is not redacted")
	}
	picture := realBinaries(t)["/a.png"]
	if stdout, stderr := apply("a.png", picture); stdout != picture || !strings.Contains(stderr, "unread: binary") {
		t.Errorf("a.png: %d bytes, %s", len(stdout), stderr)
	}
}
