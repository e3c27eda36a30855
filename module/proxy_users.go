package module

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	"golang.org/x/crypto/bcrypt"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// ProxyUse is what a crawler does, in its operator's word.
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

// ProxyCrawler is a user of the proxy. What it leaves out, it has from the proxy.
type ProxyCrawler struct {
	// Its user name.
	Name string `json:"name,omitempty"`

	// Its password's hash, as `caddy hash-password` prints it.
	Password string `json:"password,omitempty"`

	ProxyUse
}

type proxyUser struct {
	hash    tunnel.Hash
	crawler *outbound.Crawler
}

func (p *Proxy) provisionUsers() (err error) {
	if len(p.Crawlers) == 0 {
		p.anonymous, err = p.compile("", ProxyUse{})
		return err
	}
	p.users = map[string]proxyUser{}
	for _, c := range p.Crawlers {
		if _, taken := p.users[c.Name]; taken || c.Name == "" || strings.Contains(c.Name, ":") {
			return fmt.Errorf("crawler %q: each needs a name of its own, without a colon", c.Name)
		}
		hash, hashErr := parsePasswordHash(c.Password)
		crawler, err := c.compile(c.Name, p.ProxyUse)
		if err = errors.Join(hashErr, err); err != nil {
			return fmt.Errorf("crawler %s: %w", c.Name, err)
		}
		p.users[c.Name] = proxyUser{hash, crawler}
	}
	return nil
}

func (u ProxyUse) compile(name string, defaults ProxyUse) (c *outbound.Crawler, err error) {
	c = &outbound.Crawler{Name: name, Authenticated: name != "", UserAgent: cmp.Or(u.UserAgent, defaults.UserAgent), Grants: map[string]string{}}
	c.Operation, err = odexa.ParseOperation(
		inherit(u.Actions, defaults.Actions), inherit(u.Purposes, defaults.Purposes), inherit(u.Obligations, defaults.Obligations))
	if err != nil && !errors.Is(err, odexa.ErrEmptyOperation) { // Compile names the options that are missing
		return nil, err
	}
	maps.Copy(c.Grants, defaults.Grants)
	maps.Copy(c.Grants, u.Grants)
	for origin, token := range c.Grants {
		if c.Grants[origin], err = resolveOption("grant for "+origin, token); err != nil {
			return nil, err
		}
	}
	return c, c.Compile()
}

// inherit returns a crawler's own list, which "none" makes empty, or else the proxy's.
func inherit(own, inherited []string) []string {
	if len(own) == 0 {
		own = inherited
	}
	if len(own) == 1 && own[0] == "none" {
		return nil
	}
	return own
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

// proxyDenial is why a client may not use the proxy.
type proxyDenial struct {
	status int
	detail string
}

func (d *proxyDenial) write(w http.ResponseWriter) {
	if d.status == http.StatusProxyAuthRequired {
		w.Header().Set("Proxy-Authenticate", `Basic realm="odexa", charset="UTF-8"`)
	}
	outbound.Denied.Refuse(w, d.status, d.detail)
}

// admit returns the crawler that sent a CONNECT or a plain request.
func (p *Proxy) admit(r *http.Request) (*outbound.Crawler, *proxyDenial) {
	if matches, err := p.match.AnyMatchWithError(r); err != nil || !matches {
		return nil, &proxyDenial{http.StatusForbidden, "This proxy does not serve this request."}
	}
	if p.anonymous != nil {
		if !tunnel.IsLocal(r) {
			return nil, &proxyDenial{http.StatusForbidden, "This proxy has no crawler users, so it serves only clients on its own machine."}
		}
		return p.anonymous, nil
	}
	name, password, given := tunnel.Credentials(r)
	if !given {
		return nil, &proxyDenial{http.StatusProxyAuthRequired, "This proxy needs a crawler's name and password."}
	}
	user := p.users[name]
	switch err := p.door.passwords.Check(r.Context(), user.hash, password); {
	case errors.Is(err, tunnel.ErrBusy):
		return nil, &proxyDenial{http.StatusServiceUnavailable, "Too many passwords are waiting to be checked."}
	case err != nil:
		return nil, &proxyDenial{http.StatusProxyAuthRequired, "The crawler's name or password is wrong."}
	}
	return user.crawler, nil
}
