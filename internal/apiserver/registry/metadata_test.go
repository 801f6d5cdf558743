package registry

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"kinship.dev/kinship/internal/kube/catalog"
)

func TestDecodeStoredGivesAllButManagedFields(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 2).MaxDepth(6).
		Funcs(func(raw *runtime.RawExtension, _ randfill.Continue) { raw.Raw = []byte("{}") })
	for _, kind := range catalog.Builtin().Served() {
		if !kind.Allows("watch") {
			continue
		}
		written, want := kind.New(), kind.New()
		filler.Fill(written)
		stored, err := written.(protoMessage).Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if err := want.(protoMessage).Unmarshal(stored); err != nil {
			t.Fatal(err)
		}
		want.SetManagedFields(nil)
		metadata := &metav1.PartialObjectMetadata{ObjectMeta: *want.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)}
		for whole, want := range map[bool]catalog.Object{true: want, false: metadata} {
			got, err := decodeStored(kind, stored, whole)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, whole %t: error %v, object (-want +got):\n%s", kind, whole, err, diff)
			}
		}
	}
}

func TestAFieldFromALaterReleaseIsSkipped(t *testing.T) {
	want := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{NodeName: "a"}}
	stored, err := want.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	d := &decoder{kind: podKind}
	d.whole.Store(true)
	got, err := d.decode(protowire.AppendString(protowire.AppendTag(stored, 99, protowire.BytesType), "new"), nil)
	if diff := cmp.Diff(runtime.Object(want), got); err != nil || diff != "" {
		t.Errorf("error %v, object (-want +got):\n%s", err, diff)
	}
}
