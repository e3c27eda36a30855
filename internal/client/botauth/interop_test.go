package botauth

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

type vector struct {
	Key       json.RawMessage
	CreatedMS int64 `json:"created_ms"`
	Signature string
	Input     string `json:"signature_input"`
	Agent     string `json:"signature_agent"`
}

func TestPublishedVectors(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		var vectors []vector
		path := testkit.Shared(t, "reference/web-bot-auth/web_bot_auth_architecture_"+version+".json")
		if err := json.Unmarshal(must(os.ReadFile(path)), &vectors); err != nil || len(vectors) == 0 {
			t.Fatalf("%s: no vectors: %v", path, err)
		}
		for _, c := range vectors {
			synctest.Test(t, c.run)
		}
	}
}

func (c vector) run(t *testing.T) {
	time.Sleep(time.Until(time.UnixMilli(c.CreatedMS)))
	r := Request{http.MethodGet, "https", "example.com", "/path/to/resource", http.Header{"Signature": {c.Signature}, "Signature-Input": {c.Input}}}
	w, v := newWorld()
	v.maxLifetime = 101 * 365 * 24 * time.Hour
	w.body = `{"keys": [` + string(c.Key) + `]}`
	if c.Agent == "" { // it names no directory, so hand it the key
		s := must(parseSignature(r.Header))
		if err := must(parseDirectory([]byte(w.body)))[s.keyID].check(s, must(signatureBase(&r, s.input)), time.Now()); err != nil {
			t.Error(err)
		}
		return
	}
	r.Header.Set("Signature-Agent", c.Agent)
	expect(t, v.Verify(t.Context(), r), Invalid, "test key")
	v.refusedKeys = nil
	expect(t, v.Verify(t.Context(), r), Verified, "")
}

func TestNpmPackageAsSigner(t *testing.T) {
	node := testkit.Program(t, "node")
	for _, key := range []jose.JSONWebKey{{Key: keyFrom(1)}, {Key: must(rsa.GenerateKey(rand.Reader, 2048)), Algorithm: "PS512"}} {
		for _, c := range []struct {
			agent      string
			components []string
		}{
			{`"` + bot + `"`, nil},
			{`sig1="` + bot + `"`, nil},
			{`"` + bot + `"`, []string{"@method", "@scheme", "@authority", "@path", "@query", "@target-uri", "@request-target", "signature-agent", "odexa-use"}},
		} {
			cmd := exec.CommandContext(t.Context(), node, "testdata/sign.mjs")
			cmd.Stderr = t.Output()
			cmd.Stdin = bytes.NewReader(must(json.Marshal(map[string]any{
				"key": key, "url": "https://site.example:8443/a?x=1", "components": c.components,
				"headers": map[string]string{"Signature-Agent": c.agent, "Odexa-Use": "actions=(retrieve)"},
			})))
			var headers map[string]string
			if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &headers) != nil {
				t.Fatalf("sign.mjs (is web-bot-auth under $NPM_PREFIX?): %v", err)
			}
			r := Request{http.MethodGet, "https", "site.example:8443", "/a?x=1", http.Header{}}
			for name, value := range headers {
				r.Header.Set(name, value)
			}
			w, v := newWorld()
			w.body = string(must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})))
			got := v.Verify(t.Context(), r)
			expect(t, got, Verified, "")
			if want := c.components != nil; got.Covers("odexa-use") != want {
				t.Errorf("%v: %+v", c.components, got)
			}
		}
	}
}
