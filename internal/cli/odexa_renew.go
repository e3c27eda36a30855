package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/cli/author"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxRenewalDays is a century.
const maxRenewalDays = 36_500

type renewal struct {
	File      string    `json:"file"`
	Revision  int64     `json:"revision"`
	IssuedAt  time.Time `json:"issued_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

func renewCommand() *cobra.Command {
	var format resultFormat
	var at clock
	var days int
	cmd := &cobra.Command{
		Use:   "renew FILE",
		Short: "Gives a policy its next revision and fresh dates",
		Long: "Raises a policy's revision and starts its lifetime again from now. The file is replaced in one\n" +
			"step and nothing else in it changes, so it is safe while a gateway is serving it.",
		Example: "  caddy odexa renew odexa.json\n  caddy odexa renew --days 365 odexa.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("days") && (days < 1 || days > maxRenewalDays) {
				return fmt.Errorf("--days is from 1 to %d", maxRenewalDays)
			}
			policy, err := readPolicy(args[0])
			if err != nil {
				return err
			}
			policy, err = author.Renew(policy, days, at.now())
			if err == nil {
				err = author.Replace(args[0], policy.Bytes())
			}
			if err != nil {
				return fmt.Errorf("%s is unchanged: %w", args[0], err)
			}
			return format.print(cmd, renewal{args[0], policy.Revision, policy.IssuedAt, policy.ExpiresAt}, func(w io.Writer) {
				fmt.Fprintf(w, "%s is now revision %d, valid until %s\n", args[0], policy.Revision, policy.ExpiresAt.Format(odexa.TimeLayout))
			})
		},
	}
	cmd.Flags().IntVar(&days, "days", 0, "how long the revision is valid (default: as long as the last was)")
	cmd.Flags().Var(&at, "now", "the time to renew at, as YYYY-MM-DDTHH:MM:SSZ (default: now)")
	format.register(cmd)
	return cmd
}
