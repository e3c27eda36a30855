package module

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// detectorFromCaddyfile takes the path of a real config: Caddyfile, JSON, module.
func detectorFromCaddyfile(t *testing.T, text string) (detect.Detector, error) {
	t.Helper()
	id := "oar.detectors." + strings.Fields(text)[0]
	d := caddyfile.NewTestDispenser(text)
	d.Next()
	parsed, err := caddyfile.UnmarshalModule(d, id)
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(parsed)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := caddy.NewContext(caddy.Context{Context: t.Context()})
	t.Cleanup(cancel)
	loaded, err := ctx.LoadModuleByID(id, config)
	if err != nil {
		return nil, err
	}
	return loaded.(detect.Detector), nil
}

func TestDetectorModules(t *testing.T) {
	t.Setenv("CLASSIFIER_KEY", "from-env")
	classifier := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"spans":[{"start":0,"end":1,"type":"`+r.Header.Get("X-Key")+`"}]}`)
	}))
	defer classifier.Close()
	text := "Heron T-12 a@b.org c@d.org 203.0.113.7 \u200b\u200b " + fake.GitHubToken() + " " + fake.AWSAccessKey()
	for config, want := range map[string]string{
		"secrets":                            "github-token aws-access-key",
		"secrets {\n except github-token\n}": "aws-access-key",
		"pii {\n types email ip\n email_domains d.org\n}": "email ip",
		"hidden-text": "zero-width",
		"patterns {\n pattern ticket {\n regexp `T-\\d{2}`\n }\n type bird\n words heron on\n ignore_case\n whole_words\n profile pii\n}":   "bird ticket",
		"remote {\n url " + classifier.URL + "\n profiles pii\n header X-Key {env.CLASSIFIER_KEY}\n timeout 1m\n max_reply 1KiB\n cache\n}": "from-env",
	} {
		d, err := detectorFromCaddyfile(t, config)
		if err != nil {
			t.Fatal(err)
		}
		findings, err := d.Detect(t.Context(), &detect.Content{Text: []byte(text)})
		var types []string
		for _, span := range findings.Spans {
			types = append(types, span.Type)
		}
		if got := strings.Join(types, " "); got != want || err != nil {
			t.Errorf("%s: found %q, %v; want %q", config, got, err, want)
		}
	}
}

func TestDetectorModuleErrors(t *testing.T) {
	for config, want := range map[string]string{
		"pii email":                       `unknown option "email"`,
		"pii {\n type email\n}":           "allow, email_domains, types), at Testfile:2",
		"pii {\n types\n}":                "one or more",
		"pii {\n types name\n}":           `unknown type "name"`,
		"patterns":                        "no words",
		"patterns {\n type a\n type b\n}": "given once",
		"patterns {\n regexp (\n}":        "missing closing )",
		"patterns {\n ignore_case no\n}":  "no argument",
		"remote":                          "absolute http",
		"remote {\n timeout soon\n}":      "timeout: ",
		"remote {\n url http://127.0.0.1\n header X-Key {env.NOT_SET_ANYWHERE}\n}": "header X-Key",
	} {
		if _, err := detectorFromCaddyfile(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", config, err, want)
		}
	}
}
