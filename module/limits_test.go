package module

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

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
