package protodelta_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"kinship.dev/kinship/internal/base/protodelta"
	"kinship.dev/kinship/internal/kube/catalog"
)

type message interface {
	runtime.Object
	protodelta.Message
	Marshal() ([]byte, error)
}

func encode(t *testing.T, m message) []byte {
	data, err := m.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t *testing.T, like message, data []byte) message {
	m := reflect.New(reflect.TypeOf(like).Elem()).Interface().(message)
	if err := m.Unmarshal(data); err != nil {
		t.Fatal(err)
	}
	return m
}

// patch checks the result against a full decode, and that the original stays as it was.
func patch(t *testing.T, like message, before, after []byte) (original, patched message) {
	t.Helper()
	original, patched = decode(t, like, before), decode(t, like, nil)
	reflect.ValueOf(patched).Elem().Set(reflect.ValueOf(original).Elem())
	if err := protodelta.Patch(patched, before, after); err != nil {
		t.Fatal(err)
	}
	if want := decode(t, like, after); !reflect.DeepEqual(want, patched) {
		t.Fatalf("%T (-want +got):\n%s", like, cmp.Diff(want, patched))
	}
	if !reflect.DeepEqual(decode(t, like, before), original) {
		t.Fatalf("the original %T has changed", like)
	}
	return original, patched
}

// mix copies some parts of from into to, at any depth.
func mix(random *rand.Rand, to, from reflect.Value) {
	switch {
	case !to.CanSet():
	case random.IntN(6) == 0:
		to.Set(from)
	case to.Kind() == reflect.Struct:
		for i := range to.NumField() {
			mix(random, to.Field(i), from.Field(i))
		}
	case to.Kind() == reflect.Pointer && !to.IsNil() && !from.IsNil():
		mix(random, to.Elem(), from.Elem())
	case to.Kind() == reflect.Slice:
		for i := range min(to.Len(), from.Len()) {
			mix(random, to.Index(i), from.Index(i))
		}
	}
}

func TestPatchGivesWhatUnmarshalDoesForEveryKind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filler := randfill.NewWithSeed(1).NilChance(0.2).NumElements(1, 2).MaxDepth(12).
		Funcs(func(raw *runtime.RawExtension, c randfill.Continue) { raw.Raw = []byte(c.String(4)) })
	for _, kind := range catalog.EveryVersion() {
		for range 10 {
			obj, other := kind.New().(message), kind.New().(message)
			filler.Fill(obj)
			filler.Fill(other)
			before := encode(t, obj)
			mix(random, reflect.ValueOf(obj).Elem(), reflect.ValueOf(other).Elem())
			patch(t, obj, before, encode(t, obj))
			patch(t, obj, before, encode(t, other))
			patch(t, obj, nil, before)
			patch(t, obj, before, nil)
		}
	}
}

func TestEqualPartsAreShared(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "web:1", Env: []corev1.EnvVar{{Name: "A"}}}}}}
	before := encode(t, pod)
	pod.Spec.Containers[0].Image = "web:2"
	original, patched := patch(t, pod, before, encode(t, pod))
	if &original.(*corev1.Pod).Spec.Containers[0].Env[0] != &patched.(*corev1.Pod).Spec.Containers[0].Env[0] {
		t.Error("the variables were decoded again")
	}
}

func TestAnUnusualEncodingIsDecodedInFull(t *testing.T) {
	a := encode(t, &corev1.ConfigMap{Data: map[string]string{"a": "1"}, Immutable: new(true)})
	b := encode(t, &corev1.ConfigMap{Data: map[string]string{"b": "2"}})
	unknownField := []byte{0xf8, 0x07, 1}
	for _, unusual := range [][]byte{slices.Concat(a, b), slices.Concat(b, unknownField)} {
		patch(t, &corev1.ConfigMap{}, a, unusual)
		patch(t, &corev1.ConfigMap{}, unusual, a)
	}
	if err := protodelta.Patch(&corev1.ConfigMap{}, nil, a[:len(a)-1]); err == nil {
		t.Error("a truncated message was decoded")
	}
}
