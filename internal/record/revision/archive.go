// Package revision keeps every policy revision that the gateway has published,
// so that a (policy_id, revision) pair always names the same bytes (Odexa §2).
package revision

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// PathPrefix starts the URL path of every past revision.
const PathPrefix = "/odexa/revisions/"

// Blobs is a store of values by key. Load reports a missing key with fs.ErrNotExist.
type Blobs interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
}

// Storage is a store with locks, such as Caddy's.
type Storage interface {
	Blobs
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// Archive keeps revisions. Each policy_id has a folder that holds its revisions,
// verbatim, and a head record. A stored revision is never overwritten.
type Archive struct {
	// Storage may be shared by a fleet of gateways.
	Storage Storage
	// Local, if set, holds this gateway's own copy of what it has published. It is
	// how a restarted gateway knows the revisions that Storage could not take.
	Local Blobs
}

// Path returns the URL path at which a revision stays.
func Path(p *odexa.Policy) string { return PathPrefix + revisionName(p.ID, p.Revision) }

var validName = regexp.MustCompile(`^[0-9a-f]{16}/[1-9][0-9]{0,15}\.json$`)

// Load returns the revision at a URL path of a canonical origin.
func (a Archive) Load(ctx context.Context, origin, path string) (*odexa.Policy, error) {
	name := strings.TrimPrefix(path, PathPrefix)
	if !validName.MatchString(name) {
		return nil, fs.ErrNotExist
	}
	if a.Local != nil {
		if p, err := load(ctx, a.Local, origin, name); err == nil {
			return p, nil
		}
	}
	return load(ctx, a.Storage, origin, name)
}

// Superseded reports whether another gateway has published the same file under a
// higher revision. Publish then returns that revision.
func (a Archive) Superseded(ctx context.Context, served Published) bool {
	h, err := loadHead(ctx, a.Storage, served.Policy)
	return err == nil && h.Source == served.Source && h.Revision > served.Policy.Revision
}

// Request is a policy file that is to be published.
type Request struct {
	File *odexa.Policy
	// Served is what this process last published under the file's policy_id, or zero.
	Served Published
	// Renew allows fresh dates when the policy is Due.
	Renew bool
	Now   time.Time
}

// Publish stores and returns the revision to serve for a policy file. Gateways
// that share the storage and the file get the same bytes.
//
// An edit may withdraw a permission, so it must take effect even if the storage
// fails. Publish therefore returns a revision to serve together with any error.
func (a Archive) Publish(ctx context.Context, r Request) (Published, error) {
	plan, err := a.share(ctx, r)
	if errors.Is(err, ErrNoRevision) {
		return plan.next, err
	}
	copied := a.Local != nil && plan.local.save(ctx, plan.next) == nil
	if err == nil {
		return plan.next, nil
	}
	if copied || !plan.assigned || plan.shared.highest == plan.next.Policy.Revision {
		return plan.next, fmt.Errorf("its revision could not be stored: %w", err)
	}
	// Nothing records that this number was used, so a restart would assign it
	// again to other bytes. A number from the clock does not recur.
	p := plan.next.Policy
	if renumbered, reviseErr := p.Revise(max(p.Revision, r.Now.UnixMilli()), p.IssuedAt, p.ExpiresAt); reviseErr == nil {
		plan.next.Policy = renumbered
	}
	return plan.next, fmt.Errorf("its revision could not be stored anywhere, so it was numbered by the clock; "+
		"mend the storage before a restart, or set the file's revision above %d: %w", plan.next.Policy.Revision, err)
}

// share plans the next revision and saves it in the shared storage.
func (a Archive) share(ctx context.Context, r Request) (plan, error) {
	p, err := a.plan(ctx, r)
	if err != nil || p.shared.isCurrent(p.next) {
		return p, err
	}
	lock := headKey(r.File)
	if err := a.Storage.Lock(ctx, lock); err != nil {
		return p, err
	}
	defer a.Storage.Unlock(context.WithoutCancel(ctx), lock) //nolint:errcheck // A lock that is not released goes stale.
	// Another gateway may have published while this one waited for the lock.
	p, err = a.plan(ctx, r)
	if err == nil && p.local != nil {
		err = p.shared.catchUp(ctx, p.local, p.next.Policy.Revision)
	}
	if err != nil {
		return p, err
	}
	return p, p.shared.save(ctx, p.next)
}

// plan is what to publish, and the stored histories that it follows from.
type plan struct {
	next Published
	// assigned is set when next has a number that the gateway chose just now.
	assigned bool

	shared, local *history
}

// plan chooses the next revision. With ErrNoRevision, it chooses the one before.
func (a Archive) plan(ctx context.Context, r Request) (plan, error) {
	var p plan
	var last latest
	if r.Served.Policy != nil {
		last = latest{highest: r.Served.Policy.Revision, Published: r.Served}
	}
	if a.Local != nil {
		p.local = readHistory(ctx, a.Local, r.File, last.highest)
		last = later(last, p.local.latest)
	}
	remembered := last.highest > 0
	p.shared = readHistory(ctx, a.Storage, r.File, last.highest)
	last = later(last, p.shared.latest)
	if p.shared.incomplete && !remembered {
		// Any number may have been used, except one from the clock.
		last = later(last, latest{highest: r.Now.UnixMilli()})
	}

	policy, err := next(last, r)
	if err != nil {
		p.next = last.Published
		if p.next.Policy == nil {
			p.next = Published{Policy: r.File, Source: r.File.Digest()}
		}
		return p, fmt.Errorf("%w: %w", ErrNoRevision, err)
	}
	p.next = Published{Policy: policy, Source: r.File.Digest()}
	p.assigned = policy != last.Policy && policy != r.File
	return p, nil
}

// ErrNoRevision reports a file that would be invalid under the next revision,
// because the number or the size would pass its limit.
var ErrNoRevision = errors.New("the file cannot be given a higher revision")
