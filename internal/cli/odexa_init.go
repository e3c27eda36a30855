package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/cli/author"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

type initFlags struct {
	origin, preset, robots string
	approximate            bool
	agents                 agentsFlag
	at                     clock
}

func initCommand(load RegistryLoader) *cobra.Command {
	f := initFlags{agents: agentsFlag{load: load}}
	var presets strings.Builder
	for _, preset := range author.Presets {
		fmt.Fprintf(&presets, "  %-13s%s\n", preset.Name, preset.Summary)
	}
	cmd := &cobra.Command{
		Use:   "init --origin ORIGIN [--preset NAME] [--from-robots FILE [--approximate]]",
		Short: "Prints a new policy",
		Long: "Prints a policy that is valid for a year, under a fresh policy id. The presets are:\n\n" + presets.String() +
			"\n--from-robots narrows the preset to what a robots.txt allows. The policy never grants more\n" +
			"than the file did, and the lines that Odexa cannot express are listed on standard error.\n" +
			"Such a line closes more than it matches: Disallow: /cart closes the whole site. With\n" +
			"--approximate, which suits most sites, those lines are left to robots.txt instead.",
		Example: "  caddy odexa init --origin https://publisher.example > odexa.json\n" +
			"  caddy odexa init --origin https://publisher.example --from-robots robots.txt --approximate > odexa.json",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			policy, err := f.policy(cmd.ErrOrStderr())
			if err == nil {
				_, err = cmd.OutOrStdout().Write(policy.Bytes())
			}
			return err
		},
	}
	cmd.Flags().StringVar(&f.origin, "origin", "", "the site, such as https://publisher.example")
	cmd.Flags().StringVar(&f.preset, "preset", author.Presets[0].Name, "what the policy grants")
	cmd.Flags().StringVar(&f.robots, "from-robots", "", "a robots.txt to import")
	cmd.Flags().BoolVar(&f.approximate, "approximate", false, "leave to robots.txt the lines that Odexa cannot express, instead of closing more than they do")
	cmd.Flags().Var(&f.at, "now", "the time to date it from, as YYYY-MM-DDTHH:MM:SSZ (default: now)")
	f.agents.register(cmd)
	requireFlags(cmd, "origin")
	return cmd
}

func (f *initFlags) policy(notes io.Writer) (*odexa.Policy, error) {
	origin, err := odexa.ParseOrigin(strings.TrimSuffix(f.origin, "/"))
	if err != nil {
		return nil, fmt.Errorf("--origin %q: %w; write it as https://publisher.example", f.origin, err)
	}
	preset, err := author.FindPreset(f.preset)
	switch {
	case err != nil:
		return nil, err
	case f.robots == "":
		return preset.Policy(origin, f.at.now())
	}
	file, err := readRobots(f.robots)
	if err != nil {
		return nil, err
	}
	crawlers, err := f.agents.crawlers()
	if err != nil {
		return nil, err
	}
	now := f.at.now()
	policy, losses, err := (&author.Import{Preset: preset, File: file, Crawlers: crawlers, Approximate: f.approximate}).Policy(origin, now)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.robots, err)
	}
	overclosed := printNotes(notes, f.robots, losses)
	searchRefused := false
	for _, warning := range author.Check(&survey.Judge{Gate: new(gate.Gate), Policy: policy, Now: now}, crawlers).Warnings {
		if warning.Code == author.SearchRefused {
			searchRefused = true
			fmt.Fprintln(notes, "warning:", warning.Message)
		}
	}
	if !f.approximate && (overclosed || searchRefused && file.Check("Googlebot", "/", 0).Allowed) {
		fmt.Fprintf(notes, approximateAdvice, f.robots)
	}
	return policy, nil
}

const approximateAdvice = `warning: so as never to grant more than %[1]s does, this policy closes more.
    fix: run this again with --approximate, and keep serving %[1]s. The policy then
         enforces what Odexa can express, and crawlers read the rest there, as they do today.
`

// printNotes lists each note under its lines, and reports whether any closes more than it matches.
func printNotes(w io.Writer, path string, notes []author.Note) (overclosed bool) {
	for _, note := range notes {
		if note.Lines == nil {
			fmt.Fprintf(w, "%s:\n", path)
		}
		for _, line := range note.Lines {
			fmt.Fprintf(w, "%s:%d: %s\n", path, line.Number, inert(line.Text))
		}
		fmt.Fprintf(w, "    %s\n\n", inert(note.Text))
		overclosed = overclosed || note.Overclosed
	}
	return overclosed
}

// readRobots refuses a file that would be misread as one without rules.
func readRobots(path string) (*robots.File, error) {
	if strings.Contains(path, "://") {
		return nil, errors.New("--from-robots takes a file and not a URL: download it first, as with curl -O")
	}
	read, err := watch.Read(path, robots.MaxSize)
	if err != nil {
		return nil, err
	}
	file := robots.Parse(read.Data)
	switch {
	case bytes.IndexByte(read.Data, 0) >= 0:
		return nil, fmt.Errorf("%s has NUL bytes, as UTF-16 does: robots.txt must be saved as UTF-8", path)
	case file.Empty() && len(file.Ignored) > 0:
		return nil, fmt.Errorf("%s:%d: %.80q follows no User-agent line, and the file has none: is it a robots.txt?",
			path, file.Ignored[0].Number, file.Ignored[0].Text)
	}
	return file, nil
}
