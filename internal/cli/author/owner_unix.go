//go:build unix

package author

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters when root renews a file that only the gateway's account can
// read. A file that everyone can read may change hands instead.
func keepOwner(f *os.File, old fs.FileInfo) error {
	stat := old.Sys().(*syscall.Stat_t)
	if err := f.Chown(int(stat.Uid), int(stat.Gid)); old.Mode()&0o004 == 0 {
		return err
	}
	return nil
}
