// Package revision keeps every policy revision that the gateway has published,
// so that a (policy_id, revision) pair always names the same bytes (Odexa §2).
package revision

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// PathPrefix starts the URL path of every past revision.
const PathPrefix = "/odexa/revisions/"

// formatVersion is the version of a lineage's folder and of its head record.
const formatVersion = 1

// Storage is a blob store with locks, such as Caddy's. Load reports a missing
// key with fs.ErrNotExist.
type Storage interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// Archive keeps revisions in a Storage, which a fleet may share. Each policy_id
// has a folder with its revisions, verbatim, and a head record.
type Archive struct{ Storage Storage }

// head says which revision is current, and which file it was made from.
type head struct {
	Version  int    `json:"version"`
	Revision int64  `json:"revision"`
	Source   string `json:"source_sha256"`
}

// Path returns the URL path at which a revision stays.
func Path(p *odexa.Policy) string { return PathPrefix + name(p.ID, p.Revision) }

func name(policyID string, revision int64) string {
	return lineage(policyID) + "/" + strconv.FormatInt(revision, 10) + ".json"
}

func lineage(policyID string) string {
	sum := sha256.Sum256([]byte(policyID))
	return hex.EncodeToString(sum[:8])
}

func key(origin, name string) string {
	return "odexa/policies/" + strings.ReplaceAll(strings.TrimPrefix(origin, "https://"), ":", "_") + "/" + name
}

var revisionName = regexp.MustCompile(`^[0-9a-f]{16}/[1-9][0-9]{0,15}\.json$`)

// Load returns the revision at a URL path of a canonical origin.
func (a Archive) Load(ctx context.Context, origin, path string) (*odexa.Policy, error) {
	name := strings.TrimPrefix(path, PathPrefix)
	if !revisionName.MatchString(name) {
		return nil, fs.ErrNotExist
	}
	data, err := a.Storage.Load(ctx, key(origin, name))
	if err != nil {
		return nil, err
	}
	p, err := odexa.ParsePolicy(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key(origin, name), err)
	}
	return p, nil
}

// Publish returns the revision to publish for a policy file, having stored it.
// Gateways that share the storage and the file get the same bytes. Served is
// what this gateway serves now, which a failed storage may not have seen.
func (a Archive) Publish(ctx context.Context, file *odexa.Policy, served Published, renew bool, now time.Time) (*odexa.Policy, error) {
	headKey := key(file.Origin, lineage(file.ID)+"/head.json")
	next, isNew, err := a.next(ctx, headKey, file, served, renew, now)
	if err != nil || !isNew {
		return next, err
	}
	if err := a.Storage.Lock(ctx, headKey); err != nil {
		return nil, err
	}
	defer a.Storage.Unlock(context.WithoutCancel(ctx), headKey) //nolint:errcheck // an unreleased lock goes stale
	// Another gateway may have published while we waited.
	if next, isNew, err = a.next(ctx, headKey, file, served, renew, now); err != nil || !isNew {
		return next, err
	}
	record, err := json.Marshal(head{formatVersion, next.Revision, file.Digest()})
	if err != nil {
		return nil, err
	}
	// The head goes last: a revision that it does not name was never published.
	if err := a.Storage.Store(ctx, key(file.Origin, name(file.ID, next.Revision)), next.Bytes()); err != nil {
		return nil, err
	}
	return next, a.Storage.Store(ctx, headKey, record)
}

func (a Archive) next(ctx context.Context, headKey string, file *odexa.Policy, served Published, renew bool, now time.Time) (next *odexa.Policy, isNew bool, err error) {
	var last Published
	data, err := a.Storage.Load(ctx, headKey)
	if err == nil {
		var h head
		if json.Unmarshal(data, &h) != nil || h.Version != formatVersion {
			return nil, false, fmt.Errorf("%s is not a head record of format version %d", headKey, formatVersion)
		}
		last.Source = h.Source
		if last.Policy, err = a.Load(ctx, file.Origin, name(file.ID, h.Revision)); err != nil {
			return nil, false, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	stored := last.Policy
	if p := served.Policy; p != nil && p.ID == file.ID && (stored == nil || p.Revision > stored.Revision) {
		last = served
	}
	next, err = Next(last, file, renew, now)
	return next, next != stored, err
}
