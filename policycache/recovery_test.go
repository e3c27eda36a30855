package policycache_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
	"github.com/odexa-gateway/caddy-odexa/policycache"
)

var errFault = errors.New("storage fault")

// faultyStorage is a folder whose operations can be made to fail. It fails the
// test if a revision is overwritten.
type faultyStorage struct {
	folder.Folder
	t                 *testing.T
	noWrites, noLists bool
}

func newFaultyStorage(t *testing.T) *faultyStorage {
	return &faultyStorage{Folder: folder.Folder(t.TempDir()), t: t}
}

func (s *faultyStorage) Store(ctx context.Context, key string, value []byte) error {
	if s.noWrites {
		return errFault
	}
	if _, err := s.Load(ctx, key); err == nil && !strings.HasSuffix(key, "head.json") {
		s.t.Errorf("%s was overwritten", key)
	}
	return s.Folder.Store(ctx, key, value)
}

func (s *faultyStorage) List(ctx context.Context, prefix string, recursive bool) ([]string, error) {
	if s.noLists {
		return nil, errFault
	}
	return s.Folder.List(ctx, prefix, recursive)
}

func (*faultyStorage) Lock(context.Context, string) error   { return nil }
func (*faultyStorage) Unlock(context.Context, string) error { return nil }

// damage replaces a stored file, or removes it if content is "gone".
func (s *faultyStorage) damage(name, content string) {
	paths, _ := filepath.Glob(filepath.Join(string(s.Folder), "odexa/policies/*/*", name))
	for _, path := range paths {
		err := os.Remove(path)
		if content != "gone" {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			s.t.Fatal(err)
		}
	}
}

var damagedHeads = []string{"gone", "", "{", "null", `{"version":1,"revision":1,"source_sha256":"00"}`, `{"version":1,"revision":-4}`}

// withHistory returns a storage that holds revisions 1, 2, 9 and 10. The last has one rule.
func withHistory(t *testing.T) (*faultyStorage, *odexa.Policy) {
	storage := newFaultyStorage(t)
	openFile(t, storage, withRules(4, 1)).want(1, 4)
	openFile(t, storage, withRules(3, 1)).want(2, 3)
	openFile(t, storage, withRules(2, 9)).want(9, 2)
	return storage, openFile(t, storage, withRules(1, 1)).want(10, 1)
}

func TestRecoveryFromADamagedHead(t *testing.T) {
	for _, head := range damagedHeads {
		for _, readOnly := range []bool{false, true} {
			storage, last := withHistory(t)
			storage.damage("head.json", head)
			storage.noWrites = readOnly
			if got := openFile(t, storage, withRules(1, 1)).want(10, 1); got.Digest() != last.Digest() {
				t.Errorf("with the head %q, revision 10 changed", head)
			}
			storage.damage("head.json", head)
			storage.noWrites = false
			openFile(t, storage, withRules(4, 1)).want(11, 4)
		}
	}
}

func TestADamagedRevisionUsesUpItsNumber(t *testing.T) {
	for _, content := range []string{"gone", "", "{", withRules(1, 3), withRules(4, 10)} {
		storage, _ := withHistory(t)
		storage.damage("10.json", content)
		openFile(t, storage, withRules(1, 1)).want(11, 1)
	}
}

func TestRecoveryInAStorageThatCannotList(t *testing.T) {
	storage := newFaultyStorage(t)
	storage.noLists = true
	openFile(t, storage, withRules(4, 1)).want(1, 4)
	openFile(t, storage, withRules(3, 1)).want(2, 3)
	storage.damage("head.json", "gone")
	openFile(t, storage, withRules(4, 1)).want(3, 4)
}

