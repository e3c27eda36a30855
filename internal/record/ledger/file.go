package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// rotationSize is the size at which a ledger is rotated. That is half a million typical lines.
const rotationSize = 256 << 20

// File appends to the ledger at a path, and renames it when it is full. It opens
// the file when it first needs it, and again whenever another file has taken its
// place, so a tool such as logrotate need not send a signal.
// It is safe for concurrent use.
type File struct {
	path string
	full int64 // the size at which it is rotated

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
}

// New returns the ledger at path, without touching it.
func New(path string) *File { return &File{path: path, full: rotationSize} }

// Append hands the entry to the operating system in one write, so that it is
// not lost if the process crashes.
func (f *File) Append(e *Entry) error {
	e.Version = formatVersion
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // This lets grep find a URL that contains &.
	if err := encoder.Encode(e); err != nil {
		return err
	}
	if line.Len() > maxLine {
		return fmt.Errorf("the line would be longer than %d bytes", maxLine)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reopenIfMoved(); err != nil {
		return err
	}
	if _, err := f.file.Write(line.Bytes()); err != nil {
		return errors.Join(err, f.close()) // Opening the file again removes any partial line.
	}
	return nil
}

// Close closes the file. A later Append opens it again.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.close()
}

func (f *File) close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	f.file = nil
	return err
}

// reopenIfMoved makes sure that the open file is the one at the path, and rotates it if it is full.
func (f *File) reopenIfMoved() error {
	if f.file != nil {
		if info, err := os.Stat(f.path); err == nil && os.SameFile(info, f.info) {
			if info.Size() < f.full {
				return nil
			}
			if err := f.close(); err != nil {
				return err
			}
			setAside(f.path)
		}
	}
	if err := errors.Join(f.close(), os.MkdirAll(filepath.Dir(f.path), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	f.file = file
	f.info, err = file.Stat()
	if err == nil {
		err = f.repairTail()
	}
	if err != nil {
		return errors.Join(err, f.close())
	}
	return nil
}

// repairTail makes the file end with a newline. A partly written entry is removed,
// since its fetch was never delivered. Any other text is kept.
func (f *File) repairTail() error {
	size := f.info.Size()
	if size == 0 {
		return nil
	}
	tail := make([]byte, min(size, maxLine))
	if _, err := f.file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return err
	}
	last := tail[bytes.LastIndexByte(tail, '\n')+1:]
	if len(last) == 0 {
		return nil
	}
	if isTorn(last) {
		// An append-only file cannot be truncated, and gets a newline instead.
		if err := os.Truncate(f.path, size-int64(len(last))); err == nil {
			return nil
		}
	}
	_, err := f.file.WriteString("\n")
	return err
}
