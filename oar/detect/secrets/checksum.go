package secrets

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
)

// checksum reports whether a whole token ends in the right check characters.
//
// A format has one only if its prefix is so short that, with other letters on
// both sides, the token could not be told from encoded data without it.
type checksum func(token []byte) bool

// githubSum checks the part after the prefix. npm and NetBird copied the scheme.
func githubSum(token []byte) bool {
	random := token[bytes.LastIndexByte(token, '_')+1:]
	return endsInCRC32(random, base62)
}

func synapseSum(token []byte) bool {
	return endsInCRC32(token, func(sum uint32) string { return "_" + base62(sum) })
}

func grafanaSum(token []byte) bool {
	return endsInCRC32(token, func(sum uint32) string { return fmt.Sprintf("_%08x", bits.ReverseBytes32(sum)) })
}

// endsInCRC32 reports whether a token ends in the CRC-32 of the rest, as spell writes it in a fixed width.
func endsInCRC32(token []byte, spell func(sum uint32) string) bool {
	n := len(token) - len(spell(0))
	return n > 0 && string(token[n:]) == spell(crc32.ChecksumIEEE(token[:n]))
}

// base62 writes a number in six digits, the highest first.
func base62(n uint32) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	digits := make([]byte, 6)
	for i := range slices.Backward(digits) {
		digits[i] = alphabet[n%62]
		n /= 62
	}
	return string(digits)
}
