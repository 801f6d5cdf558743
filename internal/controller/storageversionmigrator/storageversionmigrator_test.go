package storageversionmigrator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/storagemigration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
    {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}`

var (
	crds    = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
)

func create(t *testing.T, c *clustertest.Cluster, resource schema.GroupVersionResource, manifest string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), obj); err != nil {
		t.Fatal(err)
	}
	return clustertest.Must(c.Dynamic.Resource(resource).Create(t.Context(), obj, metav1.CreateOptions{}))
}

// migrate starts a migration of Widgets, and returns a function that settles and gives its true conditions.
func migrate(t *testing.T, c *clustertest.Cluster, name string) (state func() string) {
	migrations := c.StoragemigrationV1().StorageVersionMigrations()
	clustertest.Must(migrations.Create(t.Context(), &v1.StorageVersionMigration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1.StorageVersionMigrationSpec{Resource: metav1.GroupResource(widgets.GroupResource())},
	}, metav1.CreateOptions{}))
	return func() string {
		c.Settle()
		conditions, holding := clustertest.Must(migrations.Get(t.Context(), name, metav1.GetOptions{})).Status.Conditions, []string{}
		for _, condition := range conditions {
			if meta.IsStatusConditionTrue(conditions, condition.Type) {
				holding = append(holding, condition.Type)
			}
		}
		return strings.Join(holding, ",")
	}
}

func TestAMigrationRewritesOnlyObjectsInAnOldVersion(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	create(t, c, crds, definition)
	old := create(t, c, widgets, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: old}}`)
	const toV2 = `[{"op": "add", "path": "/spec/versions/0/storage", "value": false},
		{"op": "add", "path": "/spec/versions/1/storage", "value": true}]`
	clustertest.Must(c.Dynamic.Resource(crds).Patch(ctx, "widgets.example.com", types.JSONPatchType, []byte(toV2), metav1.PatchOptions{}))
	current := create(t, c, widgets, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: current}}`)

	if state := migrate(t, c, "m")(); state != "Succeeded" {
		t.Errorf("the migration is %q", state)
	}
	for before, wantRewritten := range map[*unstructured.Unstructured]bool{old: true, current: false} {
		after := clustertest.Must(c.Dynamic.Resource(widgets).Get(ctx, before.GetName(), metav1.GetOptions{}))
		if rewritten := after.GetResourceVersion() != before.GetResourceVersion(); rewritten != wantRewritten || after.GetGeneration() != 1 {
			t.Errorf("%s: rewritten: %t, generation %d", before.GetName(), rewritten, after.GetGeneration())
		}
	}
	crd := clustertest.Must(c.Dynamic.Resource(crds).Get(ctx, "widgets.example.com", metav1.GetOptions{}))
	if stored, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions"); !slices.Equal(stored, []string{"v2"}) {
		t.Errorf("the stored versions are %v", stored)
	}
}

func TestAMigrationWaitsAMinuteForItsResource(t *testing.T) {
	c := clustertest.Start(t)
	early := migrate(t, c, "early")
	c.Advance(30 * time.Second)
	late := migrate(t, c, "late")
	c.Advance(30 * time.Second)
	if early() != "Failed" || late() != "" {
		t.Errorf("after 60 s a migration is %q, and after 30 s %q", early(), late())
	}
	if create(t, c, crds, definition); early() != "Failed" || late() != "Succeeded" {
		t.Errorf("with the CRD they are %q and %q", early(), late())
	}
}

func TestAMigrationThatAdmissionRefusesFails(t *testing.T) {
	c := clustertest.Start(t)
	create(t, c, crds, definition)
	create(t, c, widgets, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}`)
	admission := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
	create(t, c, admission.WithResource("validatingadmissionpolicies"), `{apiVersion: admissionregistration.k8s.io/v1,
  kind: ValidatingAdmissionPolicy, metadata: {name: frozen}, spec: {validations: [{expression: "false"}], matchConstraints: {
    resourceRules: [{apiGroups: [example.com], apiVersions: ["*"], resources: [widgets], operations: [UPDATE]}]}}}`)
	create(t, c, admission.WithResource("validatingadmissionpolicybindings"), `{apiVersion: admissionregistration.k8s.io/v1,
  kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen}, spec: {policyName: frozen, validationActions: [Deny]}}`)
	if state := migrate(t, c, "m")(); state != "Failed" {
		t.Errorf("the migration is %q", state)
	}
}
