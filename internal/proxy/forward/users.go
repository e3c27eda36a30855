package forward

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Use is what a crawler does, as its operator configured it.
type Use struct {
	Actions  []string
	Purposes []string
	// Obligations may be the single word "none", to inherit none.
	Obligations []string
	UserAgent   string
	// Grants holds a bearer token for each origin.
	Grants map[string]string
}

// Account is a crawler that signs in to the proxy.
type Account struct {
	Name     string
	Password tunnel.Hash
	Use      Use
}

// Users is the set of clients that a proxy serves.
type Users struct {
	byName map[string]user
	// local is what clients on this machine are taken for. It is nil if there are accounts.
	local *outbound.Crawler
}

type user struct {
	password tunnel.Hash
	crawler  *outbound.Crawler
}

// NewUsers checks the accounts, each of which inherits from defaults what it leaves
// out. With no accounts, the users are the clients on this machine.
func NewUsers(defaults Use, accounts []Account) (*Users, error) {
	if len(accounts) == 0 {
		local, err := newCrawler("", defaults, Use{})
		if err != nil {
			return nil, err
		}
		return &Users{local: local}, nil
	}
	users := &Users{byName: map[string]user{}}
	for _, a := range accounts {
		if _, taken := users.byName[a.Name]; taken || a.Name == "" || strings.Contains(a.Name, ":") {
			return nil, fmt.Errorf("crawler %q: each needs a name of its own, without a colon", a.Name)
		}
		crawler, err := newCrawler(a.Name, a.Use, defaults)
		if err != nil {
			return nil, fmt.Errorf("crawler %s: %w", a.Name, err)
		}
		users.byName[a.Name] = user{a.Password, crawler}
	}
	return users, nil
}

func newCrawler(name string, own, defaults Use) (*outbound.Crawler, error) {
	operation, err := odexa.ParseOperation(
		inherit(own.Actions, defaults.Actions),
		inherit(own.Purposes, defaults.Purposes),
		inherit(own.Obligations, defaults.Obligations),
	)
	// Compile has a better message for an empty operation: it names the missing options.
	if err != nil && !errors.Is(err, odexa.ErrEmptyOperation) {
		return nil, err
	}
	c := &outbound.Crawler{
		Name:          name,
		Authenticated: name != "",
		UserAgent:     cmp.Or(own.UserAgent, defaults.UserAgent),
		Operation:     operation,
		Grants:        map[string]string{},
	}
	maps.Copy(c.Grants, defaults.Grants)
	maps.Copy(c.Grants, own.Grants)
	return c, c.Compile()
}

// inherit returns a crawler's own list if it has one, and otherwise the proxy's.
// The word "none" stands for an empty list.
func inherit(own, inherited []string) []string {
	if len(own) == 0 {
		own = inherited
	}
	if len(own) == 1 && own[0] == "none" {
		return nil
	}
	return own
}

// denial is the reason that a client may not use the proxy.
type denial struct {
	status int
	detail string
}

func (d *denial) write(w http.ResponseWriter) {
	if d.status == http.StatusProxyAuthRequired {
		w.Header().Set("Proxy-Authenticate", `Basic realm="odexa", charset="UTF-8"`)
	}
	outbound.Denied.Refuse(w, d.status, d.detail)
}

// admit returns the crawler that sent a CONNECT or a request for an absolute URL.
func (p *Proxy) admit(r *http.Request) (*outbound.Crawler, *denial) {
	if !p.Host.Matches(r) {
		return nil, &denial{http.StatusForbidden, "This proxy does not serve this request."}
	}
	if p.Users.local != nil {
		if !tunnel.IsLocal(r) {
			return nil, &denial{http.StatusForbidden, "This proxy has no crawler users, so it serves only clients on its own machine."}
		}
		return p.Users.local, nil
	}
	name, password, given := tunnel.Credentials(r)
	if !given {
		return nil, &denial{http.StatusProxyAuthRequired, "This proxy needs a crawler's name and password."}
	}
	user := p.Users.byName[name]
	err := p.Port.passwords.Check(r.Context(), user.password, password)
	switch {
	case errors.Is(err, tunnel.ErrBusy):
		return nil, &denial{http.StatusServiceUnavailable, "Too many passwords are waiting to be checked."}
	case err != nil:
		return nil, &denial{http.StatusProxyAuthRequired, "The crawler's name or password is wrong."}
	}
	return user.crawler, nil
}
