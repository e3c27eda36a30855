package outbound

import (
	"net/http"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

// groups returns what a robots.txt says to the crawler. A proxy user's name need
// not be one that sites know, so the request's User-Agent comes before *.
func (c *Crawler) groups(file *robots.File, header http.Header) *robots.Agent {
	if c.token != "" {
		return file.Agent(c.token)
	}
	return file.Agent(c.Name, productToken(header.Get("User-Agent")))
}

// browserProducts are what a crawler puts ahead of its own name to get a browser's pages.
var browserProducts = []string{"Mozilla", "AppleWebKit", "Chrome", "Firefox", "Gecko", "Version", "Mobile", "Safari", "Edg", "Build"}

// productToken finds a crawler's name in a User-Agent, such as "ExampleBot/1.0 …",
// "Mozilla/5.0 (compatible; ExampleBot/1.0; …)" or "Mozilla/5.0 … ExampleBot/1.0".
func productToken(userAgent string) string {
	if _, rest, found := strings.Cut(userAgent, "compatible;"); found {
		userAgent = rest
	}
	first := ""
	for word := range strings.FieldsFuncSeq(userAgent, func(r rune) bool { return strings.ContainsRune(" ;(),", r) }) {
		name, _, versioned := strings.Cut(word, "/")
		if !slices.Contains(browserProducts, name) && (first == "" || versioned && !strings.HasSuffix(name, ":")) {
			return name
		}
		if first == "" {
			first = name
		}
	}
	return first
}
