package module

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/internal/base/notice"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/site"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// Publisher holds the options that `odexa` and `odexa_check` share.
type Publisher struct {
	// Where the policy comes from. Exactly one source is required: files, one
	// for each origin, which the gateway publishes at /odexa.json and reads again
	// when they change; the word "upstream", to fetch /odexa.json from whatever
	// serves this site; or one https URL.
	Policy []string `json:"policy,omitempty"`

	// A PEM file of roots to trust, beside the system's, for a policy URL.
	CA string `json:"ca,omitempty"`

	// The public origin of every request that arrives here, for a hop that hides
	// the scheme or host. Default: the Host, over TLS or with a trusted proxy's
	// X-Forwarded-Proto.
	Origin string `json:"origin,omitempty"`

	// "enforce", or "monitor" to record verdicts and change nothing. Default: the
	// app's mode.
	Mode string `json:"mode,omitempty"`

	// What visitors get: "pass", or "refuse" with instructions. Default: pass.
	Undeclared string `json:"undeclared,omitempty"`

	// The obligation types credited to known crawlers, which declare none. Retention
	// is never credited for training, or for storage under max_seconds 0. Default: none.
	AssumeObligations []string `json:"assume_obligations,omitempty"`

	// Who may fetch an ordinary URL that the policy core rejects, such as one with
	// %20 or %2B: "auto" for the crawlers that send no Odexa-Use, "parent" for every
	// agent, or "refuse" for none. The URL's directory must be permitted, and no
	// decoded reading of it restricted. Default: auto.
	UnsupportedURLs string `json:"unsupported_urls,omitempty"`

	// Publishes a new revision of a policy file, with fresh dates, whenever a
	// third of its lifetime is left. The file is not changed. Default: off.
	AutoRenew bool `json:"auto_renew,omitempty"`

	Licensing

	guard    site.Guard
	loopback *loopback // set for `policy upstream`
	logger   *zap.Logger
	notices  *notice.Limiter
}

func (p *Publisher) provision(s *server, logger *zap.Logger) error {
	p.logger, p.notices = logger, s.app.notices
	s.app.publishers = append(s.app.publishers, p)
	var errs [5]error
	p.guard.Monitor, errs[0] = s.app.monitors(p.Mode)
	p.guard.Gate.RefuseUndeclared, errs[1] = choose("undeclared", p.Undeclared, "pass", "refuse")
	p.guard.Gate.UnsupportedURLs, errs[2] = gate.ParseURLMode(p.UnsupportedURLs)
	if p.guard.Gate.Assumed, errs[3] = odexa.ParseDuties(p.AssumeObligations...); errs[3] != nil {
		errs[3] = fmt.Errorf("assume_obligations: %w", errs[3])
	}
	if p.Origin != "" {
		given := p.Origin
		if p.Origin, errs[4] = odexa.ParseOrigin(strings.TrimSuffix(given, "/")); errs[4] != nil {
			errs[4] = fmt.Errorf("origin %q: %w", given, errs[4])
		}
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if err := p.openSource(s); err != nil {
		return err
	}
	return p.Licensing.provision(s.app, &p.guard)
}

func isRemote(source string) bool { return source == "upstream" || strings.Contains(source, "://") }

func (p *Publisher) openSource(s *server) error {
	remote := slices.ContainsFunc(p.Policy, isRemote)
	switch {
	case len(p.Policy) == 0:
		return errors.New("a policy is required: one or more files, `upstream`, or an https URL")
	case remote && len(p.Policy) > 1:
		return errors.New("policy takes files, or `upstream`, or one https URL, and not a mixture")
	case remote && p.AutoRenew:
		return errors.New("auto_renew needs a policy file: a fetched policy is its publisher's to renew")
	case p.CA != "" && (!remote || p.Policy[0] == "upstream"):
		return errors.New("ca applies only to a policy URL")
	case remote:
		return p.openRemote(s)
	}
	files, err := policycache.OpenFiles(p.Policy, s.app.ctx.Storage())
	if err != nil {
		return err
	}
	if p.Origin != "" && !slices.ContainsFunc(files.Written(), func(f *odexa.Policy) bool { return f.Origin == p.Origin }) {
		return fmt.Errorf("%s is the policy of %s, but origin is %s", p.Policy[0], files.Written()[0].Origin, p.Origin)
	}
	files.AutoRenew = p.AutoRenew
	files.LocalDir = localDir("revisions")
	p.guard.Policies, p.guard.Files = files, files
	s.app.watcher.Add("policy", files.Poll)
	return nil
}

func (p *Publisher) openRemote(s *server) (err error) {
	source := &policycache.Remote{UserAgent: netguard.UserAgent, OnFailure: func(err error) {
		if p.notices.Due(err.Error(), time.Minute) {
			p.logger.Warn("could not fetch the policy", zap.Error(err))
		}
	}}
	p.guard.Policies = source
	p.guard.Gate.FetchedPolicy = true
	key := fmt.Sprintf("policies %q %q %q", p.Policy[0], p.CA, s.Listen)
	if source.Cache, err = pooled(s.app, key, func() (*policycache.Cache, error) {
		return policycache.New(policycache.Options{MaxOrigins: maxSiteOrigins}), nil
	}); err != nil {
		return err
	}
	if p.Policy[0] == "upstream" {
		p.loopback = &loopback{server: s.Server}
		source.Transport = p.loopback
		return nil
	}
	if u, err := url.Parse(p.Policy[0]); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return errors.New("a policy URL must start with https:// and have no user or password")
	}
	source.URL = p.Policy[0]
	source.Transport, err = netguard.ServiceTransport(p.CA)
	return err
}

// maxSiteOrigins bounds the origins that one server's `policy upstream` remembers.
const maxSiteOrigins = 20_000

// explain tells the operator why agents are getting 503, and what to mend.
func (p *Publisher) explain(ex *exchange.Exchange) {
	if v := &ex.Verdict; v.Cause != nil && p.notices.Due(ex.Origin+" "+string(v.Outcome), time.Minute) {
		p.logger.Error("agents are getting 503",
			zap.String("origin", ex.Origin), zap.String("outcome", string(v.Outcome)), zap.Error(v.Cause))
	}
}
