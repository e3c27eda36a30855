package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddFileHasASizeLimit(t *testing.T) {
	for size, want := range map[int]string{MaxKeyFile: "<nil>", MaxKeyFile + 1: "keys.jwks: the file is larger than 16777216 bytes"} {
		path := filepath.Join(t.TempDir(), "keys.jwks")
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		read, err := AddFile(new(Group), "grants", path, func(data []byte) (int, error) { return len(data), nil })
		if !strings.Contains(fmt.Sprint(err), want) || err == nil && read() != size {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
