package dump

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// testdata/version-1.yaml stands for the files that users have kept. It must never be rewritten.
func TestVersion1Opens(t *testing.T) {
	snap := must(Read([]string{"testdata/version-1.yaml"}, Options{}))
	var reasons []string
	for _, owner := range snap.Owners(snap.Get("child")) {
		reasons = append(reasons, owner.Reason)
	}
	want := []string{
		"ConfigMap gone does not exist",
		"ConfigMap new was not listed, and could not be read again",
		"listing Secret objects in namespace shop is forbidden",
		"the API metrics.example.com/v1 did not say which kinds it has: its server is unavailable",
		"the cluster has no kind Gadget.example.com",
	}
	if diff := cmp.Diff(want, reasons); diff != "" {
		t.Errorf("owners (-want +got):\n%s", diff)
	}
	if got := snap.Time().Format(time.RFC3339); got != "2026-12-25T12:00:00Z" {
		t.Errorf("the time is %s", got)
	}
	if got := snap.Get("child").FinalizerManagers["example.com/hold"]; got != "operator" {
		t.Errorf("the finalizer's manager is %q", got)
	}
	const unread = "secret/hidden could not be read (listing Secret objects is forbidden)"
	if _, err := snap.Resolve(snapshot.Query{Args: []string{"secret/hidden"}}); err == nil || err.Error() != unread {
		t.Errorf("got %v, want %s", err, unread)
	}
	if snap.Sees(schema.GroupKind{Kind: "ConfigMap"}, "blog") {
		t.Error("a namespace that was not read counts as seen")
	}
}

func TestSavedSnapshotsReadBackTheSame(t *testing.T) {
	odd := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "odd", "uid": "odd"},
		"data": {"a": "\u001b[2J\u009b\u202e\u007f\ud83d\ude00\udb40\udc01", "b": "no", "c": "1e3", "d": "x\n\n"}, "n": 9007199254740993}`
	for _, snap := range []*snapshot.Snapshot{
		must(Read([]string{"testdata/version-1.yaml"}, Options{})),
		must(Read([]string{"../../../../test/dumps/why-namespace-dead-finalizer"}, Options{Complete: true})),
		must(readText(odd, defaultLimits())),
		must(readText("kind: List\nitems: []", defaultLimits())),
	} {
		var asJSON bytes.Buffer
		must(0, WriteJSON(&asJSON, snap, AllValues))
		want := written(t, snap)
		for _, saved := range []string{asJSON.String(), want} {
			again := must(readText(saved, defaultLimits()))
			if diff := cmp.Diff(want, written(t, again)); diff != "" || again.Partial() != snap.Partial() {
				t.Errorf("partial is %v, was %v (-saved +read):\n%s", again.Partial(), snap.Partial(), diff)
			}
			if strings.ContainsAny(saved, "\x1b\u009b\x7f") {
				t.Errorf("control characters are written raw: %q", saved)
			}
		}
	}
}

func TestSecretValuesAreKeptOnlyOnRequest(t *testing.T) {
	const secret = `{"metadata": {"name": "s", "uid": "s", "annotations": {
		"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "kapp.k14s.io/original": "hunter2", "meta.helm.sh/release-name": "shop"}},
		"type": "Opaque", "data": {"a": "hunter2"}, "stringData": {"b": "hunter2"}}`
	for _, text := range []string{
		`{"apiVersion": "v1", "kind": "Secret", ` + secret[1:],
		`{"items": [` + secret + `], "apiVersion": "v1", "kind": "SecretList"}`,
		tree{"shop/secrets.json": "[" + secret + "]"}.zipped(),
	} {
		for keep, want := range map[bool]int{false: 0, true: 4} {
			opts := Options{Stdin: strings.NewReader(text), Keep: snapshot.Keep{Applied: true, Secrets: keep}}
			saved := written(t, must(Read([]string{"-"}, opts)))
			keepsStructure := strings.Contains(saved, "type: Opaque") && strings.Contains(saved, "release-name: shop")
			if strings.Count(saved, "hunter2") != want || !keepsStructure {
				t.Errorf("keeping values is %v, and it saves:\n%s", keep, saved)
			}
		}
	}
}

// testdata/released-1.yaml was saved by the first release. It must never be rewritten.
func TestAReleasedSnapshotOpensWhole(t *testing.T) {
	text := string(must(os.ReadFile("testdata/released-1.yaml")))
	snap := must(Read([]string{"testdata/released-1.yaml"}, Options{Keep: snapshot.Keep{Applied: true, Secrets: true}}))
	// Saved again, it differs only in that the Secret whose values it left out is marked.
	want := strings.ReplaceAll(text, "- apiVersion: v1\n  kind: Secret\n", "- apiVersion: v1+redacted\n  kind: Secret\n")
	items := func(text string) string { return strings.Split(text, "\nkinship:\n")[0] }
	if diff := cmp.Diff(items(want), items(written(t, snap))); diff != "" || want == text {
		t.Errorf("(-released +saved):\n%s", diff)
	}
	if !snap.Sees(snapshot.Secret, "shop") || snap.Partial() {
		t.Error("the record of the read is lost")
	}
}

func TestObjectsThatLackValuesHaveNoServedVersion(t *testing.T) {
	var saved strings.Builder
	must(0, WriteJSON(&saved, must(readText(listJSON, defaultLimits())), Redacted))
	lines := strings.Split(saved.String(), "\n")
	for _, item := range lines[1:3] {
		// An item that is cut out of the file keeps its mark, however it is saved again.
		snap := must(readText(strings.TrimSuffix(item, ","), defaultLimits()))
		obj := snap.Objects()[0]
		if !obj.Redacted || obj.APIVersion != "v1" || !strings.Contains(written(t, snap), "- apiVersion: v1+redacted\n") {
			t.Errorf("%s is read as %s, and saved as:\n%s", item, obj.APIVersion, written(t, snap))
		}
	}
	hidden := written(t, must(readText(podYAML+"spec: {containers: [{args: [***HIDDEN***]}]}", defaultLimits())))
	if !strings.Contains(hidden, "- apiVersion: v1+redacted\n") {
		t.Errorf("what a support bundle redacted is not marked:\n%s", hidden)
	}
	if whole := written(t, must(readText(listJSON, defaultLimits()))); strings.Contains(whole, "redacted") {
		t.Errorf("whole objects are marked:\n%s", whole)
	}
}
