package registry

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

func TestAnUnreadDeleteWritesWhatTheGenericStoreWould(t *testing.T) {
	spec := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "a", Image: "a"}}}
	bound := &corev1.Pod{Spec: spec}
	bound.Spec.NodeName = "node"
	objects := []catalog.Object{
		&corev1.ConfigMap{}, &corev1.Pod{Spec: spec}, bound, &batchv1.Job{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: spec}}},
	}
	requests := []metav1.DeleteOptions{{}, *metav1.NewDeleteOptions(0)}
	policies := []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	}
	for _, policy := range policies {
		requests = append(requests, metav1.DeleteOptions{PropagationPolicy: &policy})
	}
	for _, obj := range objects {
		for _, finalizers := range [][]string{nil, {"example.com/hold"}, {metav1.FinalizerOrphanDependents}} {
			for _, request := range requests {
				for _, guard := range []string{"none", "current", "stale"} {
					obj.SetFinalizers(finalizers)
					if got, want := deleteTwice(t, obj, request, guard, true), deleteTwice(t, obj, request, guard, false); got != want {
						t.Errorf("%T with %v, %v, version %s:\n%s\nwant\n%s", obj, finalizers, &request, guard, got, want)
					}
				}
			}
		}
	}
}

// deleteTwice returns the answer to each delete, and the metadata after each write.
func deleteTwice(t *testing.T, obj catalog.Object, request metav1.DeleteOptions, guard string, unread bool) string {
	clock := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	db := memory.New(memory.Options{Clock: clock})
	defer db.Close()
	r, err := New(t.Context(), Config{DB: db, Clock: clock, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	ctx, kind, direct := t.Context(), catalog.Of(obj), r.Unadmitted(client.APIServer())
	obj.SetNamespace("a")
	obj.SetName("a")
	for _, each := range []catalog.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, obj} {
		if _, err := direct.Create(ctx, catalog.Of(each), each); err != nil {
			t.Fatal(err)
		}
	}
	if !unread {
		r.builtin[kind]().main.unread = nil
	}
	var story strings.Builder
	db.Observe(func(commit memory.Commit) {
		obj, err := decodeStored(kind, commit.Record.Value(), false)
		meta := metadataOf(obj)
		fmt.Fprintln(&story, commit.Revision, commit.Deleted, meta.Finalizers, meta.DeletionTimestamp != nil, meta.Generation, err)
	})
	for range 2 {
		if guard != "none" {
			versions := map[string]string{"current": fmt.Sprint(db.Revision()), "stale": "1"}
			request.Preconditions = &metav1.Preconditions{ResourceVersion: new(versions[guard])}
		}
		err := direct.Delete(ctx, client.RefTo(kind, obj), *request.DeepCopy())
		fmt.Fprintln(&story, err == nil, apierrors.ReasonForError(err))
	}
	return story.String()
}

func TestACustomObjectsMetadataTellsOfAGeneratedName(t *testing.T) {
	var meta metav1.ObjectMeta
	err := decodeCustomMetadata([]byte(`{"metadata": {"name": "a-x", "generateName": "a-"}}`), &meta)
	if err != nil || meta.GenerateName != "a-" {
		t.Errorf("got %+v and %v", meta, err)
	}
}
