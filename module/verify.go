package module

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/ipproof"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
)

// Verify turns on the checks of who an agent is: Web Bot Auth signatures,
// published address ranges and reverse DNS. The gateway then fetches address
// lists, and the key directories that signed requests name.
type Verify struct {
	// The tokens of the crawlers whose addresses are checked, or just "none".
	// Default: every crawler that has ranges or reverse DNS names.
	Addresses []string `json:"addresses,omitempty"`

	// The IP address, and optional port, of a DNS server for reverse lookups.
	// Default: the system's.
	Resolver string `json:"resolver,omitempty"`

	// Non-public networks in which a key directory may be. Default: none.
	AllowNetworks []string `json:"allow_networks,omitempty"`

	// A PEM file of roots to trust for lists and directories, beside the system's.
	CA string `json:"ca,omitempty"`
}

// proofs is the part of verification that outlives a reload: keys, lists and
// answers, and the work of keeping the lists current.
type proofs struct {
	signatures *botauth.Verifier
	addresses  *ipproof.Prover

	started sync.Once
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (p *proofs) start() {
	p.started.Do(func() {
		var ctx context.Context
		ctx, p.stop = context.WithCancel(context.Background())
		p.running.Go(func() { p.addresses.Run(ctx) })
	})
}

// Close ends the work on the lists.
func (p *proofs) Close() error {
	p.started.Do(func() {}) // waits for a start that is under way, and bars a later one
	if p.stop != nil {
		p.stop()
	}
	p.running.Wait()
	return nil
}

func (a *App) provisionVerify() error {
	byAddress, err := a.Verify.checkedCrawlers(a.crawlers)
	if err != nil {
		return err
	}
	settings, err := json.Marshal(&App{Agents: a.Agents, Verify: a.Verify})
	if err != nil {
		return err
	}
	var roots watch.File // a reload must take up new roots under the old name
	if a.Verify.CA != "" {
		if roots, err = watch.Read(a.Verify.CA, watch.MaxKeyFile); err != nil {
			return fmt.Errorf("ca: %w", err)
		}
	}
	key := fmt.Sprintf("proofs %s %q %x", settings, a.storeURL, sha256.Sum256(roots.Data))
	if a.proofs, err = pooled(a, key, func() (*proofs, error) { return a.newProofs(byAddress) }); err != nil {
		return err
	}
	a.verifier = &identity.Verifier{Crawlers: a.crawlers, Signatures: a.proofs.signatures, Addresses: a.proofs.addresses, ByAddress: byAddress}
	return nil
}

func (v *Verify) checkedCrawlers(crawlers *registry.Registry) (map[*registry.Crawler]ipproof.Crawler, error) {
	checked := map[*registry.Crawler]ipproof.Crawler{}
	for _, c := range crawlers.All() {
		named := len(v.Addresses) == 0 || slices.ContainsFunc(v.Addresses, func(token string) bool { return strings.EqualFold(token, c.Token) })
		if named && (c.Ranges != "" || len(c.DNSSuffixes) > 0) {
			checked[c] = ipproof.Crawler{RangesURL: c.Ranges, Suffixes: c.DNSSuffixes}
		}
	}
	for _, token := range v.Addresses {
		if _, found := checked[crawlers.Lookup(token)]; !found && !slices.Equal(v.Addresses, []string{"none"}) {
			return nil, fmt.Errorf("addresses: %q is not a crawler with ip_ranges or reverse_dns", token)
		}
	}
	return checked, nil
}

func (a *App) newProofs(byAddress map[*registry.Crawler]ipproof.Crawler) (_ *proofs, err error) {
	lists := ipproof.Options{UserAgent: userAgent, Storage: a.ctx.Storage(), OnError: func(url string, err error) {
		caddy.Log().Named("odexa").Warn("could not refresh an address list; the last good one stays in force", zap.String("url", url), zap.Error(err))
	}}
	for _, c := range byAddress {
		lists.Crawlers = append(lists.Crawlers, c)
	}
	if a.Verify.Resolver != "" {
		if lists.Resolver, err = ipproof.ResolverAt(a.Verify.Resolver); err != nil {
			return nil, fmt.Errorf("resolver: %w", err)
		}
	}
	open, err := namedHostTransport(a.Verify.CA)
	if err != nil {
		return nil, err
	}
	allowed, err := parseNetworks(a.Verify.AllowNetworks)
	if err != nil {
		return nil, err
	}
	// Clients choose the directories, so those fetches are guarded and direct.
	guarded := open.Clone()
	guarded.Proxy, guarded.DialContext = nil, (&netguard.Dialer{Allow: allowed}).DialContext
	lists.Transport = open
	p := &proofs{signatures: botauth.NewVerifier(guarded, userAgent, a.store)}
	for _, c := range a.crawlers.All() {
		if c.SignatureAgent != "" {
			p.signatures.Reserve(c.SignatureAgent)
		}
	}
	p.addresses, err = ipproof.New(lists)
	return p, err
}

// identify fills in ex.Client from the request's header and what ex says of it.
func (a *App) identify(r *http.Request, ex *exchange.Exchange) {
	ex.Client = identity.Claim(a.crawlers, r.Header)
	if a.verifier == nil || !ex.Client.Agent {
		return
	}
	signed := botauth.Request{Method: ex.Method, Scheme: "http", Authority: strings.TrimPrefix(ex.Origin, "https://"), Target: ex.Target, Header: r.Header}
	if ex.Secure {
		signed.Scheme = "https"
	}
	addr := ex.Addr
	if ex.AddrForgeable {
		addr = netip.Addr{}
		if a.notices.due("forgeable address", once) {
			a.logger.Warn("a forwarding header held several addresses and Caddy took the leftmost, which a client can forge, " +
				"so no crawler is verified by it. Set `trusted_proxies_strict` in the global servers block")
		}
	}
	a.verifier.Verify(r.Context(), &ex.Client, signed, addr)
}
