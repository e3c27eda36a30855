package module

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddytls"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/originguard"
)

func init() { caddy.RegisterModule(new(OriginGuard)) }

// OriginGuard admits only the requests that came through the site's CDN. A
// request must pass every check that is configured, and at least one must be.
type OriginGuard struct {
	// The CDN's address ranges. They are compared with the peer of the
	// connection, never with a forwarded address.
	RangesRaw json.RawMessage `json:"ranges,omitempty" caddy:"namespace=http.ip_sources inline_key=source"`

	// A header that the CDN adds. It reaches neither the upstream nor the logs.
	Header *SecretHeader `json:"header,omitempty"`

	// Requires a certificate that the server's TLS client authentication verified.
	ClientCertificate *ClientCertificate `json:"client_certificate,omitempty"`

	mount
	ranges caddyhttp.IPRangeSource
	secret *originguard.Secret
	logger *zap.Logger
}

// SecretHeader is a request header that only the CDN can send.
type SecretHeader struct {
	// The header's name.
	Name string `json:"name"`

	// The secret, and during a rotation a second one. {env.*} and {file.*} are
	// read when the config loads. An empty secret is an error.
	Secrets []string `json:"secrets"`
}

// ClientCertificate narrows the certificates that count as the CDN's.
type ClientCertificate struct {
	// The DNS names or common names to admit. Default: any verified certificate.
	Names []string `json:"names,omitempty"`
}

// CaddyModule returns the Caddy module information.
func (*OriginGuard) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.origin_guard", New: func() caddy.Module { return new(OriginGuard) }}
}

// Provision loads the ranges and reads the secrets.
func (g *OriginGuard) Provision(ctx caddy.Context) error {
	if g.RangesRaw == nil && g.Header == nil && g.ClientCertificate == nil {
		return errors.New("at least one of ranges, header and client_certificate is required")
	}
	g.logger = ctx.Logger()
	if err := g.attach(ctx, g); err != nil {
		return err
	}
	if g.ClientCertificate != nil && !slices.ContainsFunc(g.server.TLSConnPolicies, verifiesClients) {
		return errors.New("client_certificate would refuse everyone, because the server verifies none: " +
			"add `client_auth { trust_pool file <the CDN's CA> }` to the site's tls block")
	}
	if g.RangesRaw != nil {
		source, err := ctx.LoadModule(g, "RangesRaw")
		if err != nil {
			return fmt.Errorf("ranges: %w", err)
		}
		g.ranges = source.(caddyhttp.IPRangeSource)
	}
	if g.Header != nil {
		if err := g.readSecrets(); err != nil {
			return fmt.Errorf("header: %w", err)
		}
	}
	return nil
}

func verifiesClients(policy *caddytls.ConnectionPolicy) bool {
	auth := policy.ClientAuthentication
	return auth != nil && auth.Mode != "request" && auth.Mode != "require"
}

func (g *OriginGuard) readSecrets() (err error) {
	values := make([]string, len(g.Header.Secrets))
	for i, secret := range g.Header.Secrets {
		// The error could quote a part of a literal secret.
		if values[i], err = resolve(secret); err != nil {
			return fmt.Errorf("secret %d has a placeholder that is empty or unknown: check that its variable is set, or that its file can be read", i+1)
		}
	}
	if g.secret, err = originguard.NewSecret(g.Header.Name, values); err != nil {
		return err
	}
	return redactInLogs(g.server.Server, g.secret.Name)
}

// ServeHTTP implements caddyhttp.MiddlewareHandler. Unlike mount's, it does not
// identify the client: a request that went round the CDN is worth no lookup.
func (g *OriginGuard) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	// Only a template's include has no RequestURI, and its page was admitted.
	if isOwnRequest(r) || r.RequestURI == "" {
		return next.ServeHTTP(w, r)
	}
	vars, _ := r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any)
	admitted, _ := vars[admittedVar].([]*OriginGuard)
	if slices.Contains(admitted, g) { // the secret is gone by the time an error route runs
		return next.ServeHTTP(w, r)
	}
	if failed := g.failedCheck(r); failed != "" {
		g.refuse(w, r, failed)
		return nil
	}
	vars[admittedVar] = append(admitted, g)
	if trusted, _ := vars[caddyhttp.TrustedProxyVarKey].(bool); !trusted {
		g.app.noticeUntrustedCDN(r)
	}
	return next.ServeHTTP(w, r)
}

// admittedVar is the Caddy variable that lists the guards a request has passed.
const admittedVar = "odexa.origin_guards"

// govern guards the error routes, which a request can reach ahead of any handler.
func (g *OriginGuard) govern(w http.ResponseWriter, r *http.Request, _ *exchange.Exchange, _ bool, next caddyhttp.Handler) error {
	return g.ServeHTTP(w, r, next)
}

func (g *OriginGuard) failedCheck(r *http.Request) string {
	switch {
	case g.secret != nil && !g.secret.Take(r.Header):
		return "header"
	case g.ranges != nil && !originguard.PeerIn(r, g.ranges.GetIPRanges(r)):
		return "ranges"
	case g.ClientCertificate != nil && !originguard.HasCertificate(r, g.ClientCertificate.Names):
		return "client_certificate"
	}
	return ""
}

// refuse tells the operator which check failed, and the client only that one did.
func (g *OriginGuard) refuse(w http.ResponseWriter, r *http.Request, failed string) {
	if extra, ok := r.Context().Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
		extra.Set(zap.String("origin_guard", failed))
	}
	if g.app.notices.Due("origin_guard "+failed, time.Minute) {
		g.logger.Warn("refused a request that did not come through the CDN", zap.String("check", failed), zap.String("peer", r.RemoteAddr))
	}
	reply.NewProblem(http.StatusForbidden, "This server answers only through the site's public address.").Write(w)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*OriginGuard)(nil)
	_ caddyhttp.MiddlewareHandler = (*OriginGuard)(nil)
)
