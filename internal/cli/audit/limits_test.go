package audit

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func TestAnAnswerIsBoundedInTimeAndSize(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\n\r\n"
	for _, c := range []struct {
		name, answer, want string
		after              time.Duration
	}{
		{"silence", "", "GET http://a.example/: context deadline exceeded", requestTimeout},
		{"a stream", head + "abc", "3 bytes", requestTimeout},
		{"a long page", head + strings.Repeat("a", maxBody+1), fmt.Sprint(maxBody, " bytes"), 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			site, err := NewSite("http://a.example", nil, 1)
			if err != nil {
				t.Fatal(err)
			}
			client, origin := net.Pipe()
			defer origin.Close()
			go func() {
				_, _ = origin.Read(make([]byte, 4<<10))
				_, _ = io.WriteString(origin, c.answer)
			}()
			site.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return client, nil }
			start := time.Now()
			page, err := site.get(t.Context(), "/")
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(len(page.body), " bytes")
			}
			if got != c.want || time.Since(start) != c.after {
				t.Errorf("%s: %s after %v", c.name, got, time.Since(start))
			}
		})
	}
}

func TestAQuarterOfTheRequestsGoOnRestrictedPages(t *testing.T) {
	for pages, incomplete := range map[int]bool{50: false, 51: true} {
		site, err := NewSite(testkit.Upstream(t, http.NotFound).URL, nil, 200)
		if err != nil {
			t.Fatal(err)
		}
		defer site.Close()
		var paths []string
		for n := range pages {
			paths = append(paths, fmt.Sprint("/", n))
		}
		a := audit{site: site, judge: &survey.Judge{Policy: policies.Policy{Rules: policies.Site("").Rules[:1]}.Parse()}}
		if err := a.findOriginals(t.Context(), paths); err != nil || len(a.Pages) != 50 || (a.Incomplete != "") != incomplete {
			t.Errorf("%d of %d pages were fetched: %q, %v", len(a.Pages), pages, a.Incomplete, err)
		}
	}
}
