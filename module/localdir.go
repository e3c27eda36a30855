package module

import (
	"path/filepath"

	"github.com/caddyserver/caddy/v2"
)

// localDir returns a directory for state that belongs to this machine alone. It is
// beside Caddy's autosaved config, so it does not depend on the configured storage.
func localDir(name string) string { return filepath.Join(caddy.AppConfigDir(), "odexa", name) }
