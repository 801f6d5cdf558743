package kinshiptest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/kinshiptest"
)

// folder writes files, given as pairs of name and content, to a temporary folder and returns its path.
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
		"clean.yaml":           clean,
		"crlf.yml":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom.YAML":             "\uFEFF" + clean,
		"utf16.yaml":           utf16,
		"empty-documents.yaml": "---\n# None.\n---\n" + clean + "---\n\n---\n",
		"list.json": "{\n\t\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [" +
			`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "immutable": true, ` +
			`"data": {"80": "\u00e9\/\ud83d\ude42", "day": "2030-01-02", "text": "one\ntwo\n"}}]}`,
	} {
		f := start(t, kinshiptest.WithManifests(folder(t, name, text, "README.md", "Not: [a manifest", "._"+name, "\x00")))
		got := must(f.CoreV1().ConfigMaps("default").Get(ctx, "settings", metav1.GetOptions{}))
		want := map[string]string{"80": "é/🙂", "day": "2030-01-02", "text": "one\ntwo\n"}
		if diff := cmp.Diff(want, got.Data); diff != "" || !*got.Immutable {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestManifestsComeInAnyOrder(t *testing.T) {
	dir := folder(t, "all.yaml", `
{apiVersion: v1, kind: Secret, metadata: {name: before-the-webhook, namespace: shop}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: before-its-crd}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: default}}}
`)
	f := start(t,
		kinshiptest.WithManifests("testdata/config/webhook", dir),
		kinshiptest.WithManifests("testdata/config/crd/bases/widgets.yaml"))
	if got := must(f.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: "team"})).Items; len(got) != 2 {
		t.Errorf("the labelled namespaces are %v", got)
	}
}

func TestOverlayGivesTheOperatorItsRights(t *testing.T) {
	f := start(t, kinshiptest.WithManifests("testdata/config/default"))
	core := kubernetes.NewForConfigOrDie(f.ServiceAccountConfig(t, "widgets-system", "widgets-controller-manager")).CoreV1()
	if _, err := core.ConfigMaps("widgets-system").List(ctx, metav1.ListOptions{}); err != nil {
		t.Errorf("the base's rule: %v", err)
	}
	if _, err := core.Pods("widgets-system").List(ctx, metav1.ListOptions{}); err != nil {
		t.Errorf("the patch's rule: %v", err)
	}
	if _, err := core.ConfigMaps("default").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("in another namespace: got %v, want Forbidden", err)
	}
	f.serveWebhooks(t, "overlay")
	f.wantWebhooksOf(t, "overlay")
}

func TestRejectedKustomizeOutputNamesItsSource(t *testing.T) {
	dir := folder(t,
		"base/kustomization.yaml", "resources: [a.yaml]\n",
		"base/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: settings}\n---\n"+configMapHead+"  lables: {a: b}\n",
		"overlay/kustomization.yaml", "resources: [../base]\nnamePrefix: x-\n")
	wantFailure(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(filepath.Join(dir, "overlay"))) },
		"base/a.yaml:9: ConfigMap x-settings: ", `unknown field "metadata.lables"`)
}

func TestBadManifestsNameTheirFileAndLine(t *testing.T) {
	const first = configMapHead + "---\n" // Five lines.
	crd := string(must(os.ReadFile("testdata/config/crd/bases/widgets.yaml")))
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - {name: a, image: a}\n  - image: b\n"
	for _, c := range []struct{ text, want string }{
		{first + "kind: Secret\n\tbad: tab\n", "a.yaml:7: malformed YAML"},
		// For these two, kubectl's parser names the line before the one at which it stopped.
		{first + "kind: Secret\ndata:\n  a: b\n c: d\n", "a.yaml:8: malformed YAML"},
		{first + "kind: Secret\ndata: {a: b\ntype: c\nimmutable: true\n", "a.yaml:7: malformed YAML"},
		{first + "kind: Secret\ntype: caf\xe9 noir\nimmutable: true\n", "a.yaml: malformed YAML: invalid trailing UTF-8"},
		{first + "kind: Secret\ndata: a: b\n", "a.yaml:7: malformed YAML"},
		{first + configMapHead + "  name: again\n", `a.yaml:10: duplicate field "name"`},
		{first + "words\n", "a.yaml:6: not a Kubernetes object"},
		{first + "kind: Secret\n", "a.yaml:6: not a Kubernetes object: apiVersion and kind are required"},
		{first + "apiVersion: example.com/v1\nkind: Gadget\n", "a.yaml:6: Gadget: the cluster has no such kind in example.com/v1"},
		{first + configMapHead + "  lables: {a: b}\n", `a.yaml:10: ConfigMap settings: `},
		{first + configMapHead + "data:\n  a: 1\n", "a.yaml:10: ConfigMap settings: "},
		{first + pod + "    name: B_\n", `a.yaml:13: Pod p: Pod "p" is invalid: spec.containers[1].name`},
		{first + pod, "a.yaml:12: Pod p: "},
		{strings.Replace(crd, "type: object", "type: thing", 1), "a.yaml:15: CustomResourceDefinition widgets.example.com: "},
		{strings.Replace(crd, "Namespaced", "Everywhere", 1), "a.yaml:9: CustomResourceDefinition widgets.example.com: "},
		{"# Nothing.\n", "contains no manifests"},
	} {
		dir := folder(t, "a.yaml", c.text)
		wantFailure(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(dir)) }, c.want)
	}
}

func TestBadFoldersAreNamed(t *testing.T) {
	for want, dir := range map[string]string{
		"config/nope does not exist in the working directory /": "config/nope",
		"contains no manifests\n":                               folder(t),
		"such as bases, are not read":                           folder(t, "bases/a.yaml", configMapHead),
		"kustomization.yaml:2":                                  folder(t, "kustomization.yaml", "resources:\n- absent.yaml\n"),
		"cycle detected":                                        folder(t, "kustomization.yaml", "resources: [.]\n"),
	} {
		wantFailure(t, func(t testing.TB) { start(t, kinshiptest.WithManifests(dir)) }, want)
	}
}
