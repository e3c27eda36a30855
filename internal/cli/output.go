package cli

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// resultFormat is the value of a --json flag.
type resultFormat struct{ json bool }

func (f *resultFormat) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

// print writes a result as JSON, or else calls text, whose tabs are aligned as columns.
func (f *resultFormat) print(cmd *cobra.Command, result any, text func(io.Writer)) error {
	if !f.json {
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		text(table)
		return table.Flush()
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// inert quotes untrusted text if it has characters that could control a terminal or break a table.
func inert(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}
