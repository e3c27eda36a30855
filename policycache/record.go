package policycache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	recordVersion = 1
	// maxLineages bounds the policy ids remembered for one origin.
	maxLineages = 8
)

// Records is a blob store, such as Caddy's storage. Load reports a missing key
// with fs.ErrNotExist. Keys are relative paths with forward slashes.
type Records interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
}

// record is what is kept of an origin's policy after the policy is evicted. It is
// enough to refuse a rollback, and to know that a policy which has vanished from
// its URL is still in force.
type record struct {
	Version   int       `json:"version"`
	Origin    string    `json:"origin"`
	ExpiresAt time.Time `json:"expires_at"`
	// Lineages has the highest revision of each policy id, the current one last.
	Lineages []lineage `json:"lineages"`
}

type lineage struct {
	ID       string `json:"policy_id"`
	Revision int64  `json:"revision"`
	Digest   string `json:"sha256"`
}

// admit returns the record with p as the current policy, or refuses p (Odexa §2).
func (r record) admit(p *odexa.Policy) (next record, changed bool, err error) {
	current := lineage{ID: p.ID, Revision: p.Revision, Digest: p.Digest()}
	var others []lineage
	for i, known := range r.Lineages {
		switch {
		case known.ID != p.ID:
			others = append(others, known)
		case known == current && i == len(r.Lineages)-1:
			return r, false, nil
		case p.Revision < known.Revision:
			return r, false, fmt.Errorf("%w: its revision went back from %d to %d; publish it as revision %d",
				odexa.ErrInvalidPolicy, known.Revision, p.Revision, known.Revision+1)
		case p.Revision == known.Revision && known != current:
			return r, false, fmt.Errorf("%w: its bytes changed but its revision is still %d; publish it as revision %d",
				odexa.ErrInvalidPolicy, known.Revision, known.Revision+1)
		}
	}
	others = slices.Clip(others[max(len(others)-maxLineages+1, 0):])
	return record{Version: recordVersion, Origin: p.Origin, ExpiresAt: p.ExpiresAt, Lineages: append(others, current)}, true, nil
}

// recordKey hashes the origin, which may be longer than a file name can be.
func recordKey(origin string) string {
	sum := sha256.Sum256([]byte(origin))
	return fmt.Sprintf("odexa/records/%x/%x.json", sum[:1], sum[1:16])
}

func loadRecord(ctx context.Context, records Records, origin string) (record, error) {
	var r record
	data, err := records.Load(ctx, recordKey(origin))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, fmt.Errorf("reading its record: %w", err)
	}
	if json.Unmarshal(data, &r) != nil || r.Version != recordVersion || len(r.Lineages) == 0 {
		return record{}, fmt.Errorf("%s is not a record of format version %d; restore it, or delete it to accept whatever the origin publishes",
			recordKey(origin), recordVersion)
	}
	return r, nil
}

func storeRecord(ctx context.Context, records Records, origin string, r record) error {
	data, err := json.Marshal(r)
	if err == nil {
		err = records.Store(ctx, recordKey(origin), data)
	}
	if err != nil {
		return fmt.Errorf("writing its record: %w", err)
	}
	return nil
}
