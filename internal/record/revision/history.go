package revision

import (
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
	"syscall"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// formatVersion is the version of a policy_id's folder and of its head record.
	formatVersion = 1
	// maxRevision is the highest revision that a policy can have.
	maxRevision = 1<<53 - 1
)

// head says which revision is current, and which file it was made from. It is
// only a hint: the revisions that are stored beside it take precedence.
type head struct {
	Version  int    `json:"version"`
	Revision int64  `json:"revision"`
	Source   string `json:"source_sha256"`
}

// lister is a store that can list its keys, as Caddy's can.
type lister interface {
	List(ctx context.Context, prefix string, recursive bool) ([]string, error)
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

// isAbsent reports whether an error shows that a key does not exist.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// load returns a stored revision, provided that it is the one its name says.
func load(ctx context.Context, blobs Blobs, origin, name string) (*odexa.Policy, error) {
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

func loadHead(ctx context.Context, blobs Blobs, p *odexa.Policy) (head, error) {
	data, err := blobs.Load(ctx, headKey(p))
	if err != nil {
		return head{}, err
	}
	var h head
	if json.Unmarshal(data, &h) != nil || h.Version < formatVersion || h.Revision < 1 || h.Revision > maxRevision {
		return head{}, fmt.Errorf("%s is damaged", headKey(p))
	}
	return h, nil
}

// history is what one store holds of one policy_id.
type history struct {
	latest
	// head is zero if the head record is missing, damaged or unreadable.
	head head
	// incomplete is set when the store may hold higher revisions than were found.
	incomplete bool
	// listed holds the numbers of the revisions, if the store can list them.
	listed []int64

	blobs Blobs
	file  *odexa.Policy
}

// readHistory finds the highest stored revision of a file's policy_id, from the
// head record, a listing and lookups by number, since any of them may fail. known
// is a revision that is known to have been used, or zero.
func readHistory(ctx context.Context, blobs Blobs, file *odexa.Policy, known int64) *history {
	h := &history{blobs: blobs, file: file}
	var headErr error
	h.head, headErr = loadHead(ctx, blobs, file)
	h.highest = h.head.Revision
	listed := h.list(ctx)
	for _, start := range []int64{file.Revision, known, known + 1} {
		h.probe(ctx, start)
	}
	h.probe(ctx, h.highest+1)

	// Lookups cannot see past a gap in the numbers, so they are not enough alone.
	neverUsed := isAbsent(headErr) && h.highest == 0
	if !listed && headErr != nil && !neverUsed {
		h.incomplete = true
	}
	if h.highest > 0 {
		// A revision that cannot be read still uses up its number.
		h.Policy, _ = load(ctx, blobs, file.Origin, revisionName(file.ID, h.highest))
	}
	if h.head.Revision == h.highest {
		h.Source = h.head.Source
	}
	return h
}

// list raises h.highest to the highest listed revision, and reports whether the store could be listed.
func (h *history) list(ctx context.Context) bool {
	store, canList := h.blobs.(lister)
	if !canList {
		return false
	}
	keys, err := store.List(ctx, path.Dir(headKey(h.file)), false)
	for _, key := range keys {
		number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64)
		// Caddy's temporary files have names of digits alone.
		if err == nil && path.Ext(key) == ".json" && number <= maxRevision {
			h.highest = max(h.highest, number)
			h.listed = append(h.listed, number)
		}
	}
	return err == nil || isAbsent(err)
}

// probe raises h.highest over the unbroken run of stored revisions that begins at start.
func (h *history) probe(ctx context.Context, start int64) {
	for number := start; number > h.highest; number++ {
		_, err := h.blobs.Load(ctx, h.key(number))
		if err != nil {
			h.incomplete = h.incomplete || !isAbsent(err)
			return
		}
		h.highest = number
	}
}

func (h *history) key(revision int64) string {
	return key(h.file.Origin, revisionName(h.file.ID, revision))
}

func headOf(p Published) head {
	return head{Version: formatVersion, Revision: p.Policy.Revision, Source: p.Source}
}

// isCurrent reports whether the store already has p as its current revision.
func (h *history) isCurrent(p Published) bool { return h.head == headOf(p) && h.Policy != nil }

// catchUp stores the revisions that were published while this store was failing,
// so that other gateways can serve them too. Those are the ones that local has
// above h.highest and below next.
func (h *history) catchUp(ctx context.Context, local *history, next int64) error {
	for _, number := range local.listed {
		if number <= h.highest || number >= next {
			continue
		}
		p, err := load(ctx, local.blobs, h.file.Origin, revisionName(h.file.ID, number))
		if err != nil {
			continue // A damaged copy must not hold up the current revision.
		}
		if _, err := h.storeIfAbsent(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) storeIfAbsent(ctx context.Context, p *odexa.Policy) (existed bool, err error) {
	_, err = h.blobs.Load(ctx, h.key(p.Revision))
	if !isAbsent(err) {
		return err == nil, err
	}
	return false, h.blobs.Store(ctx, h.key(p.Revision), p.Bytes())
}

// save makes p the store's current revision. It overwrites only the head record.
func (h *history) save(ctx context.Context, p Published) error {
	if h.isCurrent(p) {
		return nil
	}
	if h.head.Version > formatVersion {
		return fmt.Errorf("%s has format version %d, and this gateway writes version %d", headKey(h.file), h.head.Version, formatVersion)
	}
	number := p.Policy.Revision
	existed, err := h.storeIfAbsent(ctx, p.Policy)
	if err != nil {
		return err
	}
	if existed && number != h.highest {
		return fmt.Errorf("%s already exists", h.key(number))
	}
	h.highest = number
	record, err := json.Marshal(headOf(p))
	if err != nil {
		return err
	}
	return h.blobs.Store(ctx, headKey(h.file), record)
}
