package datadir

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

var (
	flips    = flag.Int("flips", 20, "how many single bits to flip in a killed cluster's folder")
	flipSeed = flag.Uint64("flip-seed", 1, "the seed for those")
)

// lastValue is in the log of a killed folder, and not yet in its database.
const lastValue = "the last acknowledged write"

type specimen struct {
	// killed is the folder as SIGKILL leaves it, and stopped as Close does.
	killed, stopped string
	keys            map[string]string
}

func newSpecimen(t *testing.T) specimen {
	s := specimen{stopped: t.TempDir()}
	d := mustOpen(t, s.stopped)
	client := d.member.client
	for i := range 120 {
		written := must(client.Put(t.Context(), fmt.Sprint("key", i%80), fmt.Sprint("value", i, strings.Repeat(".", 3000))))
		if i == 60 {
			must(client.Compact(t.Context(), written.Header.Revision))
		}
	}
	deleted := must(client.Delete(t.Context(), "key7")).Header.Revision
	awaitCheckpoint := func(holds func(checkpoint) bool) {
		await(t, func() bool { now, err := readCheckpoint(d.file(checkpointFile)); return err == nil && holds(now) })
	}
	awaitCheckpoint(func(now checkpoint) bool { return now.Revision == deleted })
	await(t, func() bool { return d.member.server.StorageVersion() != nil })
	d.end()
	d.running.Wait()
	check(t, d.checkpointer.commit())
	before := d.checkpointer.current
	// While this is held etcd commits nothing.
	tx := d.member.server.Backend().BatchTx()
	tx.LockOutsideApply()
	database := must(os.ReadFile(d.file(databaseFile)))
	tx.Unlock()

	before.Latest, before.WALIndex = must(client.Put(t.Context(), "last", lastValue)).Header.Revision, d.member.server.CommittedIndex()
	s.keys = contents(t, d)
	check(t, d.Close())
	s.killed = copyOf(t, s.stopped)
	check(t, os.WriteFile(filepath.Join(s.killed, databaseFile), trimmed(database), 0o600))
	check(t, os.WriteFile(filepath.Join(s.killed, checkpointFile), before.encode(), 0o600))
	return s
}

// trimmed drops the pages that have never been written.
func trimmed(content []byte) []byte {
	const anyPage = 64 << 10
	return content[:min(len(content), (len(bytes.TrimRight(content, "\x00"))/anyPage+1)*anyPage)]
}

func copyOf(t *testing.T, folder string) string {
	path := t.TempDir()
	check(t, os.CopyFS(path, os.DirFS(folder)))
	return path
}

