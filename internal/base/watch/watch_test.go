package watch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func listing(paths ...string) func() ([]string, error) {
	return func() ([]string, error) { return paths, nil }
}

func TestPoll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	old := time.Now().Add(-time.Hour)
	write := func(text string) {
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, old, old)); err != nil {
			t.Fatal(err)
		}
	}
	write("one")
	v, err := New(listing(path), 8, func(files []File) (string, error) {
		if text := string(files[0].Data); text != "broken" {
			return text, nil
		}
		return "", errors.New("broken")
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name          string
		edit          func()
		polls         int
		want, reports string
	}{
		{"half written", func() { write("tw") }, 1, "one", ""},
		{"whole", func() { write("two..") }, 2, "two..", "changed;"},
		{"broken", func() { write("broken") }, 2 * fullReadEvery, "two..", "broken;"},
		{"too large", func() { write("123456789") }, 4, "two..", "larger than 8 bytes;"},
		{"removed", func() { os.Remove(path) }, 4, "two..", "no such file or directory;"},
		{"back", func() { write("three") }, 2, "three", "changed;"},
		{"same size and time", func() { write("THREE") }, fullReadEvery + 1, "THREE", "changed;"},
	} {
		step.edit()
		reports := ""
		for range step.polls {
			if changed, err := v.Poll(); err != nil {
				reports += fmt.Sprint(err, ";")
			} else if changed {
				reports += "changed;"
			}
		}
		if v.Get() != step.want || !strings.HasSuffix(reports, step.reports) || strings.Count(reports, ";") != strings.Count(step.reports, ";") {
			t.Errorf("%s: got %q and %q", step.name, v.Get(), reports)
		}
	}
}

func TestFilesTogetherAreBounded(t *testing.T) {
	dir := t.TempDir()
	large, small := filepath.Join(dir, "large"), filepath.Join(dir, "small")
	if err := errors.Join(os.WriteFile(large, make([]byte, maxTotal/4), 0o600), os.WriteFile(small, []byte{0}, 0o600)); err != nil {
		t.Fatal(err)
	}
	count := func(files []File) (int, error) { return len(files), nil }
	if _, err := New(listing(large, large, large, large), maxTotal, count); err != nil {
		t.Error(err)
	}
	if _, err := New(listing(large, large, large, large, small), maxTotal, count); err == nil || !strings.Contains(err.Error(), "small: with the files before it") {
		t.Errorf("got %v", err)
	}
}
