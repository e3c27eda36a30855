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

// rotationSize is the size at which a ledger is set aside: half a million typical lines.
const rotationSize = 256 << 20

// File appends to the ledger at a path, and renames it when it is full. It opens
// the file when it first needs it, and again whenever the path has come to name
// another, so anyone else's rotation needs no signal. It is safe for concurrent use.
type File struct {
	path string
	full int64

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
}

// New returns the ledger at path, without touching it.
func New(path string) *File { return &File{path: path, full: rotationSize} }

var lines = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Append hands the entry to the operating system in one write, so that it
// outlives the process however that ends.
func (f *File) Append(e *Entry) error {
	line := lines.Get().(*bytes.Buffer)
	defer lines.Put(line)
	line.Reset()
	e.Version = formatVersion
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false) // so that grep finds a URL with & in it
	if err := encoder.Encode(e); err != nil {
		return err
	}
	if line.Len() > maxLine {
		return fmt.Errorf("the line would be longer than %d bytes", maxLine)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.follow(); err != nil {
		return err
	}
	if _, err := f.file.Write(line.Bytes()); err != nil {
		return errors.Join(err, f.close()) // opening it again removes half a line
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
	defer func() { f.file = nil }()
	return f.file.Close()
}

// follow makes the open file the one that the path names now.
func (f *File) follow() error {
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
	if f.info, err = file.Stat(); err == nil {
		err = f.heal()
	}
	if err != nil {
		return errors.Join(err, f.close())
	}
	return nil
}

// heal makes the file end with a whole line. A torn one is removed, since its
// fetch was never delivered; anything else without a newline is kept.
func (f *File) heal() error {
	size := f.info.Size()
	if size == 0 {
		return nil
	}
	tail := make([]byte, min(size, maxLine))
	if _, err := f.file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return err
	}
	last := tail[bytes.LastIndexByte(tail, '\n')+1:]
	if len(last) == 0 || isTorn(last) && os.Truncate(f.path, size-int64(len(last))) == nil {
		return nil
	}
	_, err := f.file.WriteString("\n")
	return err
}
