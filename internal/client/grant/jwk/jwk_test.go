package jwk

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestKeyFiles(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	other, _, _ := ed25519.GenerateKey(nil)
	secret, _ := MarshalPrivate(private)
	set, _ := MarshalSet(public, other)
	most, _ := MarshalSet(slices.Repeat([]ed25519.PublicKey{public}, maxKeys)...)
	many, _ := MarshalSet(slices.Repeat([]ed25519.PublicKey{public}, maxKeys+1)...)
	saved := func(data []byte) []byte { return []byte("\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n")) }
	if got, err := ParsePrivate(saved(secret)); err != nil || !got.Equal(private) {
		t.Errorf("private key: %v", err)
	}
	if got, err := ParseSet(saved(set)); err != nil || len(got) != 2 || !got[Thumbprint(public)].Equal(public) {
		t.Errorf("set: %v, %v", got, err)
	}
	for file, want := range map[string]string{
		string(secret): "never private.jwk", `{"keys": [` + string(secret) + `]}`: "private member",
		`{"keys": [{"kty": "oct", "k": "AA"}]}`: "key 1 is not", "{\n\"keys\": x": "line 2", "": "is empty",
		string(most): "<nil>", string(many): "65 keys, above the limit",
	} {
		if _, err := ParseSet([]byte(file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	encode := base64.RawURLEncoding.EncodeToString
	for _, file := range []string{string(set), strings.Replace(string(secret), encode(public), encode(other), 1)} {
		if _, err := ParsePrivate([]byte(file)); err == nil {
			t.Error("accepted as a private key")
		}
	}
}
