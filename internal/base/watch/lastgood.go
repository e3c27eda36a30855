package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"unicode"
	"unicode/utf8"
)

// lastGood maps the absolute path of each watched file to its last good contents,
// which are never blank. It belongs to the process, so it outlasts a config reload.
var lastGood sync.Map

func lastGoodKey(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Remember supplies a file's last good contents from an earlier run of the program.
// It has no effect once this process has read good contents itself.
func Remember(path string, data []byte) {
	if !IsBlank(data) {
		lastGood.LoadOrStore(lastGoodKey(path), data)
	}
}

// IsBlank reports whether a file has no text. Besides white space, that covers a
// byte-order mark in any encoding and the zero bytes that a crash can leave.
func IsBlank(data []byte) bool {
	return !bytes.ContainsFunc(data, func(r rune) bool {
		return !unicode.IsSpace(r) && r != 0 && r != '\uFEFF' && r != utf8.RuneError
	})
}

// recall returns the last good contents of a file that has become blank or has
// vanished, and an error that says so. That is what a failed copy or a full disk
// leaves, and a blank list of rules or revocations would be valid and allow
// everything. For any other outcome of Read it returns nil and no error.
func recall(path string, data []byte, readErr error) ([]byte, error) {
	remembered, found := lastGood.Load(lastGoodKey(path))
	switch {
	case !found:
		return nil, nil
	case errors.Is(readErr, fs.ErrNotExist):
		return remembered.([]byte), readErr
	case readErr == nil && IsBlank(data):
		return remembered.([]byte), fmt.Errorf("%s: the file has become empty, which is taken for a broken edit. "+
			"To clear a list on purpose, leave a # comment line in it", path)
	}
	return nil, nil
}

// rememberAll records the files of a successful build, and forgets those of the
// build before that are no longer listed.
func rememberAll(files, before []File) {
	listed := map[string]bool{}
	for _, file := range files {
		listed[file.Path] = true
		if !IsBlank(file.Data) {
			lastGood.Store(lastGoodKey(file.Path), file.Data)
		}
	}
	for _, file := range before {
		if !listed[file.Path] {
			lastGood.Delete(lastGoodKey(file.Path))
		}
	}
}
