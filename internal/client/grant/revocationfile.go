package grant

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
)

const (
	// copyKeyFormat names the stored copy of a file by the hash of its path. The
	// "v1" is the version of the format, which is the file's own bytes.
	copyKeyFormat = "odexa/revocations/v1/%x.txt"
	// storageTimeout bounds reading or writing that copy.
	storageTimeout = 5 * time.Second
)

var errEmptied = errors.New("the file has become empty, which is taken for a broken edit; to clear the list, leave a # comment line in it")

// inForce maps a file's copy key to its *atomic.Pointer[Revocations]. It belongs
// to the process, so that a list outlasts a config reload even if the storage fails.
var inForce sync.Map

// RevocationFile keeps a revocation list up to date with its file. A broken edit
// never restores a grant: what was revoked stays revoked, and the lines that can
// be read are added.
type RevocationFile struct {
	options RevocationOptions
	copyKey string
	file    *watch.Value[[]byte]
	current *atomic.Pointer[Revocations]
	// unsaved is the last good file, until Poll has copied it to the storage.
	unsaved []byte
}

// RevocationOptions configures a RevocationFile.
type RevocationOptions struct {
	Path string
	// Storage holds a copy of the last good file. It is used if the file is empty
	// when the process starts, as it can be after a crash or a full disk.
	Storage folder.Blobs
	// OpaqueTokens is set when an introspection service is in use. Any word can then
	// be an id or a token.
	OpaqueTokens bool
	Logger       *zap.Logger
}

// OpenRevocationFile reads the file. It writes nothing until Poll is called.
func OpenRevocationFile(ctx context.Context, o RevocationOptions) (*RevocationFile, error) {
	absPath, err := filepath.Abs(o.Path)
	if err != nil {
		return nil, err
	}
	f := &RevocationFile{options: o, copyKey: fmt.Sprintf(copyKeyFormat, sha256.Sum256([]byte(absPath)))}
	current, _ := inForce.LoadOrStore(f.copyKey, new(atomic.Pointer[Revocations]))
	f.current = current.(*atomic.Pointer[Revocations])
	f.file, err = watch.One(o.Path, watch.MaxKeyFile, func(data []byte) ([]byte, error) { return data, nil })
	if err != nil {
		return nil, err
	}
	err = f.apply(f.file.Get())
	if errors.Is(err, errEmptied) {
		f.keepLastGood(ctx, err)
		return f, nil
	}
	return f, err
}

// Get returns the list in force. It is safe to call while another goroutine polls.
func (f *RevocationFile) Get() *Revocations { return f.current.Load() }

// Poll applies an edit, and reports a broken one once.
func (f *RevocationFile) Poll(ctx context.Context) (changed bool, err error) {
	changed, err = f.file.Poll()
	if changed {
		err = f.apply(f.file.Get())
	}
	if f.unsaved != nil {
		f.saveCopy(ctx)
	}
	return changed && err == nil, err
}

// apply puts the file's contents in force, or as much of them as can be read.
func (f *RevocationFile) apply(data []byte) error {
	// A crash can leave NUL bytes in place of the text.
	if len(bytes.Trim(data, " \t\r\n\x00\uFEFF")) == 0 {
		return fmt.Errorf("%s: %w", f.options.Path, errEmptied)
	}
	list, err := ParseRevocations(data)
	if err != nil {
		list.add(f.Get())
		f.current.Store(list)
		return fmt.Errorf("%s: %w", f.options.Path, err)
	}
	f.current.Store(list)
	f.unsaved = data
	if lines := list.foreignIDs; len(lines) > 0 && !f.options.OpaqueTokens {
		f.options.Logger.Warn("lines of the revocation file are not grant ids, which have 26 letters and digits, so they may revoke nothing. "+
			"Check for an id that was cut short, or write sub: before a subject",
			zap.String("file", f.options.Path), zap.Ints("lines", lines[:min(len(lines), maxLineErrors)]))
	}
	return nil
}

// keepLastGood handles a file that is empty when the config loads. That is a
// broken edit if this process or an earlier one saw text in it.
func (f *RevocationFile) keepLastGood(ctx context.Context, emptied error) {
	if f.Get() == nil {
		ctx, cancel := context.WithTimeout(ctx, storageTimeout)
		defer cancel()
		data, err := f.options.Storage.Load(ctx, f.copyKey)
		if err != nil {
			f.options.Logger.Warn("the revocation file is empty, so nothing is revoked. If that is intended, put a # comment line in it",
				zap.String("file", f.options.Path))
			return
		}
		list, _ := ParseRevocations(data) // Only files without errors are copied.
		f.current.Store(list)
	}
	f.options.Logger.Error("could not update the revocations; the last good one stays in force", zap.Error(emptied))
}

func (f *RevocationFile) saveCopy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	if err := f.options.Storage.Store(ctx, f.copyKey, f.unsaved); err != nil {
		f.options.Logger.Warn("could not keep a copy of the revocation file, so emptying it and restarting would restore its grants", zap.Error(err))
	}
	f.unsaved = nil
}
