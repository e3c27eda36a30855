package gate

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// refuseTwins refuses a URL that passes when another spelling of it would not.
func (c *hearing) refuseTwins(u odexa.URL) {
	if c.Policy.Names(u) {
		return
	}
	for _, d := range c.Decisions {
		twins := c.Policy.Twins(u, d.Operation)
		if twins.Outcome == odexa.Permit || c.agreed(twins) {
			continue
		}
		var ids []string
		for rule := range twins.Rules() {
			if rule.Effect == twins.Outcome {
				ids = append(ids, rule.ID)
			}
		}
		c.invalid("The URL is another spelling of one that the policy restricts (" + twins.Outcome.String() + ": " + strings.Join(ids, ", ") + ").")
		c.Twin = true
		c.Unproved = twins.Outcome == odexa.RequireAgreement
		return
	}
}

// Rewritten examines the URL that a router made of a request which passed, and
// gives the verdict on both. The path is decoded, as routers hold it. Unless
// aliases are strict, that URL can only refuse or add duties, so that front
// controllers and single-page apps need no grant for their entry file.
func (g *Gate) Rewritten(v Verdict, client *identity.Client, decodedPath string, hasQuery bool, now time.Time) Verdict {
	raw := odexa.EscapePath(clean(decodedPath))
	if hasQuery {
		raw += "?"
	}
	target := NewTarget("", v.URL.Origin, raw)
	judged, fault := target.judged(true)
	if fault != nil {
		v.invalid("The site routes this URL to one that has no canonical form.")
		return v
	}
	c := hearing{&v, g, client, now}
	decisions := slices.Clip(v.Decisions)
	for _, before := range v.Decisions {
		d, applies := c.decide(judged, before.Operation), true
		if !g.StrictAliases {
			d, applies = d.Restriction()
		}
		if applies {
			decisions = append(decisions, d)
		}
	}
	c.settle(decisions)
	// Every page of a PHP site ends at /index.php, which is the home page's twin.
	exempt := target.URL.Path == "/index.php" || v.Policy.Names(v.URL) && alias.AreTwins(v.URL.Path, target.URL.Path)
	if !v.Refused() && !exempt {
		if v.URL.Query == "" {
			target.URL.Query = "" // a query that the router added lifts no prohibition
		}
		c.refuseTwins(target.URL)
	}
	return v
}

// clean resolves a path as a file server does, on any system.
func clean(decoded string) string {
	decoded = strings.ReplaceAll(decoded, `\`, "/")
	cleaned := path.Clean("/" + decoded)
	if strings.HasSuffix(decoded, "/") && cleaned != "/" {
		cleaned += "/"
	}
	return cleaned
}
