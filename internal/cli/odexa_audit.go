package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/cli/audit"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// defaultAuditRequests is enough for about five restricted pages.
	defaultAuditRequests = 200
	// maxAuditRequests keeps an audit from becoming a crawl.
	maxAuditRequests = 10_000
)

type auditFlags struct {
	gateway  judgeFlags
	format   resultFormat
	path, ca string
	pages    []string
	requests int
	strict   bool
}

func auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit URL",
		Short: "Finds other URLs under which your own site serves restricted pages",
		Long: "Asks your own site, as a visitor, for other spellings of the paths that its policy restricts, and for the\n" +
			"feeds and APIs of common content systems. It reports those that answer, and whether the gateway closes them.\n" +
			"Requests go one at a time to that origin only, and no redirect is followed.",
		Example: "  caddy odexa audit https://publisher.example\n" +
			"  caddy odexa audit --policy odexa.json --page /premium/a-story http://127.0.0.1:8080",
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.path, "policy", "", "the policy file (default: the site's "+odexa.PolicyPath+")")
	cmd.Flags().StringVar(&f.ca, "ca", "", "a PEM file of the roots to trust (default: the system's)")
	cmd.Flags().StringArrayVar(&f.pages, "page", nil, "the path of a restricted page to try as well; may be repeated")
	cmd.Flags().IntVar(&f.requests, "max-requests", defaultAuditRequests, "the most requests to send")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail if a restricted page is open under another URL")
	f.gateway.register(cmd)
	f.format.register(cmd)
	return cmd
}

func (f *auditFlags) run(cmd *cobra.Command, args []string) error {
	site, err := f.site(args[0])
	if err != nil {
		return err
	}
	defer site.Close()
	var policy *odexa.Policy
	if f.path != "" {
		policy, err = readPolicy(f.path)
	} else {
		policy, err = site.Policy(cmd.Context())
	}
	if err != nil {
		return err
	}
	judge, err := f.gateway.judge(policy)
	if err != nil {
		return err
	}
	report, err := audit.Audit(cmd.Context(), site, judge, f.pages)
	if err != nil && len(report.Pages) == 0 {
		return err
	}
	if err == nil && f.strict && report.Leaks() > 0 {
		err = errors.New("restricted pages are open under other URLs, and --strict is set")
	}
	return errors.Join(err, f.format.print(cmd, report, func(w io.Writer) { printAudit(w, &report) }))
}

func (f *auditFlags) site(rawURL string) (*audit.Site, error) {
	if f.requests < 1 || f.requests > maxAuditRequests {
		return nil, fmt.Errorf("--max-requests is from 1 to %d", maxAuditRequests)
	}
	if u, err := url.Parse(rawURL); err == nil && u.Host != "" && len(u.Path) > 1 && u.Path != odexa.PolicyPath {
		f.pages = append(f.pages, u.EscapedPath())
	}
	for _, page := range f.pages {
		if u, err := odexa.ParseTarget("", page); err != nil || u.Query != "" || page == "/" {
			return nil, fmt.Errorf("page %q: give a path below / that Odexa accepts, without a query", page)
		}
	}
	roots, err := netguard.Roots(f.ca)
	if err != nil {
		return nil, err
	}
	return audit.NewSite(rawURL, roots, f.requests)
}

func printAudit(w io.Writer, r *audit.Report) {
	fmt.Fprintf(w, "Requests sent: %d. Restricted pages tried: %d. URLs that leave one open: %d.\n", r.Requests, len(r.Pages), r.Leaks())
	if len(r.Pages) == 0 && r.Incomplete == "" {
		fmt.Fprintln(w, "No rule prohibits or sells a path below /, so there was no page to try; name one with --page.")
	}
	if r.CatchAll {
		fmt.Fprintln(w, "The site answers every URL with a catch-all page, which is not counted.")
	}
	if len(r.Unserved) > 0 {
		fmt.Fprintf(w, "No page of its own is at %s; name a real one with --page.\n", strings.Join(r.Unserved, ", "))
	}
	if len(r.Aliases) > 0 {
		fmt.Fprint(w, "\nAliases that answer:\nURL\tSERVES\tAT THE GATEWAY\n")
	}
	for _, alias := range r.Aliases {
		fmt.Fprintf(w, "%s\t%s\t%s\n", inert(alias.Target), alias.Page, describeFinding(alias))
	}
	if len(r.Outlets) > 0 {
		fmt.Fprint(w, "\nFeeds and APIs that answer:\nURL\tKIND\tCARRIES\tAT THE GATEWAY\n")
	}
	for _, outlet := range r.Outlets {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", outlet.Target, outlet.Kind, outlet.Page, describeFinding(outlet))
	}
	if r.Leaks() > 0 {
		fmt.Fprintln(w, "\nAdd what is OPEN to the page's resource in the policy, or have the site redirect it or stop serving it.")
	}
	if r.Incomplete != "" {
		fmt.Fprintf(w, "\nThe audit is incomplete: %s.\n", inert(r.Incomplete))
	}
}

func describeFinding(f audit.Finding) string {
	switch {
	case f.Page == "":
		return "no restricted page seen; check what it can list"
	case len(f.OpenTo) == 0:
		return "closed like the page"
	}
	return "OPEN to " + strings.Join(f.OpenTo, ", ")
}
