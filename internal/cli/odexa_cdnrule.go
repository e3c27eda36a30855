package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/cli/cdnrule"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
)

func cdnRuleCommand(load RegistryLoader) *cobra.Command {
	agents := agentsFlag{load: load}
	var tokens []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "cdn-rule [" + strings.Join(cdnrule.Names(), "|") + "]",
		Short: "Prints the CDN rule that sends agents past the cache",
		Long: "Prints the rule that sends the registry's crawlers, and every client that declares a use or signs its\n" +
			"requests, past a shared cache. The rule goes to stdout, and how to install it to stderr. Without an\n" +
			"argument it prints every CDN's. Print it again after an upgrade, which may add crawlers.",
		Example:   "  caddy odexa cdn-rule cloudflare\n  caddy odexa cdn-rule nginx --agent ExampleBot > /etc/nginx/conf.d/odexa.conf",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: cdnrule.Names(),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = cdnrule.Names()
			}
			crawlers, err := agents.crawlers()
			if err != nil {
				return err
			}
			rules, err := cdnRules(names, crawlers, tokens)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(rules)
			}
			return printCDNRules(cmd, rules)
		},
	}
	cmd.Flags().StringSliceVar(&tokens, "agent", nil, "more User-Agent tokens to send past the cache")
	agents.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func cdnRules(names []string, crawlers *registry.Registry, tokens []string) ([]cdnrule.Rule, error) {
	added := make([]registry.Crawler, len(tokens))
	for i, token := range tokens {
		added[i] = registry.Crawler{Token: token, Use: registry.Other} // The use makes no difference to a rule.
	}
	crawlers, err := crawlers.With(added...)
	if err != nil {
		return nil, err
	}
	rules := make([]cdnrule.Rule, len(names))
	for i, name := range names {
		rules[i], err = cdnrule.For(name, crawlers)
		if err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// printCDNRules prints the rules. For a single rule the instructions go to stderr,
// so that stdout can be saved as a file.
func printCDNRules(cmd *cobra.Command, rules []cdnrule.Rule) error {
	notes := cmd.ErrOrStderr()
	end := "\n"
	if len(rules) > 1 {
		notes = cmd.OutOrStdout()
		end = "\n\n"
	}
	for _, rule := range rules {
		fmt.Fprintf(notes, "# %s: %s\n", rule.CDN, rule.Install)
		if _, err := fmt.Fprint(cmd.OutOrStdout(), strings.Join(rule.Parts, "\n\n"), end); err != nil {
			return err
		}
	}
	return nil
}
