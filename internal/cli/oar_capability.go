package cli

import "github.com/spf13/cobra"

func oarCapabilityCommand(load DetectorLoader) *cobra.Command {
	flags := hostFlags{load: load}
	cmd := &cobra.Command{
		Use:     "capability",
		Short:   "Prints the gateway's OAR capability document",
		Long:    "Prints, as JSON, the anchors, profiles, facts and detectors that rules may use.",
		Example: "  caddy oar capability > capability.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := flags.host()
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(host.Capability().JSON())
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().Bool("json", true, "print JSON, as the command always does")
	return cmd
}
