package caddyhost

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestResolveReadsAFileAsEditorsSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "value")
	for file, want := range map[string]string{
		"a b":                "Bearer a b <nil>",
		"\uFEFFa b \r\n\r\n": "Bearer a b <nil>",
		"\uFEFF\r\n\r\n":     " the placeholder {file." + path + "} is empty or unknown",
	} {
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Resolve("Bearer {file." + path + "}"); fmt.Sprint(got, " ", err) != want {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}