func logFiles(folder string) []string {
	return must(filepath.Glob(filepath.Join(folder, walFolder, "*.wal")))
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	check(t, os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
}

func (s specimen) expectWhole(t *testing.T, d *Dir) {
	t.Helper()
	if !cmp.Equal(s.keys, contents(t, d)) {
		t.Error("it opens with other keys than were acknowledged")
	}
	check(t, d.Close())
}

func TestDamage(t *testing.T) {
	s := newSpecimen(t)
	t.Run("whole files", s.testWholeFiles)
	t.Run("the end of the log", s.testEndOfLog)
	t.Run("single bits", s.testSingleBits)
	t.Run("etcd's metadata", s.testMetadata)
}

func (s specimen) testWholeFiles(t *testing.T) {
	used := func(content []byte) int { return len(bytes.TrimRight(content, "\x00")) }
	harms := map[string]func([]byte) []byte{
		"removed":   nil,
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(b []byte) []byte { return b[:used(b)/4] },
		"zeroed":    func(b []byte) []byte { return make([]byte, len(b)) },
		"flipped": func(b []byte) []byte {
			if !bytes.Contains(b, []byte("value")) {
				b[0] ^= 0x40
			}
			return bytes.ReplaceAll(b, []byte("value"), []byte("valud"))
		},
	}
	logs := logFiles(s.killed)
	if len(logs) < 2 {
		t.Fatalf("the log has only %v", logs)
	}
	oldest, newest := must(filepath.Rel(s.killed, logs[0])), must(filepath.Rel(s.killed, logs[len(logs)-1]))
	files := []string{formatFile, checkpointFile, databaseFile, oldest, newest}
	for _, name := range files {
		for harm, change := range harms {
			t.Run(filepath.Base(name)+" "+harm, func(t *testing.T) {
				path := copyOf(t, s.killed)
				if change == nil {
					check(t, os.Remove(filepath.Join(path, name)))
				} else {
					rewrite(t, filepath.Join(path, name), change)
				}
				expectRefusal(t, path, "it is damaged: ")
			})
		}
	}
	for _, name := range []string{etcdFolder, walFolder} {
		path := copyOf(t, s.killed)
		check(t, os.RemoveAll(filepath.Join(path, name)))
		expectRefusal(t, path, "is missing")
	}
	// The header of a page of two keys that runs on into the next, and of one that does not.
	understated := copyOf(t, s.killed)
	rewrite(t, filepath.Join(understated, databaseFile), func(b []byte) []byte {
		return bytes.ReplaceAll(b, []byte("\x02\x00\x02\x00\x01\x00\x00\x00\x00"), []byte("\x02\x00\x02\x00\x00\x00\x00\x00\x00"))
	})
	if os.Getpagesize() == 4096 {
		expectRefusal(t, understated, "both in use and free")
	}
	// After a clean stop, even a bit that nothing reads counts.
	path := copyOf(t, s.stopped)
	rewrite(t, filepath.Join(path, databaseFile), func(b []byte) []byte { b[len(b)-1] ^= 1; return b })
	expectRefusal(t, path, "has changed since the cluster stopped")
}

func (s specimen) testEndOfLog(t *testing.T) {
	torn := copyOf(t, s.killed)
	rewrite(t, slices.Max(logFiles(torn)), func(b []byte) []byte {
		end := (len(bytes.TrimRight(b, "\x00")) + 7) &^ 7
		copy(b[end:], "\x00\x10\x00\x00\x00\x00\x00\x00the start of a record of 4096 bytes")
		return b
	})
	s.expectWhole(t, mustOpen(t, torn))
	s.expectWhole(t, mustOpen(t, torn))
	if left := must(filepath.Glob(filepath.Join(torn, walFolder, "*.broken"))); len(left) > 0 {
		t.Errorf("the repair has left %v", left)
	}

	shortened := copyOf(t, s.killed)
	rewrite(t, slices.Max(logFiles(shortened)), func(b []byte) []byte {
		before, _, _ := bytes.Cut(b, []byte(lastValue))
		return before
	})
	expectRefusal(t, shortened, "were acknowledged")
}

// Records that etcd cannot load are refused. Records that another version of etcd might add are not.
func (s specimen) testMetadata(t *testing.T) {
	withRecord := func(bucket, key, value string) string {
		path := copyOf(t, s.killed)
		db := must(bbolt.Open(filepath.Join(path, databaseFile), 0o600, &bbolt.Options{NoFreelistSync: true}))
		check(t, db.Update(func(tx *bbolt.Tx) error {
			return must(tx.CreateBucketIfNotExists([]byte(bucket))).Put([]byte(key), []byte(value))
		}))
		check(t, db.Close())
		return path
	}
	latest := must(readCheckpoint(filepath.Join(s.killed, checkpointFile))).Latest
	for _, record := range [][3]string{
		{"meta", "term", "1"},
		{"meta", "scheduledCompactRev", string(mvcc.RevToBytes(mvcc.Revision{Main: latest + 1}, mvcc.NewRevBytes()))},
		{"meta", "\x00\x00\x00", "1"},
		{"meta", "storageVersion", "7.7.0"},
		{"cluster", "clusterVersion", "3/7.0"},
		{"cluster", "clusterVersion", "7.7.0"},
		{"members", "1", "{"},
		{"auth", "authRevision", "1"},
		{"lease", "12345678", "?"},
		{"alarm", "?", ""},
	} {
		expectRefusal(t, withRecord(record[0], record[1], record[2]), "it is damaged: ")
	}
	// An empty bucket is stored as its name, a header of 16 bytes, and a page whose flags follow an ID of 8 bytes.
	notLeaf, emptyBucket := copyOf(t, s.killed), "lease"+strings.Repeat("\x00", 24)
	rewrite(t, filepath.Join(notLeaf, databaseFile), func(b []byte) []byte {
		return bytes.ReplaceAll(b, []byte(emptyBucket+"\x02"), []byte(emptyBucket+"\x00"))
	})
	expectRefusal(t, notLeaf, `its bucket "lease" is corrupt`)

	// A record's header ends with the sizes of its key and its value. etcd never reads this record.
	tooLong := withRecord("meta", "bb", "1234567")
	rewrite(t, filepath.Join(tooLong, databaseFile), func(b []byte) []byte {
		return bytes.ReplaceAll(b, []byte("\x02\x00\x00\x00\x07\x00\x00\x00"), []byte("\x02\x00\x00\x00\x0f\x00\x00\x00"))
	})
	expectRefusal(t, tooLong, `its bucket "meta" is corrupt`)

	s.expectWhole(t, mustOpen(t, withRecord("meta", "newKey", "1")))
	s.expectWhole(t, mustOpen(t, withRecord("newBucket", "key", "1")))
}

// Much of a file is padding and free pages, so a flip is either refused or harmless.
func (s specimen) testSingleBits(t *testing.T) {
	random := rand.New(rand.NewPCG(*flipSeed, 0))
	for i := range *flips {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			path := copyOf(t, s.killed)
			files := append(logFiles(path), slices.Repeat([]string{filepath.Join(path, databaseFile)}, 6)...)
			file := files[random.IntN(len(files))]
			rewrite(t, file, func(b []byte) []byte {
				at := random.IntN(len(b))
				for b[at] == '.' || !slices.ContainsFunc(b[max(at-8, 0):at+1], func(c byte) bool { return c != 0 }) {
					at = random.IntN(len(b))
				}
				b[at] ^= 1 << random.IntN(8)
				t.Logf("byte %d of %s, after %q", at, filepath.Base(file), b[max(at-30, 0):at+1])
				return b
			})
			if _, err := (&Dir{path: path}).verify(); err != nil {
				expectRefusal(t, path, "it is damaged: ")
			} else {
				s.expectWhole(t, mustOpen(t, path))
			}
		})
	}
}
