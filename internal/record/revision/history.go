package revision

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// formatVersion is the version of a policy_id's folder and of its head record.
	formatVersion = 1
	// maxRevision is the highest revision that a policy can have.
	maxRevision = 1<<53 - 1
)

// head says which revision is current, and which file it was made from. It is
// only a hint: a higher revision that is stored beside it takes precedence.
type head struct {
	Version  int    `json:"version"`
	Revision int64  `json:"revision"`
	Source   string `json:"source_sha256"`
}

func headOf(p Published) head {
	return head{Version: formatVersion, Revision: p.Policy.Revision, Source: p.Source}
}

func folderName(policyID string) string {
	sum := sha256.Sum256([]byte(policyID))
	return hex.EncodeToString(sum[:8])
}

func revisionName(policyID string, revision int64) string {
	return folderName(policyID) + "/" + strconv.FormatInt(revision, 10) + ".json"
}

func key(origin, name string) string {
	return "odexa/policies/" + strings.ReplaceAll(strings.TrimPrefix(origin, "https://"), ":", "_") + "/" + name
}

func headKey(p *odexa.Policy) string { return key(p.Origin, folderName(p.ID)+"/head.json") }

// load returns a stored revision, provided that it is the one its name says.
func load(ctx context.Context, blobs folder.Blobs, origin, name string) (*odexa.Policy, error) {
	data, err := blobs.Load(ctx, key(origin, name))
	if err != nil {
		return nil, err
	}
	p, err := odexa.ParsePolicy(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key(origin, name), err)
	}
	if revisionName(p.ID, p.Revision) != name {
		return nil, fmt.Errorf("%s holds revision %d of %s", key(origin, name), p.Revision, p.ID)
	}
	return p, nil
}

// loadHead returns the zero head if the record is missing, damaged or unreadable.
func loadHead(ctx context.Context, blobs folder.Blobs, p *odexa.Policy) head {
	var h head
	data, err := blobs.Load(ctx, headKey(p))
	if err != nil || json.Unmarshal(data, &h) != nil || h.Revision < 1 || h.Revision > maxRevision {
		return head{}
	}
	return h
}

// history is what one store holds of one policy_id.
type history struct {
	latest
	head head
}

// readHistory finds the highest stored revision of a file's policy_id. With an
// error, it returns as much as it found.
func readHistory(ctx context.Context, blobs folder.Blobs, file *odexa.Policy) (history, error) {
	h := history{head: loadHead(ctx, blobs, file)}
	var err error
	h.highest, err = highestStored(ctx, blobs, file, h.head.Revision)
	if h.highest > 0 {
		// A revision that cannot be read still uses up its number.
		h.Policy, _ = load(ctx, blobs, file.Origin, revisionName(file.ID, h.highest))
	}
	if h.head.Revision == h.highest {
		h.Source = h.head.Source
	}
	if h.head.Version > formatVersion {
		err = fmt.Errorf("%s has format version %d, and this gateway writes version %d", headKey(file), h.head.Version, formatVersion)
	}
	return h, err
}

// lister is a store that can list its keys, as Caddy's can.
type lister interface {
	List(ctx context.Context, prefix string, recursive bool) ([]string, error)
}

// highestStored returns the highest stored revision of a file's policy_id, or
// highest if none is above that.
func highestStored(ctx context.Context, blobs folder.Blobs, file *odexa.Policy, highest int64) (int64, error) {
	if store, canList := blobs.(lister); canList {
		if keys, err := store.List(ctx, path.Dir(headKey(file)), false); err == nil {
			return max(highest, highestListed(keys)), nil
		}
	}
	// Without a list, look for each number in turn.
	for number := max(highest+1, file.Revision); ; number++ {
		_, err := blobs.Load(ctx, key(file.Origin, revisionName(file.ID, number)))
		if errors.Is(err, fs.ErrNotExist) {
			return highest, nil
		} else if err != nil {
			return highest, err
		}
		highest = number
	}
}

func highestListed(keys []string) (highest int64) {
	for _, key := range keys {
		digits, isJSON := strings.CutSuffix(path.Base(key), ".json") // Caddy's temporary files have names of digits alone.
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil && isJSON && number <= maxRevision {
			highest = max(highest, number)
		}
	}
	return highest
}

// save makes p a store's current revision. It overwrites only the head record.
func save(ctx context.Context, blobs folder.Blobs, p Published) error {
	revisionKey := key(p.Policy.Origin, revisionName(p.Policy.ID, p.Policy.Revision))
	existing, err := blobs.Load(ctx, revisionKey)
	if errors.Is(err, fs.ErrNotExist) {
		err = blobs.Store(ctx, revisionKey, p.Policy.Bytes())
	} else if err == nil && !bytes.Equal(existing, p.Policy.Bytes()) {
		err = fmt.Errorf("%s already holds other bytes", revisionKey)
	}
	if err != nil {
		return err
	}
	record, err := json.Marshal(headOf(p))
	if err != nil {
		return err
	}
	return blobs.Store(ctx, headKey(p.Policy), record)
}
