package revision

import (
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

// Next returns what to publish for a file, after last (which may be zero). It
// is last's own policy when nothing needs to change.
func Next(last Published, file *odexa.Policy, renew bool, now time.Time) (*odexa.Policy, error) {
	next, floor := file, int64(0)
	if last.Policy != nil && last.Policy.ID == file.ID {
		floor = last.Policy.Revision
		if last.Source == file.Digest() || last.Policy.Digest() == file.Digest() {
			next = last.Policy
		}
	}
	switch {
	case renew && Due(next, now):
		return Renew(next, max(next.Revision, floor)+1, now)
	case next != last.Policy && next.Revision <= floor:
		return next.Revise(floor+1, next.IssuedAt, next.ExpiresAt)
	}
	return next, nil
}

// Due reports whether no more than a third of a policy's lifetime is left.
func Due(p *odexa.Policy, now time.Time) bool {
	return p.ExpiresAt.Unix()-now.Unix() <= lifetime(p)/3
}

// lifetime is in seconds, as a Duration holds less than three centuries.
func lifetime(p *odexa.Policy) int64 { return p.ExpiresAt.Unix() - p.IssuedAt.Unix() }

// Renew returns the policy under another revision, with its lifetime starting now.
func Renew(p *odexa.Policy, revision int64, now time.Time) (*odexa.Policy, error) {
	issued := now.Unix() - min(int64(backdate/time.Second), lifetime(p)/10)
	return p.Revise(revision, time.Unix(issued, 0), time.Unix(issued+lifetime(p), 0))
}
