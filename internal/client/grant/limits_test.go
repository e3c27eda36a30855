package grant

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheOldestAnswerIsEvicted(t *testing.T) {
	for _, answer := range []string{`{"active": true}`, `{"active": false}`} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{status: 200, body: answer}
			in := s.introspector()
			asked := func(n int) bool {
				before := s.calls.Load()
				_, _ = in.Verify(t.Context(), fmt.Sprint("token-", n), policy, nil)
				return s.calls.Load() > before
			}
			for n := range maxCached + 1 {
				asked(n)
			}
			if second, first := asked(1), asked(0); second || !first {
				t.Errorf("%s: asked again about the first token %t, the second %t", answer, first, second)
			}
		})
	}
}

func TestRefusalsAreRememberedBriefly(t *testing.T) {
	for status, lifetime := range map[int]time.Duration{200: inactiveFor, 500: failureFor} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{status: status, body: `{"active": false}`}
			in := s.introspector()
			for i, wait := range []time.Duration{0, lifetime - time.Nanosecond, time.Nanosecond} {
				time.Sleep(wait)
				if _, err := in.Verify(t.Context(), "opaque", policy, nil); err == nil || s.calls.Load() != int64(1+i/2) {
					t.Errorf("status %d, step %d: %v after %d calls", status, i, err, s.calls.Load())
				}
			}
		})
	}
}

func TestTheOldestGrantIsEvictedAndStillValid(t *testing.T) {
	v := NewVerifier()
	token, _ := issue(key)
	must(v.Verify(token, policy, keys, nil, now))
	for n := range maxCached {
		v.cache.Add(fmt.Sprint(n), nil)
	}
	held := v.cache.Contains(token)
	if _, err := v.Verify(token, policy, keys, nil, now); held || err != nil || v.cache.Len() != maxCached {
		t.Errorf("held=%t among %d: %v", held, v.cache.Len(), err)
	}
}

func TestSizeLimits(t *testing.T) {
	introspect := func(token, answer string) error {
		_, err := (&service{status: 200, body: answer}).introspector().Verify(t.Context(), token, policy, nil)
		return err
	}
	const active = `{"active": true}`
	for _, c := range []struct {
		limit    int
		try      func(n int) error
		at, past string
	}{
		{maxTokenBytes, func(n int) error { return introspect(strings.Repeat("a", n), active) }, "<nil>", "too long"},
		{maxAnswerBytes, func(n int) error { return introspect("opaque", active+strings.Repeat(" ", n-len(active))) }, "<nil>", "at most 65536 bytes"},
		{maxTokenBytes, func(n int) error {
			_, err := NewVerifier().Verify(strings.Repeat("a", n), policy, keys, nil, now)
			return err
		}, "not a grant", "too long"},
		{maxSubjectBytes, func(n int) error {
			a := terms("docs")
			a.Subject = strings.Repeat("a", n)
			_, _, err := Issue(key, policy, a, now)
			return err
		}, "<nil>", "1 to 256 bytes"},
	} {
		if at, past := fmt.Sprint(c.try(c.limit)), fmt.Sprint(c.try(c.limit+1)); !strings.Contains(at, c.at) || !strings.Contains(past, c.past) {
			t.Errorf("at %d: %s; past it: %s", c.limit, at, past)
		}
	}
}
