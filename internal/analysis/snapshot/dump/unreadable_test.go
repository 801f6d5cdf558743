package dump

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

func readSkipping(t *testing.T, path string) (snap *snapshot.Snapshot, skipped []string) {
	t.Helper()
	snap, err := Read([]string{path}, Options{Complete: true, Unreadable: func(err error) { skipped = append(skipped, err.Error()) }})
	if err != nil {
		t.Fatal(err)
	}
	return snap, skipped
}

func TestEveryUnreadableFileIsNamed(t *testing.T) {
	files := tree{
		"a.json": `{"items": [` + mapJSON + `, {"kind`, "b.yaml": mapYAML + "---\na: b: c\n", "c.tgz": gzipped(tree{"x": ""}.tarred())[:20],
		"d.json": `{"metadata": {"name": "d", "uid": "d"}}`, "e.json": strings.Repeat("\x00", 1024), "p.yaml": podYAML,
	}
	packed := tree{"d.tar.xz": xzipped(files.tarred()), "d.zip": files.zipped()}.folder(t)
	for _, path := range []string{files.folder(t), filepath.Join(packed, "d.tar.xz"), filepath.Join(packed, "d.zip")} {
		snap, skipped := readSkipping(t, path)
		if len(snap.Objects()) != 1 || len(skipped) != 5 || !snap.Partial() || snap.Sees(schema.GroupKind{Kind: "Pod"}, "a") {
			t.Fatalf("%s: got %v, and skipped %q; partial is %v", path, snap.Objects(), skipped, snap.Partial())
		}
		_, err := Read([]string{path}, Options{})
		for i, name := range []string{"a.json", "b.yaml", "c.tgz", "d.json", "e.json"} {
			if gap := snap.Gaps("a")[i]; !strings.Contains(skipped[i], name) || !strings.Contains(gap.String(), name) {
				t.Errorf("%s is reported as %q, with the gap %q", name, skipped[i], gap)
			}
			if err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("with no one to tell of %s, got %v", name, err)
			}
		}
	}
}

