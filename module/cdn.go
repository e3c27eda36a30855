package module

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/notice"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
)

// proxyHeaders are request headers that only a CDN or another proxy sends.
var proxyHeaders = []string{"Cf-Ray", "Cf-Connecting-Ip", "X-Amz-Cf-Id", "Fastly-Client-Ip", "Cdn-Loop", "X-Forwarded-For", "X-Forwarded-Proto"}

// noticeUntrustedCDN logs once what to configure when a proxy's headers arrive
// from a peer that is not trusted. Call it for such peers only.
func (a *App) noticeUntrustedCDN(r *http.Request) {
	for _, name := range proxyHeaders {
		if len(r.Header[name]) > 0 && a.notices.Due("untrusted proxy", notice.Once) {
			a.logger.Warn("a CDN's or proxy's headers arrived from a peer that is not trusted, so the client address and scheme that it reports "+
				"are ignored. If the peer is yours, set `trusted_proxies static <its ranges>` and `trusted_proxies_strict` in the global `servers` block",
				zap.String("header", name), zap.String("peer", r.RemoteAddr))
		}
	}
}

// noticeIgnoredVary logs once what the shared_cache mode costs behind a CDN that
// ignores Vary, and how to avoid that. Call it after setting ex.Caches.Mode.
func (a *App) noticeIgnoredVary(ex *exchange.Exchange) {
	if !ex.Caches.IgnoreVary {
		return
	}
	var cost string
	switch ex.Caches.Mode {
	case exchange.CacheAuto:
		cost = "every response is marked private, images too, and the CDN caches nothing"
	case exchange.CacheAssets:
		cost = "documents are marked private, while a refused agent can still get styles, scripts, fonts and media from the CDN"
	default:
		return
	}
	if a.notices.Due(cost, notice.Once) {
		a.logger.Warn("requests come through a CDN that ignores Vary, so " + cost + ". To cache everything for readers and nothing for agents, " +
			"add the CDN rule that `caddy odexa cdn-rule` prints, and then set `shared_cache off`")
	}
}
