package kinshiptest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/kinshiptest"
)

// folder writes files, given as a name and its text in turn, and returns where.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(files[i+1]), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return dir
}

const configMapHead = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = configMapHead + "immutable: yes\ndata:\n  80: é/🙂\n  day: 2030-01-02\n  text: |\n    one\n    two\n"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	for name, text := range map[string]string{
		"clean.yaml": clean, "crlf.yml": strings.ReplaceAll(clean, "\n", "\r\n"), "bom.YAML": "\uFEFF" + clean, "utf16.yaml": utf16,
		"empty-documents.yaml": "---\n# None.\n---\n" + clean + "---\n\n---\n",
		"list.json": "{\n\t\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [" +
			`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "immutable": true, "data": {"80": "\u00e9\/\ud83d\ude42", "day": "2030-01-02", "text": "one\ntwo\n"}}]}`,
	} {
		f := start(t, kinshiptest.WithManifests(folder(t, name, text, "README.md", "Not: [a manifest", "._"+name, "\x00")))
		got := must(f.CoreV1().ConfigMaps("default").Get(ctx, "settings", metav1.GetOptions{}))
		if diff := cmp.Diff(map[string]string{"80": "é/🙂", "day": "2030-01-02", "text": "one\ntwo\n"}, got.Data); diff != "" || !*got.Immutable {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestManifestsComeInAnyOrder(t *testing.T) {
	dir := folder(t, "all.yaml", `
{apiVersion: v1, kind: Secret, metadata: {name: before-the-webhook, namespace: shop}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: before-its-definition}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: default}}}
`)
	f := start(t, kinshiptest.WithManifests("testdata/config/webhook", dir), kinshiptest.WithManifests("testdata/config/crd/bases/widgets.yaml"))
	if got := must(f.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: "team"})).Items; len(got) != 2 {
		t.Errorf("the labelled namespaces are %v", got)
	}
}

func TestIgnoredKustomizationFieldsAreLogged(t *testing.T) {
	dir := folder(t, "a.yaml", configMapHead, "unlisted.yaml", "[", "patch.yaml", configMapHead,
		"kustomization.yaml", "resources: [a.yaml]\nnamePrefix: x-\nimages:\npatches:\n- path: patch.yaml\n")
	fake := runFake(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(dir)) })
	printed := fake.printed.String()
	if fake.failed || strings.Count(printed, "\n") != 2 ||
		!strings.Contains(printed, "kustomization.yaml:2: namePrefix is ignored") || !strings.Contains(printed, "kustomization.yaml:5: this patch is ignored") {
		t.Errorf("want a pass with two warnings:\n%s", printed)
	}
}

func TestBadManifestsNameTheirFileAndLine(t *testing.T) {
	const first = configMapHead + "---\n" // Five lines.
	definition := string(must(os.ReadFile("testdata/config/crd/bases/widgets.yaml")))
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - {name: a, image: a}\n  - image: b\n"
	for _, c := range []struct{ text, want string }{
		{first + "kind: Secret\n\tbad: tab\n", "a.yaml:7: malformed YAML"},
		{first + "kind: Secret\ndata:\n  a: b\n c: d\n", "a.yaml:9: malformed YAML"},
		{first + "kind: Secret\ndata: {a: b\ntype: c\nimmutable: true\n", "a.yaml:7: malformed YAML"},
		{first + "kind: Secret\ntype: caf\xe9 noir\nimmutable: true\n", "a.yaml:7: malformed YAML: invalid trailing UTF-8"},
		{first + "kind: Secret\ndata: a: b\n", "a.yaml:7: malformed YAML"},
		{first + configMapHead + "  name: again\n", `a.yaml:10: malformed YAML: mapping key "name" already defined`},
		{first + "words\n", "a.yaml:6: this is not a Kubernetes object"},
		{first + "kind: Secret\n", "a.yaml:6: this is not a Kubernetes object: it needs apiVersion and kind"},
		{first + "apiVersion: example.com/v1\nkind: Gadget\n", "a.yaml:6: Gadget: the cluster has no such kind in example.com/v1"},
		{first + configMapHead + "  lables: {a: b}\n", `a.yaml:10: ConfigMap settings: `},
		{first + configMapHead + "data:\n  a: 1\n", "a.yaml:10: ConfigMap settings: "},
		{first + pod + "    name: B_\n", `a.yaml:13: Pod p: Pod "p" is invalid: spec.containers[1].name`},
		{first + pod, "a.yaml:12: Pod p: "},
		{strings.Replace(definition, "type: object", "type: thing", 1), "a.yaml:15: CustomResourceDefinition widgets.example.com: "},
		{strings.Replace(definition, "Namespaced", "Everywhere", 1), "a.yaml:9: CustomResourceDefinition widgets.example.com: "},
		{"# Nothing.\n", "holds no manifests"},
	} {
		dir := folder(t, "a.yaml", c.text)
		wantFailure(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(dir)) }, c.want)
	}
}

func TestBadFoldersAreNamed(t *testing.T) {
	for want, dir := range map[string]string{
		"config/nope does not exist, seen from /": "config/nope",
		"holds no manifests\n":                    folder(t),
		"such as bases, are not read":             folder(t, "bases/a.yaml", configMapHead),
		"kustomization.yaml:2":                    folder(t, "kustomization.yaml", "resources:\n- absent.yaml\n"),
		"kustomization.yaml includes itself":      folder(t, "kustomization.yaml", "resources: [.]\n"),
	} {
		wantFailure(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(dir)) }, want)
	}
}
