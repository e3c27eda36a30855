package reply

import (
	"net/http"
	"strings"
)

// ClientHeaders names the request headers that tell agents from visitors.
//
// Responses that no cache stores vary on them too. Varnish remembers that a URL
// was not cacheable, and without Vary that note would hide the visitors' copy.
const ClientHeaders = "User-Agent, Odexa-Use, Signature-Agent"

// Private keeps a response out of shared caches, and leaves the client's own
// cache its instructions.
func Private(h http.Header) {
	dropCDNControls(h)
	if lines := h["Cache-Control"]; len(lines) == 1 && lines[0] == "no-store" && h.Get("Content-Type") == problemType {
		return // a refusal, which no cache may keep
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
	h["Cache-Control"] = []string{"no-cache, max-age=0"} // Fastly ignores no-cache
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
		value = "*" // in a list, nginx and Varnish take it for a header's name
	default:
		for name := range strings.SplitSeq(names, ", ") {
			if !lists(value, name) {
				value += ", " + name
			}
		}
	}
	h["Vary"] = []string{value}
}

func lists(value, name string) bool {
	for item := range strings.SplitSeq(value, ",") {
		if strings.EqualFold(strings.TrimSpace(item), name) {
			return true
		}
	}
	return false
}
