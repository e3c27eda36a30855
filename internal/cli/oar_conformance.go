package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/oar/conformance"
)

func oarConformanceCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "conformance DIR|URL",
		Short: "Runs a conformance corpus through the rule engine",
		Long: `Runs Open Agent Rules conformance fixtures through the loader and engine that
serve live traffic, each against the host that the fixture declares.

In a directory, every *.json fixture runs, whether or not manifest.json lists
it. At an http(s) URL, the fixtures that manifest.json lists run.

Prints each fixture that failed or was skipped, with the reason, and then the
totals. Exits non-zero if any fixture fails, or if none passes.`,
		Example: `  caddy oar conformance ./conformance
  caddy oar conformance --json http://localhost:8000/conformance/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.SilenceUsage = true
			outcomes, err := conformance.RunCorpus(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			report := newConformanceReport(outcomes)
			if err := report.write(cmd.OutOrStdout(), asJSON); err != nil {
				return err
			}
			if report.Failed > 0 || report.Passed == 0 {
				return fmt.Errorf("%d of %d fixtures did not pass", report.Failed+report.Skipped, len(outcomes))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the totals and every fixture's outcome as JSON")
	return cmd
}

type conformanceReport struct {
	Passed   int                   `json:"passed"`
	Failed   int                   `json:"failed"`
	Skipped  int                   `json:"skipped"`
	Fixtures []conformance.Outcome `json:"fixtures"`
}

func newConformanceReport(outcomes []conformance.Outcome) conformanceReport {
	counts := map[conformance.Status]int{}
	for _, o := range outcomes {
		counts[o.Status]++
	}
	return conformanceReport{
		Passed:   counts[conformance.Passed],
		Failed:   counts[conformance.Failed],
		Skipped:  counts[conformance.Skipped],
		Fixtures: outcomes,
	}
}

func (r conformanceReport) write(out io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(r)
	}
	for _, o := range r.Fixtures {
		if o.Status != conformance.Passed {
			fmt.Fprintf(out, "%s %s: %s\n", strings.ToUpper(string(o.Status)), inert(o.ID), inert(o.Reason))
		}
	}
	_, err := fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", r.Passed, r.Failed, r.Skipped)
	return err
}
