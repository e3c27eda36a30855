package inspect

import (
	"maps"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/remote"
)

// masker is a detector that sends content to a service: a [remote.Detector], or a module that embeds one.
type masker interface {
	AlsoMasking(finders ...detect.Detector) *remote.Detector
}

// maskSiteCredentials makes each remote detector in all mask the credentials that
// the site's own detectors find, so that no service is sent what the site redacts.
// Those are the detector named "secrets", and the local ones with that profile.
func maskSiteCredentials(all, own map[string]detect.Detector) {
	const secretsName = string(detect.Secrets)
	var finders []detect.Detector
	for _, name := range slices.Sorted(maps.Keys(own)) {
		_, isRemote := own[name].(masker)
		if !isRemote && (name == secretsName || slices.Contains(own[name].Profiles(), detect.Secrets)) {
			finders = append(finders, own[name])
		}
	}
	if scanner, isRemote := own[secretsName].(masker); isRemote {
		// The packs redact what this detector reports, so what it masks must be in its report.
		all[secretsName] = scanner.AlsoMasking(finders...).ReportingMasked()
		finders = append(finders, all[secretsName])
	}
	for name, d := range own {
		if classifier, isRemote := d.(masker); isRemote && name != secretsName {
			all[name] = classifier.AlsoMasking(finders...)
		}
	}
}
