package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/filter"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
)

// trial is a run of `oar apply`.
type trial struct {
	hostFlags
	agents                agentsFlag
	paths, headers        []string
	mediaType, agent, url string
}

func oarApplyCommand(load DetectorLoader, loadRegistry RegistryLoader) *cobra.Command {
	t := trial{hostFlags: hostFlags{load: load}, agents: agentsFlag{load: loadRegistry}}
	cmd := &cobra.Command{
		Use:   "apply --rules PATH... [--type MEDIA] [--agent NAME] FILE",
		Short: "Prints what the gateway would deliver for a file",
		Long: "Serves FILE, or standard input for -, through the rules. The body goes to standard output and the trace to\n" +
			"standard error. If the gateway would refuse, the body is its refusal and the exit status is not 0.\n" +
			"Without --agent the client is a visitor, whom builtin:secrets and builtin:pii leave alone.",
		Example: "  caddy oar apply --rules builtin:secrets builtin:pii --agent GPTBot page.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.paths = append(t.paths, args[:len(args)-1]...)
			return t.run(cmd, args[len(args)-1])
		},
	}
	t.register(cmd)
	t.registerConfig(cmd)
	t.agents.register(cmd)
	cmd.Flags().StringArrayVar(&t.paths, "rules", nil, "a rule file, directory, glob or builtin:NAME; more may follow")
	cmd.Flags().StringVar(&t.mediaType, "type", "", "the Content-Type (default: by the file's name, then by its first bytes)")
	cmd.Flags().StringVar(&t.agent, "agent", "", "the crawler that asks, such as GPTBot (default: a visitor)")
	cmd.Flags().StringVar(&t.url, "url", "", "the URL asked for (default: https://localhost/ and the file's name)")
	cmd.Flags().StringArrayVar(&t.headers, "header", nil, "a request header, as 'Name: value'; repeatable")
	requireFlags(cmd, "rules")
	return cmd
}

func (t *trial) run(cmd *cobra.Command, name string) error {
	rules, err := t.rules(t.paths)
	if err != nil {
		return err
	}
	request, ex, err := t.request(cmd, name)
	if err != nil {
		return err
	}
	input := cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	// The table's charset is a guess, which must not overrule the file's own.
	byName, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(name)), ";")
	in := rules.Begin(&inspect.Site{Logger: zap.NewNop()}, ex, request)
	client := &printedResponse{out: cmd.OutOrStdout(), header: http.Header{}}
	err = deliver(client, request, in, filter.Upstream{Serve: func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", cmp.Or(t.mediaType, byName))
		return serveInput(w, input)
	}})
	printTrace(cmd.ErrOrStderr(), ex, &in.Summary, client.header)
	if err = cmp.Or(client.err, err); err != nil {
		return err
	}
	if client.status >= http.StatusBadRequest {
		return fmt.Errorf("the gateway would answer %d %s", client.status, http.StatusText(client.status))
	}
	return nil
}

// deliver does a server's part: it runs the filter, and notices a response that is broken off.
func deliver(w http.ResponseWriter, r *http.Request, in *inspect.Inspection, up filter.Upstream) (err error) {
	defer func() {
		if p := recover(); p == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			err = errors.New("the gateway would break off the response here")
		} else if p != nil {
			panic(p)
		}
	}()
	limits := filter.Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: filter.DefaultMaxBody}
	return limits.Serve(w, r, in, up)
}

// serveInput returns only an error in reading: a write fails when the filter has seen enough.
func serveInput(w io.Writer, input io.Reader) error {
	_, err := io.Copy(w, input)
	if fault, ok := errors.AsType[*os.PathError](err); ok {
		return fault
	}
	return nil
}

func (t *trial) request(cmd *cobra.Command, name string) (*http.Request, *exchange.Exchange, error) {
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, cmp.Or(t.url, "https://localhost/"+url.PathEscape(filepath.Base(name))), nil)
	if err != nil || request.Host == "" {
		return nil, nil, fmt.Errorf("--url takes an absolute URL, not %q", t.url)
	}
	for _, header := range t.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, nil, fmt.Errorf("--header takes 'Name: value', not %q", header)
		}
		request.Header.Add(name, strings.TrimSpace(value))
	}
	request.Header.Del("Range")
	if t.agent != "" {
		request.Header.Add("User-Agent", t.agent)
	}
	crawlers, err := t.agents.crawlers()
	if err != nil {
		return nil, nil, err
	}
	ex := &exchange.Exchange{
		Method: request.Method, Target: request.URL.RequestURI(), URL: request.URL, Origin: "https://" + request.Host,
		Secure: request.URL.Scheme == "https", Client: identity.Claim(crawlers, request.Header),
	}
	// Without its config, a site may have added the name to its registry.
	if t.agent != "" && t.agents.configFile == "" && ex.Client.Name == "" {
		ex.Client.Agent, ex.Client.Name, ex.Client.Proof = true, t.agent, identity.Claimed
	}
	return request, ex, nil
}

func printTrace(out io.Writer, ex *exchange.Exchange, summary *inspect.Summary, header http.Header) {
	fmt.Fprintln(out, strings.TrimSpace("client: "+ex.Client.Kind()+" "+ex.Client.Name))
	for _, step := range summary.Trace {
		line := step.Rule.LocalAnchor + " " + step.String()
		if step.Count > 1 {
			line += fmt.Sprintf(" (%d times)", step.Count)
		}
		if step.Err != nil {
			line += ": " + step.Err.Error()
		}
		fmt.Fprintln(out, line)
	}
	if len(summary.Trace) == 0 && !ex.Client.Agent {
		fmt.Fprintln(out, "no rule is selected for a visitor; try --agent GPTBot")
	}
	if len(summary.Findings) > 0 {
		counts, _ := json.Marshal(summary.Findings) // counts always encode
		fmt.Fprintf(out, "findings: %s\n", counts)
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if rest, ours := strings.CutPrefix(name, "Oar-"); ours {
			fmt.Fprintf(out, "OAR-%s: %s\n", rest, header.Get(name))
		}
	}
	if summary.Binary {
		fmt.Fprintln(out, "unread: binary")
	}
	if summary.Err != nil {
		fmt.Fprintln(out, "error:", summary.Err)
	}
	fmt.Fprintln(out, "decision:", summary.Decision)
}

// printedResponse writes a response's body to a stream.
type printedResponse struct {
	out    io.Writer
	header http.Header
	status int
	err    error
}

func (p *printedResponse) Header() http.Header    { return p.header }
func (p *printedResponse) WriteHeader(status int) { p.status = status }
func (*printedResponse) Flush()                   {}

func (p *printedResponse) Write(data []byte) (int, error) {
	n, err := p.out.Write(data)
	p.err = cmp.Or(p.err, err)
	return n, err
}
