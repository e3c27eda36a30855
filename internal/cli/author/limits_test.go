package author

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

var searchEngine = survey.Genuine(crawlers.Lookup("Googlebot"))

// numbered returns a group for * with some lines, and then count more that each have their number.
func numbered(lines, format string, count int) string {
	file := []byte("User-agent: *\n" + lines)
	for n := range count {
		file = fmt.Appendf(file, format+"\n", n)
	}
	return string(file)
}

func TestAllowPathsPastTheLimitStayClosed(t *testing.T) {
	for _, c := range []struct {
		path string
		fit  int
	}{{"/p%04d$", 1024}, {"/p%04d/", 1024}, {"/p%04d", 512}} {
		for paths, open := range map[int]bool{c.fit: true, c.fit + 1: false} {
			judge, notes := imported(t, Presets[0], numbered("Disallow: /\n", "Allow: "+c.path, paths), Narrow)
			passes := func(n int) bool { return judge.Passes(searchEngine, strings.TrimSuffix(fmt.Sprintf(c.path, n), "$")) }
			if !passes(0) || passes(paths-1) != open || !open && !strings.Contains(fmt.Sprint(notes), "Not carried over") {
				t.Errorf("%d of %s: want the last open=%t; notes %v", paths, c.path, open, notes)
			}
		}
	}
}

func TestTooManyPathsAreClosedWithTheirDirectory(t *testing.T) {
	const seven = "/1/2/3/4/5/6/7/"
	for _, c := range []struct {
		name, path   string
		count        int
		open, closed string
		note         string
	}{
		{"few, however deep", seven + "8/9/p%d/", 10, seven + "8/9/other", seven + "8/9/p9/", ""},
		{"the eighth level is kept", seven + "8/p%d/", 5000, seven + "other", seven + "8/other", "deeper than directory level 8 "},
		{"the ninth is not", seven + "8/9/p%d/", 5000, seven + "other", seven + "8/other", "deeper than directory level 8 "},
		{"down to the first", "/1/p%d/", 5000, "/other", "/1/other", "deeper than directory level 1 "},
	} {
		judge, notes := imported(t, Presets[0], numbered("", "Disallow: "+c.path, c.count), Narrow)
		if !judge.Passes(searchEngine, c.open) || judge.Passes(searchEngine, c.closed) || (notes == nil) != (c.note == "") || !strings.Contains(fmt.Sprint(notes), c.note) {
			t.Errorf("%s: notes %v\n%s", c.name, notes, judge.Policy.Bytes())
		}
	}
	im := Import{Preset: Presets[0], Text: []byte(numbered("", "Disallow: /p%d/", 5000)), Crawlers: crawlers, Mode: Narrow}
	if _, _, err := im.Policy(policies.Origin, now); !errors.Is(err, errTooManyPaths) {
		t.Errorf("5000 top-level directories: %v", err)
	}
}

func TestApproximateLeavesOutWhatDoesNotFit(t *testing.T) {
	judge, notes := imported(t, Presets[0], numbered("", "Disallow: /a/p%d/", 5000), Approximate)
	if judge.Passes(searchEngine, "/a/p0/") || !judge.Passes(searchEngine, "/a/p0") || !judge.Passes(searchEngine, "/a/other") ||
		len(notes) != 1 || !strings.Contains(notes[0].Text, "no room") {
		t.Errorf("%d notes\n%.2000s", len(notes), judge.Policy.Bytes())
	}
	judge, _ = imported(t, Presets[0], numbered("Disallow: /\n", "Allow: /p%d/", maxAllowed+1), Approximate)
	if !judge.Passes(searchEngine, fmt.Sprintf("/p%d/", maxAllowed)) {
		t.Error("an Allow past the limit is lost")
	}
}

func TestWorkIsBounded(t *testing.T) {
	// Every crawler heads the one group, so its lines are read once for each of them.
	var head strings.Builder
	for _, crawler := range crawlers.All() {
		head.WriteString("User-agent: " + crawler.Token + "\n")
	}
	for count, want := range map[int]error{20: nil, 20_000: errTooComplex} {
		im := Import{Preset: openPreset, Text: []byte(numbered(head.String(), "Disallow: /%d/", count)), Crawlers: crawlers, Mode: Narrow}
		if _, _, err := im.Policy(policies.Origin, now); !errors.Is(err, want) {
			t.Errorf("%d lines: %v", count, err)
		}
	}
}
