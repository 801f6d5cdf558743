package registry_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func startAs(t *testing.T, version string) *clustertest.Cluster {
	return clustertest.Start(t, kinship.WithControllers(), kinship.WithKubernetesVersion(version))
}

func TestWhatARemovedNamespaceLeftBehindCanBeUpdatedSince137(t *testing.T) {
	for version, refused := range map[string]bool{"1.36": true, "1.37": false} {
		c := startAs(t, version)
		namespaces, maps := c.CoreV1().Namespaces(), c.CoreV1().ConfigMaps("gone")
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "gone"}}
		clustertest.Must(namespaces.Create(t.Context(), namespace, metav1.CreateOptions{}))
		clustertest.Must(maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "left"}}, metav1.CreateOptions{}))
		if err := namespaces.Delete(t.Context(), "gone", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		clustertest.Must(namespaces.Finalize(t.Context(), namespace, metav1.UpdateOptions{}))
		_, err := maps.Patch(t.Context(), "left", types.MergePatchType, []byte(`{"data":{"a":"b"}}`), metav1.PatchOptions{})
		if apierrors.IsNotFound(err) != refused || !refused && err != nil {
			t.Errorf("as %s: %v", version, err)
		}
	}
}

func TestManagedFieldsOfARemovedVersionSurviveAnUpdateSince137(t *testing.T) {
	for version, want := range map[string]int{"1.36": 0, "1.37": 1} {
		c := startAs(t, version)
		create(t, define(t, c, "widgets"), parse("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, size: 1}"))
		dropV1 := []byte(`[{"op":"remove","path":"/spec/versions/0"}]`)
		clustertest.Must(c.Dynamic.Resource(crds).Patch(t.Context(), "widgets.example.com", types.JSONPatchType, dropV1, metav1.PatchOptions{}))
		widgets := c.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v2", Resource: "widgets"}).Namespace("default")
		patched := clustertest.Must(widgets.Patch(t.Context(), "a", types.MergePatchType, []byte(`{"size":2}`), metav1.PatchOptions{}))
		if entries := patched.GetManagedFields(); len(entries) != want {
			t.Errorf("as %s: managedFields are %v", version, entries)
		}
	}
}

// No controller of Kubernetes sets the field, but a client may.
func TestACRDKeepsAnObservedGenerationSince136(t *testing.T) {
	for version, want := range map[string]bool{"1.35": false, "1.36": true} {
		c := startAs(t, version)
		define(t, c, "widgets")
		patch := []byte(`{"status":{"observedGeneration":1}}`)
		crd := clustertest.Must(c.Dynamic.Resource(crds).
			Patch(t.Context(), "widgets.example.com", types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
		if _, kept := crd.Object["status"].(map[string]any)["observedGeneration"]; kept != want {
			t.Errorf("as %s: the status is %v", version, crd.Object["status"])
		}
	}
}

func TestOnlyTheEffectiveDefaultClassIsMarkedSince137(t *testing.T) {
	classes := schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}
	for version, want := range map[string]bool{"1.36": true, "1.37": false} {
		c := startAs(t, version)
		for _, name := range []string{"older", "younger"} {
			c.Advance(time.Minute)
			create(t, c.Dynamic.Resource(classes), parse(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
				metadata: {name: %s, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`, name))
		}
		table := string(clustertest.Must(c.StorageV1().RESTClient().Get().Resource(classes.Resource).
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(t.Context())))
		if !strings.Contains(table, "younger (default)") || strings.Contains(table, "older (default)") != want {
			t.Errorf("as %s: %s", version, table)
		}
	}
}

func TestErrorsAreWordedAsTheReleaseDoes(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Cluster, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
			x-kubernetes-validations: [{rule: "size(self.parts) > 1", fieldPath: .parts, message: too few}],
			properties: {parts: {type: array, maxItems: 9, items: {type: string, maxLength: 9, pattern: "^b",
				x-kubernetes-validations: [{rule: "self != 'a'", messageExpression: "'not that'"}]}}}}}}}}]}}`
	const broken = "metadata: {name: a}, spec: {parts: [a]}"
	const unowned = "metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: A, uid: a}]}"
	for version, wants := range map[string]map[string][]string{
		"1.34": {
			broken: {
				`spec.parts: Invalid value: "object": too few`, `spec.parts[0]: Invalid value: "string": not that`,
				`spec.parts[0]: Invalid value: "a": spec.parts[0] in body`,
			},
			unowned: {`is invalid: metadata.ownerReferences.name: Invalid value: "": must not be empty`},
		},
		"1.37": {
			broken:  {`spec.parts: Invalid value: too few`, `spec.parts[0]: Invalid value: "a": not that`},
			unowned: {`metadata.ownerReferences[0].name: Required value`},
		},
	} {
		c := startAs(t, version)
		create(t, c.Dynamic.Resource(crds), parse("%s", crd))
		widgets := c.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"})
		for body, parts := range wants {
			_, err := widgets.Create(t.Context(), parse("{apiVersion: example.com/v1, kind: Widget, %s}", body), metav1.CreateOptions{})
			for _, want := range parts {
				if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
					t.Errorf("as %s: %v\nlacks %s", version, err, want)
				}
			}
		}
	}
}

// Kubernetes panics on this, so no recording can hold it.
func TestSelectableFieldsOfAnUnsupportedSchemaAreRefused(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers())
	_, err := c.Dynamic.Resource(crds).Create(t.Context(), parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Cluster, names: {plural: widgets, kind: Widget},
		versions: [{name: v1, served: true, storage: true, selectableFields: [{jsonPath: .size}],
		schema: {openAPIV3Schema: {type: object, properties: {size: {type: string, id: a}}}}}]}}`), metav1.CreateOptions{})
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "id is not supported") {
		t.Errorf("got %v", err)
	}
}
