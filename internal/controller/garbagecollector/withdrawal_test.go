package garbagecollector_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/crdcleanup"
	"kinship.dev/kinship/internal/controller/garbagecollector"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/memory"
)

// failing answers each delete of a ConfigMap with an error.
type failing struct {
	client.Cluster
	client.Client
	err error
}

func (f failing) As(identity client.Identity) client.Client {
	f.Client = f.Cluster.As(identity)
	return f
}

func (f failing) Delete(ctx context.Context, target client.Ref, options metav1.DeleteOptions) error {
	if target.Kind == catalog.For[*corev1.ConfigMap]() {
		return f.err
	}
	return f.Client.Delete(ctx, target, options)
}

func TestDefinitionOutlastsItsInstancesDependents(t *testing.T) {
	for name, test := range map[string]struct {
		answer error
		stays  bool
	}{
		"the store does not answer": {apierrors.NewTimeoutError("etcd is silent", 0), true},
		"admission refuses":         {apierrors.NewForbidden(schema.GroupResource{}, "dependent", nil), false},
	} {
		t.Run(name, func(t *testing.T) {
			now, log := clocktesting.NewFakeClock(time.Now()), slog.New(slog.DiscardHandler)
			db := memory.New(memory.Options{Clock: now})
			defer db.Close()
			cluster, err := registry.New(t.Context(), registry.Config{DB: db, Clock: now, Log: log})
			if err != nil {
				t.Fatal(err)
			}
			ctx, admin := t.Context(), cluster.As(client.APIServer())
			clustertest.Must(client.Create(ctx, admin, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "here"}}))
			definition := clustertest.Must(client.Create(ctx, admin, &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: metav1.ObjectMeta{Name: "pets.example.com"},
				Spec: apiextensionsv1.CustomResourceDefinitionSpec{
					Group: "example.com", Scope: apiextensionsv1.ClusterScoped,
					Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Pet", Plural: "pets"},
					Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
						Name: "v1", Served: true, Storage: true,
						Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
					}},
				},
			}))
			pets := admin.Kinds().Preferred(schema.ParseGroupResource(definition.Name))
			pet := clustertest.Must(admin.Create(ctx, pets, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "example.com/v1", "kind": "Pet", "metadata": map[string]any{"name": "rex"},
			}}))
			clustertest.Must(client.Create(ctx, admin, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: "here", Name: "dependent", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pet, pets.GVK())},
			}}))
			target := client.RefTo(catalog.For[*apiextensionsv1.CustomResourceDefinition](), definition)
			if err := admin.Delete(ctx, target, metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}

			rt := reconcile.New(failing{Cluster: cluster, err: test.answer}, release.Release{}, now, log)
			crdcleanup.Register(rt, garbagecollector.Register(rt))
			life, end := context.WithCancel(ctx)
			var running sync.WaitGroup
			running.Go(func() { rt.Run(life) })
			defer running.Wait()
			defer end()
			if err := rt.Settle(ctx); err != nil {
				t.Fatal(err)
			}
			if _, err := admin.Get(ctx, target.Kind, "", target.Name); (err == nil) != test.stays {
				t.Errorf("reading the definition gives %v", err)
			}
		})
	}
}
