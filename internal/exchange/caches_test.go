package exchange

import (
	"net/http"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
)

func TestMarkForCaches(t *testing.T) {
	const (
		vary    = "User-Agent, Odexa-Use, Signature-Agent, Signature-Input"
		shared  = "public, max-age=60"
		private = "private, max-age=60"
	)
	agent := identity.Client{Agent: true}
	cdn := Caches{Mode: CacheAssets, IgnoreVary: true}
	for _, tc := range []struct {
		name                     string
		ex                       Exchange
		mediaType, control, vary string
	}{
		{"a visitor", Exchange{}, "text/html", shared, vary},
		{"inside encode", Exchange{Caches: Caches{Encoded: true}}, "text/html", shared, vary + ", Accept-Encoding"},
		{"an agent", Exchange{Client: agent}, "image/png", private, vary},
		{"an agent under off", Exchange{Client: agent, Caches: Caches{Mode: CacheOff}}, "text/html", private, ""},
		{"a personal response under off", Exchange{Personal: true, Caches: Caches{Mode: CacheOff}}, "text/html", private, ""},
		{"off", Exchange{Caches: Caches{Mode: CacheOff, IgnoreVary: true}}, "text/html", shared, ""},
		{"private", Exchange{Caches: Caches{Mode: CachePrivate}}, "image/png", private, ""},
		{"vary behind a CDN", Exchange{Caches: Caches{Mode: CacheVary, IgnoreVary: true}}, "text/html", shared, vary},
		{"an image behind a CDN by default", Exchange{Caches: Caches{IgnoreVary: true}}, "image/png", private, vary},
		{"an image's 304 behind a CDN by default", Exchange{Caches: Caches{IgnoreVary: true}, Target: "/a.png"}, "", private, vary},
		{"assets without a CDN", Exchange{Caches: Caches{Mode: CacheAssets}}, "text/html", shared, vary},
		{"a document behind a CDN", Exchange{Caches: cdn, Target: "/a.css"}, "text/html", private, vary},
		{"an asset behind a CDN", Exchange{Caches: cdn}, "Text/CSS; charset=utf-8", shared, vary},
		{"a restricted asset", Exchange{Caches: Caches{Mode: CacheAssets, IgnoreVary: true, Restricted: true}}, "image/png", private, vary},
		{"an asset's 304", Exchange{Caches: cdn, Target: "/a.png?v=1"}, "", shared, vary},
		{"a document's 304", Exchange{Caches: cdn, Target: "/a?x=.png"}, "", private, vary},
	} {
		h := http.Header{"Cache-Control": {shared}, "Content-Type": {tc.mediaType}}
		for range 2 {
			tc.ex.MarkForCaches(h)
			if h.Get("Cache-Control") != tc.control || h.Get("Vary") != tc.vary {
				t.Errorf("%s: got %v", tc.name, h)
			}
		}
	}
}

func TestIgnoresVary(t *testing.T) {
	for _, tc := range []struct {
		name, value string
		want        bool
	}{
		{"CF-Ray", "1-AMS", true},
		{"CDN-Loop", "cloudflare; loops=1", true},
		{"X-Amz-Cf-Id", "a", true},
		{"Via", "2.0 a.CloudFront.net (CloudFront)", true},
		{"CDN-Loop", "Fastly", false},
		{"Via", "1.1 varnish", false},
	} {
		h := http.Header{}
		h.Set(tc.name, tc.value)
		if IgnoresVary(h) != tc.want {
			t.Errorf("%s: %s: want %t", tc.name, tc.value, tc.want)
		}
	}
}

func TestParseCacheMode(t *testing.T) {
	for name, want := range map[string]CacheMode{"": CacheAuto, "auto": CacheAuto, "assets": CacheAssets, "vary": CacheVary, "private": CachePrivate, "off": CacheOff} {
		if got, err := ParseCacheMode(name); got != want || err != nil {
			t.Errorf("%q: got %d, %v", name, got, err)
		}
	}
	if _, err := ParseCacheMode("public"); err == nil {
		t.Error("an unknown mode was accepted")
	}
}
