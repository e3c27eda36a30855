package identity

import (
	"context"
	"errors"
	"net/netip"

	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/ipproof"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
)

// Verifier checks what agents claim. A check that fails changes the client's
// Proof and nothing else, so it never gives more than the claim would.
type Verifier struct {
	Crawlers   *registry.Registry
	Signatures *botauth.Verifier
	Addresses  *ipproof.Prover
	// ByAddress holds the crawlers whose addresses are checked.
	ByAddress map[*registry.Crawler]ipproof.Crawler
}

var errAddress = errors.New("the address is not one of the crawler's")

// Verify checks a claim against a request's signature, and against the address
// that it came from. Pass the zero Addr for one that the client could have forged.
func (v *Verifier) Verify(ctx context.Context, c *Client, request botauth.Request, addr netip.Addr) {
	if c.signed {
		v.checkSignature(c, v.Signatures.Verify(ctx, request))
	}
	proofs, checkable := v.ByAddress[c.Crawler]
	if !checkable || c.Bound || !addr.IsValid() {
		return
	}
	switch answer := v.Addresses.Check(ctx, proofs, addr); {
	case answer == ipproof.Yes:
		c.Proof, c.Bound, c.Doubt = Verified, true, nil
	case answer == ipproof.No && c.Proof == Claimed && !c.Crawler.Roaming:
		c.Proof, c.Doubt = Failed, errAddress
	}
}

func (v *Verifier) checkSignature(c *Client, result botauth.Result) {
	if c.Doubt = result.Reason; result.State != botauth.Verified {
		if result.State == botauth.Invalid {
			c.Proof = Failed
		}
		return
	}
	if result.Covers(UseHeader) && c.Declared.Actions != 0 {
		c.Own = nil
	}
	if result.Bound() {
		c.Signer = result.Origin
	}
	// Anyone can publish keys, so a stranger's signature says nothing for the
	// crawler that the User-Agent names.
	if signer := v.Crawlers.BySigner(result.Origin); signer != nil {
		c.Name, c.Crawler, c.Proof, c.Bound = signer.Token, signer, Verified, result.Bound()
	} else if c.Crawler == nil {
		c.Name, c.Proof, c.Bound = result.Origin, Verified, result.Bound()
	}
}
