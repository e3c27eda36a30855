package grant

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
)

// RevocationFile keeps a revocation list up to date with its file. A broken edit
// never restores a grant: what was revoked stays revoked, and the lines that can
// be read are added.
type RevocationFile struct {
	options RevocationOptions
	backup  folder.Folder
	// backupKey names the copy of the last good file.
	backupKey string

	file    *watch.Value[*Revocations]
	current atomic.Pointer[Revocations]
	// lastRead is the latest list that was parsed, with or without errors.
	lastRead *Revocations
	polled   bool
}

// RevocationOptions configures a RevocationFile.
type RevocationOptions struct {
	Path string
	// BackupDir holds a copy of the last good file. It is used if the file is empty
	// when the process starts, as it can be after a crash or a full disk.
	BackupDir string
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
	f := &RevocationFile{options: o, backup: folder.Folder(o.BackupDir), backupKey: fmt.Sprintf("%x.txt", sha256.Sum256([]byte(absPath)))}
	if file, err := watch.Read(o.Path, watch.MaxKeyFile); err == nil && watch.IsBlank(file.Data) {
		if data, err := f.backup.Load(ctx, f.backupKey); err == nil {
			watch.Remember(o.Path, data)
		}
	}
	f.file, err = watch.One(o.Path, watch.MaxKeyFile, func(data []byte) (*Revocations, error) {
		list, err := ParseRevocations(data)
		f.lastRead = list
		return list, err
	})
	if err != nil {
		return nil, err
	}
	f.current.Store(f.lastRead)
	f.warn()
	return f, nil
}

// Get returns the list in force. It is safe to call while another goroutine polls.
func (f *RevocationFile) Get() *Revocations { return f.current.Load() }

// Poll applies an edit, and reports a broken one once.
func (f *RevocationFile) Poll(ctx context.Context) (changed bool, err error) {
	changed, err = f.file.Poll()
	if err != nil {
		f.current.Store(f.Get().union(f.lastRead))
		return false, err
	}
	if changed {
		f.current.Store(f.file.Get())
		f.warn()
	}
	if changed || !f.polled {
		f.polled = true
		f.saveBackup(ctx)
	}
	return changed, nil
}

// warn logs what is legal in the file, but may not revoke what its writer meant.
func (f *RevocationFile) warn() {
	list := f.Get()
	path := zap.String("file", f.options.Path)
	if watch.IsBlank(list.source) {
		f.options.Logger.Warn("the revocation file is empty, so nothing is revoked. If that is intended, put a # comment line in it", path)
	}
	if lines := list.unsure; len(lines) > 0 && !f.options.OpaqueTokens {
		f.options.Logger.Warn("lines of the revocation file are not grant ids, which have 26 letters and digits, so they may revoke nothing. "+
			"Check for an id that was cut short, or write sub: before a subject", path, zap.Ints("lines", lines[:min(len(lines), maxLineErrors)]))
	}
}

func (f *RevocationFile) saveBackup(ctx context.Context) {
	data := f.file.Get().source
	if watch.IsBlank(data) {
		return
	}
	if err := f.backup.Store(ctx, f.backupKey, data); err != nil {
		f.options.Logger.Warn("could not keep a copy of the revocation file, so emptying it and restarting would restore its grants", zap.Error(err))
	}
}
