package botauth

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
)

func try(t *testing.T, v *Verifier, seed byte, origin string) Result {
	return v.Verify(t.Context(), signedBy(keyFrom(seed), origin))
}

func TestDirectoryContent(t *testing.T) {
	public := string(must(Directory(jwk.Public(keyFrom(1)))))
	with := func(members string) string { return strings.Replace(public, `"use": "sig"`, members, 1) }
	for _, c := range []struct {
		status int
		body   string
		state  State
		reason string
	}{
		{200, with(`"nbf": 946684000, "exp": 946684801`), Verified, ""},
		{200, with(`"nbf": 946684000000`), Verified, ""},
		{200, strings.Replace(public, "[", `[{"kty": "new"},`, 1), Verified, ""},
		{200, with(`"exp": 946684800`), Invalid, "validity"},
		{200, with(`"nbf": 946685000`), Invalid, "validity"},
		{200, with(`"use": "enc"`), Invalid, "does not list"},
		{200, `{"keys": [` + string(must(jwk.MarshalPrivate(keyFrom(1)))) + `]}`, Invalid, "does not list"},
		{200, strings.Replace(public, "[", "["+strings.Repeat("{},", maxKeys-1), 1), Verified, ""},
		{200, public + strings.Repeat(" ", maxDirectoryBytes-len(public)), Verified, ""},
		{200, strings.Replace(public, "[", "["+strings.Repeat("{},", maxKeys), 1), Unverified, "keys"},
		{200, public + strings.Repeat(" ", maxDirectoryBytes+1-len(public)), Unverified, "at most"},
		{200, "<html>", Unverified, "JWK Set"},
		{302, public, Unverified, "status 302"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, v := newWorld()
			w.status, w.body = c.status, c.body
			expect(t, try(t, v, 1, bot), c.state, c.reason)
			expect(t, try(t, v, 1, bot), c.state, c.reason)
			if w.fetches[bot] != 1 {
				t.Errorf("%d fetches", w.fetches[bot])
			}
		})
	}
}

// A directory gives only public keys, each under its own thumbprint.
func FuzzParseDirectory(f *testing.F) {
	f.Add(must(Directory(jwk.Public(keyFrom(1)))))
	f.Add([]byte(`{"keys": [{"kty": "RSA", "n": "AQAB", "e": "AQAB", "nbf": 1e300}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, _ := parseDirectory(data)
		for id, k := range keys {
			if id == "" || k.check(&signature{}, nil, time.Unix(1e9, 0)) == nil {
				t.Fatalf("%s: the key %q is nameless, or accepts an empty signature", data, id)
			}
		}
	})
}

func TestRotationAndOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, v := newWorld()
		expect(t, try(t, v, 1, bot), Verified, "")
		w.body = string(must(Directory(jwk.Public(keyFrom(2)))))
		time.Sleep(fetchInterval - time.Nanosecond)
		expect(t, try(t, v, 2, bot), Invalid, "does not list")
		time.Sleep(time.Nanosecond)
		expect(t, try(t, v, 2, bot), Verified, "")
		expect(t, try(t, v, 1, bot), Invalid, "does not list")

		w.body = string(must(Directory(jwk.Public(keyFrom(3)))))
		time.Sleep(maxFreshness + time.Second)
		expect(t, try(t, v, 2, bot), Invalid, "does not list")

		w.status = http.StatusInternalServerError
		time.Sleep(2 * maxFreshness)
		expect(t, try(t, v, 3, bot), Verified, "")
		expect(t, try(t, v, 4, bot), Unverified, "status 500")
		time.Sleep(maxStaleness - 2*maxFreshness - time.Nanosecond)
		expect(t, try(t, v, 3, bot), Verified, "")
		time.Sleep(time.Nanosecond)
		expect(t, try(t, v, 3, bot), Unverified, "status 500")
	})
}

func TestSlowStrangersDelayNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const known = "https://known.example"
		w, v := newWorld()
		v.Reserve(known)
		expect(t, try(t, v, 1, bot), Verified, "")
		time.Sleep(2 * maxFreshness)

		start := time.Now()
		var flood sync.WaitGroup
		for i := range 200 {
			flood.Go(func() { expect(t, try(t, v, 1, fmt.Sprintf("https://slow%d.example", i%50)), Unverified, "") })
		}
		synctest.Wait()
		expect(t, try(t, v, 1, "https://new.example"), Unverified, "too many")
		expect(t, try(t, v, 1, bot), Verified, "")
		expect(t, try(t, v, 1, known), Verified, "")
		if time.Since(start) != 0 || w.fetches[bot] != 2 || len(w.fetches) != maxConcurrentFetches+2 {
			t.Errorf("after %s, fetches: %v", time.Since(start), w.fetches)
		}
		flood.Wait()
		if time.Since(start) != fetchWait {
			t.Errorf("waited %s", time.Since(start))
		}
		time.Sleep(fetchTimeout - fetchWait - time.Nanosecond)
		expect(t, try(t, v, 1, "https://new.example"), Unverified, "too many")
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		expect(t, try(t, v, 1, "https://new.example"), Verified, "")
	})
}

func TestFirstFetchesAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, v := newWorld()
		for i := range fetchBurst {
			expect(t, try(t, v, 1, fmt.Sprintf("https://bot%d.example", i)), Verified, "")
		}
		expect(t, try(t, v, 1, bot), Unverified, "too many")
		time.Sleep(time.Second/fetchesPerSecond - time.Millisecond)
		expect(t, try(t, v, 1, bot), Unverified, "too many")
		time.Sleep(time.Millisecond)
		expect(t, try(t, v, 1, bot), Verified, "")
	})
}

func TestFreshness(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"": maxFreshness, "public, max-age=600": 10 * time.Minute, "no-store": minFreshness,
		"max-age=59": time.Minute, "max-age=61": 61 * time.Second, "max-age=3599": 3599 * time.Second, "max-age=3601": time.Hour,
	} {
		if got := freshness(header); got != want {
			t.Errorf("%q: %s, want %s", header, got, want)
		}
	}
}
