package author

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/record/revision"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Renew returns the next revision, valid from now for a number of days. If days
// is zero, it is valid for as long as p was. Every other byte stays as it was.
func Renew(p *odexa.Policy, days int, now time.Time) (*odexa.Policy, error) {
	next, err := revision.Renew(p, p.Revision+1, now)
	if err != nil {
		return nil, err
	}
	issued, expires := next.IssuedAt.UTC(), next.ExpiresAt
	if issued.Before(p.IssuedAt) && !now.Before(p.IssuedAt) {
		// Backdating must not shorten a policy that was issued a moment ago.
		expires = expires.Add(now.Sub(issued))
		issued = now.UTC()
	}
	if days > 0 {
		expires = issued.AddDate(0, 0, days)
	}
	return next.Revise(next.Revision, issued, expires)
}

// Replace gives a file new content in one step, so that a gateway which is
// watching it reads the old or the new. It keeps the mode, the owner and any
// symbolic links to the file.
func Replace(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) // nothing is there after the rename
	_, err = temp.Write(data)
	err = errors.Join(err, keepOwner(temp, old), temp.Chmod(old.Mode().Perm()), temp.Sync(), temp.Close())
	if err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