// versionOne writes a storage in the first released layout, without using the
// code under test. Revision 3 is the file withRules(2, 1), renumbered.
func versionOne(t *testing.T) (storage *faultyStorage, files map[string]string) {
	id := policies.Site("").Parse().ID
	lineage := fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:16]
	prefix := "odexa/policies/" + strings.TrimPrefix(policies.Origin, "https://") + "/" + lineage + "/"
	files = map[string]string{
		prefix + "1.json":    withRules(4, 1),
		prefix + "2.json":    withRules(3, 2),
		prefix + "3.json":    withRules(2, 3),
		prefix + "head.json": fmt.Sprintf(`{"version":1,"revision":3,"source_sha256":"%x"}`, sha256.Sum256([]byte(withRules(2, 1)))),
	}
	storage = newFaultyStorage(t)
	for key, content := range files {
		if err := storage.Store(t.Context(), key, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return storage, files
}

func TestAVersionOneStorageOpensUnchanged(t *testing.T) {
	storage, files := versionOne(t)
	storage.noWrites = true // Any write would be reported as an error.
	p := openFile(t, storage, withRules(2, 1))
	if _, err := p.Poll(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.want(3, 2)
	for key, content := range files {
		if path.Base(key) == "head.json" {
			continue
		}
		url := "/odexa/revisions/" + path.Base(path.Dir(key)) + "/" + path.Base(key)
		if got, err := p.Revision(t.Context(), policies.Origin, url); err != nil || string(got.Bytes()) != content {
			t.Errorf("%s: %v", url, err)
		}
	}
	storage.noWrites = false
	openFile(t, storage, withRules(1, 1)).want(4, 1)
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	storage, _ := versionOne(t)
	storage.damage("head.json", `{"version":2,"revision":3}`)
	p := openFile(t, storage, withRules(1, 1))
	if _, err := p.Poll(t.Context()); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
	p.want(4, 1)
}

func TestReadOnlyStorageAcrossRestarts(t *testing.T) {
	storage, _ := versionOne(t)
	file, fallback := filepath.Join(t.TempDir(), "odexa.json"), t.TempDir()
	for _, step := range []struct {
		readOnly bool
		rules    int
		want     int64
	}{{true, 2, 3}, {true, 1, 4}, {true, 1, 4}, {true, 3, 5}, {true, 2, 6}, {false, 2, 6}} {
		storage.noWrites = step.readOnly
		restart(t, storage, file, fallback, withRules(step.rules, 1)).want(step.want, step.rules)
	}
	// The storage has caught up, so a gateway without the fallback directory agrees.
	openFile(t, storage, withRules(2, 1)).want(6, 2)
}

// restart writes the policy file, and opens it as a new process would.
func restart(t *testing.T, storage policycache.Storage, file, fallback, document string) *publisher {
	if err := os.WriteFile(file, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := policycache.OpenFiles([]string{file}, storage)
	if err != nil {
		t.Fatal(err)
	}
	files.FallbackDir = fallback
	return &publisher{T: t, Files: files, path: file}
}

func TestARenewalIsRecognisedWithoutItsHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		storage, policy := newFaultyStorage(t), policies.Site("")
		policy.Issued, policy.Expires = time.Now(), time.Now().Add(time.Hour)
		start := func() *odexa.Policy {
			time.Sleep(time.Minute)
			p := openFile(t, storage, policy.JSON())
			p.AutoRenew = true
			return p.want(2, 4)
		}
		time.Sleep(50 * time.Minute)
		renewed := start()
		storage.damage("head.json", "")
		if start().Digest() != renewed.Digest() {
			t.Error("revision 2 changed")
		}
	})
}

func TestAGatewayFollowsAHigherRevisionOfItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		storage := newFaultyStorage(t)
		idle := openFile(t, storage, withRules(4, 1))
		idle.want(1, 4)
		for _, step := range []struct {
			rules         int
			other, follow int64
		}{{3, 2, 1}, {4, 3, 3}} {
			openFile(t, storage, withRules(step.rules, 1)).want(step.other, step.rules)
			time.Sleep(30 * time.Second)
			if _, err := idle.Poll(t.Context()); err != nil {
				t.Fatal(err)
			}
			idle.want(step.follow, 4)
		}
	})
}

// Whatever happens to the head, and whenever the storage is read-only, a restarted
// gateway never goes back, reuses a number or loses a past revision.
func TestRevisionsNeverGoBackOrChange(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		storage, fallback := newFaultyStorage(t), t.TempDir()
		file := filepath.Join(t.TempDir(), "odexa.json")
		published := []*odexa.Policy{{}}
		for range 25 {
			storage.noWrites = random.IntN(2) == 0
			storage.damage([]string{"head.json", "none"}[random.IntN(2)], damagedHeads[random.IntN(len(damagedHeads))])
			rules := 1 + random.IntN(3)
			files := restart(t, storage, file, fallback, withRules(rules, 1+random.Int64N(2)*6))
			got, err := files.Policy(t.Context(), policies.Origin)
			last := published[len(published)-1]
			if err != nil || len(got.Rules) != rules || got.Revision < last.Revision {
				t.Fatalf("seed %d: after revision %d came %+v, %v", seed, last.Revision, got, err)
			}
			published = append(published, got)
			for _, want := range published[1:] {
				if past, err := files.Revision(t.Context(), policies.Origin, revision.Path(want)); err != nil || past.Digest() != want.Digest() {
					t.Fatalf("seed %d: revision %d changed: %v", seed, want.Revision, err)
				}
			}
		}
	}
}
