package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/explain"
)

func explainCommand(load RegistryLoader) *cobra.Command {
	agents := agentsFlag{load: load}
	var flags judgeFlags
	var format resultFormat
	var path string
	var question explain.Question
	cmd := &cobra.Command{
		Use:   "explain --policy FILE [--agent NAME] [--use DECLARATION] URL",
		Short: "Explains the gateway's verdict on one request",
		Long: "Shows step by step what the gateway does with one request, alias checks included.\n" +
			"The URL may be just a path. The exit status is 0 whatever the verdict.",
		Example: "  caddy odexa explain --policy odexa.json --agent GPTBot https://publisher.example/guides/a\n" +
			"  caddy odexa explain --policy odexa.json --use 'actions=(retrieve), purposes=(public_retrieval)' /guides/a",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			judge, err := flags.judgeFile(path)
			if err != nil {
				return err
			}
			crawlers, err := agents.crawlers()
			if err != nil {
				return err
			}
			question.URL = args[0]
			question.Method = strings.ToUpper(question.Method)
			explanation := explain.Explain(judge, crawlers, question)
			return format.print(cmd, explanation, func(w io.Writer) { printExplanation(w, &explanation) })
		},
	}
	cmd.Flags().StringVar(&path, "policy", "", "the policy file")
	cmd.Flags().StringVar(&question.Agent, "agent", "", "a crawler's name, or a whole User-Agent")
	cmd.Flags().StringVar(&question.Use, "use", "", "the value of the client's Odexa-Use header")
	cmd.Flags().StringVar(&question.Method, "method", http.MethodGet, "the request's method")
	flags.register(cmd)
	agents.register(cmd)
	format.register(cmd)
	requireFlags(cmd, "policy")
	cmd.MarkFlagsOneRequired("agent", "use")
	return cmd
}

func printExplanation(w io.Writer, e *explain.Explanation) {
	last := ""
	for _, step := range e.Steps {
		if step.Name != last {
			fmt.Fprint(w, step.Name)
		}
		fmt.Fprintf(w, "\t%s\n", inert(step.Text))
		last = step.Name
	}
	if e.Forwarded {
		fmt.Fprintf(w, "verdict\t%s: forwarded\n", e.Outcome)
	} else {
		fmt.Fprintf(w, "verdict\t%s: refused with %d. %s\n", e.Outcome, e.Status, inert(e.Detail))
	}
	if e.Status == http.StatusUnauthorized {
		fmt.Fprintln(w, "\tA grant, or an `agreement` in the Caddyfile, lets it through; this command knows of neither.")
	}
}
