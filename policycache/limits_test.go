package policycache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestFetchesAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &Remote{Cache: New(Options{}), Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})}
		start := time.Now()
		var late atomic.Int32
		var flights sync.WaitGroup
		for n := range maxFlights {
			flights.Go(func() {
				if _, err := source.Policy(t.Context(), fmt.Sprintf("https://a%d.example", n)); errors.Is(err, context.DeadlineExceeded) {
					late.Add(1)
				}
			})
		}
		synctest.Wait()
		if _, err := source.Policy(t.Context(), policies.Origin); !errors.Is(err, errBusy) || time.Since(start) != 0 {
			t.Errorf("one more origin: %v after %v", err, time.Since(start))
		}
		flights.Wait()
		if late.Load() != maxFlights || time.Since(start) != fetchTimeout {
			t.Errorf("%d fetches timed out, after %v", late.Load(), time.Since(start))
		}
		if _, err := source.Policy(t.Context(), policies.Origin); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("once there is room: %v", err)
		}
	})
}

// The tests of capacity put one parsed policy under many keys, which is counted
// as many, so that they need neither the time nor the memory.
func TestDefaultOriginLimit(t *testing.T) {
	good := &entry{policy: policies.Policy{Rules: policies.Site("").Rules[:1]}.Parse()} // small, or memory would run out first
	c := New(Options{})
	for kind, e := range map[string]*entry{"policy": good, "failure": {err: ErrAbsent}} {
		for n := range 200_001 {
			c.put(fmt.Sprint(kind, n), e)
		}
	}
	for _, kind := range []string{"policy", "failure"} {
		if first, second := c.find(kind+"0") != unknown, c.find(kind+"1") != unknown; first || !second {
			t.Errorf("still held: the first %s %t, the second %t", kind, first, second)
		}
	}
}

func TestDefaultMemoryLimit(t *testing.T) {
	e, c := &entry{policy: policies.Largest(policies.Origin).Parse()}, New(Options{})
	compiled, shelved := e.policy.Size(), entryBytes+cap(e.policy.Bytes())
	ready := maxCompiledBytes / compiled
	fits := ready + (448<<20-ready*compiled)/shelved
	for n := range fits {
		c.put(fmt.Sprint(n), e)
	}
	if held := c.held.Len() + c.shelved.Len(); held != fits {
		t.Errorf("%d of the %d policies that fit are held", held, fits)
	}
	c.put("one more", e)
	if first, second := c.find("0") != unknown, c.find("1") != unknown; first || !second {
		t.Errorf("still held: the first policy %t, the second %t", first, second)
	}
}

func TestLongValidatorsAreNotKept(t *testing.T) {
	const modified = "Fri, 01 Jan 1999 00:00:00 GMT"
	for size, want := range map[int]bool{maxValidator: true, maxValidator + 1: false} {
		synctest.Test(t, func(t *testing.T) {
			conditional := false
			source := &Remote{Cache: New(Options{}), Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				conditional = r.Header.Get("If-None-Match")+r.Header.Get("If-Modified-Since") != ""
				header := http.Header{"Content-Type": {"application/json"}, "Last-Modified": {modified}, "Etag": {strings.Repeat("a", size-len(modified))}}
				return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(policies.Site("").JSON()))}, nil
			})}
			_, first := source.Policy(t.Context(), policies.Origin)
			time.Sleep(MaxAge)
			if _, second := source.Policy(t.Context(), policies.Origin); first != nil || second != nil || conditional != want {
				t.Errorf("%d bytes: conditional=%t, errors %v and %v", size, conditional, first, second)
			}
		})
	}
}

func TestTheOldestPolicyIDIsForgotten(t *testing.T) {
	revisionOf := func(id int, revision int64) *odexa.Policy {
		p := policies.Site("")
		p.Lineage, p.Revision = fmt.Sprint(id), revision
		return p.Parse()
	}
	for ids, remembered := range map[int]bool{maxLineages: true, maxLineages + 1: false} {
		var r record
		for id := range ids {
			r, _, _ = r.admit(revisionOf(id, 2))
		}
		if _, _, err := r.admit(revisionOf(0, 1)); errors.Is(err, odexa.ErrInvalidPolicy) != remembered || len(r.Lineages) != maxLineages {
			t.Errorf("a rollback of the first of %d ids: %v, with %d on record", ids, err, len(r.Lineages))
		}
	}
}

// lockedStorage is a storage whose lock another gateway never gives back.
type lockedStorage struct{ Storage }

func (lockedStorage) Lock(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func (lockedStorage) Load(context.Context, string) ([]byte, error) { return nil, os.ErrNotExist }

func TestAStalledStorageDelaysAPolicyBriefly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odexa.json")
	if err := os.WriteFile(path, []byte(policies.Site("").JSON()), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		files, err := OpenFiles([]string{path}, lockedStorage{})
		if err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		changed, err := files.Poll(t.Context())
		if !changed || !strings.Contains(fmt.Sprint(err), "is in force, but its revision could not be stored") || time.Since(start) != storageTimeout {
			t.Errorf("published=%t after %v: %v", changed, time.Since(start), err)
		}
	})
}
