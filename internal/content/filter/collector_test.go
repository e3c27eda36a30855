package filter

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

func TestNoWindowIsHeldWhileTheUpstreamPauses(t *testing.T) {
	token := fake.GitHubToken()
	text := strings.Repeat("a few words ", 30_000) + token
	for _, coding := range []body.Coding{body.Gzip, body.Brotli, body.Zstd} {
		var coded bytes.Buffer
		if err := coding.Encode(&coded, body.Bytes(text)); err != nil {
			t.Fatal(err)
		}
		// A generic type has been decoded to classify it.
		for contentType, most := range map[string]int{"text/html": 4 << 10, "application/octet-stream": 2 * len(text)} {
			f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}
			var held int64
			got, _ := fetchSlowly(t, f, enforced, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", contentType)
				w.Header().Set("Content-Encoding", string(coding))
				_, _ = w.Write(coded.Bytes()[:coded.Len()-1])
				held = f.Budget.Used()
				_, _ = w.Write(coded.Bytes()[coded.Len()-1:])
			})
			if held > int64(most) || got.Body.String() != strings.Replace(text, token, "[REDACTED]", 1) {
				t.Errorf("%s, %s: %d bytes held in the pause; then %d with %d bytes", coding, contentType, held, got.Code, got.Body.Len())
			}
		}
	}
}

func TestDecodingIsPostponedForAMebibyte(t *testing.T) {
	text := strings.Repeat("a few words ", 100_000)
	var coded bytes.Buffer
	stored, _ := gzip.NewWriterLevel(&coded, gzip.NoCompression)
	_, _ = stored.Write([]byte(text))
	stored.Close()

	lease := body.NewBudget(body.DefaultBudget).Lease(t.Context())
	c := &collector{
		lease: lease, limit: DefaultMaxBody, codings: []body.Coding{body.Gzip}, classified: true,
		raw: lease.NewBuffer(DefaultMaxBody), text: lease.NewBuffer(DefaultMaxBody),
	}
	c.sink = writerFunc(c.keep)
	defer c.free()
	for _, step := range []struct {
		size    int
		decoded bool
	}{{1 << 20, false}, {1, true}, {coded.Len(), true}} {
		if _, err := c.write(coded.Next(step.size)); err != nil || (c.text.Len() > 0) != step.decoded {
			t.Fatalf("after %d bytes, %d are decoded: %v", c.raw.Len(), c.text.Len(), err)
		}
	}
	if got, err := c.end(); err != nil || string(got) != text {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
