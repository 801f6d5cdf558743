package datadir

import (
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"k8s.io/apimachinery/pkg/util/wait"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestMain(m *testing.M) {
	wal.SegmentSizeBytes = 256 << 10 // So that a test fills several log files.
	os.Exit(m.Run())
}

func must[T any](result T, err error) T { return clustertest.Must(result, err) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, path string) *Dir {
	t.Helper()
	d, err := Open(t.Context(), path, DefaultQuota)
	check(t, err)
	return d
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	check(t, wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return condition(), nil
	}))
}

// contents returns each key's revision and value.
func contents(t *testing.T, d *Dir) map[string]string {
	all := map[string]string{}
	for _, kv := range must(d.member.client.Get(t.Context(), "", clientv3.WithPrefix())).Kvs {
		all[string(kv.Key)] = fmt.Sprint(kv.ModRevision, " ", string(kv.Value))
	}
	return all
}

// fingerprint changes with any byte, mode or time of a file or folder.
func fingerprint(t *testing.T, root string) (lines []string) {
	check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path) // A folder has none.
		lines = append(lines, fmt.Sprint(path, info.Mode(), info.ModTime(), len(content), crc32.ChecksumIEEE(content)))
		return nil
	}))
	return lines
}

func expectRefusal(t *testing.T, path, want string) {
	t.Helper()
	before := fingerprint(t, path)
	d, err := Open(t.Context(), path, DefaultQuota)
	if err == nil {
		t.Fatalf("it opens, with %d keys (%v)", len(contents(t, d)), d.Close())
	}
	if !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want the folder's name and %q", err, want)
	}
	if diff := cmp.Diff(before, fingerprint(t, path)); diff != "" {
		t.Errorf("the folder has changed:\n%s", diff)
	}
}

func TestAFolderIsPrivateAndKeepsItsKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("long ", 40), "[a*] "+strings.Repeat("é", 100))
	check(t, os.MkdirAll(filepath.Join(path, "lost+found"), 0o755))
	d := mustOpen(t, path)
	must(d.member.client.Put(t.Context(), "key", "value"))
	want := contents(t, d)
	check(t, d.Close())

	d = mustOpen(t, path)
	if diff := cmp.Diff(want, contents(t, d)); diff != "" || len(want) != 1 {
		t.Errorf("%v has become:\n%s", want, diff)
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the mode is %v", mode)
	}
	if _, err := Open(t.Context(), path, DefaultQuota); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second opening got %v", err)
	}
	must(d.member.client.Put(t.Context(), "key", "undisturbed"))
	check(t, d.Close())
}

func TestWhatIsNotOursIsRefused(t *testing.T) {
	path := t.TempDir()
	notes := filepath.Join(path, "notes.txt")
	check(t, os.WriteFile(notes, []byte("mine"), 0o644))
	expectRefusal(t, path, `it holds "notes.txt"`)
	expectRefusal(t, notes, "it is a file")
	check(t, os.WriteFile(filepath.Join(path, formatFile), []byte("\ufeff3\r\n"), 0o644))
	expectRefusal(t, path, "format version 3")
}

func TestAnInterruptedFirstStartIsBegunAgain(t *testing.T) {
	files := []string{checkpointFile, databaseFile, walFolder + ".tmp/0.wal", formatFile}
	for _, left := range [][]string{{}, files[:1], files[:2], files} {
		path := t.TempDir()
		for _, name := range append(left, firstStartFile) {
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(path, name)), 0o700))
			check(t, os.WriteFile(filepath.Join(path, name), []byte("half"), 0o600))
		}
		check(t, mustOpen(t, path).Close())
		check(t, mustOpen(t, path).Close())
	}
}
