package reply

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestPrivate(t *testing.T) {
	for _, tc := range []struct {
		lines []string
		want  string
	}{
		{nil, "private"},
		{[]string{"public, max-age=60, S-MAXAGE = 600"}, "private, max-age=60"},
		{[]string{"no-store", "s-maxage=1,,immutable"}, "private, no-store, immutable"},
		{[]string{`private="Set-Cookie, X-User", max-age=60`}, "private, max-age=60"}, // that form lets a cache keep the rest
		{[]string{`no-cache="A, public", public`}, `private, no-cache="A, public"`},
	} {
		h := http.Header{"Cache-Control": tc.lines, "Etag": {"kept"}}
		for _, name := range []string{"CDN-Cache-Control", "Cloudflare-CDN-Cache-Control", "Surrogate-Control", "X-Accel-Expires", "Edge-Control"} {
			h.Set(name, "600")
		}
		for range 2 {
			Private(h)
			if !reflect.DeepEqual(h, http.Header{"Cache-Control": {tc.want}, "Etag": {"kept"}}) {
				t.Errorf("%q: got %v, want %s", tc.lines, h, tc.want)
			}
		}
	}
}

func TestRevalidate(t *testing.T) {
	h := http.Header{"Cache-Control": {"max-age=600", "stale-if-error=600"}, "Expires": {"later"}, "Surrogate-Control": {"max-age=600"}}
	Revalidate(h)
	if !reflect.DeepEqual(h, http.Header{"Cache-Control": {"no-cache, max-age=0"}}) {
		t.Errorf("got %v", h)
	}
}

func TestVary(t *testing.T) {
	for _, tc := range []struct {
		lines []string
		want  string
	}{
		{nil, "A, B"},
		{[]string{"Cookie", "Origin"}, "Cookie, Origin, A, B"},
		{[]string{"b,AA"}, "b,AA, A"},
		{[]string{"*"}, "*"},
		{[]string{""}, "A, B"},
		// nginx and Varnish know the star only when it is alone.
		{[]string{"Cookie", "*"}, "*"},
	} {
		h := http.Header{"Vary": tc.lines}
		for range 2 {
			Vary(h, "A, B")
			if !reflect.DeepEqual(h["Vary"], []string{tc.want}) {
				t.Errorf("%q: got %q, want %s", tc.lines, h["Vary"], tc.want)
			}
		}
	}
}

// Whatever an upstream says, a private response starts by saying so, and gives shared caches no other word.
func FuzzPrivate(f *testing.F) {
	f.Add(`no-cache="A, public", S-MAXAGE = 1`, "public,,max-age=1")
	f.Fuzz(func(t *testing.T, first, second string) {
		h := http.Header{"Cache-Control": {first, second}}
		Private(h)
		got := h.Get("Cache-Control")
		unquoted := !strings.Contains(got, `"`)
		if !strings.HasPrefix(got+",", "private,") || len(h["Cache-Control"]) != 1 || unquoted && (lists(got, "public") || strings.Contains(got, ", s-maxage=")) {
			t.Fatalf("%q and %q became %q", first, second, got)
		}
	})
}
