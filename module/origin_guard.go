package module

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddytls"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/caddyhost"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/observe"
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

	server  *caddyhost.Server
	mount   *caddyhost.Mount
	advisor observe.Advisor
	guard   originguard.Guard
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
	app, server, err := loadApp(ctx)
	if err != nil {
		return err
	}
	g.server = server
	g.mount = server.Mount(g)
	g.advisor = app.advisorFor(ctx)
	if g.ClientCertificate != nil {
		if !slices.ContainsFunc(g.server.TLSConnPolicies, verifiesClients) {
			return errors.New("client_certificate would refuse everyone, because the server verifies none: " +
				"add `client_auth { trust_pool file <the CDN's CA> }` to the site's tls block")
		}
		g.guard.NeedsCertificate = true
		g.guard.CertificateNames = g.ClientCertificate.Names
	}
	if g.RangesRaw != nil {
		source, err := ctx.LoadModule(g, "RangesRaw")
		if err != nil {
			return fmt.Errorf("ranges: %w", err)
		}
		g.guard.Ranges = source.(caddyhttp.IPRangeSource).GetIPRanges
	}
	if g.Header != nil {
		if err := g.provisionHeader(); err != nil {
			return fmt.Errorf("header: %w", err)
		}
	}
	return nil
}

func verifiesClients(policy *caddytls.ConnectionPolicy) bool {
	auth := policy.ClientAuthentication
	return auth != nil && auth.Mode != "request" && auth.Mode != "require"
}

func (g *OriginGuard) provisionHeader() (err error) {
	values := make([]string, len(g.Header.Secrets))
	for i, secret := range g.Header.Secrets {
		values[i], err = caddyhost.Resolve(secret)
		if err != nil { // The error is not shown, because it could quote a part of a literal secret.
			return fmt.Errorf("secret %d has a placeholder that is empty or unknown: check that its variable is set, or that its file can be read", i+1)
		}
	}
	g.guard.Secret, err = originguard.NewSecret(g.Header.Name, values)
	if err != nil {
		return err
	}
	return g.server.RedactInLogs(g.guard.Secret.Name)
}

// ServeHTTP implements caddyhttp.MiddlewareHandler. It tells the operator which
// check a request failed, and the client only that one did.
func (g *OriginGuard) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	failed := g.mount.Admit(r, g.guard.FailedCheck)
	if failed == "" {
		return next.ServeHTTP(w, r)
	}
	g.server.AddLogField(r, zap.String("origin_guard", failed))
	g.advisor.BypassedCDN(r, failed)
	reply.NewProblem(http.StatusForbidden, "This server answers only through the site's public address.").Write(w)
	return nil
}

// Interface guards
var (
	_ caddy.Provisioner           = (*OriginGuard)(nil)
	_ caddyhttp.MiddlewareHandler = (*OriginGuard)(nil)
)
