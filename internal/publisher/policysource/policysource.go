// Package policysource opens the source of a site's policies, as the `policy`
// option names it: files, the site's own upstream, or a URL.
package policysource

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

// upstream is the value of the `policy` option that names the site's own upstream.
const upstream = "upstream"

// maxOrigins bounds the origins that one server's `policy upstream` remembers.
const maxOrigins = 20_000

// Options are the options of a handler that concern its policies.
type Options struct {
	// Policy holds file names, or the word "upstream", or one https URL.
	Policy []string
	// CA is a PEM file of extra roots for a URL.
	CA string
	// Origin, if set, is the canonical origin that one of the files must be for.
	Origin    string
	AutoRenew bool
}

// IsUpstream reports whether the policy comes from whatever serves the site.
func (o Options) IsUpstream() bool { return slices.Contains(o.Policy, upstream) }

// IsRemote reports whether the policy is fetched, and not read from files.
func (o Options) IsRemote() bool {
	return o.IsUpstream() || slices.ContainsFunc(o.Policy, func(source string) bool { return strings.Contains(source, "://") })
}

// Check returns an error if the options do not fit together.
func (o Options) Check() error {
	switch {
	case len(o.Policy) == 0:
		return errors.New("a policy is required: one or more files, `upstream`, or an https URL")
	case o.IsRemote() && len(o.Policy) > 1:
		return errors.New("policy takes files, or `upstream`, or one https URL, and not a mixture")
	case o.IsRemote() && o.AutoRenew:
		return errors.New("auto_renew needs a policy file: a fetched policy is its publisher's to renew")
	case o.CA != "" && (!o.IsRemote() || o.IsUpstream()):
		return errors.New("ca applies only to a policy URL")
	}
	return nil
}

// OpenFiles reads the policy files. Their revisions will be kept in storage.
func (o Options) OpenFiles(storage policycache.Storage) (*policycache.Files, error) {
	files, err := policycache.OpenFiles(o.Policy, storage)
	if err != nil {
		return nil, err
	}
	isForOrigin := func(p *odexa.Policy) bool { return p.Origin == o.Origin }
	if o.Origin != "" && !slices.ContainsFunc(files.Written(), isForOrigin) {
		return nil, fmt.Errorf("%s is the policy of %s, but origin is %s", o.Policy[0], files.Written()[0].Origin, o.Origin)
	}
	files.AutoRenew = o.AutoRenew
	return files, nil
}

// NewCache returns an empty cache for OpenRemote.
func NewCache() *policycache.Cache {
	return policycache.New(policycache.Options{MaxOrigins: maxOrigins})
}

// OpenRemote returns a source that fetches into cache. For `policy upstream` it
// sends its requests through site.
func (o Options) OpenRemote(cache *policycache.Cache, site http.RoundTripper) (*policycache.Remote, error) {
	if o.IsUpstream() {
		return &policycache.Remote{Cache: cache, Transport: site, UserAgent: netguard.UserAgent}, nil
	}
	u, err := url.Parse(o.Policy[0])
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, errors.New("a policy URL must start with https:// and have no user or password")
	}
	transport, err := netguard.ServiceTransport(o.CA)
	if err != nil {
		return nil, err
	}
	return &policycache.Remote{Cache: cache, Transport: transport, UserAgent: netguard.UserAgent, URL: o.Policy[0]}, nil
}
