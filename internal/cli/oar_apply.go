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
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
)

// applyFlags holds the options of `oar apply`.
type applyFlags struct {
	hostFlags
	agents                agentsFlag
	paths, headers        []string
	mediaType, agent, url string
}

func oarApplyCommand(load DetectorLoader, loadRegistry RegistryLoader) *cobra.Command {
	f := applyFlags{hostFlags: hostFlags{load: load}, agents: agentsFlag{load: loadRegistry}}
	cmd := &cobra.Command{
		Use:   "apply --rules PATH... [--type MEDIA] [--agent NAME] FILE",
		Short: "Prints what the gateway would deliver for a file",
		Long: "Serves FILE, or standard input for -, through the rules. The body goes to standard output and the trace to\n" +
			"standard error. If the gateway would refuse, the body is its refusal and the exit status is not 0.\n" +
			"Without --agent the client is a visitor, whom builtin:secrets and builtin:pii leave alone.",
		Example: "  caddy oar apply --rules builtin:secrets builtin:pii --agent GPTBot page.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.paths = append(f.paths, args[:len(args)-1]...)
			return f.run(cmd, args[len(args)-1])
		},
	}
	f.register(cmd)
	f.registerConfig(cmd)
	f.agents.register(cmd)
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "a rule file, directory, glob or builtin:NAME; more may follow")
	cmd.Flags().StringVar(&f.mediaType, "type", "", "the Content-Type that the upstream would send (default: by the file's name)")
	cmd.Flags().StringVar(&f.agent, "agent", "", "the crawler that asks, such as GPTBot (default: a visitor)")
	cmd.Flags().StringVar(&f.url, "url", "", "the URL asked for (default: https://localhost/ and the file's name)")
	cmd.Flags().StringArrayVar(&f.headers, "header", nil, "a request header, as 'Name: value'; repeatable")
	requireFlags(cmd, "rules")
	return cmd
}

func (f *applyFlags) run(cmd *cobra.Command, name string) error {
	rules, err := f.rules(f.paths)
	if err != nil {
		return err
	}
	request, ex, err := f.request(cmd, name)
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
	out := &checkedWriter{Writer: cmd.OutOrStdout()}
	client := reply.NewRecorder(http.Header{}, out)
	err = deliver(client, request, in, filter.Upstream{Serve: func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", cmp.Or(f.mediaType, byName))
		return serveInput(w, input)
	}})
	printTrace(cmd.ErrOrStderr(), ex, &in.Summary, client.Header())
	if err := cmp.Or(out.err, err); err != nil {
		return err
	}
	if client.Status >= http.StatusBadRequest {
		return fmt.Errorf("the gateway would answer %d %s", client.Status, http.StatusText(client.Status))
	}
	return nil
}

// deliver runs the filter as a server would, and returns an error if it breaks the response off.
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

// serveInput copies the input to w. It ignores a failed write, which only means
// that the filter has seen enough.
func serveInput(w io.Writer, input io.Reader) error {
	_, err := io.Copy(w, input)
	if fault, ok := errors.AsType[*os.PathError](err); ok {
		return fault
	}
	return nil
}

func (f *applyFlags) request(cmd *cobra.Command, name string) (*http.Request, *exchange.Exchange, error) {
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, cmp.Or(f.url, "https://localhost/"+url.PathEscape(filepath.Base(name))), nil)
	if err != nil || request.Host == "" {
		return nil, nil, fmt.Errorf("--url takes an absolute URL, not %q", f.url)
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, nil, fmt.Errorf("--header takes 'Name: value', not %q", header)
		}
		request.Header.Add(name, strings.TrimSpace(value))
	}
	request.Header.Del("Range")
	if f.agent != "" {
		request.Header.Add("User-Agent", f.agent)
	}
	crawlers, err := f.agents.crawlers()
	if err != nil {
		return nil, nil, err
	}
	ex := &exchange.Exchange{
		Method: request.Method, Target: request.URL.RequestURI(), URL: request.URL, Origin: "https://" + request.Host,
		Secure: request.URL.Scheme == "https", Client: identity.Claim(crawlers, request.Header),
	}
	// Without the site's config, assume that its registry knows any name that was given.
	if f.agent != "" && f.agents.configFile == "" && ex.Client.Name == "" {
		ex.Client.Agent = true
		ex.Client.Name = f.agent
		ex.Client.Proof = identity.Claimed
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

// checkedWriter remembers its first error, which the filter takes for a client that has left.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return n, err
}