func TestAnUnreadableFileInALayoutHidesOnlyItsKindAndNamespace(t *testing.T) {
	for name, content := range map[string]string{
		"cluster-resources/secrets/a.json":                          "{",
		"x/cluster-resources/secrets/a.json":                        `["secrets is forbidden"]`,
		"namespaces/a/core/secrets.yaml":                            "apiVersion: v1\nitems:\n",
		"namespaces/a/core/secrets/s.yaml":                          "{",
		"resources/secrets/namespaces/a/s.json":                     "{",
		"resources/secrets/v1-preferredversion/namespaces/a/s.json": "{",
	} {
		first, _ := readSkipping(t, tree{name: content, "p.yaml": podYAML}.folder(t))
		for _, snap := range []*snapshot.Snapshot{first, must(readText(written(t, first), defaultLimits()))} {
			got := []bool{
				snap.Sees(snapshot.Secret, "a"), snap.Sees(snapshot.Secret, ""), snap.Sees(snapshot.Secret, "b"), snap.Sees(snapshot.Event, "a"),
				len(snap.Gaps("a")) == 1, len(snap.Gaps("b")) == 0,
			}
			if diff := cmp.Diff([]bool{false, false, true, true, true, true}, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}

func TestNothingOutsideAFolderIsOpened(t *testing.T) {
	dir := tree{"outside/c.yaml": mapYAML, "dump/p.yaml": podYAML}.folder(t)
	must(0, os.Symlink("../outside/c.yaml", filepath.Join(dir, "dump", "c.yaml")))
	must(0, os.Symlink("../outside", filepath.Join(dir, "dump", "more")))
	must(0, os.Symlink("p.yaml", filepath.Join(dir, "dump", "q.yaml")))
	snap, skipped := readSkipping(t, filepath.Join(dir, "dump"))
	if len(snap.Objects()) != 1 || len(skipped) != 1 || !strings.Contains(skipped[0], "c.yaml: it is a symbolic link") {
		t.Errorf("got %v and skipped %q, want only the Pod and c.yaml", snap.Objects(), skipped)
	}
}

func TestADamagedArchiveIsRefusedWhole(t *testing.T) {
	archive := tree{"a.yaml": podYAML, "b.json": listJSON + strings.Repeat(" ", 4096)}.tarred()
	for _, text := range []string{archive[:6*tarBlock], gzipped(archive[:6*tarBlock]), xzipped(archive)[:150]} {
		if snap, err := Read([]string{"-"}, Options{Stdin: strings.NewReader(text), Unreadable: func(error) {}}); err == nil {
			t.Errorf("%.20q gives %v", text, snap.Objects())
		}
	}
}

func TestATruncatedXZFileLosesNothingSilently(t *testing.T) {
	whole := xzipped(podYAML + "---\n" + mapYAML)
	for n := range len(whole) {
		if snap, err := readText(whole[:n], defaultLimits()); err == nil && len(snap.Objects()) != 2 {
			t.Errorf("%d of %d bytes give %v", n, len(whole), snap.Objects())
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, text := range []string{
		"password: *ZZZ", "password: &ZZZ [*ZZZ]", "password: !!int ZZZ", "password: {{ZZZ}}", "null: ZZZ", "[ZZZ]: ZZZ", "a: &a b\nc: *ZZZ",
		`{"password": ZZZ}`, `{"password": "\ZZZ"}`, `{"password": "\uZZZZ"}`, `{"password": "a"ZZZ}`,
		`{"password": trZZZ}`, `{"password": 1ZZZ}`,
		podYAML + "  creationTimestamp: ZZZ\n", podYAML + "  annotations: {a: [ZZZ]}\n",
	} {
		if _, err := readText(text, defaultLimits()); err == nil || strings.Contains(err.Error(), "Z") && !strings.Contains(err.Error(), ":05Z") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestRedactedAndUnquotedValuesKeepTheirText(t *testing.T) {
	const unquoted = "  labels: {tier: 1.10, old: on}\n  annotations:\n    hash: 12e3\n" +
		"    at: ***HIDDEN***:80\n    ***HIDDEN***: '***HIDDEN***'\n"
	const asJSON = `{"apiVersion": "v1", "kind": "Pod", "spec": {"priority": ***HIDDEN***}, "metadata": {"name": "p", "uid": "p",
		"labels": {"tier": 1.10, "old": "on"}, "annotations": {"hash": 12e3, "at": "***HIDDEN***:80", "***HIDDEN***": "***HIDDEN***"}}}`
	want := []map[string]string{{"tier": "1.10", "old": "on"}, {"hash": "12e3", "at": "***HIDDEN***:80", "***HIDDEN***": "***HIDDEN***"}}
	for _, text := range []string{podYAML + unquoted, listYAML(mapYAML, podYAML+unquoted), listYAML(listYAML(podYAML + unquoted)), asJSON} {
		pod := must(readText(text, defaultLimits())).Get("p")
		if diff := cmp.Diff(want, []map[string]string{pod.Labels, pod.Annotations}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestOnlyAWholeSnapshotFileProvesAbsence(t *testing.T) {
	var out bytes.Buffer
	must(0, WriteJSON(&out, must(Read([]string{"-"}, Options{Stdin: strings.NewReader(listJSON), Complete: true})), AllValues))
	whole, live := out.String(), string(must(os.ReadFile("testdata/version-1.yaml")))
	lines := strings.SplitAfter(whole, "\n")
	const converted = "apiVersion: v1\nitems: []\n" +
		"kinship: {version: 1, listed: [{kind: ConfigMap, namespace: shop}], sampled: [{kind: Node}]}\nkind: List\n"
	for name, c := range map[string]struct {
		text string
		sees bool
	}{
		"saved with --complete":          {whole, true},
		"saved from a cluster":           {live, true},
		"with a manifest":                {live + "---\n{apiVersion: v1, kind: Pod, metadata: {name: m}}", true},
		"with an object from elsewhere":  {live + "---\n" + podYAML, false},
		"with an object taken out":       {lines[0] + strings.Join(lines[2:], ""), false},
		"converted from a partial dump":  {converted, false},
		"a list of that kind, not saved": {strings.Replace(listJSON, `"a"`, `"shop"`, 2), false},
	} {
		if got := must(readText(c.text, defaultLimits())).Sees(schema.GroupKind{Kind: "ConfigMap"}, "shop"); got != c.sees {
			t.Errorf("%s: that it sees every ConfigMap is %v", name, got)
		}
	}
}
