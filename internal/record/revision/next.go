package revision

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// backdate makes a renewal valid on machines whose clocks are a little behind.
const backdate = time.Minute

// Published is a revision and the digest of the file that it was made from.
type Published struct {
	Policy *odexa.Policy
	Source string
}

// latest is the highest revision number that has been used. Its Policy is nil if
// the bytes are unknown, and its Source is empty if the file is.
type latest struct {
	highest int64
	Published
}

// later combines two accounts of the latest revision.
func later(a, b latest) latest {
	switch {
	case a.highest > b.highest:
		return a
	case a.highest < b.highest:
		return b
	case a.Policy != nil && b.Policy != nil && a.Policy.Digest() != b.Policy.Digest():
		// The number was used twice while the storage was failing, so neither policy may keep it.
		return latest{highest: a.highest}
	}
	a.Policy = cmp.Or(a.Policy, b.Policy)
	a.Source = cmp.Or(a.Source, b.Source)
	return a
}

// errNoRevision reports a file that would be invalid under the next revision,
// because the number or the size would pass its limit.
var errNoRevision = errors.New("the file cannot be given a higher revision")

// next returns what to publish after last. That is last's own policy if nothing
// has changed, or else the file itself if its revision is high enough. With
// errNoRevision, it is the last policy if that is known.
func next(last latest, r Request) (Published, error) {
	p := r.File
	if last.madeFrom(r) {
		p = last.Policy
	}
	var err error
	switch {
	case r.Renew && Due(p, r.Now):
		p, err = Renew(p, max(p.Revision, last.highest)+1, r.Now)
	case p != last.Policy && p.Revision <= last.highest:
		p, err = p.Revise(last.highest+1, p.IssuedAt, p.ExpiresAt)
	}
	if err != nil {
		return Published{Policy: cmp.Or(last.Policy, r.File), Source: last.Source}, fmt.Errorf("%w: %w", errNoRevision, err)
	}
	return Published{Policy: p, Source: r.File.Digest()}, nil
}

// madeFrom reports whether the latest revision is the requested file, perhaps
// renumbered or renewed. It compares the bytes, so it needs no head record and
// does not accept a stored revision whose rules were altered.
func (l latest) madeFrom(r Request) bool {
	p, file := l.Policy, r.File
	if p == nil || file.Revision > p.Revision {
		return false
	}
	if p.Digest() == file.Digest() {
		return true
	}
	revised, err := file.Revise(p.Revision, p.IssuedAt, p.ExpiresAt)
	if err != nil || revised.Digest() != p.Digest() || lifetime(p) != lifetime(file) {
		return false
	}
	looksRenewed := r.Renew && Due(file, r.Now) && p.IssuedAt.After(file.IssuedAt)
	return p.IssuedAt.Equal(file.IssuedAt) || l.Source == file.Digest() || looksRenewed
}

// Due reports whether no more than a third of a policy's lifetime is left.
func Due(p *odexa.Policy, now time.Time) bool {
	return p.ExpiresAt.Unix()-now.Unix() <= lifetime(p)/3
}

// lifetime is in seconds, because a Duration holds less than three centuries.
func lifetime(p *odexa.Policy) int64 { return p.ExpiresAt.Unix() - p.IssuedAt.Unix() }

// Renew returns the policy under another revision, with its lifetime starting now.
func Renew(p *odexa.Policy, revision int64, now time.Time) (*odexa.Policy, error) {
	issued := now.Unix() - min(int64(backdate/time.Second), lifetime(p)/10)
	return p.Revise(revision, time.Unix(issued, 0), time.Unix(issued+lifetime(p), 0))
}
