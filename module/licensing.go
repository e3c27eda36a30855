package module

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Licensing holds the ways in which a client can prove an agreement.
type Licensing struct {
	// A JWKS file of the keys that sign grants, as `caddy odexa keygen` writes
	// it. It is read again when it changes.
	Grants string `json:"grants,omitempty"`

	// A file of revoked grant ids, tokens and "sub:" subjects, one to a line. It
	// is read again when it changes.
	Revoked string `json:"revoked,omitempty"`

	// The publisher's own RFC 7662 service, asked about other bearer tokens.
	Introspect *Introspection `json:"introspect,omitempty"`

	// Standing agreements with crawlers. They need the app's `verify`.
	Agreements []Agreement `json:"agreements,omitempty"`

	// Where a client can get an agreement. A 401 names it.
	AgreementURL string `json:"agreement_url,omitempty"`
}

// Introspection names an RFC 7662 service.
type Introspection struct {
	// The endpoint: https, or http on loopback.
	URL string `json:"url"`

	// The gateway's credentials there. {env.*} and {file.*} are read at load.
	ClientID     string `json:"client_id,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`

	// What each of the service's tokens starts with. With it, no other token is
	// sent to the service, and these never reach the upstream. Without it, a
	// token is kept from the upstream once the service has called it active.
	TokenPrefix string `json:"token_prefix,omitempty"`

	// A PEM file of roots to trust for the service, beside the system's.
	CA string `json:"ca,omitempty"`
}

// Agreement is a standing agreement with a verified crawler.
type Agreement struct {
	// A token in the registry, or the https origin of a Web Bot Auth signer.
	Crawler string `json:"crawler"`

	// The ids of the policy's resources that it opens, or "*" for all.
	Resources []string `json:"resources"`

	// The purposes that it allows.
	Purposes []string `json:"purposes"`

	// The actions that it allows. Default: all.
	Actions []string `json:"actions,omitempty"`

	// The obligation types that the licensee has accepted. Default: none.
	Obligations []string `json:"obligations,omitempty"`

	// Its last day, as YYYY-MM-DD in UTC, or its end as YYYY-MM-DDTHH:MM:SSZ.
	Until string `json:"until"`
}

func (l *Licensing) provision(app *App, guard *site.Guard) (err error) {
	if u, err := url.Parse(l.AgreementURL); l.AgreementURL != "" && (err != nil || !u.IsAbs() || strings.ContainsAny(l.AgreementURL, "\"\\ ")) {
		return fmt.Errorf("agreement_url %q is not an absolute URL", l.AgreementURL)
	}
	guard.Gate.AgreementURL = l.AgreementURL
	for _, agreement := range l.Agreements {
		standing, err := agreement.standing(app, guard)
		if err != nil {
			return fmt.Errorf("agreement %s: %w", agreement.Crawler, err)
		}
		guard.Gate.Standing = append(guard.Gate.Standing, standing)
	}
	if l.Grants == "" && l.Introspect == nil {
		if l.Revoked != "" {
			return errors.New("revoked needs grants or introspect")
		}
		return nil
	}
	tokens := site.NewTokens()
	guard.Tokens = tokens
	var errs [3]error
	tokens.Keys, errs[0] = watchFile(app, "grant keys", l.Grants, jwk.ParseSet)
	tokens.Revoked, errs[1] = watchFile(app, "revocations", l.Revoked, grant.ParseRevocations)
	if l.Introspect != nil {
		tokens.Prefix = l.Introspect.TokenPrefix
		if tokens.Service, err = l.Introspect.open(); err != nil {
			errs[2] = fmt.Errorf("introspect: %w", err)
		}
	}
	return errors.Join(errs[:]...)
}

func (i *Introspection) open() (*grant.Introspector, error) {
	service := grant.Service{URL: i.URL}
	var errs [3]error
	service.ClientID, errs[0] = resolve(i.ClientID)
	service.ClientSecret, errs[1] = resolve(i.ClientSecret)
	service.Transport, errs[2] = namedHostTransport(i.CA)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return grant.NewIntrospector(service)
}

func (a Agreement) standing(app *App, guard *site.Guard) (s gate.Standing, err error) {
	if s.Subject, err = a.licensee(app); err != nil {
		return s, err
	}
	if len(a.Resources) == 0 || len(a.Purposes) == 0 || a.Until == "" {
		return s, errors.New("resources, purposes and until are required")
	}
	for _, id := range a.Resources {
		if guard.Files != nil && id != grant.AnyResource && !slices.ContainsFunc(guard.Files.Written(), hasResource(id)) {
			return s, fmt.Errorf("the policy has no resource with the id %q", id)
		}
	}
	var errs [4]error
	s.Actions, errs[0] = odexa.ParseActions(a.Actions...)
	s.Purposes, errs[1] = odexa.ParsePurposes(a.Purposes...)
	s.Accepted, errs[2] = odexa.ParseDuties(a.Obligations...)
	if day, err := time.Parse(time.DateOnly, a.Until); err == nil {
		s.Expires = day.AddDate(0, 0, 1)
	} else if s.Expires, err = odexa.ParseTime(a.Until); err != nil {
		errs[3] = fmt.Errorf("until is YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ, not %q", a.Until)
	}
	s.Resources, s.Actions = a.Resources, cmp.Or(s.Actions, odexa.AllActions)
	return s, errors.Join(errs[:]...)
}

func hasResource(id string) func(*odexa.Policy) bool {
	return func(p *odexa.Policy) bool {
		return slices.ContainsFunc(p.Resources, func(r odexa.Resource) bool { return r.ID == id })
	}
}

// licensee returns the name that the crawler has once it is verified.
func (a Agreement) licensee(app *App) (string, error) {
	if app.verifier == nil {
		return "", errors.New("anyone can send a crawler's name: turn on `verify` in the global odexa block")
	}
	if strings.Contains(a.Crawler, "://") {
		origin, err := botauth.ParseOrigin(a.Crawler)
		if err != nil {
			return "", err
		}
		if crawler := app.crawlers.BySigner(origin); crawler != nil {
			return crawler.Token, nil
		}
		app.verifier.Signatures.Reserve(origin) // the registry's signers are reserved already
		return origin, nil
	}
	crawler := app.crawlers.Lookup(a.Crawler)
	if crawler == nil {
		return "", errors.New("the registry has no such crawler: add it with `agent` in the global odexa block")
	}
	if _, byAddress := app.verifier.ByAddress[crawler]; !byAddress && crawler.SignatureAgent == "" {
		return "", errors.New("nothing can verify this crawler: it needs ip_ranges or reverse_dns, and a place in verify's addresses; or a signature_agent")
	}
	return crawler.Token, nil
}
