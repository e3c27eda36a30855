package identity

import (
	"net/http"

	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
)

// Claim returns the client as its request describes it, with nothing checked.
func Claim(crawlers *registry.Registry, header http.Header) Client {
	var client Client
	for _, userAgent := range header["User-Agent"] {
		for crawler, next := crawlers.Match(userAgent, 0); crawler != nil; crawler, next = crawlers.Match(userAgent, next) {
			client.claim(crawler)
		}
	}
	if origin, signed := botauth.Claimed(header); signed {
		client.claimSigner(crawlers, origin)
		client.signed = true
	}
	if lines := header[UseHeader]; len(lines) > 0 {
		client.Agent = true
		client.Declared, client.Fault = ParseUse(lines)
	}
	return client
}

// claimSigner records the signer that a request names. One whose uses are
// unknown is taken to fetch for an answer, as signing agents mostly do.
func (c *Client) claimSigner(crawlers *registry.Registry, origin string) {
	if crawler := crawlers.BySigner(origin); crawler != nil {
		c.claim(crawler)
	} else if c.Crawler == nil {
		*c = Client{Agent: true, Name: origin, Proof: Claimed, Own: registry.UserFetch.Operations()}
	}
}
