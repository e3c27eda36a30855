package grant

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/odexa-gateway/caddy-odexa/internal/base/netguard"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// maxCalls bounds the calls in flight.
	maxCalls = 32
	// callTimeout bounds a call, including its wait for a turn.
	callTimeout = 3 * time.Second
	// maxAnswerBytes bounds a response's decoded body.
	maxAnswerBytes = 64 << 10

	// These say how long each kind of answer is cached. None is cached past its "exp".
	activeFor   = 30 * time.Second
	inactiveFor = 5 * time.Second
	failureFor  = time.Second
)

// Service names an introspection endpoint.
type Service struct {
	// URL is https, or http on a loopback address.
	URL string
	// ClientID and ClientSecret are sent with HTTP Basic, if there is an id.
	ClientID, ClientSecret string
	// Transport defaults to http.DefaultTransport.
	Transport http.RoundTripper
}

// Introspector asks the publisher's own service about tokens (RFC 7662). It is
// safe for concurrent use. Of a response it reads:
//
//	active                        required
//	sub, client_id or username    the licensee: the first that is present
//	jti                           the agreement's id
//	exp, nbf                      obeyed when present
//	origin, or else aud           when present, must name the policy's origin
//	policy_id                     when present, must be the policy's
//	resources, actions, purposes  arrays of strings; the resource "*" is all
//	scope                         adds to those three
//
// A scope reads "resource:guides action:retrieve purpose:internal_knowledge";
// "action:" and "purpose:" may be left off, and other words are ignored. A token
// opens nothing unless it has a resource, an action and a purpose.
type Introspector struct {
	service Service
	calls   singleflight.Group
	slots   chan struct{} // holds one value for each call in flight
	// The two caches are separate, so that made-up tokens cannot evict a licensee's.
	active, refused *lru.Cache[digest, *answer]
}

type digest = [sha256.Size]byte

// NewIntrospector checks the service's URL, without calling it.
func NewIntrospector(s Service) (*Introspector, error) {
	if err := netguard.CheckServiceURL(s.URL); err != nil {
		return nil, fmt.Errorf("introspection endpoint: %w", err)
	}
	if s.Transport == nil {
		s.Transport = http.DefaultTransport
	}
	in := &Introspector{service: s, slots: make(chan struct{}, maxCalls)}
	in.active, _ = lru.New[digest, *answer](maxCached) // fails only for a size below 1
	in.refused, _ = lru.New[digest, *answer](maxCached)
	return in, nil
}

// Verify returns the agreement that a token proves under p. revoked may be nil.
func (in *Introspector) Verify(ctx context.Context, token string, p *odexa.Policy, revoked *Revocations) (*Agreement, error) {
	if token == "" || len(token) > maxTokenBytes {
		return nil, invalid("it is empty or too long")
	}
	if revoked.listsToken(token) {
		return nil, errRevoked
	}
	key, now := sha256.Sum256([]byte(token)), time.Now()
	if a := in.cached(key, now); a != nil {
		return a.under(p, revoked, now)
	}
	select {
	case result := <-in.calls.DoChan(token, func() (any, error) { return in.refresh(key, token), nil }):
		return result.Val.(*answer).under(p, revoked, time.Now())
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	}
}

func (in *Introspector) cached(key digest, now time.Time) *answer {
	for _, cache := range [...]*lru.Cache[digest, *answer]{in.active, in.refused} {
		if a, ok := cache.Get(key); ok && now.Before(a.stale) {
			return a
		}
	}
	return nil
}

// refresh asks the service about a token, and caches the answer.
func (in *Introspector) refresh(key digest, token string) *answer {
	if a := in.cached(key, time.Now()); a != nil {
		return a // Another call for this token has just ended.
	}
	r, err := in.call(token)
	var a *answer
	cache := in.refused
	lifetime := inactiveFor
	switch {
	case err != nil:
		// A protocol error can quote what the service sent, which may include the token.
		reason := strings.ReplaceAll(err.Error(), token, "[token]")
		a = &answer{err: fmt.Errorf("%w: introspection: %s", ErrUnavailable, reason)}
		lifetime = failureFor
	case !*r.Active:
		a = &answer{err: invalid("it is not active")}
	default:
		a = r.answer()
		cache = in.active
		lifetime = activeFor
	}
	a.stale = time.Now().Add(lifetime)
	if a.Expires.After(time.Now()) && a.Expires.Before(a.stale) {
		a.stale = a.Expires
	}
	cache.Add(key, a)
	return a
}

// call is not cancelled with any one request, since others may be waiting for it.
// Using the transport directly means that no redirect carries the token elsewhere.
func (in *Introspector) call(token string) (*response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	select {
	case in.slots <- struct{}{}:
		defer func() { <-in.slots }()
	case <-ctx.Done():
		return nil, errors.New("too many calls in flight")
	}
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, in.service.URL, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	// A nil header is not sent, but it lets net/http retry on a connection that had closed.
	req.Header["Idempotency-Key"] = nil
	if in.service.ClientID != "" {
		// RFC 6749 §2.3.1 has both values form-encoded.
		req.SetBasicAuth(url.QueryEscape(in.service.ClientID), url.QueryEscape(in.service.ClientSecret))
	}
	resp, err := in.service.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return readResponse(resp)
}

func readResponse(resp *http.Response) (*response, error) {
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", resp.StatusCode)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("reading at most %d bytes: %w", maxAnswerBytes, err)
	}
	var r response
	err = json.Unmarshal(body, &r)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return nil, fmt.Errorf("the member %q has the wrong type", mistyped.Field)
	}
	if err != nil || r.Active == nil {
		return nil, errors.New(`the answer is not an RFC 7662 JSON object with "active"`)
	}
	return &r, nil
}
