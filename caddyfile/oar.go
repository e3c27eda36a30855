package caddyfile

import (
	"encoding/json"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	adapter "github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/odexa-gateway/caddy-odexa/module"
	"github.com/odexa-gateway/caddy-odexa/module/option"
)

func init() { registerHandler("oar", parseOAR) }

// parseOAR reads:
//
//	oar [@matcher] [<rules>...] {
//		rules          <file|dir|glob|builtin:NAME>...
//		config         <file>...
//		content_anchor <core anchor>
//		mode           enforce|monitor
//		max_body       <size>
//		detector       <name> <module> { ... }
//		shared_cache   auto|assets|vary|private|off
//	}
func parseOAR(d *adapter.Dispenser) (*module.OAR, error) {
	o := &module.OAR{Rules: d.RemainingArgs(), DetectorsRaw: map[string]json.RawMessage{}}
	err := option.Block{
		"rules":          option.Words(&o.Rules),
		"config":         option.Words(&o.Config),
		"content_anchor": option.Word(&o.ContentAnchor),
		"mode":           option.Word(&o.Mode, "enforce", "monitor"),
		"max_body":       option.Size(&o.MaxBody),
		"detector":       detector(o.DetectorsRaw),
		"shared_cache":   option.Word(&o.SharedCache, "auto", "assets", "vary", "private", "off"),
	}.Parse(d)
	if err == nil && len(o.Rules) == 0 {
		return nil, d.Err("rules are required: files, directories, globs or builtin:NAME packs")
	}
	return o, err
}

func detector(configs map[string]json.RawMessage) option.Reader {
	return func(d *adapter.Dispenser) error {
		var name, kind string
		if !d.Args(&name, &kind) {
			return d.Err("detector takes a name and a module, as in `detector tickets patterns { ... }`")
		}
		if configs[name] != nil {
			return d.Errf("detector %s is given twice", name)
		}
		config, err := adapter.UnmarshalModule(d, "oar.detectors."+kind)
		if err == nil {
			configs[name] = caddyconfig.JSONModuleObject(config, "detector", kind, nil)
		}
		return err
	}
}
