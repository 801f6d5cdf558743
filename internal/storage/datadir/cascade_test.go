package datadir

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// deletions returns the next count events after a resourceVersion, each of which must be a deletion with a later one.
func (c cluster) deletions(t *testing.T, after string, count int) (names, versions []string) {
	w := must(c.CoreV1().ConfigMaps("default").Watch(t.Context(), metav1.ListOptions{ResourceVersion: after}))
	defer w.Stop()
	for range count {
		event := <-w.ResultChan()
		obj, ok := event.Object.(*corev1.ConfigMap)
		if !ok || event.Type != "DELETED" || must(strconv.Atoi(obj.ResourceVersion)) <= must(strconv.Atoi(after)) {
			t.Fatalf("after %s came %v", after, event)
		}
		after = obj.ResourceVersion
		names, versions = append(names, obj.Name), append(versions, after)
	}
	return names, versions
}

func TestRemovalsShareTransactionsAndAWatchResumesAfterAnyOfThem(t *testing.T) {
	const count = 400
	path := t.TempDir()
	d := mustOpen(t, path)
	c := startCluster(t, d.Location())
	configMaps := c.CoreV1().ConfigMaps("default")
	owner := must(configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{}))
	last := owner
	for i := range count - 1 {
		last = must(configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: strconv.Itoa(i), OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: owner.UID}},
		}}, metav1.CreateOptions{}))
	}
	before := d.member.server.KV().Rev()
	check(t, configMaps.Delete(t.Context(), "owner", metav1.DeleteOptions{}))
	check(t, c.Settle(t.Context()))
	if transactions := d.member.server.KV().Rev() - before; transactions >= count {
		t.Errorf("%d removals took %d transactions", count, transactions)
	}
	names, versions := c.deletions(t, last.ResourceVersion, count)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(names)))); distinct != count {
		t.Errorf("%d objects were deleted, want %d", distinct, count)
	}
	expectResumes := func() {
		for at := 0; at < count-1; at += 37 {
			if got, _ := c.deletions(t, versions[at], count-1-at); !slices.Equal(got, names[at+1:]) {
				t.Errorf("after %s came %v", names[at], got)
			}
		}
	}
	expectResumes()
	check(t, errors.Join(c.Stop(), d.Close()))

	d = mustOpen(t, path)
	c = startCluster(t, d.Location())
	expectResumes()
	check(t, errors.Join(c.Stop(), d.Close()))
}
