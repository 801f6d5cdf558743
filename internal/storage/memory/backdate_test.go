package memory

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/storage"
)

func TestBackdatedObjectsYieldToThoseThatExist(t *testing.T) {
	db, ctx := newDB(t, Options{}), t.Context()
	store, reserved := configMaps(db), db.Reserve(5)
	must(t, store.Create(ctx, keyOf("n", "taken"), configMap("n", "taken"), nil, 0))
	var objects []Backdated
	for _, name := range []string{"taken", "free"} {
		value, err := configMap("n", name).Marshal()
		must(t, err)
		objects = append(objects, Backdated{Prefix: "/configmaps", Key: keyOf("n", name), Value: value})
	}
	reserved.Fill(objects)

	var list corev1.ConfigMapList
	options := storage.ListOptions{Recursive: true, Predicate: storage.Everything}
	must(t, store.GetList(ctx, "/configmaps/n", options, &list))
	if len(list.Items) != 2 || list.Items[0].ResourceVersion != "3" || list.Items[1].ResourceVersion != "7" || list.ResourceVersion != "7" {
		t.Errorf("want free at revision 3, and taken and the list at 7, got %v", list)
	}
	options.ResourceVersion, options.ResourceVersionMatch = "2", "Exact"
	if err := store.GetList(ctx, "/configmaps/n", options, &list); !apierrors.IsResourceExpired(err) {
		t.Errorf("a list from within the reservation: %v", err)
	}
}
