package body

import (
	"encoding/base64"
	"io"

	"github.com/zeebo/blake3"
	"github.com/zeebo/xxh3"
)

// Digest is the BLAKE3 hash of a body, which no other body can be made to share.
// It is most of what a body seen before costs, and on x86-64 SHA-256 takes twice as long.
type Digest [32]byte

// DigestOf returns the digest of data.
func DigestOf(data []byte) Digest { return blake3.Sum256(data) }

// Checksum is the XXH3 hash of a body, at a tenth of a Digest's cost. It tells
// the versions of a page apart, but whoever writes two bodies can make them
// share one, so nothing that was found in a body may be looked up by it.
type Checksum [16]byte

// ChecksumOf returns the checksum of data.
func ChecksumOf(data io.WriterTo) Checksum {
	if whole, ok := data.(Bytes); ok {
		return xxh3.Hash128(whole).Bytes()
	}
	hash := xxh3.New()
	_, _ = data.WriteTo(hash) // a hash never fails
	return hash.Sum128().Bytes()
}

// ETag returns a strong entity tag for the bytes that c is the checksum of. They
// must be the delivered bytes: a checksum of the upstream's would let a client
// test guesses at what was redacted.
func (c Checksum) ETag() string { return `"` + base64.RawURLEncoding.EncodeToString(c[:]) + `"` }

// ETag returns a strong entity tag for the bytes that a client is given.
func ETag(delivered []byte) string { return ChecksumOf(Bytes(delivered)).ETag() }
