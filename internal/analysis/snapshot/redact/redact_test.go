package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/kube/catalog"
)

var record = flag.Bool("record", false, "rewrite testdata/kept.txt")

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func save(text string, values dump.Values) string {
	snap := must(dump.Read([]string{"-"}, dump.Options{Stdin: strings.NewReader(text), Keep: snapshot.Keep{Applied: true, Secrets: true}}))
	var out strings.Builder
	must(0, dump.WriteJSON(&out, snap, values))
	return out.String()
}

var canary = regexp.MustCompile(`CANARY-([\w.$]+)`)

func canariesIn(text string) []string {
	found := map[string]bool{}
	for _, match := range canary.FindAllStringSubmatch(text, -1) {
		found[match[1]] = true
	}
	return slices.Sorted(maps.Keys(found))
}

const plantedBytes = "CANARY-bytes"

// plant fills every string in a value with a canary that names its Go type and field.
func plant(v reflect.Value, id string, within []reflect.Type) {
	switch typ := v.Type(); {
	case slices.Contains(within, typ), typ == reflect.TypeFor[metav1.FieldsV1]():
	case typ == reflect.TypeFor[runtime.RawExtension]():
		v.Set(reflect.ValueOf(runtime.RawExtension{Raw: []byte(`{"anything":"CANARY-` + id + `"}`)}))
	case typ == reflect.TypeFor[[]byte]():
		v.SetBytes([]byte(plantedBytes))
	case typ.Kind() == reflect.String:
		v.SetString("CANARY-" + id)
	case typ.Kind() == reflect.Pointer:
		if typ.Elem() != reflect.TypeFor[metav1.FieldsV1]() && !slices.Contains(within, typ.Elem()) {
			v.Set(reflect.New(typ.Elem()))
			plant(v.Elem(), id, within)
		}
	case typ.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(typ, 1, 1))
		plant(v.Index(0), id, within)
	case typ.Kind() == reflect.Map:
		value := reflect.New(typ.Elem()).Elem()
		plant(value, id, within)
		v.Set(reflect.MakeMap(typ))
		v.SetMapIndex(reflect.ValueOf("key").Convert(typ.Key()), value)
	case typ.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && field.Tag.Get("json") != "-" {
				plant(value, typ.Name()+"."+name, append(within, typ))
			}
		}
	}
}

// testdata/kept.txt lists each string field that survives, so that a new one is a decision and not an accident.
func TestOnlyListedFieldsOfBuiltinKindsSurvive(t *testing.T) {
	var text strings.Builder
	for i, kind := range catalog.Builtin().Served() {
		obj := kind.New()
		plant(reflect.ValueOf(obj).Elem(), "", nil)
		obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
		obj.SetUID("")
		obj.SetName(fmt.Sprint("object-", i))
		text.Write(append(must(json.Marshal(obj)), '\n'))
	}
	redacted, whole := save(text.String(), dump.Redacted), save(text.String(), dump.AllValues)
	kept := canariesIn(redacted)
	if *record {
		must(0, os.WriteFile("testdata/kept.txt", []byte(strings.Join(kept, "\n")+"\n"), 0o644))
	}
	if diff := cmp.Diff(strings.Fields(string(must(os.ReadFile("testdata/kept.txt")))), kept); diff != "" {
		t.Errorf("if none of these can hold a password, run go test -record (-recorded +kept):\n%s", diff)
	}
	for _, id := range strings.Fields(`EnvVar.value Container.args Container.command ExecAction.command HTTPHeader.value HTTPGetAction.path
		ConfigMap.data Secret.stringData ObjectMeta.annotations CSIVolumeSource.volumeAttributes StorageClass.parameters
		PersistentVolumeSpec.mountOptions GitRepoVolumeSource.repository WebhookClientConfig.url Event.message Event.note
		ContainerStateTerminated.message ControllerRevision.data JSONSchemaProps.description`) {
		if slices.Contains(kept, id) || !strings.Contains(whole, "CANARY-"+id) {
			t.Errorf("%s is in the default snapshot, or not in the whole one", id)
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(plantedBytes))
	if strings.Contains(redacted, encoded) || !strings.Contains(whole, encoded) {
		t.Error("bytes are in the default snapshot, or not in the whole one")
	}
}

func TestValuesAreLeftOut(t *testing.T) {
	text := string(must(os.ReadFile("testdata/canaries.yaml")))
	redacted := save(text, dump.Redacted)
	if kept := canariesIn(redacted); len(kept) > 0 || strings.Contains(redacted, "424242") {
		t.Errorf("%v or the number survive:\n%s", kept, redacted)
	}
	if diff := cmp.Diff(canariesIn(text), canariesIn(save(text, dump.AllValues))); diff != "" {
		t.Errorf("with all values (-dump +snapshot):\n%s", diff)
	}
	unnumbered := regexp.MustCompile(`-\d+]`).ReplaceAllString(redacted, "]")
	for _, needed := range []string{
		`"command":["orders-operator","redacted-1"]`,
		`"passwordSecretRef":{"name":"login","namespace":"vault"}`,
		`"deletionProtection":true`, `"tier":"gold"`, `"example.com/protect":"always"`, `"data":{"limit":"5","token":"redacted"}`,
		`"data":{"password":""}`, `"region":"north"`,
		`"image":"example.com:5000/app:1@sha256:0123456789abcdef0123456789abcdef"`,
		`"url":"https://hooks.example.com:8443/redacted-1"`,
		`"server":"https://kubernetes.default.svc"`,
		`server APIs: a.example.com/v1: [redacted]\", b.example.com/v1beta1: stale GroupVersion discovery: b.example.com/v1beta1"`,
		`"Readiness probe failed: [redacted]"`,
		`"conversion webhook for example.com/v1, Kind=Database failed: [redacted]`,
	} {
		if !strings.Contains(unnumbered, needed) {
			t.Errorf("%s is missing", needed)
		}
	}
	if diff := cmp.Diff(redacted, save(redacted, dump.Redacted)); diff != "" {
		t.Errorf("(-once +twice):\n%s", diff)
	}
}
