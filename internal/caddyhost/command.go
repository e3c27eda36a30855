package caddyhost

import (
	"encoding/json"
	"errors"

	"github.com/caddyserver/caddy/v2"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"
)

// RegisterCommand adds a command and its subcommands to the binary. Caddy builds
// its command tree more than once, so build must return a new command each time.
func RegisterCommand(build func() *cobra.Command) {
	described := build()
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:  described.Name(),
		Short: described.Short,
		Long:  described.Long,
		CobraFunc: func(cmd *cobra.Command) {
			ours := build()
			cmd.Example = ours.Example
			// Without these two, a mistyped subcommand would print the help and succeed.
			cmd.Args = cobra.NoArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
			cmd.AddGroup(ours.Groups()...)
			cmd.AddCommand(ours.Commands()...)
		},
	})
}

// ReadApp reads a config file as `caddy run` does, and decodes the settings of the
// named app into app. It provisions nothing. A config that lacks the app is no error.
func ReadApp(configFile, name string, app any) error {
	text, _, _, err := caddycmd.LoadConfig(configFile, "")
	if err != nil {
		return err
	}
	var config struct{ Apps caddy.ModuleMap }
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}
	if config.Apps == nil {
		return errors.New("it has no apps: is it a Caddy config?")
	}
	if config.Apps[name] == nil {
		return nil
	}
	return caddy.StrictUnmarshalJSON(config.Apps[name], app)
}
