package module

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// resolve reads the {env.*} and {file.*} placeholders in a config value, without
// the byte-order mark and blank lines that an editor leaves around a file's text.
// One that is unknown or empty is an error.
func resolve(value string) (string, error) {
	// The Caddyfile adapter mistakes {file.secret} for its shorthand for a part of the URL.
	value = strings.ReplaceAll(value, "{http.request.uri.path.file.", "{file.")
	return caddy.NewReplacer().ReplaceFunc(value, func(name string, found any) (any, error) {
		text := strings.TrimSpace(strings.TrimPrefix(caddy.ToString(found), "\uFEFF"))
		if text == "" {
			return nil, fmt.Errorf("the placeholder {%s} is empty or unknown", name)
		}
		return text, nil
	})
}

// resolveOption is resolve with the option's name in its error.
func resolveOption(option, value string) (string, error) {
	resolved, err := resolve(value)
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
