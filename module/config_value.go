package module

import (
	"fmt"
	"net/netip"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/caddyhost"
)

// resolveOption is caddyhost.Resolve with the option's name in its error.
func resolveOption(option, value string) (string, error) {
	resolved, err := caddyhost.Resolve(value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", option, err)
	}
	return resolved, nil
}

// choose checks an option that has two possible values, and reports whether it has
// the one that is not its default.
func choose(option, value, byDefault, other string) (bool, error) {
	if value != "" && value != byDefault && value != other {
		return false, fmt.Errorf("%s is %s or %s, not %q", option, byDefault, other, value)
	}
	return value == other, nil
}

// parseNetworks reads the CIDR ranges or single addresses of an allow_networks option.
func parseNetworks(given []string) (networks []netip.Prefix, err error) {
	for _, text := range given {
		network, err := caddyhttp.CIDRExpressionToPrefix(text)
		if err != nil {
			return nil, fmt.Errorf("allow_networks: %w", err)
		}
		networks = append(networks, network)
	}
	return networks, nil
}
