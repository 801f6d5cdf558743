package kinshiptest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/controls/text"
	"kinship.dev/kinship/internal/controlplane/leaks"
)

// SaveSnapshot writes the cluster's objects to a YAML file, as `kinship snapshot` does: with only the values that
// the commands of kinship need to read it with --from.
func (c *Cluster) SaveSnapshot(t testing.TB, path string) {
	t.Helper()
	snap, err := c.snapshot()
	if err == nil {
		err = save(snap, path)
	}
	check(t, "save a snapshot as "+path, err)
}

func save(snap *snapshot.Snapshot, path string) error {
	return atomicfile.Stream(path, func(w io.Writer) error { return dump.WriteYAML(w, snap, dump.Redacted) })
}

func (c *Cluster) snapshot() (*snapshot.Snapshot, error) {
	ctx, cancel := c.clusterContext()
	defer cancel()
	// client-go would log what the snapshot records as gaps.
	snap, err := live.Read(quiet.Context(ctx), c.cluster.Config(), live.Options{
		Needs: snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }},
		Keep:  snapshot.Keep{Secrets: true}, // A saved snapshot has their keys.
	})
	if err != nil {
		return nil, err
	}
	record := snap.Record()
	record.Time = c.parts.Clock.Now().UTC().Truncate(time.Second)
	return snapshot.New(snapshot.Input{Objects: snap.Objects(), Record: record}), nil
}

func (c *Cluster) reportFailure(t testing.TB) {
	t.Helper()
	c.reportRefusals(t)
	snap, err := c.snapshot()
	lives, livesErr := c.parts.Lives.All()
	if err = errors.Join(err, livesErr); err != nil {
		t.Logf("kinshiptest: cannot show the cluster: %v", err)
		return
	}
	var shown []*snapshot.Object
	for place, life := range lives {
		if obj := snap.Get(life.GetUID()); obj != nil && (obj.Terminating || place >= c.createdAtStart && !leaks.IsSystemObject(life)) {
			shown = append(shown, obj)
		}
	}
	var report strings.Builder
	if len(shown) == 0 {
		report.WriteString("the cluster holds nothing that was created after Start.\n")
	} else if slices.ContainsFunc(shown, c.postmortem.IsNew) {
		report.WriteString("the cluster at the end of the test:\n")
		c.postmortem.Print(&report, snap, shown)
	}
	t.Logf("kinshiptest: %s%s", &report, saveArtifact(t, snap))
}

// saveArtifact returns a sentence on what it did.
func saveArtifact(t testing.TB, snap *snapshot.Snapshot) string {
	// Without the flag, the artifact folder is removed with the test.
	if keep := flag.Lookup("test.artifacts"); keep == nil || keep.Value.String() != "true" {
		return "To save a snapshot, run go test with -artifacts."
	}
	path := filepath.Join(t.ArtifactDir(), "cluster.yaml")
	if err := save(snap, path); err != nil {
		return "Cannot save a snapshot: " + err.Error()
	}
	return "To look further: kinship tree --from " + shell.Quote(path)
}

func (c *Cluster) describeLeaks(found controls.Leaks) string {
	var report strings.Builder
	report.WriteString(text.Leaks(found, c.timeout))
	snap, err := c.snapshot()
	if err != nil {
		return fmt.Sprintf("%scannot show the cluster: %v", &report, err)
	}
	var left []*snapshot.Object
	for _, leak := range found.Left {
		if obj := snap.Get(leak.UID); obj != nil {
			left = append(left, obj)
		}
	}
	if len(left) > 0 {
		report.WriteString("\n")
		c.postmortem.Print(&report, snap, left)
	}
	if example := text.Exception(found); example != "" {
		fmt.Fprintf(&report, "\nIf something is meant to stay, name it: DeleteWithoutLeaks(t, owner, %q).\n", example)
	}
	return report.String()
}

// RequestReport returns, for each user that has made a request, what RBAC refused, which granted rules were never used,
// the writes that changed nothing, conflicts, and hot loops. It is text, as `kinship requests` prints it.
func (c *Cluster) RequestReport(t testing.TB) (report string) {
	t.Helper()
	c.do(t, "report the requests", func(ctx context.Context) error {
		requests, err := c.cluster.Requests(ctx, "")
		report = text.Requests(requests)
		return err
	})
	return report
}

func (c *Cluster) reportRefusals(t testing.TB) {
	t.Helper()
	ctx, cancel := c.clusterContext()
	defer cancel()
	if requests, err := c.cluster.Requests(ctx, ""); err != nil {
		t.Logf("kinshiptest: cannot report the requests: %v", err)
	} else if refusals := text.Refusals(requests); refusals != "" {
		t.Logf("kinshiptest: %s", refusals)
	}
}
