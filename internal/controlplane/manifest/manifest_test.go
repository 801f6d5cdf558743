package manifest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"kinship.dev/kinship/internal/controlplane/manifest"
	"kinship.dev/kinship/internal/controlplane/manifest/builtin"
)

const (
	kustomization = "kustomization.yaml"
	configMap     = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"
)

// files maps names to content.
type files map[string]string

func (f files) read(t *testing.T) ([]*manifest.Object, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return manifest.Read(dir, builtin.Kustomize)
}

// wantObjects compares the objects, as JSON.
func (f files) wantObjects(t *testing.T, want ...string) {
	t.Helper()
	objects, err := f.read(t)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, obj := range objects {
		text, err := obj.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, strings.TrimSpace(string(text)))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
}

func (f files) wantError(t *testing.T, want string) {
	t.Helper()
	if _, err := f.read(t); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got the error %v, want %q", f, err, want)
	}
}

func TestListsAndJSONStreams(t *testing.T) {
	const a = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`
	files{"a.json": a + "\n" + a}.wantObjects(t, a, a)
	files{"a.yaml": "apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: a}\n"}.wantObjects(t, a)
	files{"a.yaml": "apiVersion: v1\nkind: List\nitems:\n---\n" + a}.wantObjects(t, a)
}

func TestOverridingAMergeKeyIsNotADuplicate(t *testing.T) {
	files{"a.yaml": configMap + "  labels: &labels {a: b, c: d}\ndata: {<<: *labels, c: e}\n"}.wantObjects(t,
		`{"apiVersion":"v1","data":{"a":"b","c":"e"},"kind":"ConfigMap","metadata":{"labels":{"a":"b","c":"d"},"name":"settings"}}`)
}

func TestDuplicateFieldsAreRefused(t *testing.T) {
	const twice = configMap + "  name: again\n"
	files{"a.json": `{"apiVersion": "v1", "kind": "Secret", "type": "\ud83d\ude42", "type": "b"}`}.wantError(t, `duplicate field "type"`)
	files{kustomization: "resources: [a.yaml]", "a.yaml": twice}.wantError(t, `a.yaml:5: duplicate field "name"`)
	files{kustomization: "resources: [a.yaml]\npatches: [{path: b.yaml}]", "a.yaml": configMap, "b.yaml": twice}.
		wantError(t, `b.yaml:5: duplicate field "name"`)
	files{kustomization: "namespace: a\nnamespace: b"}.wantError(t, `kustomization.yaml:2: duplicate field "namespace"`)
}

func TestDocumentsAreNotSilentlyDropped(t *testing.T) {
	text := strings.ReplaceAll(configMap+"---\n"+configMap, "\n", "\r")
	files{"a.yaml": text}.wantError(t, "a.yaml: kubectl would read only 1 of its 2 documents")
	files{kustomization: "resources: [a.yaml]", "a.yaml": text}.wantError(t, "a.yaml: kubectl would read only 1 of its 2 documents")
}

func TestAliasBombsAreRefused(t *testing.T) {
	deep := configMap + "x0: &x0 [a, a]\n"
	for i := range 60 {
		deep += fmt.Sprintf("x%d: &x%[1]d [*x%d, *x%[2]d]\n", i+1, i)
	}
	wide := configMap + "a: &a " + strings.Repeat("a", 10_000) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]\n"
	for bomb, want := range map[string]string{
		deep:                       "aliases expand to more than 8 MiB",
		wide:                       "aliases expand to more than 8 MiB",
		configMap + "a: &a [*a]\n": "contains an alias to itself",
	} {
		files{"a.yaml": bomb}.wantError(t, want)
		files{kustomization: bomb}.wantError(t, want)
		files{kustomization: "resources: [a.yaml]", "a.yaml": bomb}.wantError(t, want)
		files{kustomization: "patches: [{path: a.yaml}]", "a.yaml": bomb}.wantError(t, want)
		for _, inline := range []string{"patches: [{patch: %q}]", "patchesStrategicMerge: [%q]", "transformers: [%q]"} {
			files{kustomization: fmt.Sprintf(inline, bomb)}.wantError(t, want)
		}
	}
}

func TestKustomizationDecodesManifestsButNotGeneratorData(t *testing.T) {
	utf16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	files{
		kustomization: utf16("resources: [a.yaml]\r\ngeneratorOptions: {disableNameSuffixHash: true}\r\n" +
			"secretGenerator: [{name: raw, files: [data.yaml]}]\r\n"),
		"a.yaml":    utf16("apiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: shop}\r\n---\r\n" + configMap),
		"data.yaml": utf16("["),
	}.wantObjects(t,
		`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}`,
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings"}}`,
		`{"apiVersion":"v1","data":{"data.yaml":"//5bAA=="},"kind":"Secret","metadata":{"name":"raw"},"type":"Opaque"}`)
}

