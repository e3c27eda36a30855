package tunnel

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// maxPasswords bounds each of the two caches, of right passwords and of wrong ones.
	maxPasswords = 4096
	// hashWait is how long a password waits for its turn to be hashed.
	hashWait = 20 * time.Second
	// wrongDelay slows down guessing when a wrong password costs no hashing.
	wrongDelay = 250 * time.Millisecond
)

// ErrBusy is the error of a password that could not be checked in time.
var ErrBusy = errors.New("too many passwords are waiting to be checked")

var errWrongPassword = errors.New("the name or password is wrong")

// Hash is a password hash, and the slow function that tests a password against it.
type Hash struct {
	Text    string
	Compare func(hash, password []byte) (bool, error)
}

type digest = [sha256.Size]byte

// Passwords checks passwords against hashes. Hashing is slow by design, so a client
// could use it to exhaust the CPU. Passwords therefore hashes one at a time, and
// remembers the results.
type Passwords struct {
	// turn is held while a password is being hashed.
	turn chan struct{}
	// right maps each hash to the digest of the password that matched it.
	right *lru.Cache[string, digest]
	// wrong holds the digests of the guesses that did not match.
	wrong *lru.Cache[digest, struct{}]
}

// NewPasswords returns a Passwords that has seen none.
func NewPasswords() *Passwords {
	p := &Passwords{turn: make(chan struct{}, 1)}
	p.right, _ = lru.New[string, digest](maxPasswords) // It fails only for a size below one.
	p.wrong, _ = lru.New[digest, struct{}](maxPasswords)
	return p
}

// Check tests a password. Pass the zero Hash for an unknown user: it matches none.
func (p *Passwords) Check(ctx context.Context, hash Hash, password string) error {
	guess := sha256.Sum256([]byte(hash.Text + "\x00" + password))
	right, known := p.recall(hash, guess)
	if !known {
		select {
		case p.turn <- struct{}{}:
			right = p.compare(hash, password, guess)
			<-p.turn
		case <-time.After(hashWait):
			return ErrBusy
		case <-ctx.Done():
			return ErrBusy
		}
	}
	if right {
		return nil
	}
	time.Sleep(wrongDelay)
	return errWrongPassword
}

// recall reports whether a guess is right, if that is known without hashing it.
func (p *Passwords) recall(hash Hash, guess digest) (right, known bool) {
	if seen, found := p.right.Get(hash.Text); found {
		return subtle.ConstantTimeCompare(seen[:], guess[:]) == 1, true
	}
	return false, hash.Compare == nil || p.wrong.Contains(guess)
}

func (p *Passwords) compare(hash Hash, password string, guess digest) bool {
	if right, known := p.recall(hash, guess); known { // Another request found out while this one waited.
		return right
	}
	if right, err := hash.Compare([]byte(hash.Text), []byte(password)); err != nil || !right {
		p.wrong.Add(guess, struct{}{})
		return false
	}
	p.right.Add(hash.Text, guess)
	return true
}
