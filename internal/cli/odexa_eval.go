package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxInputLine is far above the longest valid input, whose URL has 4,096 characters.
const maxInputLine = 64 << 10

func evalCommand() *cobra.Command {
	var path string
	var at clock
	cmd := &cobra.Command{
		Use:   "eval --policy FILE [--now TIME]",
		Short: "Runs the policy core's evaluator over lines of JSON",
		Long: "Reads one evaluator input per line of standard input, and prints one result per line.\n" +
			"This is the bare evaluator: `explain` adds the gateway's alias checks.\n" +
			"The exit status is 0 whatever the outcomes, invalid_policy included.",
		Example: `  echo '{"url":"https://publisher.example/a","actions":["retrieve"],"purposes":["public_retrieval"]}' | caddy odexa eval --policy odexa.json`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			policy, fault := readPolicy(path)
			if _, unreadable := errors.AsType[*fs.PathError](fault); unreadable {
				return fault
			} else if fault != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), fault)
			}
			return eachLine(cmd.InOrStdin(), cmd.OutOrStdout(), func(line []byte) evaluation {
				if fault != nil {
					return failedEvaluation(odexa.InvalidPolicy, fault)
				}
				return evaluate(policy, line, at.now())
			})
		},
	}
	cmd.Flags().StringVar(&path, "policy", "", "the policy file")
	cmd.Flags().Var(&at, "now", "the time to evaluate at, as YYYY-MM-DDTHH:MM:SSZ (default: now)")
	requireFlags(cmd, "policy")
	return cmd
}

// eachLine answers every line that is not blank, and flushes before it waits for more.
func eachLine(in io.Reader, out io.Writer, answer func(line []byte) evaluation) error {
	reader := bufio.NewReaderSize(in, maxInputLine+1)
	writer := bufio.NewWriter(out)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	for {
		line, err := reader.ReadSlice('\n')
		if len(bytes.TrimSpace(line)) > 0 || len(line) > maxInputLine {
			if err := encoder.Encode(answer(line)); err != nil {
				return err
			}
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			return writer.Flush()
		}
		if err == nil && reader.Buffered() == 0 {
			err = writer.Flush()
		}
		if err != nil {
			return err
		}
	}
}

type evaluation struct {
	Outcome     odexa.Outcome      `json:"outcome"`
	URL         *string            `json:"url"`
	Tuples      []gate.Tuple       `json:"tuples"`
	Obligations []odexa.Obligation `json:"obligations"`
	// A local evaluator verifies no credential (Odexa §4).
	AccessCredentialVerified bool   `json:"access_credential_verified"`
	Error                    string `json:"error,omitempty"`
}

func failedEvaluation(outcome odexa.Outcome, cause error) evaluation {
	return evaluation{Outcome: outcome, Tuples: []gate.Tuple{}, Obligations: []odexa.Obligation{}, Error: cause.Error()}
}

func evaluate(policy *odexa.Policy, line []byte, now time.Time) evaluation {
	if len(line) > maxInputLine {
		return failedEvaluation(odexa.InvalidRequest, fmt.Errorf("the line is longer than %d bytes", maxInputLine))
	}
	input, err := odexa.ParseInput(line)
	if err != nil {
		return failedEvaluation(odexa.InvalidRequest, err)
	}
	d := policy.Decide(input.URL, input.Operation, now)
	result := evaluation{Outcome: d.Outcome, URL: new(input.URL.String()), Tuples: []gate.Tuple{}, Obligations: d.Obligations()}
	if !d.Evaluated() {
		return result
	}
	for _, action := range input.Actions {
		for _, purpose := range input.Purposes {
			result.Tuples = append(result.Tuples, gate.NewTuple(d.Tuple(action, purpose)))
		}
	}
	return result
}
