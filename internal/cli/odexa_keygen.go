package cli

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
)

// keyFiles is what keygen wrote.
type keyFiles struct {
	KeyID   string `json:"key_id"`
	Private string `json:"private"`
	Public  string `json:"public"`
	Retired string `json:"retired,omitempty"`
}

func keygenCommand() *cobra.Command {
	var dir string
	var rotate, asJSON bool
	cmd := &cobra.Command{
		Use:   "keygen --out DIR",
		Short: "Creates a key for signing grants or requests",
		Long: `Writes a new Ed25519 key to DIR/private.jwk, and its public half to DIR/public.jwks.
A gateway that checks grants needs only public.jwks. No key is ever overwritten.

With --rotate the old private key is renamed, and the old public keys stay in
public.jwks so that their grants still work. Delete a key there to end its grants.`,
		Example: "  caddy odexa keygen --out keys\n  caddy odexa keygen --out keys --rotate",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := writeKeys(dir, rotate)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(files)
			}
			text := fmt.Sprintf("Key id:      %s\nPrivate key: %s (keep it secret)\nPublic keys: %s\n", files.KeyID, files.Private, files.Public)
			if files.Retired != "" {
				text += fmt.Sprintf("Retired key: %s\n", files.Retired)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "out", "", "folder to write to, created if need be")
	cmd.Flags().BoolVar(&rotate, "rotate", false, "add a new key to a folder that has one")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	requireFlags(cmd, "out")
	return cmd
}

func writeKeys(dir string, rotate bool) (keyFiles, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return keyFiles{}, err
	}
	files := keyFiles{KeyID: jwk.Thumbprint(public), Private: filepath.Join(dir, "private.jwk"), Public: filepath.Join(dir, "public.jwks")}
	keys := []ed25519.PublicKey{public}
	if rotate {
		keys, err = appendKeySet(keys, files.Public)
	} else {
		err = files.prepareDir(dir)
	}
	if err != nil {
		return files, err
	}
	set, err := jwk.MarshalSet(keys...)
	if err != nil {
		return files, err
	}
	if _, err := jwk.ParseSet(set); err != nil {
		return files, fmt.Errorf("%s would have %w", files.Public, err)
	}
	if rotate {
		if err := files.retire(dir); err != nil {
			return files, err
		}
	}
	return files, files.write(private, set)
}

// prepareDir creates the folder, unless it already has keys. Anyone may enter it,
// because the gateway, which reads the public keys, often runs as another user.
func (f *keyFiles) prepareDir(dir string) error {
	for _, path := range []string{f.Private, f.Public} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists: add --rotate to make a new key beside it", path)
		}
	}
	return os.MkdirAll(dir, 0o755)
}

// retire moves the current private key aside, under a name that no other key has.
func (f *keyFiles) retire(dir string) error {
	old, err := watch.Parse(f.Private, watch.MaxKeyFile, jwk.ParsePrivate)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	f.Retired = filepath.Join(dir, "private."+jwk.Thumbprint(jwk.Public(old))+".jwk")
	return os.Rename(f.Private, f.Retired)
}

func (f *keyFiles) write(private ed25519.PrivateKey, set []byte) error {
	secret, err := jwk.MarshalPrivate(private)
	if err != nil {
		return err
	}
	if err := createKeyFile(f.Private, secret, 0o600); err != nil {
		return err
	}
	// A running gateway must never read half a key set.
	draft := f.Public + "." + f.KeyID
	if err := createKeyFile(draft, set, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, f.Public)
}

func createKeyFile(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func appendKeySet(keys []ed25519.PublicKey, path string) ([]ed25519.PublicKey, error) {
	set, err := watch.Parse(path, watch.MaxKeyFile, jwk.ParseSet)
	for _, id := range slices.Sorted(maps.Keys(set)) {
		keys = append(keys, set[id])
	}
	return keys, err
}
