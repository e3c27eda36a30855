package caddyfile

import (
	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	adapter "github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/module"
	"github.com/odexa-gateway/caddy-odexa/module/option"
)

// origin_guard goes before `header`, because the directives ahead of that only set
// variables and cannot answer a request. It does not block ACME challenges, which
// Caddy answers before any directive runs.
func init() {
	registerHandler("origin_guard", parseOriginGuard)
	httpcaddyfile.RegisterDirectiveOrder("origin_guard", httpcaddyfile.Before, "header")
}

// parseOriginGuard reads:
//
//	origin_guard [@matcher] {
//		ranges             <CIDR>... | <ip source module> ...
//		header             <name> <secret> [<secret>]
//		client_certificate [<name>...]
//	}
func parseOriginGuard(d *adapter.Dispenser) (*module.OriginGuard, error) {
	if d.NextArg() {
		return nil, d.Err("origin_guard takes a block, and no argument but a named matcher")
	}
	g := new(module.OriginGuard)
	var static caddyhttp.StaticIPRange
	err := option.Block{
		"ranges": func(d *adapter.Dispenser) error { return parseRanges(d, g, &static) },
		"header": func(d *adapter.Dispenser) error {
			args := d.RemainingArgs()
			if g.Header != nil || len(args) < 2 || len(args) > 3 {
				return d.Err("header is given once, with a name and one or two secrets")
			}
			g.Header = &module.SecretHeader{Name: args[0], Secrets: args[1:]}
			return nil
		},
		"client_certificate": func(d *adapter.Dispenser) error {
			if g.ClientCertificate != nil {
				return d.Err("client_certificate is given twice")
			}
			g.ClientCertificate = &module.ClientCertificate{Names: d.RemainingArgs()}
			return nil
		},
	}.Parse(d)
	return g, err
}

// parseRanges reads one `ranges` line. The addresses of all such lines are collected
// in static.
func parseRanges(d *adapter.Dispenser, g *module.OriginGuard, static *caddyhttp.StaticIPRange) error {
	if !d.NextArg() {
		return d.Err("ranges takes addresses, or an IP source module")
	}
	name := d.Val()
	_, err := caddy.GetModule("http.ip_sources." + name)
	isModule := err == nil && name != "static"
	if g.RangesRaw != nil && (isModule || len(static.Ranges) == 0) {
		return d.Err("ranges takes addresses, or one IP source module, and not a mixture")
	}
	if isModule {
		source, err := adapter.UnmarshalModule(d, "http.ip_sources."+name)
		if err == nil {
			g.RangesRaw = caddyconfig.JSONModuleObject(source, "source", name, nil)
		}
		return err
	}
	if name != "static" {
		d.Prev()
	}
	// Caddy's reader skips the first token, which is `ranges` or `static`.
	if err := static.UnmarshalCaddyfile(d.NewFromNextSegment()); err != nil {
		return err
	}
	if len(static.Ranges) == 0 {
		return d.Err("ranges takes one or more addresses")
	}
	g.RangesRaw = caddyconfig.JSONModuleObject(static, "source", "static", nil)
	return nil
}
