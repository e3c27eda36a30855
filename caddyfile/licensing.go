package caddyfile

import (
	adapter "github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/odexa-gateway/caddy-odexa/module"
	"github.com/odexa-gateway/caddy-odexa/module/option"
)

// licensing reads the options by which a client proves an agreement.
func licensing(l *module.Licensing) option.Block {
	return option.Block{
		"grants":        option.Word(&l.Grants),
		"revoked":       option.Word(&l.Revoked),
		"agreement_url": option.Word(&l.AgreementURL),
		"introspect": func(d *adapter.Dispenser) error {
			if l.Introspect == nil {
				l.Introspect = new(module.Introspection)
			}
			return option.Named(d, &l.Introspect.URL, option.Block{
				"client_id":     option.Word(&l.Introspect.ClientID),
				"client_secret": option.Word(&l.Introspect.ClientSecret),
				"token_prefix":  option.Word(&l.Introspect.TokenPrefix),
				"ca":            option.Word(&l.Introspect.CA),
			})
		},
		"agreement": func(d *adapter.Dispenser) error {
			var a module.Agreement
			err := option.Named(d, &a.Crawler, option.Block{
				"resources":   option.Words(&a.Resources),
				"purposes":    option.Words(&a.Purposes),
				"actions":     option.Words(&a.Actions),
				"obligations": option.Words(&a.Obligations),
				"until":       option.Word(&a.Until),
			})
			l.Agreements = append(l.Agreements, a)
			return err
		},
	}
}
