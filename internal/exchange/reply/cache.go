package reply

import (
	"net/http"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
)

// ClientHeaders is the Vary value that names the request headers which tell
// agents from visitors.
//
// Uncacheable responses carry it too. Varnish remembers that a URL was not
// cacheable, and without Vary it would apply that to visitors as well.
var ClientHeaders = strings.Join(identity.AgentHeaders, ", ")

// Private keeps a response out of shared caches. The directives that are meant
// for the client's own cache, such as max-age, are kept.
func Private(h http.Header) {
	dropCDNControls(h)
	if lines := h["Cache-Control"]; len(lines) == 1 && lines[0] == "no-store" && h.Get("Content-Type") == problemType {
		return // This is a refusal, which no cache may keep.
	}
	value := "private"
	for _, line := range h["Cache-Control"] {
		for line != "" {
			var directive string
			directive, line = cutDirective(line)
			name, _, _ := strings.Cut(directive, "=")
			switch strings.ToLower(strings.TrimSpace(name)) {
			case "", "public", "private", "s-maxage":
			default:
				value += ", " + directive
			}
		}
	}
	h["Cache-Control"] = []string{value}
}

// Revalidate makes every cache ask again before each use.
func Revalidate(h http.Header) {
	dropCDNControls(h)
	delete(h, "Expires")
	h["Cache-Control"] = []string{"no-cache, max-age=0"} // Fastly ignores no-cache, but obeys max-age.
}

// dropCDNControls removes the headers that a shared cache obeys ahead of Cache-Control.
func dropCDNControls(h http.Header) {
	for name := range h {
		if name == "Surrogate-Control" || name == "X-Accel-Expires" || name == "Edge-Control" || strings.HasSuffix(name, "-Cache-Control") {
			delete(h, name)
		}
	}
}

// cutDirective splits at the first comma outside quotes.
func cutDirective(line string) (directive, rest string) {
	quoted := false
	for i := range len(line) {
		if line[i] == '"' {
			quoted = !quoted
		} else if line[i] == ',' && !quoted {
			return strings.TrimSpace(line[:i]), line[i+1:]
		}
	}
	return strings.TrimSpace(line), ""
}

// Vary adds comma-separated names to the Vary header. It leaves a single line,
// because some caches read only the last.
func Vary(h http.Header, names string) {
	value := strings.Trim(strings.Join(h["Vary"], ", "), ", ")
	switch {
	case value == "":
		value = names
	case lists(value, "*"):
		value = "*" // Inside a list, nginx and Varnish would take it for a header's name.
	default:
		for name := range strings.SplitSeq(names, ", ") {
			if !lists(value, name) {
				value += ", " + name
			}
		}
	}
	h["Vary"] = []string{value}
}

// lists reports whether a comma-separated value has the name, in any letter case.
func lists(value, name string) bool {
	for item := range strings.SplitSeq(value, ",") {
		if strings.EqualFold(strings.TrimSpace(item), name) {
			return true
		}
	}
	return false
}
