//go:build unix

package author

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives f the owner of the file that it replaces. That matters when root
// renews a file which only the gateway's account can read. If everyone can read
// the file, a failure does no harm and is ignored.
func keepOwner(f *os.File, old fs.FileInfo) error {
	stat := old.Sys().(*syscall.Stat_t)
	err := f.Chown(int(stat.Uid), int(stat.Gid))
	if readableByAll := old.Mode()&0o004 != 0; readableByAll {
		return nil
	}
	return err
}
