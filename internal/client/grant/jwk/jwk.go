// Package jwk reads and writes the Ed25519 key files (RFC 8037) that sign
// grants and outbound requests. Its errors never quote a file's content.
package jwk

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-jose/go-jose/v4"
)

// maxKeys bounds a key set. Rotation needs two or three.
const maxKeys = 64

// Set holds public keys by thumbprint. A file's own "kid" is ignored.
type Set map[string]ed25519.PublicKey

// Thumbprint returns the RFC 7638 thumbprint of an Ed25519 or RSA key, which
// serves as its id everywhere. Other values have none.
func Thumbprint(key crypto.PublicKey) string {
	sum, err := (&jose.JSONWebKey{Key: key}).Thumbprint(crypto.SHA256)
	if err != nil {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(sum)
}

// Public returns the public half of key.
func Public(key ed25519.PrivateKey) ed25519.PublicKey {
	return key.Public().(ed25519.PublicKey)
}

// MarshalPrivate returns the content of a private key file.
func MarshalPrivate(key ed25519.PrivateKey) ([]byte, error) {
	return marshal(jose.JSONWebKey{Key: key, KeyID: Thumbprint(Public(key)), Use: "sig"})
}

// MarshalSet returns a JWK Set of the keys, in their order.
func MarshalSet(keys ...ed25519.PublicKey) ([]byte, error) {
	var set jose.JSONWebKeySet
	for _, key := range keys {
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: key, KeyID: Thumbprint(key), Use: "sig"})
	}
	return marshal(set)
}

func marshal(v any) ([]byte, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	return append(data, '\n'), err
}

// ParsePrivate reads a private key file.
func ParsePrivate(data []byte) (ed25519.PrivateKey, error) {
	var raw json.RawMessage
	if err := unmarshal(data, &raw); err != nil {
		return nil, err
	}
	var parsed jose.JSONWebKey
	err := parsed.UnmarshalJSON(raw)
	key, ok := parsed.Key.(ed25519.PrivateKey)
	if err != nil || !ok {
		return nil, errors.New("not a private Ed25519 JWK: use the private.jwk that `odexa keygen` wrote")
	}
	if !key.Equal(ed25519.NewKeyFromSeed(key.Seed())) {
		return nil, errors.New(`the key is damaged: its "x" does not belong to its "d"`)
	}
	return key, nil
}

// ParseSet reads a file of public keys. An empty set is valid: it withdraws
// every key.
func ParseSet(data []byte) (Set, error) {
	var file struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := unmarshal(data, &file); err != nil {
		return nil, err
	}
	if file.Keys == nil {
		return nil, errors.New(`no "keys" array: use the public.jwks that ` + "`odexa keygen`" + ` wrote, never private.jwk`)
	}
	if len(file.Keys) > maxKeys {
		return nil, fmt.Errorf("%d keys, above the limit of %d: remove those whose grants have expired", len(file.Keys), maxKeys)
	}
	set := make(Set, len(file.Keys))
	for i, raw := range file.Keys {
		var parsed jose.JSONWebKey
		err := parsed.UnmarshalJSON(raw)
		if _, private := parsed.Key.(ed25519.PrivateKey); private {
			return nil, fmt.Errorf(`key %d has the private member "d": this file must hold public keys only`, i+1)
		}
		key, ok := parsed.Key.(ed25519.PublicKey)
		if err != nil || !ok {
			return nil, fmt.Errorf("key %d is not a public Ed25519 JWK", i+1)
		}
		set[Thumbprint(key)] = key
	}
	return set, nil
}

func unmarshal(data []byte, v any) error {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty")
	}
	err := json.Unmarshal(data, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: not well-formed JSON in UTF-8", 1+bytes.Count(data[:syntax.Offset], []byte("\n")))
	}
	if err != nil {
		return errors.New(`not a JWK Set: want {"keys": [...]}`)
	}
	return nil
}
