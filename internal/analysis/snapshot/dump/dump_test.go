package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

const (
	podJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "a", "uid": "p"}}`
	mapJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "namespace": "a", "uid": "c"},
  "data": {"script": "---\n- é\n\nkind: Pod\n"}}`
	listJSON = "{\n\"apiVersion\": \"v1\",\n\"items\": [\n" + podJSON + ",\n" + mapJSON + "\n],\n\"kind\": \"List\"\n}\n"

	podYAML = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  namespace: a\n  uid: p\n"
	mapYAML = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, namespace: a, uid: c}\n" +
		"data:\n  script: |\n    ---\n    - é\n\n    kind: Pod\n"
	logBlock = "==== START logs for container x of pod a/p ====\n{\"broken\n---\nkind: [\nno newline" +
		"==== END logs for container x of pod a/p ====\n"
)

func items(indent string, documents ...string) string {
	var text strings.Builder
	for _, document := range documents {
		text.WriteString(indent + "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  "+indent) + "\n")
	}
	return text.String()
}

func listYAML(documents ...string) string {
	return "apiVersion: v1\nitems:\n" + items("", documents...) + "kind: List\n"
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func readText(text string, bounds limits) (*snapshot.Snapshot, error) {
	return read([]string{"-"}, Options{Stdin: strings.NewReader(text)}, bounds)
}

func written(t testing.TB, snap *snapshot.Snapshot) string {
	t.Helper()
	var out bytes.Buffer
	if err := WriteYAML(&out, snap, AllValues); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

type tree map[string]string

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func xzipped(text string) string {
	var out bytes.Buffer
	w := must(xz.NewWriter(&out))
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func (files tree) tarred() string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	must(0, w.WriteHeader(&tar.Header{Name: "link.yaml", Typeflag: tar.TypeSymlink, Linkname: "../outside.yaml"}))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		must(w.Write([]byte(files[name])))
	}
	must(0, w.Close())
	return out.String()
}

func (files tree) zipped() string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(must(w.Create(name)).Write([]byte(files[name])))
	}
	must(0, w.Close())
	return out.String()
}

func (files tree) folder(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// forms returns texts that all hold the same Pod and ConfigMap.
func forms() map[string]string {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text)))
	}
	kindless := strings.Replace(podJSON, `"apiVersion": "v1", "kind": "Pod", `, "", 1)
	return map[string]string{
		"YAML List":           listYAML(podYAML, mapYAML),
		"indented items":      "kind: List\napiVersion: v1\nitems: # all\n\n" + items("  ", podYAML) + "# next\n" + items("  ", mapYAML),
		"documents":           "%YAML 1.1\n---\n# none\n---\n" + podYAML + "...\n--- # second\n" + mapYAML + "---\n---",
		"bare YAML array":     items("", podYAML, mapYAML),
		"appended Lists":      listYAML(podYAML) + listYAML(mapYAML),
		"appended objects":    podYAML + mapYAML,
		"List in a List":      listYAML(listYAML(podYAML), mapYAML),
		"shared anchors":      listYAML(strings.Replace(podYAML, " a\n", " &ns a\n", 1), strings.Replace(mapYAML, " a,", " *ns ,", 1)),
		"flow List":           "---\n{apiVersion: v1, kind: List, items: [" + podJSON + ", " + mapJSON + "]}",
		"typed YAML list":     "apiVersion: v1\nitems:\n- " + kindless + "\nkind: PodList\n---\n" + mapYAML,
		"typed JSON list":     `{"items": [` + kindless + `], "kind": "PodList", "apiVersion": "v1"}` + mapJSON,
		"JSON List":           listJSON,
		"bare JSON array":     "[" + podJSON + "," + mapJSON + "]",
		"commented JSON":      "# saved on Friday\n" + listJSON + "  // end\n",
		"JSON, then YAML":     podJSON + "\n---\n" + mapYAML,
		"duplicates":          listJSON + listJSON,
		"JSON among logs":     podJSON + "\n" + logBlock + mapJSON + "\nCluster info dumped to standard output\n",
		"YAML among logs":     listYAML(podYAML) + logBlock + "---\n" + listYAML(mapYAML),
		"CRLF":                crlf(listYAML(podYAML, mapYAML)),
		"byte-order marks":    "\uFEFF" + podYAML + "\uFEFF---\n" + mapYAML,
		"UTF-16 YAML":         utf16(unicode.LittleEndian, listYAML(podYAML, mapYAML)),
		"UTF-16 JSON":         utf16(unicode.BigEndian, listJSON),
		"pasted command":      "$ kubectl get pods,cm -o yaml\n" + listYAML(podYAML, mapYAML) + "$ ",
		"pasted session":      "[me@host ~]# oc get pod p -o json\nWarning: it is old\n" + podJSON + "\nPS C:\\> k get cm c -o json\n" + mapJSON,
		"pasted in a ticket":  tree{"a.txt": "```yaml\nme@host:~$ ./get\n" + podYAML + "kubectl get cm c -oyaml\n" + mapYAML + "```\n"}.zipped(),
		"xz":                  xzipped(tree{"l.json.xz": xzipped(listJSON), "empty.tar": strings.Repeat("\x00", 2*tarBlock)}.tarred()),
		"gzip":                gzipped(listJSON),
		"archive in archives": tree{"in.tgz": gzipped(tree{"p.json.gz": gzipped(podJSON)}.tarred()), "c.txt": mapYAML}.zipped(),
	}
}

