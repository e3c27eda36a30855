package module

import (
	"encoding/json"
	"errors"

	"github.com/caddyserver/caddy/v2"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/cli"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
)

func init() {
	registerCommand(func() *cobra.Command { return cli.Odexa(loadRegistry, defaultLedger) })
}

// loadRegistry reads a config as `caddy run` does, and provisions nothing of it.
func loadRegistry(configFile string) (*registry.Registry, error) {
	text, _, _, err := caddycmd.LoadConfig(configFile, "")
	if err != nil {
		return nil, err
	}
	var config struct{ Apps caddy.ModuleMap }
	if err := json.Unmarshal(text, &config); err != nil {
		return nil, err
	}
	if config.Apps == nil {
		return nil, errors.New("it has no apps: is it a Caddy config?")
	}
	var app App
	if global := config.Apps["odexa"]; global != nil {
		if err := caddy.StrictUnmarshalJSON(global, &app); err != nil {
			return nil, err
		}
	}
	return newRegistry(app.Agents)
}

// registerCommand adds a family of commands to the binary.
func registerCommand(build func() *cobra.Command) {
	root := build()
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:  root.Name(),
		Short: root.Short,
		Long:  root.Long,
		CobraFunc: func(cmd *cobra.Command) {
			root := build()
			cmd.Example = root.Example
			// Without these, a mistyped subcommand would print the help and succeed.
			cmd.Args = cobra.NoArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
			cmd.AddGroup(root.Groups()...)
			cmd.AddCommand(root.Commands()...)
		},
	})
}
