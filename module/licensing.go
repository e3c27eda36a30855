package module

import (
	"errors"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/caddyhost"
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
	// is read again when it changes. Emptying it changes nothing: to clear the
	// list, leave a comment line.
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

func (l *Licensing) provision(app *App, guard *site.Guard) error {
	if err := grant.CheckAgreementURL(l.AgreementURL); err != nil {
		return err
	}
	guard.Gate.AgreementURL = l.AgreementURL
	for _, agreement := range l.Agreements {
		if err := agreement.provision(app, guard); err != nil {
			return fmt.Errorf("agreement %s: %w", agreement.Crawler, err)
		}
	}
	if l.Grants != "" || l.Introspect != nil {
		return l.provisionTokens(app, guard)
	}
	if l.Revoked != "" {
		return errors.New("revoked needs grants or introspect")
	}
	return nil
}

func (l *Licensing) provisionTokens(app *App, guard *site.Guard) error {
	tokens := site.NewTokens()
	guard.Tokens = tokens
	var keysErr, revokedErr, serviceErr error
	tokens.Keys, keysErr = watch.AddFile(&app.watcher, "grant keys", l.Grants, jwk.ParseSet)
	if l.Revoked != "" {
		tokens.Revoked, revokedErr = l.watchRevocations(app)
	}
	if l.Introspect != nil {
		tokens.Prefix = l.Introspect.TokenPrefix
		tokens.Service, serviceErr = l.Introspect.open()
	}
	return errors.Join(keysErr, revokedErr, serviceErr)
}

func (l *Licensing) watchRevocations(app *App) (func() *grant.Revocations, error) {
	file, err := grant.OpenRevocationFile(app.ctx, grant.RevocationOptions{
		Path:         l.Revoked,
		Storage:      app.ctx.Storage(),
		OpaqueTokens: l.Introspect != nil,
		Logger:       app.logger,
	})
	if err != nil {
		return nil, err
	}
	app.watcher.Add("revocations", file.Poll)
	return file.Get, nil
}

func (i *Introspection) open() (*grant.Introspector, error) {
	id, idErr := caddyhost.Resolve(i.ClientID)
	secret, secretErr := caddyhost.Resolve(i.ClientSecret)
	transport, caErr := netguard.ServiceTransport(i.CA)
	if err := errors.Join(idErr, secretErr, caErr); err != nil {
		return nil, fmt.Errorf("introspect: %w", err)
	}
	service, err := grant.NewIntrospector(grant.Service{URL: i.URL, ClientID: id, ClientSecret: secret, Transport: transport})
	if err != nil {
		return nil, fmt.Errorf("introspect: %w", err)
	}
	return service, nil
}

func (a Agreement) provision(app *App, guard *site.Guard) error {
	licensee, err := app.verifier.Licensee(a.Crawler)
	if err != nil {
		return err
	}
	var policies []*odexa.Policy // A fetched policy is not known yet, so its resources cannot be checked.
	if guard.Files != nil {
		policies = guard.Files.Written()
	}
	agreement, accepted, err := grant.Terms(a).Parse(licensee, policies)
	if err != nil {
		return err
	}
	guard.Gate.Standing = append(guard.Gate.Standing, gate.Standing{Agreement: agreement, Accepted: accepted})
	return nil
}
