package netguard_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func serviceTransport(t *testing.T) *http.Transport {
	transport, err := netguard.ServiceTransport("")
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
