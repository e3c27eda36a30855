// Package remote asks an HTTP service to classify content. The contract is in
// docs/detectors.md. Every failure is an error, and no error quotes the
// content, the reply or a credential.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

const (
	// DefaultTimeout bounds a whole exchange.
	DefaultTimeout = 5 * time.Second
	// DefaultMaxReply is the most bytes of a reply: room for about 80,000 spans.
	DefaultMaxReply = 4 << 20

	// maxReplyHeaders bounds the headers of a reply.
	maxReplyHeaders = 64 << 10
	// idleConnections are kept open, since every request goes to one host.
	idleConnections = 64
	idleTimeout     = 90 * time.Second
)

// Options configures a Detector.
type Options struct {
	// URL is the http or https address to post to.
	URL string
	// Profiles lists what the service produces. With none, it returns spans
	// that are neither secrets nor personal data.
	Profiles []detect.Profile
	// Header is added to each request.
	Header http.Header
	// Timeout is DefaultTimeout when zero.
	Timeout time.Duration
	// MaxReply is DefaultMaxReply when zero.
	MaxReply int64
	// Repeatable declares that equal content always gets an equal reply.
	Repeatable bool
}

// Detector is a client of one classifier.
type Detector struct {
	options Options
	host    string
	client  *http.Client
}

// New checks the options and returns a detector, without using the network.
func New(options Options) (*Detector, error) {
	target, err := url.Parse(options.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the classifier's URL must be an absolute http or https URL")
	}
	if options.Timeout < 0 || options.MaxReply < 0 {
		return nil, errors.New("the time-out and the size of a reply cannot be negative")
	}
	if err := checkProfiles(options.Profiles); err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	for name, values := range options.Header {
		if !httpguts.ValidHeaderFieldName(name) || slices.ContainsFunc(values, func(v string) bool { return !httpguts.ValidHeaderFieldValue(v) }) {
			return nil, fmt.Errorf("header %q has a character that HTTP does not allow", name)
		}
		header[http.CanonicalHeaderKey(name)] = values
	}
	options.Header = header
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.MaxReply = cmp.Or(options.MaxReply, DefaultMaxReply)
	// Content goes to the named host only: through no proxy, after no redirect.
	return &Detector{options: options, host: target.Host, client: &http.Client{
		Transport: &http.Transport{
			ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxReplyHeaders,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func checkProfiles(profiles []detect.Profile) error {
	known := []detect.Profile{detect.Secrets, detect.PII, detect.PromptInjection, detect.Jailbreak, detect.Moderation}
	for _, profile := range profiles {
		if !slices.Contains(known, profile) {
			return fmt.Errorf("unknown profile %q: the profiles are %v", profile, known)
		}
	}
	if slices.Contains(profiles, detect.Secrets) && slices.Contains(profiles, detect.PII) {
		return errors.New("one list of spans cannot be both secrets and pii: register a detector for each")
	}
	return nil
}

// Profiles implements [detect.Detector].
func (d *Detector) Profiles() []detect.Profile { return d.options.Profiles }

// Repeatable implements [detect.Detector].
func (d *Detector) Repeatable() bool { return d.options.Repeatable }

// Close closes the connections that are not in use.
func (d *Detector) Close() { d.client.CloseIdleConnections() }

// Detect implements [detect.Detector].
func (d *Detector) Detect(ctx context.Context, content *detect.Content) (detect.Findings, error) {
	ctx, cancel := context.WithTimeout(ctx, d.options.Timeout)
	defer cancel()
	findings, err := d.exchange(ctx, content)
	if err != nil {
		return detect.Findings{}, fmt.Errorf("classifier at %s: %w", d.host, err)
	}
	return findings, nil
}

func (d *Detector) exchange(ctx context.Context, content *detect.Content) (findings detect.Findings, err error) {
	body := &requestBody{content: content, profiles: d.options.Profiles}
	defer body.stop()
	response, err := d.post(ctx, body)
	if err != nil {
		return findings, safeCause(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return findings, fmt.Errorf("status %d, not 200", response.StatusCode)
	}
	m := &meter{body: http.MaxBytesReader(nil, response.Body, d.options.MaxReply)}
	findings, err = readReply(m, content.Text, d.options.Profiles)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](m.failure); tooLarge {
		return findings, fmt.Errorf("the reply is over the limit of %d bytes", d.options.MaxReply)
	}
	if m.failure != nil {
		return findings, safeCause(ctx, m.failure)
	}
	return findings, err
}

func (d *Detector) post(ctx context.Context, body *requestBody) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.options.URL, nil)
	if err != nil {
		return nil, err
	}
	// Simple servers read no chunked request, so the length is counted first.
	request.Body, request.ContentLength = body.open(), body.length()
	request.GetBody = func() (io.ReadCloser, error) { return body.open(), nil }
	request.Header = d.options.Header.Clone()
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	// Lets net/http retry when the service has just closed an idle connection; it is not sent.
	request.Header["Idempotency-Key"] = nil
	return d.client.Do(request)
}

// safeCause returns the part of an error that is safe to log: net/http's own
// errors quote the URL, and any bytes that it could not parse.
func safeCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	return errors.New("the reply was cut short or is not HTTP")
}
