package grant

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const scope = `"scope": "openid resource:docs action:retrieve internal_knowledge"`

type service struct {
	status int
	body   string
	delay  time.Duration
	calls  atomic.Int64
}

func (s *service) RoundTrip(r *http.Request) (*http.Response, error) {
	s.calls.Add(1)
	select {
	case <-time.After(s.delay):
		return &http.Response{StatusCode: s.status, Body: io.NopCloser(strings.NewReader(s.body))}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (s *service) introspector() *Introspector {
	return must(NewIntrospector(Service{URL: "https://as.example/introspect", Transport: s}))
}

func TestIntrospectionAnswers(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		err    error
		opens  bool
	}{
		{200, `{"active": true, ` + scope + `}`, nil, true},
		{200, `{"active": true, "aud": ["x", "` + origin + `/"], "resources": ["*"], "actions": ["retrieve"], "purposes": ["internal_knowledge"]}`, nil, true},
		{200, `{"active": true}`, nil, false},
		{200, `{"active": true, "scope": "docs retrieve internal_knowledge"}`, nil, false},
		{200, `{"active": false, ` + scope + `}`, ErrInvalid, false},
		{200, `{"active": true, "aud": "https://other.example"}`, errOtherOrigin, false},
		{200, `{"active": true, "origin": "https://other.example"}`, errOtherOrigin, false},
		{200, `{"active": true, "policy_id": "https://publisher.example/q"}`, errOtherPolicy, false},
		{200, `{"active": true, "exp": 0}`, errExpired, false},
		{200, `{"active": true, "nbf": 946684900}`, errEarly, false},
		{200, `{"active": true, "client_id": "gone"}`, errRevoked, false},
		{200, `{"active": "true"}`, ErrUnavailable, false},
		{200, `{}`, ErrUnavailable, false},
		{401, `{"active": false}`, ErrUnavailable, false},
		{307, `{"active": true}`, ErrUnavailable, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{status: c.status, body: c.body}
			in := s.introspector()
			for range 2 {
				a, err := in.Verify(t.Context(), "opaque", policy, must(ParseRevocations([]byte("sub:gone"))))
				opens := err == nil && a.Covers(decide("/docs/a", odexa.Retrieve, odexa.InternalKnowledge), now)
				if !errors.Is(err, c.err) || opens != c.opens || s.calls.Load() != 1 {
					t.Errorf("%.100s: %v, opens %v, %d calls", c.body, err, opens, s.calls.Load())
				}
			}
		})
	}
}

func TestAnswersAreCachedBrieflyAndNeverPastExpiry(t *testing.T) {
	for _, lifetime := range []time.Duration{2 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{status: 200, body: fmt.Sprintf(`{"active": true, "exp": %d}`, now.Add(lifetime).Unix())}
			in := s.introspector()
			must(in.Verify(t.Context(), "opaque", policy, nil))
			s.body = `{"active": false}`
			time.Sleep(min(lifetime, activeFor) - time.Nanosecond)
			must(in.Verify(t.Context(), "opaque", policy, nil))
			time.Sleep(time.Nanosecond)
			if _, err := in.Verify(t.Context(), "opaque", policy, nil); !errors.Is(err, ErrInvalid) || s.calls.Load() != 2 {
				t.Errorf("%v after %d calls", err, s.calls.Load())
			}
		})
	}
}

func TestCallsAreSharedAndBounded(t *testing.T) {
	for tokens, calls := range map[int]int64{1: 1, maxCalls + 1: maxCalls} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{delay: time.Hour}
			in := s.introspector()
			var clients sync.WaitGroup
			for i := range 100 {
				clients.Go(func() {
					if _, err := in.Verify(t.Context(), fmt.Sprint("opaque", i%tokens), policy, nil); !errors.Is(err, ErrUnavailable) {
						t.Error(err)
					}
				})
			}
			synctest.Wait()
			if s.calls.Load() != calls {
				t.Errorf("%d calls, want %d", s.calls.Load(), calls)
			}
			clients.Wait()
			if time.Since(now) != callTimeout {
				t.Errorf("waited %s", time.Since(now))
			}
		})
	}
}

func TestIntrospectionOnTheWire(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		fmt.Fprintf(w, `{"sub": "acme", "active": %v}`, id == "gate" && secret == "a%3Ab" && r.PostFormValue("token") == "x+y")
	}))
	defer server.Close()
	in := must(NewIntrospector(Service{URL: server.URL, ClientID: "gate", ClientSecret: "a:b"}))
	if a, err := in.Verify(t.Context(), "x+y", policy, nil); err != nil || a.Subject != "acme" {
		t.Errorf("%+v, %v", a, err)
	}
	if _, err := in.Verify(t.Context(), "x+y", policy, must(ParseRevocations([]byte("x+y")))); !errors.Is(err, errRevoked) {
		t.Errorf("revoked: %v", err)
	}
	if _, err := NewIntrospector(Service{URL: "http://as.example/"}); err == nil {
		t.Error("plain http was accepted")
	}
}
