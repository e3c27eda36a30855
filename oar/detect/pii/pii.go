// Package pii finds personal data that has a form of its own: email addresses,
// phone numbers, payment cards, IBANs, US Social Security numbers and, on
// request, IP addresses. Names and street addresses need a model; see package remote.
package pii

import (
	"context"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// The types of finding.
const (
	Email = "email"
	Phone = "phone"
	Card  = "card"
	IBAN  = "iban"
	SSN   = "ssn"
	IP    = "ip"
)

// Options narrows a Detector. The zero value finds every type but IP.
type Options struct {
	// Types lists the types to report.
	Types []string
	// EmailDomains limits Email to these domains and their subdomains.
	EmailDomains []string
}

// Detector finds personal data.
type Detector struct {
	wanted  map[string]bool
	domains []string
}

// New returns a detector. It fails only when an option is not valid.
func New(options Options) (*Detector, error) {
	if len(options.Types) == 0 {
		options.Types = []string{Email, Phone, Card, IBAN, SSN}
	}
	wanted, err := scan.Choose(options.Types, []string{Email, Phone, Card, IBAN, SSN, IP})
	if err != nil {
		return nil, err
	}
	d := &Detector{wanted: wanted}
	for _, domain := range options.EmailDomains {
		if !wanted[Email] {
			return nil, fmt.Errorf("email domain %q has no effect: %s is not among the types", domain, Email)
		}
		spellings, err := domainSpellings(domain)
		if err != nil {
			return nil, fmt.Errorf("email domain %q is not a name such as example.org: %w", domain, err)
		}
		d.domains = append(d.domains, spellings...)
	}
	return d, nil
}

// Profiles implements [detect.Detector].
func (*Detector) Profiles() []detect.Profile { return []detect.Profile{detect.PII} }

// Repeatable implements [detect.Detector].
func (*Detector) Repeatable() bool { return true }

// Detect implements [detect.Detector]. Its spans do not overlap, and it fails only past [detect.MaxSpans].
func (d *Detector) Detect(_ context.Context, content *detect.Content) (detect.Findings, error) {
	found := content.Collector()
	if d.wanted[Email] {
		d.findEmails(content, &found)
	}
	if d.wanted[Phone] || d.wanted[Card] || d.wanted[IBAN] || d.wanted[SSN] {
		found.Absorb(d.findNumbers(content))
	}
	if d.wanted[IP] {
		findAddresses(content, &found)
	}
	return found.Findings()
}
