package remote

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

func TestAnEditKeepsTheFieldsThatOurTypesLack(t *testing.T) {
	sent := []byte(`{"apiVersion":"v1","kind":"Pod","novel":1,
		"metadata":{"name":"p","finalizers":["a"],"novel":2,"ownerReferences":[
			{"apiVersion":"v1","kind":"K","name":"x","uid":"1"},{"apiVersion":"v1","kind":"K","name":"y","uid":"2","novel":3}]},
		"spec":{"novel":4,"containers":[{"name":"c","image":"old","novel":5}]}}`)
	live, err := decode(catalog.For[*corev1.Pod](), true, sent)
	if err != nil {
		t.Fatal(err)
	}
	pod := live.(*corev1.Pod).DeepCopy()
	pod.Finalizers, pod.OwnerReferences, pod.Spec.Containers[0].Image = nil, pod.OwnerReferences[1:], "new"
	body, err := rewrite(sent, live, pod)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(body)
	want := `{"apiVersion":"v1","kind":"Pod",` +
		`"metadata":{"name":"p","novel":2,"ownerReferences":[{"apiVersion":"v1","kind":"K","name":"y","novel":3,"uid":"2"}]},"novel":1,` +
		`"spec":{"containers":[{"image":"new","name":"c","novel":5,"resources":{}}],"novel":4},"status":{}}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}
