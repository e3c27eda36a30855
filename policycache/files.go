package policycache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// storageTimeout is longer than it takes the lock of a crashed gateway to go stale.
	storageTimeout = 15 * time.Second
	// storageInterval is how often the storage is asked again: to take a revision
	// that it refused, or whether another gateway has published a higher one.
	storageInterval = 30 * time.Second
	// renewalInterval is the least time between two renewals of a policy.
	renewalInterval = time.Second
)

// Storage is a blob store with locks, such as Caddy's. If it also has the List
// method of Caddy's storage, that is used to find the revisions that it holds.
type Storage interface {
	Records
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// Files is the Source of a publisher's own policy files, one for each origin.
// It supplies the very bytes that are to be published: if a file's revision is
// already used for other bytes, it gets the next free one.
type Files struct {
	// AutoRenew publishes a new revision when a third of the lifetime is left.
	// Set it before the first use.
	AutoRenew bool
	// FallbackDir, if set, is a directory for the revisions that the Storage refuses.
	// With it, numbering continues across restarts while the Storage is read-only.
	// Set it before the first use.
	FallbackDir string

	files   []*file
	storage Storage

	mu      sync.Mutex // held while files are polled or published
	current atomic.Pointer[map[string]inForce]
}

type file struct {
	path    string
	absPath string
	parsed  *watch.Value[*odexa.Policy]

	published   revision.Published
	publishedAt time.Time // zero when an edit is waiting to be published
	checkedAt   time.Time // when the storage was last asked
	editErr     error     // why the latest edit was refused
	publishErr  error     // why the latest revision is not stored

	// These hold what the next Poll will report.
	isNew      bool
	unreported error
}

// inForce is what requests read of one origin.
type inForce struct {
	Status
	archive revision.Archive
}

// OpenFiles reads and validates one or more policy files. It does not touch the storage.
func OpenFiles(paths []string, storage Storage) (*Files, error) {
	if len(paths) == 0 {
		return nil, errors.New("at least one policy file is required")
	}
	f := &Files{storage: storage}
	for _, path := range paths {
		parsed, err := watch.One(path, odexa.MaxPolicySize, func(data []byte) (*odexa.Policy, error) { return f.parse(path, data) })
		if err != nil {
			return nil, err
		}
		absPath, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		f.files = append(f.files, &file{path: path, absPath: absPath, parsed: parsed})
	}
	return f, nil
}

func (f *Files) parse(path string, data []byte) (*odexa.Policy, error) {
	p, err := odexa.ParsePolicy(data)
	if err != nil {
		return nil, err
	}
	for _, other := range f.files {
		if other.path != path && other.parsed.Get().Origin == p.Origin {
			return nil, fmt.Errorf("%s already has the policy of %s; use one file per origin", other.path, p.Origin)
		}
	}
	return p, nil
}

// Written returns the policies as their files have them.
func (f *Files) Written() []*odexa.Policy {
	policies := make([]*odexa.Policy, len(f.files))
	for i, file := range f.files {
		policies[i] = file.parsed.Get()
	}
	return policies
}

// Policy implements Source.
func (f *Files) Policy(ctx context.Context, origin string) (*odexa.Policy, error) {
	if f.current.Load() == nil {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f.mu.Lock()
		f.publishAll(context.WithoutCancel(ctx))
		f.mu.Unlock()
	}
	current := *f.current.Load()
	if status, found := current[origin]; found {
		return status.Policy, nil
	}
	origins := slices.Sorted(maps.Keys(current))
	return nil, fmt.Errorf("%w: no policy file is for %s, only for %s; add one, or set `origin` if a proxy changes the Host",
		ErrAbsent, origin, strings.Join(origins[:min(len(origins), 5)], ", "))
}

// Statuses implements Source.
func (f *Files) Statuses() []Status {
	var statuses []Status
	if current := f.current.Load(); current != nil {
		for _, origin := range *current {
			statuses = append(statuses, origin.Status)
		}
	}
	return statuses
}

// Revision returns the past revision at a URL path, or fs.ErrNotExist.
func (f *Files) Revision(ctx context.Context, origin, path string) (*odexa.Policy, error) {
	current, err := f.Policy(ctx, origin)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	if path == revision.Path(current) {
		return current, nil
	}
	found, ok := (*f.current.Load())[origin]
	if !ok {
		return nil, fs.ErrNotExist // An edit has just changed the origin.
	}
	return found.archive.Load(ctx, origin, path)
}

// Poll applies edits and renewals; call it a few times a second. It reports
// whether a policy was published. A broken edit keeps the last good policy.
func (f *Files) Poll(ctx context.Context) (changed bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.files {
		edited, editErr := file.parsed.Poll()
		if edited || editErr != nil {
			file.editErr = editErr
			file.publishedAt = time.Time{}
			err = errors.Join(err, editErr)
		}
	}
	f.publishAll(ctx)
	for _, file := range f.files {
		changed = changed || file.isNew
		err = errors.Join(err, file.unreported)
		file.isNew = false
		file.unreported = nil
	}
	return changed, err
}

// publishAll brings every file's revision up to date. The caller holds f.mu.
func (f *Files) publishAll(ctx context.Context) {
	now := time.Now()
	touched := false
	for _, file := range f.files {
		if f.needsPublishing(ctx, file, now) {
			f.publish(ctx, file, now)
			touched = true
		}
	}
	if !touched {
		return
	}
	current := make(map[string]inForce, len(f.files))
	for _, file := range f.files {
		status := Status{Policy: file.published.Policy, Validated: file.publishedAt, Err: errors.Join(file.editErr, file.publishErr)}
		current[status.Policy.Origin] = inForce{Status: status, archive: f.archive(file)}
	}
	f.current.Store(&current)
}

func (f *Files) needsPublishing(ctx context.Context, file *file, now time.Time) bool {
	sinceCheck := now.Sub(file.checkedAt)
	switch {
	case file.publishedAt.IsZero():
		return true
	case file.publishErr != nil && sinceCheck >= storageInterval:
		return true
	case f.AutoRenew && revision.Due(file.published.Policy, now):
		return sinceCheck >= renewalInterval
	case sinceCheck < storageInterval:
		return false
	}
	file.checkedAt = now
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	return f.archive(file).Superseded(ctx, file.published)
}

func (f *Files) publish(ctx context.Context, file *file, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	before := file.published
	published, err := f.archive(file).Publish(ctx, revision.Request{File: file.parsed.Get(), Served: before, Renew: f.AutoRenew, Now: now})
	if err != nil {
		err = fmt.Errorf("%s: %w", file.path, err)
	}
	if before.Policy == nil || before.Policy.Digest() != published.Policy.Digest() {
		file.isNew = true
	}
	// A failure is reported when it first occurs and with each new revision, but not with each retry.
	if file.isNew || file.publishErr == nil {
		file.unreported = err
	}
	file.published = published
	file.publishErr = err
	file.publishedAt = now
	file.checkedAt = now
}

// archive gives each file a fallback folder of its own, since gateways that have
// nothing else in common may run under one user account.
func (f *Files) archive(file *file) revision.Archive {
	archive := revision.Archive{Storage: f.storage}
	if f.FallbackDir != "" {
		sum := sha256.Sum256([]byte(file.absPath))
		archive.Fallback = folder.Folder(filepath.Join(f.FallbackDir, hex.EncodeToString(sum[:8])))
	}
	return archive
}
