package module

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

func TestTheOldestNoticeIsForgotten(t *testing.T) {
	for kinds, repeated := range map[int]bool{maxNotices: false, maxNotices + 1: true} {
		n := newNotices()
		for i := range kinds {
			n.due(fmt.Sprint(i), once)
		}
		if got := n.due("0", once); got != repeated {
			t.Errorf("after %d notices the first is due: %t", kinds, got)
		}
	}
}

func TestLicensingFileSizeLimit(t *testing.T) {
	for size, want := range map[int]string{watch.MaxKeyFile: "<nil>", watch.MaxKeyFile + 1: "keys.jwks: the file is larger than 16777216 bytes"} {
		path := filepath.Join(t.TempDir(), "keys.jwks")
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		read, err := watchFile(new(App), "grants", path, func(data []byte) (int, error) { return len(data), nil })
		if !strings.Contains(fmt.Sprint(err), want) || err == nil && read() != size {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// catchAllUpstream has a policy for every host.
type catchAllUpstream struct {
	policy  string
	fetches int
}

func (u *catchAllUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	u.fetches++
	policy := strings.ReplaceAll(u.policy, policies.Origin, "https://"+r.URL.Host)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(policy)),
	}, nil
}

func TestASiteForgetsItsOldestOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, app := &Publisher{Policy: []string{"upstream"}}, new(App)
		if err := p.openRemote(&server{Server: &caddyhttp.Server{Listen: []string{t.Name()}}, app: app}); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = pool.Delete(app.poolKeys[0]) }()
		source := p.guard.Policies.(*policycache.Remote)
		upstream := &catchAllUpstream{policy: policies.Policy{Rules: policies.Site("").Rules[:1]}.JSON()}
		source.Transport = upstream
		fetched := func(n int) bool {
			before := upstream.fetches
			if _, err := source.Policy(t.Context(), fmt.Sprintf("https://a%d.example", n)); err != nil {
				t.Fatal(err)
			}
			return upstream.fetches > before
		}
		for n := range maxSiteOrigins + 1 {
			fetched(n)
		}
		if second, first := fetched(1), fetched(0); second || !first {
			t.Errorf("fetched again: the first origin %t, the second %t", first, second)
		}
	})
}

func serviceTransport(t *testing.T) *http.Transport {
	transport, err := namedHostTransport("")
	if err != nil {
		t.Fatal(err)
	}
	return transport
}

func TestServicesAreBoundedInHandshakeAndHeaders(t *testing.T) {
	head := func(size int) string {
		const start, end = "HTTP/1.1 204 No Content\r\nX-Long: ", "\r\n\r\n"
		return start + strings.Repeat("a", size-len(start+end)) + end
	}
	for _, c := range []struct {
		scheme, answer, want string
		after                time.Duration
	}{
		{"http", head(64 << 10), "<nil>", 0},
		{"http", head(64<<10 + 1), "exceeded 65536 bytes", 0},
		{"https", "", "TLS handshake timeout", 10 * time.Second},
	} {
		transport := serviceTransport(t)
		synctest.Test(t, func(t *testing.T) {
			client, service := net.Pipe()
			defer service.Close()
			go func() {
				_, _ = service.Read(make([]byte, 16<<10))
				_, _ = io.WriteString(service, c.answer)
			}()
			transport.Proxy, transport.DialContext = nil, func(context.Context, string, string) (net.Conn, error) { return client, nil }
			start := time.Now()
			resp, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, c.scheme+"://a.example/", nil))
			if err == nil {
				resp.Body.Close()
			}
			if !strings.Contains(fmt.Sprint(err), c.want) || time.Since(start) != c.after {
				t.Errorf("%s with %d bytes: %v after %v", c.scheme, len(c.answer), err, time.Since(start))
			}
		})
	}
}

func TestIdleConnectionsToServicesAreBounded(t *testing.T) {
	for _, c := range []struct{ hosts, each, kept int }{{65, 1, 64}, {1, 33, 32}} {
		if got := testkit.MeasureIdle(t, serviceTransport(t), c.hosts, c.each); got.Kept != c.kept || got.For != 30*time.Second {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
