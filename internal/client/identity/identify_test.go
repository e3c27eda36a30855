package identity

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
)

// headersInSource returns every string literal that could be a header's name in
// the packages that identify clients.
func headersInSource(t *testing.T) []string {
	files, err := filepath.Glob("../*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	literal := regexp.MustCompile(`"([A-Za-z][A-Za-z-]+)"`)
	var names []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range literal.FindAllSubmatch(source, -1) {
			names = append(names, http.CanonicalHeaderKey(string(match[1])))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A header that makes an agent but is not in AgentHeaders would be missing from
// Vary and from the CDN rules.
func TestAgentHeadersAreExactlyThoseThatMakeAnAgent(t *testing.T) {
	values := []string{"GPTBot/1.0", "actions=(retrieve)", `"https://signer.example"`, `s=("@authority");tag="web-bot-auth"`}
	crawlers := registry.Builtin()
	var found []string
	for _, name := range headersInSource(t) {
		if Claim(crawlers, http.Header{name: values}).Agent {
			found = append(found, name)
		}
	}
	if want := slices.Sorted(slices.Values(AgentHeaders)); !slices.Equal(found, want) {
		t.Errorf("these headers make an agent: %v; AgentHeaders has %v", found, want)
	}
}
