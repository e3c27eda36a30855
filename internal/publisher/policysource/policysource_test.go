package policysource

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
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
		site := &catchAllUpstream{policy: policies.Policy{Rules: policies.Site("").Rules[:1]}.JSON()}
		source, err := Options{Policy: []string{"upstream"}}.OpenRemote(NewCache(), site)
		if err != nil {
			t.Fatal(err)
		}
		fetched := func(n int) bool {
			before := site.fetches
			if _, err := source.Policy(t.Context(), fmt.Sprintf("https://a%d.example", n)); err != nil {
				t.Fatal(err)
			}
			return site.fetches > before
		}
		for n := range maxOrigins + 1 {
			fetched(n)
		}
		if second, first := fetched(1), fetched(0); second || !first {
			t.Errorf("fetched again: the first origin %t, the second %t", first, second)
		}
	})
}
