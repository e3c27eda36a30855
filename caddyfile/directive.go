// Package caddyfile turns the gateway's Caddyfile directives into its JSON
// config. It has no behaviour of its own.
package caddyfile

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	adapter "github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// The directives run in this order, after `encode`, so that they see bodies before
// compression. They are registered in reverse, because each goes directly after
// `encode` and so ahead of those that were registered before it.
func init() {
	for _, name := range slices.Backward([]string{"odexa_check", "odexa_proxy", "odexa", "oar"}) {
		httpcaddyfile.RegisterDirectiveOrder(name, httpcaddyfile.After, "encode")
	}
}

// registerHandler registers a directive that takes a named matcher but no path
// matcher. Its first argument is a file name, and if /etc/odexa.json were read as a
// path matcher, the directive would guard nothing. The function parse starts on the
// token before the arguments.
func registerHandler[H caddyhttp.MiddlewareHandler](name string, parse func(d *adapter.Dispenser) (H, error)) {
	httpcaddyfile.RegisterDirective(name, func(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
		h.Next()
		matchers, err := namedMatcher(h)
		if err != nil {
			return nil, err
		}
		handler, err := parse(h.Dispenser)
		if err != nil {
			return nil, err
		}
		return h.NewRoute(matchers, handler), nil
	})
}

// namedMatcher reads the next argument if it is an @name. Otherwise it returns nil.
func namedMatcher(h httpcaddyfile.Helper) (caddy.ModuleMap, error) {
	if !h.NextArg() {
		return nil, nil
	}
	named := strings.HasPrefix(h.Val(), "@")
	h.Prev()
	if !named {
		return nil, nil
	}
	matchers, _, err := h.MatcherToken()
	return matchers, err
}
