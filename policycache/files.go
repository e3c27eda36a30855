package policycache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// storageTimeout outlasts the lock of a gateway that died holding it.
	storageTimeout = 15 * time.Second
	// storageRetry is how soon a revision that could not be stored is tried again.
	storageRetry = 30 * time.Second
)

// Storage is a blob store with locks, such as Caddy's.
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

	files   []*file
	archive revision.Archive

	mu      sync.Mutex // held while files are polled or published
	current atomic.Pointer[map[string]Status]
}

type file struct {
	path      string
	parsed    *watch.Value[*odexa.Policy]
	broken    error // the latest edit's fault
	published revision.Published
	at        time.Time
	unstored  error
}

// OpenFiles reads and validates one or more policy files. It does not touch the storage.
func OpenFiles(paths []string, storage Storage) (*Files, error) {
	if len(paths) == 0 {
		return nil, errors.New("at least one policy file is required")
	}
	f := &Files{archive: revision.Archive{Storage: storage}}
	for _, path := range paths {
		parsed, err := watch.One(path, odexa.MaxPolicySize, func(data []byte) (*odexa.Policy, error) { return f.parse(path, data) })
		if err != nil {
			return nil, err
		}
		f.files = append(f.files, &file{path: path, parsed: parsed})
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
	if current := f.current.Load(); current != nil {
		return slices.Collect(maps.Values(*current))
	}
	return nil
}

// Revision returns the past revision at a URL path, or fs.ErrNotExist.
func (f *Files) Revision(ctx context.Context, origin, path string) (*odexa.Policy, error) {
	current, err := f.Policy(ctx, origin)
	switch {
	case err != nil:
		return nil, fs.ErrNotExist
	case path == revision.Path(current):
		return current, nil
	}
	return f.archive.Load(ctx, origin, path)
}

// Poll applies edits and renewals; call it a few times a second. It reports
// whether a policy was published. A broken edit keeps the last good policy.
func (f *Files) Poll(ctx context.Context) (changed bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.files {
		if edited, broken := file.parsed.Poll(); edited || broken != nil {
			file.broken, err = broken, errors.Join(err, broken)
			file.at = time.Time{}
		}
	}
	changed = f.publishAll(ctx)
	for _, file := range f.files {
		if changed && file.unstored != nil {
			err = errors.Join(err, file.unstored)
		}
	}
	return changed, err
}

// publishAll brings every file's revision up to date. f.mu is held.
func (f *Files) publishAll(ctx context.Context) (changed bool) {
	now, touched := time.Now(), false
	for _, file := range f.files {
		wait := time.Second
		if file.unstored != nil {
			wait = storageRetry
		}
		if file.at.IsZero() || now.Sub(file.at) >= wait && (file.unstored != nil || f.AutoRenew && revision.Due(file.published.Policy, now)) {
			changed, touched = f.publish(ctx, file, now) || changed, true
		}
	}
	if touched {
		current := make(map[string]Status, len(f.files))
		for _, file := range f.files {
			current[file.published.Policy.Origin] = Status{file.published.Policy, file.at, errors.Join(file.broken, file.unstored)}
		}
		f.current.Store(&current)
	}
	return changed
}

// publish takes effect even when the storage fails: an edit may be a withdrawal.
func (f *Files) publish(ctx context.Context, file *file, now time.Time) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	written, last := file.parsed.Get(), file.published
	next, err := f.archive.Publish(ctx, written, last, f.AutoRenew, now)
	if file.unstored = nil; err != nil {
		file.unstored = fmt.Errorf("%s is in force, but its revision could not be stored: %w", file.path, err)
		if next, err = revision.Next(last, written, f.AutoRenew, now); err != nil {
			next = written
		}
	}
	file.published, file.at = revision.Published{Policy: next, Source: written.Digest()}, now
	return last.Policy == nil || last.Policy.Digest() != next.Digest()
}
