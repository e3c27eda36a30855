package module

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/proxy/outbound"
	"github.com/odexa-gateway/caddy-odexa/internal/record/ledger"
)

func init() { caddy.RegisterModule(new(Proxy)) }

func defaultLedger() string { return filepath.Join(caddy.AppDataDir(), "odexa", ledger.FileName) }

// Proxy is a forward proxy that holds a crawler to the Odexa policy of each
// origin that it fetches from, and records its duties. It answers every request
// that reaches it, and needs a route without matchers. The `oar` handlers after
// it apply to each decrypted request. Its server speaks only HTTP/1, whatever its
// `protocols`; inside a tunnel a client may speak HTTP/2.
type Proxy struct {
	// What loopback clients do when there are no crawlers, and otherwise the
	// defaults of each crawler.
	ProxyUse

	// The proxy's users. Default: none, and only loopback clients are served.
	Crawlers []ProxyCrawler `json:"crawlers,omitempty"`

	// Matchers of which one must match a client's CONNECT or plain request.
	// Other clients are refused. Default: all match.
	MatchRaw caddyhttp.RawMatcherSets `json:"match,omitempty" caddy:"namespace=http.matchers"`

	// What to do at an origin that publishes no policy: "refuse", or "robots" to
	// follow its robots.txt. Required.
	WithoutPolicy string `json:"without_policy,omitempty"`

	// How long to remember that an origin publishes no policy. Default: 1h.
	AbsenceTTL caddy.Duration `json:"absence_ttl,omitempty"`

	// "enforce", or "monitor" to record what policies and robots.txt would
	// refuse and fetch it all the same. Default: the app's mode.
	Mode string `json:"mode,omitempty"`

	// The URL of an onward proxy: http, https or socks5. It may hold placeholders
	// such as {env.VIA}. Default: none, whatever the environment says.
	Via string `json:"via,omitempty"`

	// The non-public networks that may be dialled. Default: none.
	AllowNetworks []string `json:"allow_networks,omitempty"`

	// A PEM file of roots to trust for origins, beside the system's.
	CA string `json:"ca,omitempty"`

	// The file that fetches and their duties are recorded in. Default:
	// odexa/ledger.jsonl in Caddy's data directory.
	Ledger string `json:"ledger,omitempty"`

	// Signs each request with Web Bot Auth. Default: off.
	Sign *ProxySigning `json:"sign,omitempty"`

	// site is not embedded: error routes must not run inside the proxy.
	site      mount
	logger    *zap.Logger
	match     caddyhttp.MatcherSets
	users     map[string]proxyUser
	anonymous *outbound.Crawler
	checker   *outbound.Checker
	authority *proxyAuthority
	filters   []proxyFilter
	door      *proxyDoor
	retired   atomic.Bool
}

// ProxySigning is a crawler's Web Bot Auth identity.
type ProxySigning struct {
	// The private.jwk that `caddy odexa keygen` wrote.
	Key string `json:"key,omitempty"`

	// The https origin that publishes what `caddy odexa directory` prints.
	Agent string `json:"agent,omitempty"`
}

// CaddyModule returns the Caddy module information.
func (*Proxy) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.odexa_proxy", New: func() caddy.Module { return new(Proxy) }}
}

// Provision checks the options and loads the CA.
func (p *Proxy) Provision(ctx caddy.Context) (err error) {
	p.logger = ctx.Logger()
	if err := p.site.attach(ctx, nil); err != nil {
		return err
	}
	if err := p.expand(); err != nil {
		return err
	}
	if err := errors.Join(p.provisionUsers(), p.provisionChecker(ctx), p.provisionRoutes(ctx)); err != nil {
		return err
	}
	if p.authority, err = loadProxyAuthority(ctx); err != nil {
		return err
	}
	return p.openDoor()
}

// expand fills in the placeholders of the options that would otherwise take one as a name.
func (p *Proxy) expand() (err error) {
	values := []*string{&p.Ledger, &p.CA, &p.UserAgent}
	for i := range p.Crawlers {
		values = append(values, &p.Crawlers[i].UserAgent)
	}
	if p.Sign != nil {
		values = append(values, &p.Sign.Key, &p.Sign.Agent)
	}
	for _, value := range values {
		if *value, err = resolve(*value); err != nil {
			return err
		}
	}
	return nil
}

func (p *Proxy) provisionChecker(ctx caddy.Context) error {
	options := outbound.Options{Records: ctx.Storage(), UserAgent: p.UserAgent}
	var errs [6]error
	options.Monitor, errs[0] = p.site.app.monitors(p.Mode)
	if options.FollowRobots, errs[1] = choose("without_policy", p.WithoutPolicy, "refuse", "robots"); p.WithoutPolicy == "" {
		errs[1] = errors.New("without_policy is required: refuse, or robots to follow robots.txt where a site has no odexa.json")
	}
	options.Network, errs[2] = p.network()
	options.Signer, errs[3] = p.Sign.load()
	options.Ledger, errs[4] = p.openLedger()
	if p.AbsenceTTL < 0 {
		errs[5] = errors.New("absence_ttl must be positive")
	}
	err := errors.Join(errs[:]...)
	if err != nil {
		return err
	}
	// What an origin answers can depend on who asks, and by which way.
	key := fmt.Sprintf("proxy memory %q %q %q %q %v %d", p.AllowNetworks, p.CA, p.Via, p.UserAgent, p.Sign, p.AbsenceTTL)
	options.Memory, err = pooled(p.site.app, key, func() (*outbound.Memory, error) {
		return outbound.NewMemory(time.Duration(p.AbsenceTTL)), nil
	})
	if err == nil {
		p.checker = outbound.New(options)
	}
	return err
}

func (p *Proxy) network() (network outbound.Network, err error) {
	var errs [3]error
	network.Allow, errs[0] = parseNetworks(p.AllowNetworks)
	network.Roots, errs[1] = netguard.Roots(p.CA)
	via, err := resolveOption("via", p.Via)
	network.Via, errs[2] = outbound.ParseVia(via)
	for _, listen := range p.site.server.Listen {
		if address, err := caddy.ParseNetworkAddress(listen); err == nil && !address.IsUnixNetwork() {
			for offset := range address.PortRangeSize() {
				network.OwnPorts = append(network.OwnPorts, uint16(address.StartPort+offset))
			}
		}
	}
	return network, errors.Join(append(errs[:], err)...)
}

func (p *Proxy) openLedger() (*ledger.File, error) {
	path := p.Ledger
	if path == "" {
		path = defaultLedger()
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("ledger: %w", err)
	}
	return pooled(p.site.app, "ledger "+path, func() (*ledger.File, error) { return ledger.New(path), nil })
}

func (s *ProxySigning) load() (*botauth.Signer, error) {
	if s == nil {
		return nil, nil
	}
	signer, err := watch.Parse(s.Key, watch.MaxKeyFile, func(key []byte) (*botauth.Signer, error) { return botauth.NewSigner(key, s.Agent) })
	if err != nil {
		return nil, fmt.Errorf("sign as %s: %w", s.Agent, err)
	}
	return signer, nil
}

// Cleanup leaves open tunnels to the config that follows.
func (p *Proxy) Cleanup() error {
	if p.door != nil {
		p.door.leave(p)
	}
	if p.checker != nil {
		p.checker.CloseIdleConnections()
	}
	return nil
}

// Interface guards
var (
	_ caddy.Provisioner           = (*Proxy)(nil)
	_ caddy.CleanerUpper          = (*Proxy)(nil)
	_ caddyhttp.MiddlewareHandler = (*Proxy)(nil)
)
