package gate

import (
	"net/url"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
)

func FuzzRemoveDotSegments(f *testing.F) {
	for _, seed := range []string{"a/b/../c", "../..", "a/.", "a//../b", "a/.b/..c/", "a/..;x/%2e%2E/b?c/../d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		got := removeDotSegments("/" + rest)
		path, _, _ := strings.Cut(got, "?")
		if plain := alias.DecodeDots(path) + "/"; strings.Contains(plain, "/../") || strings.Contains(plain, "/./") || removeDotSegments(got) != got {
			t.Errorf("%q gave %q", rest, got)
		}
		if loose, differs := looseReading(got); differs && loose[0] != '/' {
			t.Errorf("%q is read as %q", got, loose)
		}
		if strings.Trim(rest, "abc./") == "" && !strings.Contains("/"+rest, "//") {
			if want := new(url.URL).ResolveReference(&url.URL{Path: "/" + rest}).Path; got != want {
				t.Errorf("%q gave %q, and net/url %q", rest, got, want)
			}
		}
	})
}
