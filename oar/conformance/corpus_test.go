package conformance

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestPublishedCorpus(t *testing.T) {
	outcomes, err := RunCorpus(t.Context(), testkit.Shared(t, "oar/conformance"))
	if err != nil || len(outcomes) < 265 {
		t.Fatalf("%d fixtures, error %v", len(outcomes), err)
	}
	for _, o := range outcomes {
		if o.Status != Passed {
			t.Errorf("%s %s: %s", o.ID, o.Status, o.Reason)
		}
	}
}

func TestCorpusDiscovery(t *testing.T) {
	passing := func(id string) string { return fixtureJSON(id, warnRule, atPreInvoke, `"decision":"warn"`) }
	listed := func(entries string) string { return `{"fixtures":[` + entries + `]}` }
	for name, c := range map[string]struct {
		files    map[string]string
		dir, web string // a summary, or a part of the error
	}{
		"no manifest": {map[string]string{"a.json": passing("a"), "notes.txt": "", "exempt.json": "{}"}, "a:passed", "status 404"},
		"unlisted file": {
			map[string]string{"a.json": passing("a"), "b.json": passing("b"), manifestName: listed(`{"id":"a","file":"a.json"}`)},
			"a:passed b:passed", "a:passed",
		},
		"missing file":    {map[string]string{manifestName: listed(`{"id":"a"}`)}, "a:failed", "a:failed"},
		"wrong digest":    {map[string]string{"a.json": passing("a"), manifestName: listed(`{"id":"a","sha256":"00"}`)}, "a:failed", "a:failed"},
		"escaping name":   {map[string]string{"../a.json": passing("a"), manifestName: listed(`{"file":"../a.json"}`)}, "a:failed", "a:failed"},
		"byte-order mark": {map[string]string{"a.json": "\uFEFF" + passing("a"), manifestName: "\uFEFF" + listed(`{"id":"a"}`)}, "a:passed", "a:passed"},
		"empty":           {map[string]string{manifestName: listed("")}, "no fixtures", "no fixtures"},
		"broken manifest": {map[string]string{"a.json": passing("a"), manifestName: "{"}, manifestName, manifestName},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			dir := filepath.Join(root, "corpus")
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			for file, content := range c.files {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			server := httptest.NewServer(http.FileServer(http.Dir(root)))
			defer server.Close()
			for location, want := range map[string]string{dir: c.dir, server.URL + "/corpus": c.web, server.URL + "/corpus/": c.web, server.URL + "/corpus/manifest.json": c.web} {
				outcomes, err := RunCorpus(t.Context(), location)
				var got []string
				for _, o := range outcomes {
					got = append(got, o.ID+":"+string(o.Status))
				}
				if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(got, " ") != want {
					t.Errorf("%s: got %v, %v; want %s", location, got, err, want)
				}
			}
		})
	}
}
