package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/odexa-gateway/caddy-odexa/internal/cli/replay"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

type replayFlags struct {
	gateway    judgeFlags
	agents     agentsFlag
	format     resultFormat
	path, host string
	top        uint
}

func replayCommand(load RegistryLoader) *cobra.Command {
	f := replayFlags{agents: agentsFlag{load: load}}
	cmd := &cobra.Command{
		Use:   "replay --policy FILE [LOG...]",
		Short: "Shows whom a policy would have refused in access logs",
		Long: "Judges every request of access logs as if it came now, and reports who would be refused where.\n" +
			"It reads Caddy's JSON and the combined format of Apache and nginx, gzipped or not.\n" +
			"With no LOG, or with -, it reads standard input.",
		Example: "  caddy odexa replay --policy odexa.json /var/log/caddy/access.log /var/log/caddy/access-*.log.gz",
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.path, "policy", "", "the policy file")
	cmd.Flags().StringVar(&f.host, "host", "", "the host whose requests count, or * for all (default: the policy's)")
	cmd.Flags().UintVar(&f.top, "top", 30, "how many rows of refusals to show; --json has them all")
	f.gateway.register(cmd)
	f.agents.register(cmd)
	f.format.register(cmd)
	requireFlags(cmd, "policy")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, logs []string) error {
	judge, err := f.gateway.judgeFile(f.path)
	if err != nil {
		return err
	}
	crawlers, err := f.agents.crawlers()
	if err != nil {
		return err
	}
	if p := judge.Policy; !judge.InForce() {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s is valid only from %s until %s, so every agent is refused; renew it, or set --now\n",
			f.path, p.IssuedAt.Format(odexa.TimeLayout), p.ExpiresAt.Format(odexa.TimeLayout))
	}
	if len(logs) == 0 {
		logs = []string{"-"}
	}
	r := replay.New(judge, crawlers, f.host)
	for _, name := range logs {
		if err := replayLog(cmd, r, name); err != nil {
			return err
		}
	}
	report := r.Report()
	switch {
	case report.Requests == 0 && report.OtherHosts > 0:
		return fmt.Errorf("every request is for another host, such as %q: name it with --host, or give --host '*'", report.FirstOtherHost)
	case report.Requests == 0 && report.Malformed > 0:
		return errors.New("no request could be read: " + report.FirstMalformed)
	}
	return f.format.print(cmd, report, func(w io.Writer) { printReplay(w, &report, f.top) })
}

func replayLog(cmd *cobra.Command, r *replay.Replay, name string) error {
	log := cmd.InOrStdin()
	var size int64
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		log = file
	}
	if terminal, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
		log = &readProgress{log: log, terminal: terminal, name: name, size: size}
		defer fmt.Fprint(terminal, eraseLine)
	}
	return r.Read(name, log)
}

const eraseLine = "\r\x1b[K"

// readProgress shows how much of a log has been read.
type readProgress struct {
	log        io.Reader
	terminal   io.Writer
	name       string
	size, read int64
	shown      time.Time
}

func (p *readProgress) Read(b []byte) (int, error) {
	n, err := p.log.Read(b)
	p.read += int64(n)
	if time.Since(p.shown) >= 100*time.Millisecond {
		p.shown = time.Now()
		fmt.Fprintf(p.terminal, "%s%s: %s", eraseLine, inert(p.name), humanize.IBytes(uint64(p.read)))
		if p.size > 0 {
			fmt.Fprintf(p.terminal, ", %d%%", min(100, 100*p.read/p.size))
		}
	}
	return n, err
}

func printReplay(w io.Writer, r *replay.Report, top uint) {
	fmt.Fprintf(w, "%d requests: %d from visitors, who are left alone, and %d from agents, of which %d would be refused.\n",
		r.Requests, r.Visitors, r.Requests-r.Visitors, r.Refused)
	printSearchLoss(w, r.Agents)
	if len(r.Agents) > 0 {
		fmt.Fprint(w, "\nAGENT\tUSE\tREQUESTS\tFORWARDED\tREFUSED\tURL REJECTED\n")
	}
	for _, a := range r.Agents {
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%d\t%d\n", inert(a.Name), a.Use, a.Requests, a.Forwarded, a.Refused, a.RejectedURLs)
	}
	printGroups(w, "Refused by the policy:\nREQUESTS\tAGENT\tVERDICT\tUNDER", r.Refusals, top, func(g *replay.Group) string {
		return fmt.Sprintf("%s\t%d %s\t%s", inert(g.Agent), g.Status, g.Outcome, inert(g.Directory))
	})
	printGroups(w, "URLs that the policy core rejects, whatever the policy:\nREQUESTS\tREASON", r.RejectedURLs, top, func(g *replay.Group) string {
		return inert(g.Reason + g.Directory)
	})
	if r.OrdinaryRejected > 0 {
		fmt.Fprintf(w, "%d of them are ordinary URLs that only the policy core rejects. To judge those by their directories,\n"+
			"set `unsupported_urls parent`; try it here with --unsupported-urls parent.\n", r.OrdinaryRejected)
	}
	if r.OtherHosts > 0 {
		fmt.Fprintf(w, "\nRequests for other hosts, left out: %d. The first is for %s.\n", r.OtherHosts, inert(r.FirstOtherHost))
	}
	if r.Malformed > 0 {
		fmt.Fprintf(w, "\nMalformed lines, left out: %d. The first is %s.\n", r.Malformed, inert(r.FirstMalformed))
	}
}

// printSearchLoss singles out the refusals that a publisher is least likely to want.
func printSearchLoss(w io.Writer, agents []*replay.Agent) {
	var requests, refused int
	for _, a := range agents {
		if a.Use == registry.Search {
			requests += a.Requests
			refused += a.Requests - a.Forwarded
		}
	}
	if refused > 0 {
		fmt.Fprintf(w, "Search engines would be refused %d of their %d requests, and drop those URLs.\n", refused, requests)
	}
}

func printGroups(w io.Writer, heading string, groups []*replay.Group, top uint, columns func(*replay.Group) string) {
	if len(groups) > 0 {
		fmt.Fprintf(w, "\n%s\tEXAMPLES\n", heading)
	}
	for i, g := range groups {
		if uint(i) == top {
			fmt.Fprintf(w, "and %d more rows; see --top\n", len(groups)-i)
			break
		}
		fmt.Fprintf(w, "%d\t%s\t%s\n", g.Requests, columns(g), inert(strings.Join(g.Examples, " ")))
	}
}
