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

	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// PathPrefix starts the URL path of every past revision.
const PathPrefix = "/odexa/revisions/"

var validPath = regexp.MustCompile(`^` + PathPrefix + `[0-9a-f]{16}/[1-9][0-9]{0,15}\.json$`)

// Path returns the URL path at which a revision stays.
func Path(p *odexa.Policy) string { return PathPrefix + revisionName(p.ID, p.Revision) }

// IsPath reports whether a URL path is spelled as Path spells a revision's.
func IsPath(path string) bool {
	return strings.HasPrefix(path, PathPrefix) && validPath.MatchString(path)
}

// Storage is a store with locks, such as Caddy's.
type Storage interface {
	folder.Blobs
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// Archive keeps revisions. Each policy_id has a folder that holds its revisions,
// verbatim, and a head record. A stored revision is never overwritten.
type Archive struct {
	// Storage may be shared by a fleet of gateways.
	Storage Storage
	// Fallback, if set, takes the revisions that Storage refuses, in the same layout.
	// It is how a restarted gateway knows that their numbers are used.
	Fallback folder.Blobs
}

// Load returns the revision at a URL path of a canonical origin.
func (a Archive) Load(ctx context.Context, origin, path string) (*odexa.Policy, error) {
	if !IsPath(path) {
		return nil, fs.ErrNotExist
	}
	name := strings.TrimPrefix(path, PathPrefix)
	p, err := load(ctx, a.Storage, origin, name)
	if err != nil && a.Fallback != nil {
		if p, err := load(ctx, a.Fallback, origin, name); err == nil {
			return p, nil
		}
	}
	return p, err
}

// Superseded reports whether another gateway has published the same file under a
// higher revision. Publish then returns that revision.
func (a Archive) Superseded(ctx context.Context, served Published) bool {
	h := loadHead(ctx, a.Storage, served.Policy)
	return h.Source == served.Source && h.Revision > served.Policy.Revision
}

// Request is a policy file that is to be published.
type Request struct {
	File *odexa.Policy
	// Served is what the caller serves at present, or zero.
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
	var known latest
	if p := r.Served.Policy; p != nil && p.ID == r.File.ID && p.Origin == r.File.Origin {
		known = latest{highest: p.Revision, Published: r.Served}
	}
	if a.Fallback != nil {
		unstored, _ := readHistory(ctx, a.Fallback, r.File) // If it cannot be read, saving to it fails too.
		known = later(known, unstored.latest)
	}
	published, err := a.publishInStorage(ctx, r, known)
	if err == nil || errors.Is(err, errNoRevision) {
		return published, err
	}
	if a.Fallback == nil || save(ctx, a.Fallback, published) != nil {
		return published, fmt.Errorf("it is in force, but its revision could not be stored anywhere; "+
			"mend the storage, or set the file's revision above %d before the next reload or restart: %w", published.Policy.Revision, err)
	}
	return published, fmt.Errorf("it is in force, but its revision could not be stored: %w", err)
}

// publishInStorage chooses the revision that follows both known and the stored
// ones, and stores it. It takes the lock only if there is something to write.
func (a Archive) publishInStorage(ctx context.Context, r Request, known latest) (Published, error) {
	published, isStored, err := a.choose(ctx, r, known)
	if err != nil || isStored {
		return published, err
	}
	lock := headKey(r.File)
	if err := a.Storage.Lock(ctx, lock); err != nil {
		return published, err
	}
	defer a.Storage.Unlock(context.WithoutCancel(ctx), lock) //nolint:errcheck // A lock that is not released goes stale.
	// Another gateway may have published while this one waited for the lock.
	published, isStored, err = a.choose(ctx, r, known)
	if err != nil || isStored {
		return published, err
	}
	return published, save(ctx, a.Storage, published)
}

// choose returns the revision to serve, and whether the storage has it as its current one.
func (a Archive) choose(ctx context.Context, r Request, known latest) (published Published, isStored bool, err error) {
	stored, readErr := readHistory(ctx, a.Storage, r.File)
	published, err = next(later(known, stored.latest), r)
	return published, stored.Policy != nil && stored.head == headOf(published), errors.Join(err, readErr)
}
