package module

import (
	"errors"
	"fmt"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	"golang.org/x/crypto/bcrypt"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/forward"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
)

// ProxyUse is what a crawler does, as its operator declares it.
type ProxyUse struct {
	// What it does with what it fetches. Required, and must include "retrieve".
	Actions []string `json:"actions,omitempty"`

	// What it does that for. Required.
	Purposes []string `json:"purposes,omitempty"`

	// The obligation types that it performs, or "none". Default: none.
	Obligations []string `json:"obligations,omitempty"`

	// Its name for robots.txt, and the User-Agent of requests that have none.
	// Default: the proxy user's name if robots.txt has it, or else the name in each
	// request's User-Agent.
	UserAgent string `json:"user_agent,omitempty"`

	// A bearer token for each origin that it has an agreement with. A token may be
	// a placeholder such as {file./run/secrets/grant}.
	Grants map[string]string `json:"grants,omitempty"`
}

// ProxyCrawler is a user of the proxy. It inherits from the proxy what it leaves out.
type ProxyCrawler struct {
	// Its user name.
	Name string `json:"name,omitempty"`

	// Its password's hash, as `caddy hash-password` prints it.
	Password string `json:"password,omitempty"`

	ProxyUse
}

func (p *Proxy) users() (*forward.Users, error) {
	defaults, err := p.use()
	if err != nil {
		return nil, err
	}
	var accounts []forward.Account
	for _, c := range p.Crawlers {
		password, passwordErr := parsePasswordHash(c.Password)
		use, useErr := c.use()
		if err := errors.Join(passwordErr, useErr); err != nil {
			return nil, fmt.Errorf("crawler %s: %w", c.Name, err)
		}
		accounts = append(accounts, forward.Account{Name: c.Name, Password: password, Use: use})
	}
	return forward.NewUsers(defaults, accounts)
}

// use returns the options with the placeholders in their grants filled in.
func (u ProxyUse) use() (forward.Use, error) {
	use := forward.Use(u)
	use.Grants = map[string]string{}
	for origin, token := range u.Grants {
		resolved, err := resolveOption("grant for "+origin, token)
		if err != nil {
			return forward.Use{}, err
		}
		use.Grants[origin] = resolved
	}
	return use, nil
}

func parsePasswordHash(given string) (tunnel.Hash, error) {
	text, err := resolveOption("password", given)
	if err != nil {
		return tunnel.Hash{}, err
	}
	if _, err := bcrypt.Cost([]byte(text)); err == nil {
		return tunnel.Hash{Text: text, Compare: caddyauth.BcryptHash{}.Compare}, nil
	}
	if _, _, err := caddyauth.DecodeHash([]byte(text)); err == nil {
		return tunnel.Hash{Text: text, Compare: caddyauth.Argon2idHash{}.Compare}, nil
	}
	return tunnel.Hash{}, errors.New("the password must be a hash that `caddy hash-password` printed")
}
