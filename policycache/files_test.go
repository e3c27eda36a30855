package policycache_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

type publisher struct {
	*testing.T
	*policycache.Files
	path string
}

func openFile(t *testing.T, storage policycache.Storage, document string) *publisher {
	p := &publisher{T: t, path: filepath.Join(t.TempDir(), "odexa.json")}
	err := os.WriteFile(p.path, []byte(document), 0o600)
	if err == nil {
		p.Files, err = policycache.OpenFiles([]string{p.path}, storage)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *publisher) edit(document string) (err error) {
	if err := os.WriteFile(p.path, []byte(document), 0o600); err != nil {
		p.Fatal(err)
	}
	for range 30 {
		_, polled := p.Poll(p.Context())
		err = errors.Join(err, polled)
	}
	return err
}

func (p *publisher) want(revision int64, rules int) *odexa.Policy {
	p.Helper()
	got, err := p.Policy(p.Context(), policies.Origin)
	if err != nil || got.Revision != revision || len(got.Rules) != rules {
		p.Fatalf("got %+v, %v; want revision %d with %d rules", got, err, revision, rules)
	}
	return got
}

func withRules(n int, revision int64) string {
	return policies.Policy{Revision: revision, Rules: policies.Site("").Rules[:n]}.JSON()
}

func TestEveryEditTakesEffectUnderAFreeRevision(t *testing.T) {
	storage := new(memory)
	p := openFile(t, storage, withRules(4, 1))
	published := []*odexa.Policy{p.want(1, 4)}
	for _, step := range []struct {
		rules         int
		written, want int64
	}{{3, 1, 2}, {2, 2, 3}, {4, 1, 4}, {1, 9, 9}} {
		if err := p.edit(withRules(step.rules, step.written)); err != nil {
			t.Fatal(err)
		}
		published = append(published, p.want(step.want, step.rules))
		openFile(t, storage, withRules(step.rules, step.written)).want(step.want, step.rules) // a restart
	}
	if err := p.edit("{"); err == nil || strings.Count(err.Error(), p.path+": line 1, column 2") != 1 || p.Statuses()[0].Err == nil {
		t.Errorf("a broken edit gave %v", err)
	}
	p.want(9, 1)
	for _, want := range published {
		if got, err := p.Revision(t.Context(), policies.Origin, revision.Path(want)); err != nil || got.Digest() != want.Digest() {
			t.Errorf("revision %d: %v", want.Revision, err)
		}
	}
	if _, err := p.Revision(t.Context(), policies.Origin, revision.PathPrefix+"../../x"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a path outside the archive gave %v", err)
	}
}

func TestEditsOutliveAFailingStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		storage := new(memory)
		p := openFile(t, storage, withRules(4, 1))
		p.want(1, 4)
		storage.err = errors.New("disk full")
		for i, rules := range []int{3, 2} {
			if err := p.edit(withRules(rules, 1)); err == nil || !strings.Contains(err.Error(), "disk full") {
				t.Errorf("got %v", err)
			}
			p.want(int64(2+i), rules)
		}
		storage.err = nil
		for i, wait := range []time.Duration{30*time.Second - time.Nanosecond, time.Nanosecond} {
			time.Sleep(wait)
			if _, err := p.Poll(t.Context()); err != nil || (p.Statuses()[0].Err == nil) != (i == 1) {
				t.Fatalf("poll %d: %v, and the status has %v", i, err, p.Statuses()[0].Err)
			}
		}
		openFile(t, storage, withRules(2, 1)).want(3, 2)
	})
}

func TestAFleetRenewsToTheSameBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		storage, policy := new(memory), policies.Site("")
		policy.Issued, policy.Expires = time.Now(), time.Now().Add(90*day)
		a, b := openFile(t, storage, policy.JSON()), openFile(t, storage, policy.JSON())
		a.AutoRenew, b.AutoRenew = true, true
		for _, step := range []struct {
			wait     time.Duration
			revision int64
		}{{59 * day, 1}, {day, 2}, {59 * day, 2}, {400 * day, 3}} {
			time.Sleep(step.wait)
			_, errA := a.Poll(t.Context())
			time.Sleep(7 * time.Second)
			_, errB := b.Poll(t.Context())
			first, second := a.want(step.revision, 4), b.want(step.revision, 4)
			if errA != nil || errB != nil || first.Digest() != second.Digest() || first.ExpiresAt.Sub(first.IssuedAt) != 90*day || time.Until(first.ExpiresAt) < 30*day {
				t.Fatalf("%v, %v\n%s\n%s", errA, errB, first.Bytes(), second.Bytes())
			}
		}
	})
}

func TestOneFilePerOrigin(t *testing.T) {
	a, b := openFile(t, nil, withRules(1, 1)), openFile(t, nil, withRules(2, 1))
	if _, err := policycache.OpenFiles([]string{a.path, b.path}, new(memory)); err == nil || !strings.Contains(err.Error(), "one file per origin") {
		t.Errorf("got %v", err)
	}
}

func TestAFileIsRequired(t *testing.T) {
	if _, err := policycache.OpenFiles(nil, new(memory)); err == nil {
		t.Error("a source without a file was opened")
	}
}
