package registry_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

func parse(format string, args ...any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj); err != nil {
		panic(err)
	}
	return obj
}

func create(t *testing.T, in dynamic.ResourceInterface, obj *unstructured.Unstructured) *unstructured.Unstructured {
	return clustertest.Must(in.Create(t.Context(), obj, metav1.CreateOptions{}))
}

func remove(t *testing.T, in dynamic.ResourceInterface, name string) {
	t.Helper()
	if err := in.Delete(t.Context(), name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
}

// define adds a kind named Widget in two versions, and returns the older in the default namespace.
func define(t *testing.T, c *clustertest.Cluster, plural string) dynamic.ResourceInterface {
	const open = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	create(t, c.Dynamic.Resource(crds), parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[1]s.example.com}, spec: {group: example.com, scope: Namespaced, names: {plural: %[1]s, kind: Widget},
		versions: [{name: v1, served: true, storage: false, %[2]s}, {name: v2, served: true, storage: true, %[2]s}]}}`, plural, open))
	return c.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: plural}).Namespace("default")
}

func widgetA() *unstructured.Unstructured {
	return parse("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}")
}

func TestANameThatIsGivenUpGoesToTheDefinitionThatWaitsForIt(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers())
	create(t, define(t, c, "widgets"), widgetA())
	rivals := define(t, c, "rivals")
	if _, err := rivals.Create(t.Context(), widgetA(), metav1.CreateOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("while its kind is taken: %v", err)
	}
	status := clustertest.Must(c.Dynamic.Resource(crds).Get(t.Context(), "rivals.example.com", metav1.GetOptions{})).Object["status"]
	if !strings.Contains(fmt.Sprint(status), `"WidgetList" is already in use`) {
		t.Errorf("status: %v", status)
	}
	remove(t, c.Dynamic.Resource(crds), "widgets.example.com")
	c.Settle()
	create(t, rivals, widgetA())
}

func TestDeletingADefinitionReportsItsInstancesThenEndsTheWatch(t *testing.T) {
	c := clustertest.Start(t)
	widgets := define(t, c, "widgets")
	owner := create(t, widgets, widgetA())
	maps := c.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
	// So many that the definition goes before they do.
	for i := range 200 {
		create(t, maps, parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: d%d, labels: {owned: "yes"},
			ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: a, uid: "%s"}]}}`, i, owner.GetUID()))
	}
	watcher := clustertest.Must(widgets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: owner.GetResourceVersion()}))
	remove(t, c.Dynamic.Resource(crds), "widgets.example.com")
	var seen []watch.EventType
	for event := range watcher.ResultChan() {
		seen = append(seen, event.Type)
	}
	if fmt.Sprint(seen) != "[DELETED]" {
		t.Errorf("the watch saw %v", seen)
	}
	c.Settle()
	if left := clustertest.Must(maps.List(t.Context(), metav1.ListOptions{LabelSelector: "owned"})).Items; len(left) > 0 {
		t.Errorf("%d dependents outlived their owner's kind", len(left))
	}
	if again := clustertest.Must(define(t, c, "widgets").List(t.Context(), metav1.ListOptions{})).Items; len(again) > 0 {
		t.Errorf("the namesake has %v", again)
	}
}

func TestAnOwnerOfAnUnknownKindIsJudgedOnceTheKindIsServed(t *testing.T) {
	c := clustertest.Start(t)
	maps := c.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
	create(t, maps, parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: d,
		ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: a, uid: gone}]}}`))
	c.Settle()
	clustertest.Must(maps.Get(t.Context(), "d", metav1.GetOptions{}))
	define(t, c, "widgets")
	c.Settle()
	if _, err := maps.Get(t.Context(), "d", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the dependent: %v", err)
	}
}

func TestAnInstanceThatItsDefinitionLeftBehindHoldsNoOwner(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground} {
		c := clustertest.Start(t)
		maps := c.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
		owner := create(t, maps, parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: owner}}"))
		create(t, define(t, c, "widgets"), parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a,
			ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "%s", blockOwnerDeletion: true}]}}`, owner.GetUID()))
		// As in Kubernetes, deleting definitions as a collection skips their clean-up.
		if err := c.Dynamic.Resource(crds).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
			t.Fatal(err)
		}
		define(t, c, "renamed")
		if err := maps.Delete(t.Context(), "owner", metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
			t.Fatal(err)
		}
		c.Settle()
		if _, err := maps.Get(t.Context(), "owner", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("%s: the owner: %v", policy, err)
		}
	}
}
