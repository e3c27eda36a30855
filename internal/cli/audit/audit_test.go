package audit

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

func run(t *testing.T, policy policies.Policy, limit int, handler http.HandlerFunc) (Report, error) {
	site, err := NewSite(testkit.Upstream(t, handler).URL, nil, limit)
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	return Audit(t.Context(), site, &survey.Judge{Gate: new(gate.Gate), Policy: policy.Parse(), Now: time.Now()}, nil)
}

func TestAudit(t *testing.T) {
	const story = `Seven herons stood motionless beside the weir. <link rel=shortlink href="/?p=77">`
	pages := map[string]string{
		"/": `Welcome <a href="/private/story">read</a>`, "/private/story": story, "/Private/story": story, "//private/story": story, "/?p=77": story, "/en/private/story": story,
		"/private/story.html": "An unrelated article about trains.",
	}
	outlets := map[string]string{
		"/feed/":               `<?xml version="1.0"?><rss><link>https://publisher.example/private/story</link></rss>`,
		"/wp-json/wp/v2/posts": `[{"link":"https:\/\/publisher.example\/private\/story"}]`, "/atom.xml": `<feed>public news</feed>`,
	}
	want := []string{
		"//private/story /private/story []", "/?p=77 /private/story [search_indexing public_retrieval]", "/Private/story /private/story []",
		"/atom.xml  []", "/en/private/story /private/story [search_indexing public_retrieval]",
		"/feed/ /private/story [search_indexing public_retrieval]", "/wp-json/wp/v2/posts /private/story [search_indexing public_retrieval]",
	}
	for _, missing := range []int{http.StatusNotFound, http.StatusOK} {
		report, err := run(t, policies.Site(""), 200, func(w http.ResponseWriter, r *http.Request) {
			text := pages[r.RequestURI]
			switch {
			case outlets[r.RequestURI] != "":
				fmt.Fprint(w, outlets[r.RequestURI])
				return
			case text == "" && r.URL.Path == "/":
				text = pages["/"]
			case text == "":
				w.WriteHeader(missing)
				text = "Nothing is at " + r.URL.Path
			}
			fmt.Fprintf(w, `<html><script nonce="%s"></script><nav>Home About Contact</nav>%s</html>`, rand.Text(), text)
		})
		var got []string
		for _, f := range slices.Concat(report.Aliases, report.Outlets) {
			got = append(got, fmt.Sprint(f.Target, " ", f.Page, " ", f.OpenTo))
		}
		slices.Sort(got)
		if err != nil || !slices.Equal(got, want) || report.CatchAll != (missing == http.StatusOK) || report.Leaks() != 4 || report.Incomplete != "" {
			t.Errorf("missing pages get %d: %v, %+v\n%s", missing, err, report, strings.Join(got, "\n"))
		}
	}
}

func TestRequestsAreBoundedAndStayOnTheOrigin(t *testing.T) {
	elsewhere := testkit.Upstream(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	var sent atomic.Int32
	report, err := run(t, policies.Largest(""), 60, func(w http.ResponseWriter, r *http.Request) {
		sent.Add(1)
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	})
	if err != nil || sent.Load() != 60 || report.Requests != 60 || report.Incomplete == "" || len(report.Aliases)+len(report.Outlets) > 0 {
		t.Errorf("%d requests: %v, %+v", sent.Load(), err, report)
	}
}

func TestASiteThatRefusesIsNotCalledClean(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests, http.StatusBadGateway} {
		if report, err := run(t, policies.Site(""), 200, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }); err == nil || report.Requests != 1 {
			t.Errorf("%d: %v after %d requests", status, err, report.Requests)
		}
	}
}
