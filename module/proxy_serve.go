package module

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
)

const notForProxy = "This is a forward proxy: set HTTPS_PROXY and HTTP_PROXY to it, and trust the root at " + proxyRootPath + "."

// ServeHTTP implements caddyhttp.MiddlewareHandler. It writes its own refusals,
// which an error route would leave without their Proxy-Status.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	if session, decrypted := tunnel.SessionOf(r).(*proxySession); decrypted {
		p.serveDecrypted(w, r, session)
		return nil
	}
	if asksForRoot(r) {
		p.authority.serveRoot(w)
		return nil
	}
	if r.Method != http.MethodConnect && !r.URL.IsAbs() {
		outbound.BadRequest.Refuse(w, http.StatusBadRequest, notForProxy)
		return nil
	}
	crawler, denial := p.admit(r)
	origin, err := outbound.ParseOrigin(r.Host)
	switch {
	case denial != nil:
		denial.write(w)
	case err != nil:
		outbound.BadRequest.Refuse(w, http.StatusBadRequest, "The destination is not a host name or address with an optional port.")
	case r.Method == http.MethodConnect:
		p.openTunnel(w, &proxySession{connect: r, origin: origin, proxy: p, crawler: crawler})
	case r.URL.Scheme == "https": // some clients leave TLS to their proxy
		p.fetch(w, r, crawler, origin)
	case r.URL.Scheme == "http":
		redirectToHTTPS(w, r)
	default:
		outbound.BadRequest.Refuse(w, http.StatusBadRequest, "This proxy fetches only https URLs.")
	}
	return nil
}

// redirectToHTTPS answers a plain request, for which no policy can speak (Odexa §3.1).
func redirectToHTTPS(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", outbound.Upgraded(r.Host, r.URL.RequestURI()))
	outbound.InternalResponse.Refuse(w, http.StatusPermanentRedirect, "This proxy fetches only over HTTPS.")
}

// asksForRoot allows for a client that has HTTP_PROXY set already, and so asks
// the proxy for the proxy's own URL.
func asksForRoot(r *http.Request) bool {
	if r.URL.Path != proxyRootPath || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return !r.URL.IsAbs() || isTCP && r.URL.Scheme == "http" && strings.HasSuffix(local.String(), ":"+r.URL.Port())
}

func (p *Proxy) openTunnel(w http.ResponseWriter, session *proxySession) {
	if err := p.door.Open(w, session.origin.Host, session); err != nil {
		p.logger.Error("a handler ahead of the proxy keeps it from taking over the connection", zap.Error(err))
		outbound.InternalError.Refuse(w, http.StatusBadGateway, "The tunnel could not be opened.")
	}
}

func (p *Proxy) serveDecrypted(w http.ResponseWriter, r *http.Request, session *proxySession) {
	_, crawler := session.current()
	origin, err := outbound.ParseOrigin(r.Host)
	switch {
	case crawler == nil:
		w.Header().Set("Connection", "close")
		outbound.Denied.Refuse(w, http.StatusForbidden, "The proxy's configuration has changed, and no longer admits this tunnel.")
	case r.Method == http.MethodConnect:
		outbound.Denied.Refuse(w, http.StatusBadRequest, "A tunnel cannot hold another.")
	case r.TLS == nil && origin.Host == session.origin.Host:
		redirectToHTTPS(w, r)
	case err != nil || origin.URL != session.origin.URL:
		outbound.Denied.Refuse(w, http.StatusMisdirectedRequest, "The Host is not the destination of the CONNECT.")
	default:
		p.fetch(w, r, crawler, origin)
	}
}

// fetch gives a request its verdict, its filters, its ledger line and its answer.
func (p *Proxy) fetch(w http.ResponseWriter, r *http.Request, crawler *outbound.Crawler, origin outbound.Origin) {
	ex := beginProxied(r, origin)
	if ex.Target[0] != '/' {
		outbound.BadRequest.Refuse(w, http.StatusBadRequest, "The request target is not a path on this origin.")
		return
	}
	fetch := p.checker.Judge(r, crawler, origin, ex.Target)
	ex.Client, ex.Verdict, ex.Monitored = fetch.Client, fetch.Verdict, p.checker.Monitor
	p.site.server.addLogField(r, "odexa", verdictReport{ex})
	p.explain(r, fetch, origin)
	defer p.site.app.observer.verdict(ex)

	err := fetch.Serve(w, r, func(inner outbound.Handler) outbound.Handler { return p.filter(r, inner) })
	ex.Verdict = fetch.Verdict
	if err != nil && r.Context().Err() == nil && p.site.app.notices.Due("fetch "+origin.URL, time.Minute) {
		p.logger.Error("could not complete a fetch", zap.String("origin", origin.URL), zap.Error(err))
	}
}

// beginProxied makes the state that the `oar` handlers will find. Unlike a
// site's, it takes nothing about the client from the request's headers.
func beginProxied(r *http.Request, origin outbound.Origin) *exchange.Exchange {
	ctx := r.Context()
	original, _ := ctx.Value(caddyhttp.OriginalRequestCtxKey).(http.Request)
	state := &request{Exchange: exchange.Exchange{Method: r.Method, URL: original.URL, Target: rawTarget(&original, r.Host)}}
	if state.Target == "" || state.Target[0] == '?' { // an absolute URL without a path
		state.Target = "/" + state.Target
	}
	state.UseOrigin(origin.URL)
	if peer, err := netip.ParseAddrPort(original.RemoteAddr); err == nil {
		state.Addr = peer.Addr().Unmap()
	}
	caddyhttp.SetVar(ctx, requestVar, state)
	ctx.Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Map(verdictReport{&state.Exchange}.placeholder)
	return &state.Exchange
}

// explain logs why an origin is closed, and in monitor mode each fetch that a crawl would lose.
func (p *Proxy) explain(r *http.Request, fetch *outbound.Fetch, origin outbound.Origin) {
	v := &fetch.Verdict
	if v.Cause != nil && r.Context().Err() == nil && p.site.app.notices.Due("origin "+origin.URL, time.Minute) {
		p.logger.Warn("an origin has nothing in force to go by",
			zap.String("origin", origin.URL), zap.String("outcome", string(v.Outcome)), zap.Error(v.Cause))
	}
	if v.Refused() && p.checker.Monitor {
		p.logger.Info("would refuse", zap.String("url", fetch.URL()), zap.String("crawler", fetch.Client.Name),
			zap.String("outcome", string(v.Outcome)), zap.Int("refusal", v.Status), zap.String("detail", v.Detail))
	}
}
