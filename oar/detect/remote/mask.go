package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// AlsoMasking returns a detector that masks what some other detectors find, as
// well as what d masks. It shares d's connections. If d is unmasked, so is the result.
func (d *Detector) AlsoMasking(finders ...detect.Detector) *Detector {
	masking := *d
	if !d.options.Unmasked {
		masking.finders = slices.Concat(d.finders, finders)
	}
	return &masking
}

// ReportingMasked returns a detector whose spans include what it masks, which
// the service cannot report. One with the profile Secrets always does so.
func (d *Detector) ReportingMasked() *Detector {
	reporting := *d
	reporting.reportsMasked = true
	return &reporting
}

// findCredentials returns the spans to mask, in order and without overlaps.
func (d *Detector) findCredentials(ctx context.Context, content *detect.Content) ([]detect.Span, error) {
	var all detect.Collector
	for _, finder := range d.finders {
		found, err := finder.Detect(ctx, content)
		if err != nil {
			return nil, fmt.Errorf("finding the credentials to mask: %w", err)
		}
		for _, span := range found.Spans {
			if span.Start < 0 || int(span.End) > len(content.Text) {
				return nil, errors.New("a credential to mask lies outside the text")
			}
			all.Add(span)
		}
	}
	joined, err := all.Findings()
	return joined.Spans, err
}
