package caddyhost

import (
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2"
)

// Resolve fills in the {env.*} and {file.*} placeholders of a config value. It drops
// the byte-order mark and blank lines that an editor leaves around a file's text. A
// placeholder that is unknown or empty is an error.
func Resolve(value string) (string, error) {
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
