package ledger

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// setAside renames a full ledger. One that cannot be renamed, such as a link or a
// file mounted into a container, goes on growing, which loses nothing.
func setAside(path string) {
	aside := path + "." + time.Now().UTC().Format("20060102T150405.000000Z")
	if _, err := os.Lstat(aside); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		_ = os.Rename(path, aside)
	}
}

// rotatedSuffix is what setAside and logrotate add to a name.
var rotatedSuffix = regexp.MustCompile(`^[.-][0-9][0-9TZ._-]*(\.gz)?$`)

// rotated lists the files that were rotated out of a ledger, the oldest first.
func rotated(path string) (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		suffix, found := strings.CutPrefix(entry.Name(), filepath.Base(path))
		if !found || !rotatedSuffix.MatchString(suffix) {
			continue
		}
		if plain, packed := strings.CutSuffix(path+suffix, ".gz"); packed {
			if _, err := os.Stat(plain); err == nil {
				continue // gzip is still writing it.
			}
		}
		info, err := os.Stat(path + suffix)
		if err != nil {
			return nil, err
		}
		files = append(files, info)
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, err
}

// Walker reads ledgers together with their rotated files. It reads no file twice.
type Walker struct {
	// Read is given each file.
	Read func(path string, r io.Reader) error

	seen []fs.FileInfo
}

// Walk reads the ledger at path, after its rotated files.
func (w *Walker) Walk(path string) error {
	// Open the current file before listing, so that a rotation in between cannot hide it.
	current, openErr := os.Open(path)
	if openErr == nil {
		defer current.Close()
	}
	older, err := rotated(path)
	if openErr != nil && (len(older) == 0 || !errors.Is(openErr, fs.ErrNotExist)) {
		return openErr
	} else if err != nil {
		return fmt.Errorf("looking for the rotated files of %s: %w", path, err)
	}
	for _, info := range older {
		file, err := os.Open(filepath.Join(filepath.Dir(path), info.Name()))
		if err == nil {
			err = errors.Join(w.readOnce(file), file.Close())
		}
		if err != nil {
			return err
		}
	}
	if openErr != nil {
		return nil // Nothing has been fetched since the last rotation.
	}
	return w.readOnce(current)
}

func (w *Walker) readOnce(file *os.File) error {
	info, err := file.Stat()
	if err != nil || slices.ContainsFunc(w.seen, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
		return err
	}
	w.seen = append(w.seen, info)
	return w.Read(file.Name(), file)
}
