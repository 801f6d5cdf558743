// Package snapshottest makes snapshots for tests.
package snapshottest

import (
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
)

// Complete returns the snapshot of a dump that omits nothing: YAML documents or a List. Objects
// without a UID are manifests.
func Complete(t testing.TB, text string) *snapshot.Snapshot {
	t.Helper()
	return read(t, text, true)
}

// Partial returns the snapshot of a dump that may omit anything.
func Partial(t testing.TB, text string) *snapshot.Snapshot {
	t.Helper()
	return read(t, text, false)
}

func read(t testing.TB, text string, complete bool) *snapshot.Snapshot {
	t.Helper()
	snap, err := dump.Read([]string{"-"}, dump.Options{Complete: complete, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// Object returns the object that a TYPE/NAME names, in whichever namespace it is.
func Object(t testing.TB, snap *snapshot.Snapshot, target string) *snapshot.Object {
	t.Helper()
	found, err := snap.Resolve(snapshot.Query{Args: []string{target}})
	if err != nil {
		t.Fatal(err)
	}
	return found[0]
}
