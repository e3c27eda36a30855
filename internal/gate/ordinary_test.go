package gate

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var (
	declaring = identity.Client{Agent: true, Declared: odexa.Operation{Actions: odexa.Retrieve, Purposes: odexa.PublicRetrieval}}
	wiki      = Policy{Policy: policies.Site(policies.Origin).With(
		policies.Rule{ID: "closed", Effect: "prohibit", Paths: []string{"/@private/*", "/secret!", "/wiki/C++_(draft)", "/caf%C3%A9/*"}},
		policies.Rule{ID: "sold", Effect: "require_agreement", Paths: []string{"/@sold/*"}},
		policies.Rule{ID: "credited", Effect: "permit", Paths: []string{"/@credited/*"}, Duties: []odexa.Obligation{attribution}},
	).Parse()}
	attribution = odexa.Obligation{Type: odexa.Attribution, Name: "Ann", URL: policies.Origin + "/"}
)

func request(g *Gate, policy Policy, client identity.Client, method, raw string) Verdict {
	target := NewTarget(method, policies.Origin, raw)
	return g.Decide(policy, &client, &target, now)
}

func summary(v Verdict) string { return fmt.Sprint(v.Outcome, " ", v.Status) }

var ordinaryURLs = map[string][]string{
	"permit 0": {
		"/wiki/C%2B%2B", "/wiki/Ender%27s_Game", "/%40ann", "/Annual%20Report.pdf", "/_next/static/chunks/%5Bslug%5D.js",
		"/_next/static/chunks/[slug].js", "/wiki/Talk%3AMain_Page", "/wiki/Paris%2C_Texas", "/wiki/Go_%28game%29", "/wiki/Who%3F",
		"/wiki/C%23", "/wiki/Steins%3BGate", "/wiki/%3F", "/wiki/%22Heroes%22", `/a|b/^{c}/"d"/<e>`, "/wiki/Zürich", "/wiki/Z%FCrich",
		"/wiki/%C1lvaro", "/%D6%D0%CE%C4/a", "/My%20Docs/", "/wiki/...And%20Justice", "/secret%3Fx?y",
		"/;jsessionid=A1", "/shop/;jsessionid=A1?page=2", "/wiki/%3B", "/wiki/%3B%29", "/shop;v=1/a%20b",
		"/a?f=x|y", "/a?off=50%", "/a?q=%zz", `/a?json={"b":"^"}`, "/a?q=ü", `/a?q=\`, "/a%20b?url=%2F..%2Fprivate%2Fx", "/secret?x|y",
	},
	"prohibit 403": {
		"/private/a%20b", "/private/a%3Bb", "/%70rivate/[a]", "/private/a?f=x|y", "/%40private/x", "/%40private/a%20b", "/%40private/%3F",
		"/secret%3Fx", "/secret%23x", "/secret%3Bx", "/secret%23?x", "/secret;x%20y", "/wiki/C%2B%2B_%28draft%29", "/café/x", "/caf%E9/x",
		"/private%3Bv/x", "/private/;jsessionid=A1", "/wiki;%3F/C++_(draft)%3Fx", "/wiki%3B%23/C++_(draft)%23x", "/wiki;%3F%23/C++_(draft)%3B%3F%23/x",
	},
	"require_agreement 401": {"/%40sold/a", "/licensed/a%20b"},
	"unsupported 403":       {"/%40credited/a"},
	"invalid_request 400": {
		// These are twins of restricted URLs.
		"/private%20", "/private%20/x", "/%20private/x", "/private%3Fx", "/secret/;x", "/PRIVATE/a%20b", "/%40Private/x", "/%40private",
		"/secret%20.", "/secret%3A%3A%24DATA", "/CAF%C9/x", "/secret%A0", "/Private/a?f=x|y", "/%40SOLD/a", "/index.php/%40private/x",
		// These could lead anywhere.
		"/a%2Fb", "/a%5Cb", `/a\b`, "/a%252Fb", "/100%25", "/a%00", "/a%0Ab", "/a%7F", "/a%", "/a%u002F", "/a b", "/a?b c", "/a%20#b",
		"//a%20b", "/a%20b//c", "/a%20b/./c", "/a%20b/../c", "/a%20b/%2E%2e/c", "/a/..%20/c", "/a/%20/c", "/a/..%3B/c", "/a/..%3Fb", "/a/..%23",
		"/;/private/x", "/a/..;", "/a/..;x/c", "/a/%2e;/c", "/a/%20;x/c", "/a;x/..%3Fb", "/a/;x#b",
		"/%3B/private/x", "/a/%C0%AE%C0%AE/c", "/a%c0%afb", "/a%C1%9Cb", "/a%E0%80%AFb", "/a/../c?x|y", "*", "a%20b",
		"/%20a" + strings.Repeat("a", odexa.MaxURLLength),
	},
}

func TestOrdinaryURLsInEachMode(t *testing.T) {
	for want, targets := range ordinaryURLs {
		for _, raw := range targets {
			for _, tc := range []struct {
				mode   URLMode
				client identity.Client
				want   string
			}{
				{URLsAuto, googlebot, want},
				{URLsParent, googlebot, want},
				{URLsParent, declaring, want},
				{URLsAuto, declaring, "invalid_request 400"},
				{URLsRefuse, googlebot, "invalid_request 400"},
			} {
				v := request(&Gate{UnsupportedURLs: tc.mode}, wiki, tc.client, "GET", raw)
				if summary(v) != tc.want || !v.Refused() && v.Forward != raw {
					t.Errorf("%.80s in mode %d for %q: got %s, forwarded as %.80s, want %s", raw, tc.mode, tc.client.Name, summary(v), v.Forward, tc.want)
				}
			}
		}
	}
}

func TestAnOrdinaryURLNeedsAGrantForItsDirectory(t *testing.T) {
	policy := Policy{Policy: policies.Policy{Rules: []policies.Rule{
		{ID: "some", Effect: "permit", Paths: []string{"/", "/page", "/docs/*!", "/@ann/*"}},
	}}.Parse()}
	for raw, want := range map[string]Outcome{
		"/%64ocs/My%20Files/a": "permit", "/docs/Who%3F": "permit", "/@ann/a%20b": "permit", "/page?x|y": "permit",
		"/Board%20Papers/q3.txt": "no_grant", "/page%3F": "no_grant", "/%40ann/a": "no_grant", "/docs/a%20b?x": "no_grant",
	} {
		if v := request(new(Gate), policy, googlebot, "GET", raw); v.Outcome != want {
			t.Errorf("%s: got %s, want %s", raw, v.Outcome, want)
		}
	}
}

func TestAReadingCarriesItsDutiesAndAgreements(t *testing.T) {
	v := request(&Gate{Assumed: odexa.Attribution}, wiki, googlebot, "GET", "/%40credited/a")
	if got := v.Obligations(); v.Refused() || len(got) != 1 || got[0] != attribution {
		t.Errorf("got %s with %v", summary(v), got)
	}
	licensee := googlebot
	licensee.Agreement = &grant.Agreement{Resources: []string{"sold"}, Actions: odexa.AllActions, Purposes: odexa.AllPurposes}
	for raw, want := range map[string]int{"/%40sold/a%20b": 0, "/%40SOLD/a": 0, "/licensed/a%20b": 403} {
		if v := request(new(Gate), wiki, licensee, "GET", raw); v.Status != want || (v.Agreement != nil) != (want == 0) {
			t.Errorf("%s: got %s", raw, summary(v))
		}
	}
}

func TestWhatTheUpstreamGets(t *testing.T) {
	for _, tc := range []struct{ raw, undeclared, declared string }{
		{"/%e3%83%91/?a=%2f", "/%e3%83%91/?a=%2f", "/%E3%83%91/?a=%2f"},
		{"/%7eann", "/%7eann", "/~ann"},
		{"/%61/%c3%a9", "/a/%C3%A9", "/a/%C3%A9"},
		{"/robots.txt?p=7|8", "/robots.txt", "/robots.txt"},
	} {
		g := &Gate{UnsupportedURLs: URLsParent}
		undeclared := request(g, wiki, googlebot, "GET", tc.raw).Forward
		declared := request(g, wiki, declaring, "GET", tc.raw).Forward
		if undeclared != tc.undeclared || declared != tc.declared {
			t.Errorf("%s: got %s and %s", tc.raw, undeclared, declared)
		}
	}
}

func TestNoEscapingOfAProhibitedURLPasses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	prohibited := []string{"/private/x", "/@private/a b", "/secret", "/wiki/C++_(draft)", "/café/x"}
	endings := []string{"", "%3Fx", "%23x", "%3Bx", ";x", "%20", ".", "%20.", "/"}
	for range 5000 {
		var raw strings.Builder
		for _, b := range []byte(prohibited[random.IntN(len(prohibited))]) {
			if b == '/' || b != ' ' && random.IntN(2) == 0 {
				raw.WriteByte(b)
			} else {
				fmt.Fprintf(&raw, []string{"%%%02x", "%%%02X"}[random.IntN(2)], b)
			}
		}
		raw.WriteString(endings[random.IntN(len(endings))])
		if v := request(new(Gate), wiki, googlebot, "GET", raw.String()); !v.Refused() {
			t.Fatalf("%s passes", &raw)
		}
	}
}

// A target that passes goes upstream with the path and query that were judged, and
// the stricter mode never passes what the default refuses.
func FuzzDecide(f *testing.F) {
	for _, targets := range ordinaryURLs {
		f.Add(targets[0])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		v := request(new(Gate), wiki, googlebot, "GET", raw)
		if strict := request(&Gate{UnsupportedURLs: URLsRefuse}, wiki, googlebot, "GET", raw); v.Refused() && !strict.Refused() {
			t.Fatalf("%q passes only under the core", raw)
		}
		if v.Refused() || v.Open || !strings.HasPrefix(raw, "/") {
			return
		}
		sent, errSent := url.ParseRequestURI(raw)
		forwarded, err := url.ParseRequestURI(v.Forward)
		if errSent != nil || err != nil || forwarded.Path != sent.Path || forwarded.RawQuery != sent.RawQuery {
			t.Fatalf("%q is forwarded as %q: %v, %v", raw, v.Forward, errSent, err)
		}
		if strings.HasPrefix(strings.ToLower(cleanPath(sent.Path)), "/@private/") {
			t.Fatalf("%q passes", raw)
		}
	})
}