func TestEveryFormGivesTheSameSnapshot(t *testing.T) {
	want := written(t, must(readText(listJSON, defaultLimits())))
	for name, text := range forms() {
		snap, err := readText(text, defaultLimits())
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, written(t, snap)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// Each archive under testdata/layouts is a dump. Its comment lists the objects.
func TestLayouts(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/layouts/*.txtar")) {
		archive, files := must(txtar.ParseFile(name)), tree{}
		for _, f := range archive.Files {
			files[f.Name] = string(f.Data)
		}
		packed := tree{"d.tar.gz": gzipped(files.tarred()), "d.zip": files.zipped()}.folder(t)
		for _, path := range []string{files.folder(t), filepath.Join(packed, "d.tar.gz"), filepath.Join(packed, "d.zip")} {
			snap, err := Read([]string{path}, Options{})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			var got strings.Builder
			for _, obj := range snap.Objects() {
				fmt.Fprintln(&got, obj.APIVersion, obj)
			}
			if diff := cmp.Diff(string(archive.Comment), got.String()); diff != "" {
				t.Errorf("%s as %s (-want +got):\n%s", name, path, diff)
			}
		}
	}
}

func TestOnlyTheGroupCoreIsTheCoreGroup(t *testing.T) {
	for group, want := range map[string]string{"core": "things.", "core.oam.dev": "things.core.oam.dev"} {
		if got := layoutOf("namespaces/shop/" + group + "/things.yaml").typ; got != want {
			t.Errorf("%s: got %q, want %q", group, got, want)
		}
	}
}

func TestFaultsNameTheFileAndLine(t *testing.T) {
	small := limits{piece: 1 << 20, anchored: 1 << 10, expanded: 4 << 20, heldZip: 1 << 20, aliased: 2 << 20, layers: 2, files: 3, pieces: 20}
	aliased := func(n int) string { return "a: [&a " + strings.Repeat("x", 64<<10) + strings.Repeat(", *a", n) + "]\n" }
	list, huge := listYAML(podYAML, mapYAML), strings.Repeat(" ", 2<<20)
	for _, c := range []struct{ text, want string }{
		{"", "standard input holds no Kubernetes objects"},
		{"error: you must be logged in\n", "line 1: this is not a Kubernetes object"},
		{"\x7fELF\x00", "line 1: this is not JSON or YAML"},
		{listJSON[:len(listJSON)-25], "line 6: the file ends too soon"},
		{strings.Replace(listJSON, `"data":`, `"data"`, 1), "line 6: malformed JSON"},
		{listJSON + "\nerror: timed out\n", "line 11: malformed JSON"},
		{podJSON + "\n" + logBlock[:60], "line 4: the file ends too soon"},
		{strings.TrimSuffix(list, "kind: List\n"), "line 17: the file ends too soon"},
		{strings.Replace(list, "uid: p", "uid: p: q", 1), "line 8: malformed YAML"},
		{list + "metadata: a: b\n", "line 19: malformed YAML"},
		{podYAML + "---\napiVersion: v1\nkind: Pod\nmetad", "malformed YAML"},
		{podYAML + "---\napiVersion: v1\nkind: Pod\n", "line 7: this Pod has no metadata.name"},
		{podYAML + "---\napiVersion: v1\n", "line 7: this is not a Kubernetes object"},
		{listYAML(mapYAML, podYAML+"  labels: {tier: [1]}\n"), "line 12: Pod p: metadata.labels.tier is not a string"},
		{`[{"metadata": {"name": "p"}}]`, `line 1: "p" has no kind`},
		{"kind: List\nitems: []\nkinship: {version: 3}\n", "format version 3, and this release reads up to 2"},
		{gzipped(listJSON)[:100], "it is truncated"},
		{tree{"a/p.json": podJSON}.tarred()[:3*tarBlock], "standard input: the file ends too soon"},
		{tree{"p.json": podJSON}.zipped()[:100], "it is truncated or damaged"},
		{tree{"a.yaml": podYAML, "b/c.json": "\n" + mapJSON[:40]}.zipped(), "b/c.json in standard input, line 2: the file ends too soon"},

		{`{"a": "` + huge + `"}`, "an object is larger than the limit of 1 MiB"},
		{"a: |\n" + strings.Repeat(huge[:99]+"x\n", 20_000), "an object is larger than the limit of 1 MiB"},
		{aliased(20), "an object with its YAML aliases expanded is larger than the limit of 1 MiB"},
		{strings.Repeat(aliased(8)+"---\n", 5), "what the dump's YAML aliases expand to is larger than the limit of 2 MiB"},
		{"a:" + huge, "a line is larger than the limit of 1 MiB"},
		{gzipped(tree{"a.log": huge + huge + huge}.tarred()), "expands to is larger than the limit of 4 MiB"},
		{gzipped(gzipped(gzipped(podJSON))), "nested deeper than the limit of 2"},
		{"PK\x03\x04" + huge, "a zip in a pipe or in another archive is larger"},
		{tree{"a": "", "b": "", "c": ""}.tarred(), "limit of 3 files"},
		{strings.Repeat(podJSON, 21), "limit of 20 objects"},
		{strings.Repeat("[", 20) + strings.Repeat("]", 20), "lists are nested deeper than the limit of 8"},
		{strings.Repeat(`{"a":`, 20_000), "exceeded max depth"},
	} {
		if _, err := readText(c.text, small); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestNoPrefixOfAListPassesForWhole(t *testing.T) {
	snapshotFile := written(t, must(readText(listJSON, defaultLimits())))
	for _, text := range []string{listJSON, listYAML(podYAML, mapYAML), snapshotFile, gzipped(listJSON)} {
		for n := range len(strings.TrimSuffix(text, "\n")) {
			if snap, err := readText(text[:n], defaultLimits()); err == nil {
				t.Errorf("%q gives %v", text[:n], snap.Objects())
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	all := forms()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f.Add(all[name])
	}
	f.Add(string(must(os.ReadFile("testdata/version-1.yaml"))))
	small := limits{
		piece: 1 << 16, anchored: 1 << 9, expanded: 1 << 20, heldZip: 1 << 16, aliased: 1 << 20, layers: 4, files: 100, pieces: 1000,
	}
	f.Fuzz(func(t *testing.T, text string) {
		snap, err := readText(text, small)
		if err != nil {
			if !strings.Contains(err.Error(), "standard input") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for _, obj := range snap.Objects() {
			if snap.Get(obj.UID) != obj || snap.Find(obj.Type.GroupKind(), obj.Namespace, obj.Name) == nil {
				t.Errorf("%s cannot be looked up", obj)
			}
			snap.Owners(obj)
			obj.Unstructured()
		}
		var saved bytes.Buffer
		if WriteJSON(&saved, snap, AllValues) != nil {
			return // A year past 9999, for one, cannot be written.
		}
		again, err := readText(saved.String(), defaultLimits())
		if err != nil || len(again.Objects()) != len(snap.Objects()) {
			t.Errorf("%v does not survive being saved as %s: %v", snap.Objects(), &saved, err)
		}
	})
}
