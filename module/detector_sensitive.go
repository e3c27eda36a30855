package module

import (
	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/odexa-gateway/caddy-odexa/module/option"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/pii"
)

func init() { caddy.RegisterModule(new(SensitiveDetector)) }

// SensitiveDetector finds payment cards and national identifiers.
type SensitiveDetector struct {
	// Numbers that are never reported, in any punctuation, such as test cards.
	Allow []string `json:"allow,omitempty"`

	detect.Detector `json:"-"`
}

// CaddyModule returns the Caddy module information.
func (*SensitiveDetector) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "oar.detectors.sensitive", New: func() caddy.Module { return new(SensitiveDetector) }}
}

// Provision checks the allowed numbers.
func (m *SensitiveDetector) Provision(caddy.Context) (err error) {
	m.Detector, err = pii.New(pii.Options{Types: pii.SensitiveTypes(), Allow: m.Allow})
	return err
}

// UnmarshalCaddyfile reads:
//
//	sensitive {
//		allow <number>…
//	}
func (m *SensitiveDetector) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	return option.Block{"allow": option.Words(&m.Allow)}.Unmarshal(d)
}

var _ detectorModule = (*SensitiveDetector)(nil)
