package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// readPolicy reads and validates a policy file. Its error names the file.
func readPolicy(path string) (*odexa.Policy, error) {
	return watch.Parse(path, odexa.MaxPolicySize, odexa.ParsePolicy)
}

// clock is the value of a --now flag. Unset, it tells the real time.
type clock struct{ fixed *time.Time }

func (c *clock) now() time.Time {
	if c.fixed == nil {
		return time.Now()
	}
	return *c.fixed
}

func (c *clock) Set(text string) error {
	t, err := odexa.ParseTime(text)
	c.fixed = &t
	return err
}

func (*clock) String() string { return "" }
func (*clock) Type() string   { return "time" }

// RegistryLoader returns the registry of the gateway that a Caddy config file describes.
type RegistryLoader func(configFile string) (*registry.Registry, error)

// agentsFlag is the value of an --agents-from flag.
type agentsFlag struct {
	load       RegistryLoader
	configFile string
}

func (f *agentsFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.configFile, "agents-from", "", "a Caddyfile or JSON config whose global odexa block adds or changes crawlers")
}

func (f *agentsFlag) crawlers() (*registry.Registry, error) {
	if f.configFile == "" {
		return registry.Builtin(), nil
	}
	crawlers, err := f.load(f.configFile)
	if err != nil {
		return nil, fmt.Errorf("--agents-from %s: %w", f.configFile, err)
	}
	return crawlers, nil
}

// judgeFlags are the gateway's options that change verdicts, under the Caddyfile's names.
type judgeFlags struct {
	assumed         []string
	unsupportedURLs string
	at              clock
}

func (f *judgeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.assumed, "assume-obligations", nil, "the obligation types credited to known crawlers, as in the Caddyfile")
	cmd.Flags().StringVar(&f.unsupportedURLs, "unsupported-urls", "auto", "who may fetch a URL that the core rejects, as in the Caddyfile: auto, refuse or parent")
	cmd.Flags().Var(&f.at, "now", "the time to judge at, as YYYY-MM-DDTHH:MM:SSZ (default: now)")
}

func (f *judgeFlags) judge(policy *odexa.Policy) (*survey.Judge, error) {
	assumed, err := odexa.ParseDuties(f.assumed...)
	if err != nil {
		return nil, fmt.Errorf("--assume-obligations: %w", err)
	}
	mode, err := gate.ParseURLMode(f.unsupportedURLs)
	if err != nil {
		return nil, err
	}
	return &survey.Judge{Gate: &gate.Gate{Assumed: assumed, UnsupportedURLs: mode}, Policy: policy, Now: f.at.now()}, nil
}

func (f *judgeFlags) judgeFile(path string) (*survey.Judge, error) {
	policy, err := readPolicy(path)
	if err != nil {
		return nil, err
	}
	return f.judge(policy)
}
