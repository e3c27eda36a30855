//go:build !unix

package author

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its folder's permissions.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
