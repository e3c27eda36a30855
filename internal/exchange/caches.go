package exchange

import (
	"fmt"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// CacheMode says how visitors' responses are kept from agents by a shared cache.
type CacheMode uint8

// The values of the shared_cache option.
const (
	CacheAuto CacheMode = iota
	CacheVary
	CachePrivate
	CacheOff
)

// ParseCacheMode reads the shared_cache option. Empty means auto.
func ParseCacheMode(name string) (CacheMode, error) {
	if i := slices.Index([]string{"", "auto", "vary", "private", "off"}, name); i >= 0 {
		return CacheMode(max(i-1, 0)), nil
	}
	return 0, fmt.Errorf("shared_cache is auto, vary, private or off, not %q", name)
}

// Caches describes the shared caches that a response may pass through.
type Caches struct {
	Mode CacheMode
	// IgnoreVary is set when a visitor's request came through a CDN that ignores Vary.
	IgnoreVary bool
	// Restricted is set when the policy treats the URL more strictly than "/".
	Restricted bool
	// Encoded is set when a handler outside ours may compress the response. It
	// would name Accept-Encoding on a Vary line of its own, and hide ours from a
	// cache that reads only the last.
	Encoded bool
}

// IgnoresVary reports whether a request bears the marks of Cloudflare or
// CloudFront. A client that forges them only makes its own response private.
func IgnoresVary(request http.Header) bool {
	for _, name := range [...]string{"Cf-Ray", "Cf-Connecting-Ip", "X-Amz-Cf-Id"} {
		if len(request[name]) > 0 {
			return true
		}
	}
	return mentions(request["Via"], "cloudfront") || mentions(request["Cdn-Loop"], "cloudflare")
}

func mentions(lines []string, word string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), word) })
}

// MarkForCaches keeps a shared cache from handing this response to a client
// that would have got another. Call it just before the headers are written;
// calling it again changes nothing.
func (e *Exchange) MarkForCaches(h http.Header) {
	mode := e.Caches.Mode
	switch {
	case mode == CacheOff || mode == CachePrivate:
	case e.Caches.Encoded:
		reply.Vary(h, reply.ClientHeaders+", Accept-Encoding")
	default:
		reply.Vary(h, reply.ClientHeaders)
	}
	if e.Client.Agent || e.Personal || mode == CachePrivate ||
		mode == CacheAuto && e.Caches.IgnoreVary && (e.Caches.Restricted || !e.isAsset(h)) {
		reply.Private(h)
	}
}

// isAsset reports whether a response is a style, script, font or media file. A
// 304 has no type, so it goes by the name.
func (e *Exchange) isAsset(h http.Header) bool {
	mediaType := h.Get("Content-Type")
	if mediaType == "" {
		name, _, _ := strings.Cut(e.Target, "?")
		mediaType = mime.TypeByExtension(path.Ext(name))
	}
	return slices.ContainsFunc(assetTypes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(mediaType), prefix) })
}

var assetTypes = []string{
	"image/", "audio/", "video/", "font/", "text/css", "text/javascript", "application/javascript", "application/x-javascript",
	"application/wasm", "application/font-", "application/x-font-", "application/vnd.ms-fontobject",
}
