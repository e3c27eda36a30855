package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/record/store"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// DetectorLoader builds detectors, by name, from their JSON configs.
type DetectorLoader func(configs map[string]json.RawMessage) (map[string]detect.Detector, error)

// OAR returns the `oar` command.
func OAR(load DetectorLoader, loadRegistry RegistryLoader) *cobra.Command {
	root := &cobra.Command{
		Use:     "oar",
		Short:   "Checks and tries out Open Agent Rules",
		Example: "  caddy oar check rules/\n  caddy oar apply --rules builtin:secrets --agent GPTBot page.html",
	}
	root.AddCommand(oarCheckCommand(load), oarApplyCommand(load, loadRegistry), oarCapabilityCommand(load), oarConformanceCommand())
	return root
}

// hostFlags stand for the options of the `oar` directive that rules are loaded against.
type hostFlags struct {
	load          DetectorLoader
	contentAnchor string
	detectors     []string
	config        []string
}

func (f *hostFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.contentAnchor, "content-anchor", "", "the core anchor that a response body is (default model.tool_result)")
	cmd.Flags().StringArrayVar(&f.detectors, "detector", nil,
		`register a detector, as MODULE, NAME=MODULE or NAME='{"detector":"MODULE",…}' with the module's JSON options; repeatable`)
}

func (f *hostFlags) registerConfig(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.config, "config", nil, "an operator configuration document; repeatable")
}

func (f *hostFlags) host() (*inspect.Host, error) {
	configs := map[string]json.RawMessage{}
	for _, flag := range f.detectors {
		name, config, _ := strings.Cut(flag, "=")
		if !strings.HasPrefix(strings.TrimSpace(config), "{") {
			config = fmt.Sprintf(`{"detector":%q}`, cmp.Or(config, name))
		}
		if configs[name] != nil {
			return nil, fmt.Errorf("--detector %s is given twice", name)
		}
		configs[name] = json.RawMessage(config)
	}
	detectors, err := f.load(configs)
	if err != nil {
		return nil, err
	}
	return inspect.NewHost(f.contentAnchor, detectors)
}

// rules loads rules as the gateway would, with counters that start at zero.
func (f *hostFlags) rules(paths []string) (*inspect.Rules, error) {
	host, err := f.host()
	if err != nil {
		return nil, err
	}
	rules, err := host.Watch(inspect.Sources{Rules: paths, Config: f.config}, store.NewMemory().Scope(""))
	if err != nil {
		return nil, err
	}
	return rules.Get(), nil
}
