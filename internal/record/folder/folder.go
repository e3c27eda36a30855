// Package folder keeps values in files, with the same keys and layout as Caddy's
// file storage.
package folder

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
)

// Blobs is a store of values by key, such as a Folder or Caddy's storage. Load
// reports a missing key with fs.ErrNotExist.
type Blobs interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
}

// Folder is the path of a directory. It is created when a value is first stored.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// Load returns the value of a key, or an error that wraps fs.ErrNotExist.
func (f Folder) Load(_ context.Context, key string) ([]byte, error) { return os.ReadFile(f.path(key)) }

// Store replaces the value of a key atomically, so a crash cannot leave half of it.
func (f Folder) Store(_ context.Context, key string, value []byte) error {
	target := f.path(key)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(target), "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(value)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), target)
}

// List returns the keys directly under a prefix. It is never recursive: the last
// parameter is there only to match Caddy's storage.
func (f Folder) List(_ context.Context, prefix string, _ bool) ([]string, error) {
	entries, err := os.ReadDir(f.path(prefix))
	keys := make([]string, len(entries))
	for i, entry := range entries {
		keys[i] = path.Join(prefix, entry.Name())
	}
	return keys, err
}
