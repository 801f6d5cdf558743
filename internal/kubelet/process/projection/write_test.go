package projection

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func file(content string, mode fs.FileMode) File { return File{Content: []byte(content), Mode: mode} }

func TestOneLinkMovesEveryFile(t *testing.T) {
	folder := t.TempDir()
	for _, files := range []Files{
		{"a": file("old", 0o644), "gone": file("old", 0o644), "d/e": file("old", 0o644)},
		{"a": file("new", 0o644), "d/e": file("new", 0o400)},
	} {
		if err := files.Write(folder); err != nil {
			t.Fatal(err)
		}
		for name, file := range files {
			top, _, _ := strings.Cut(name, "/")
			link, _ := os.Readlink(filepath.Join(folder, top))
			content, err := os.ReadFile(filepath.Join(folder, name))
			if string(content) != string(file.Content) || link != "..data/"+top {
				t.Errorf("%s leads by %q to %q, %v", name, link, content, err)
			}
		}
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 4 {
		t.Errorf("the volume holds %v, want a, d, one version and its link", entries)
	}
}

func TestABadPathChangesNothing(t *testing.T) {
	outer := t.TempDir()
	folder := filepath.Join(outer, "volume")
	if err := (Files{"a": file("kept", 0o644)}).Write(folder); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../out", "../../out", outer + "/out", "..data", "a/../../../out", "a/under-a-file"} {
		err := Files{"a": file("lost", 0o644), name: file("x", 0o644)}.Write(folder)
		content, _ := os.ReadFile(filepath.Join(folder, "a"))
		if beside, _ := os.ReadDir(outer); err == nil || string(content) != "kept" || len(beside) != 1 {
			t.Errorf("%s: got %v, with %q in the volume and %v around it", name, err, content, beside)
		}
	}
}
