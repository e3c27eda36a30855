package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestOARKeepsOneConnectionToItsShare(t *testing.T) {
	t.Parallel()
	g := testkit.NewGateway(t)
	g.Start("odexa {\nmemory_budget 256MiB\n}", g.Site("oar builtin:secrets\nreverse_proxy "+testkit.Upstream(t, serveSized).URL))
	greedy := g.Client(testkit.HTTP2)
	first := openResponse(t, greedy, "/6000000?length") // the others join its connection

	// Each download is larger than its HTTP/2 window, and is never read.
	statuses := make(chan int, 100)
	var downloads sync.WaitGroup
	for range cap(statuses) {
		downloads.Go(func() {
			resp, err := greedy.Transport.RoundTrip(greedy.Request(http.MethodGet, testkit.GPTBot, "/6000000?length").WithContext(t.Context()))
			if err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(func() { resp.Body.Close() })
			if resp.StatusCode != http.StatusOK && (resp.StatusCode != http.StatusServiceUnavailable || resp.Header.Get("Retry-After") == "") {
				t.Errorf("a download got %s %v", resp.Status, resp.Header)
			}
			statuses <- resp.StatusCode
		})
	}
	googlebot := g.Client(testkit.HTTP2)
	crawl := func() {
		for _, size := range []int{100_000, 3_000_000, 10_000_000} {
			wantBody(t, "Googlebot", googlebot.Get(testkit.Googlebot, fmt.Sprint("/", size)), 200, strings.Replace(sizedText(size), leakedToken, redacted, 1))
		}
	}
	crawl()
	downloads.Wait()
	crawl()
	close(statuses)
	served := 0
	for status := range statuses {
		if status == 200 {
			served++
		}
	}
	if served*6_000_000 > 256<<20/8 {
		t.Errorf("the connection holds %d downloads", served)
	}
	if _, err := io.Copy(io.Discard, first); err != nil {
		t.Errorf("the first download was cut off: %v", err)
	}
}

func TestOARDeliversTheLargestSitemapByDefault(t *testing.T) {
	const size = 64 << 20
	var sitemap strings.Builder
	sitemap.WriteString(`<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`)
	for i := 0; sitemap.Len() < size-200; i++ {
		fmt.Fprintf(&sitemap, "<url><loc>https://publisher.example/articles/%d</loc><lastmod>2024-01-02</lastmod></url>\n", i)
	}
	const end = "</urlset>"
	sitemap.WriteString(strings.Repeat(" ", size-sitemap.Len()-len(end)) + end)
	text := sitemap.String()
	zipped := compressed(t, body.Gzip, text)
	c := inspecting(t, "", "oar builtin:secrets builtin:sensitive", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sitemap.xml.gz" {
			serveStatic(w, r, "application/gzip", zipped)
			return
		}
		w.Header().Set("Content-Type", "application/xml")
		_, _ = io.WriteString(w, text)
	}).Client(testkit.HTTP1)
	wantBody(t, "plain", c.Get(testkit.Googlebot, "/sitemap.xml"), 200, text)
	wantBody(t, "gzipped", c.Get(testkit.Googlebot, "/sitemap.xml.gz"), 200, zipped)
}