const builtinPatch = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\n"

func TestBuiltinPluginsRun(t *testing.T) {
	files{
		kustomization:              "resources: [a.yaml]\ntransformers: [plugins]",
		"a.yaml":                   configMap,
		"patch.yaml":               configMap + "data: {a: b}",
		"plugins/" + kustomization: "resources: [p.yaml]",
		"plugins/p.yaml":           builtinPatch + "path: patch.yaml",
	}.wantObjects(t, `{"apiVersion":"v1","data":{"a":"b"},"kind":"ConfigMap","metadata":{"name":"settings"}}`)
}

func TestRemoteReferencesAreRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		t.Errorf("kustomize requested %s", req.URL)
	}))
	defer server.Close()
	url := server.URL + "/org/repo"
	want := url + " is remote"

	for _, field := range []string{
		"resources: [%q]", "Resources: [%q]", "bases: [%q]", "components: [%q]", "crds: [%q]", "configurations: [%q]",
		"generators: [%q]", "transformers: [%q]", "validators: [%q]", "openapi: {path: %q}", "replacements: [{path: %q}]",
		"patches: [{path: %q}]", "patchesJson6902: [{path: %q}]", "patchesStrategicMerge: [%q]",
		"configMapGenerator: [{files: [%q]}]", "configMapGenerator: [{env: %q}]",
		"secretGenerator: [{envs: [%q]}]", `secretGenerator: [{files: ["key=%s"]}]`,
	} {
		text := fmt.Sprintf(field, url)
		files{kustomization: text}.wantError(t, want)
		files{kustomization: "resources: [base]", "base/" + kustomization: text}.wantError(t, want)
	}
	for _, field := range []string{"path: %q", "paths: [%q]", "targetFilePath: %q", "replacements: [{path: %q}]", "files: [%q]"} {
		config := builtinPatch + fmt.Sprintf(field, url)
		files{kustomization: fmt.Sprintf("transformers: [%q]", config)}.wantError(t, want)
		files{kustomization: "transformers: [p.yaml]", "p.yaml": config}.wantError(t, want)
		files{kustomization: "transformers: [p]", "p/" + kustomization: "resources: [p.yaml]", "p/p.yaml": config}.wantError(t, want)
	}
	for _, repo := range []string{"git::" + url, "file://" + t.TempDir()} {
		files{kustomization: fmt.Sprintf("resources: [%q]", repo)}.wantError(t, repo+" is remote")
	}
}

func TestProgramsAreNotRun(t *testing.T) {
	const function = `
apiVersion: example.com/v1
kind: Stamper
metadata:
  name: stamp
  annotations: {config.kubernetes.io/function: "exec: {path: ./stamp}"}
`
	files{kustomization: "generators: [f.yaml]", "f.yaml": function}.wantError(t, "f.yaml: Stamper stamp is an external plugin")
	files{kustomization: "helmCharts: [{name: chart}]"}.wantError(t, "kustomization.yaml:1: helmCharts is not supported")
	files{kustomization: "transformers: [p]", "p/" + kustomization: "namePrefix: a-"}.wantError(t, "may only list resources")
}
