package body

import (
	"encoding/base64"

	"github.com/zeebo/blake3"
	"github.com/zeebo/xxh3"
)

// Digest is the BLAKE3 hash of a body, which no other body can be made to share.
// It is most of what a body seen before costs, and on x86-64 SHA-256 takes twice as long.
type Digest [32]byte

// DigestOf returns the digest of data.
func DigestOf(data []byte) Digest { return blake3.Sum256(data) }

// ETag returns a strong entity tag, which is an XXH3 checksum. Give it the bytes
// that are delivered: a checksum of the upstream's would let a client test
// guesses at what was redacted.
func ETag(delivered []byte) string {
	sum := xxh3.Hash128(delivered).Bytes()
	return `"` + base64.RawURLEncoding.EncodeToString(sum[:]) + `"`
}
