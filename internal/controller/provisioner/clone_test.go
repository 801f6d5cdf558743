package provisioner_test

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/memory"
)

func TestCloneStaysPendingWhereVolumesHoldData(t *testing.T) {
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	db := memory.New(memory.Options{Clock: clock.RealClock{}})
	t.Cleanup(db.Close)
	reg := clustertest.Must(registry.New(ctx, registry.Config{DB: db, Clock: clock.RealClock{}, Log: log}))
	rt := reconcile.New(reg, release.Release{}, clock.RealClock{}, log)
	selection := clustertest.Must(controller.Select([]string{"provisioner", "persistentvolume-binder"}))
	selection.RegisterChosen(rt, controller.Config{EmptyVolume: func(string) error { return nil }})

	c := rt.Client(client.APIServer())
	clustertest.Must(client.Create(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns"}}))
	sources := map[string]*corev1.TypedLocalObjectReference{"data": nil, "copy": {Kind: "PersistentVolumeClaim", Name: "data"}}
	for name, source := range sources {
		clustertest.Must(client.Create(ctx, c, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: once, Resources: corev1.VolumeResourceRequirements{Requests: oneGi},
				StorageClassName: new(volumes.BuiltInClass), DataSource: source,
			},
		}))
	}
	var running sync.WaitGroup
	running.Go(func() { rt.Run(ctx) })
	t.Cleanup(running.Wait)
	if err := rt.Settle(ctx); err != nil {
		t.Fatal(err)
	}

	for name, want := range map[string]corev1.PersistentVolumeClaimPhase{"data": corev1.ClaimBound, "copy": corev1.ClaimPending} {
		if got := clustertest.Must(client.Get[*corev1.PersistentVolumeClaim](ctx, c, "ns", name)).Status.Phase; got != want {
			t.Errorf("PVC %s is %s, want %s", name, got, want)
		}
	}
	if pvs := clustertest.Must(client.List[*corev1.PersistentVolume](ctx, c, "")); len(pvs) != 1 {
		t.Errorf("there are %d PVs, want only the source's", len(pvs))
	}
	explains := func(e *corev1.Event) bool {
		return e.InvolvedObject.Name == "copy" && e.Type == corev1.EventTypeWarning && e.Reason == "ProvisioningFailed" &&
			strings.Contains(e.Message, "cloning a PVC is not supported")
	}
	if events := clustertest.Must(client.List[*corev1.Event](ctx, c, "ns")); !slices.ContainsFunc(events, explains) {
		t.Errorf("no ProvisioningFailed Event says that clones are not supported: %v", events)
	}
}
