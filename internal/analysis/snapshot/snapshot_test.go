package snapshot_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/ownership"
)

const shop = `
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: ns}}
- {apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: shop, uid: ns}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, uid: web, labels: {tier: front}}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: shop, uid: api}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: blog, uid: blog-web, labels: {tier: front}}}
- apiVersion: v1
  kind: Service
  metadata: {name: going, namespace: shop, uid: going, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [foregroundDeletion]}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com, uid: crd}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets, shortNames: [wd]}
    versions: [{name: v1beta1, served: false}, {name: v1, served: true}]
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop, uid: w}}
- {apiVersion: example.org/v1, kind: Widget, metadata: {name: w, namespace: shop, uid: other-w}}
`

func TestVerdictsOfReferences(t *testing.T) {
	complete, partial := snapshottest.Complete(t, shop), snapshottest.Partial(t, shop)
	for _, c := range []struct {
		namespace, ref     string
		standing           ownership.Standing
		verdict, ifPartial snapshot.Verdict
	}{
		{"shop", "apps/v1 Deployment web web", ownership.Solid, snapshot.Found, snapshot.Found},
		{"shop", "v1 Service going going", ownership.Waiting, snapshot.Found, snapshot.Found},
		{"shop", "v1 Namespace shop ns", ownership.Solid, snapshot.Found, snapshot.Found},
		{"shop", "project.openshift.io/v1 Project shop ns", ownership.Solid, snapshot.Found, snapshot.Found},
		{"shop", "example.org/v2 Widget w other-w", ownership.Solid, snapshot.Found, snapshot.Found},
		{"shop", "apps/v1 Deployment gone x", ownership.Dangling, snapshot.Missing, snapshot.Unseen},
		{"news", "apps/v1 Deployment gone x", ownership.Dangling, snapshot.Missing, snapshot.Unseen},
		{"shop", "apps/v1 DaemonSet gone x", ownership.Dangling, snapshot.Missing, snapshot.Unseen},
		{"shop", "resource.k8s.io/v1 ResourceClaim gone x", ownership.Dangling, snapshot.Missing, snapshot.Unseen},
		{"shop", "apps/v1 Deployment web old", ownership.Dangling, snapshot.Replaced, snapshot.Replaced},
		{"blog", "apps/v1 Deployment web web", ownership.Dangling, snapshot.OtherNamespace, snapshot.OtherNamespace},
		{"shop", "apps/v1 Deployment api web", ownership.Dangling, snapshot.Misnamed, snapshot.Misnamed},
		{"shop", "apps/v1 StatefulSet web web", ownership.Dangling, snapshot.Misnamed, snapshot.Misnamed},
		{"shop", "apps/v1 deployment web web", ownership.Solid, snapshot.Found, snapshot.Found},
		{"", "apps/v1 Deployment web web", ownership.OutOfScope, snapshot.WrongScope, snapshot.WrongScope},
		{"shop", "retired.example.com/v1 Gadget g x", ownership.Unknown, snapshot.UnknownKind, snapshot.Unseen},
		{"shop", "extensions/v1beta1 Deployment web web", ownership.Unknown, snapshot.UnservedVersion, snapshot.UnservedVersion},
		{"shop", "example.com/v1beta1 Widget w w", ownership.Unknown, snapshot.UnservedVersion, snapshot.UnservedVersion},
	} {
		words := strings.Fields(c.ref)
		ref := metav1.OwnerReference{APIVersion: words[0], Kind: words[1], Name: words[2], UID: types.UID(words[3])}
		if got := complete.Owner(c.namespace, ref); got.Verdict != c.verdict || got.Standing != c.standing {
			t.Errorf("%s from %q: got %+v, want verdict %d and standing %d", c.ref, c.namespace, got, c.verdict, c.standing)
		}
		if got := partial.Owner(c.namespace, ref); got.Verdict != c.ifPartial {
			t.Errorf("%s from %q in a partial dump: got %+v, want verdict %d", c.ref, c.namespace, got, c.ifPartial)
		}
	}
}

func TestViewsAndRedactedNamesProveNoOwnerAbsent(t *testing.T) {
	snap := snapshottest.Partial(t, `
- {apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: shop, uid: ns}}
- {apiVersion: image.openshift.io/v1, kind: ImageStream, metadata: {name: other, namespace: shop, uid: other}}
- {apiVersion: image.openshift.io/v1, kind: ImageStreamTag, metadata: {name: "app:1", namespace: shop, uid: stream}}
- {apiVersion: v1, kind: Node, metadata: {name: "***HIDDEN***", uid: node}}
- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: "***HIDDEN***", uid: web}}
- {apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop, uid: "***HIDDEN***"}}
`)
	for text, want := range map[string]snapshot.Verdict{
		"v1 Namespace shop ns":                         snapshot.Found,
		"image.openshift.io/v1 ImageStream app stream": snapshot.Unseen,
		"image.openshift.io/v1 ImageStream app other":  snapshot.Misnamed,
		"v1 Node worker node":                          snapshot.Found,
		"v1 Node ***HIDDEN*** another-node":            snapshot.Unseen,
		"v1 Service web web":                           snapshot.Found,
		"v1 Service api api":                           snapshot.Unseen,
	} {
		words := strings.Fields(text)
		ref := metav1.OwnerReference{APIVersion: words[0], Kind: words[1], Name: words[2], UID: types.UID(words[3])}
		if got := snap.Owner("shop", ref); got.Verdict != want {
			t.Errorf("%s: got verdict %d (%s), want %d", text, got.Verdict, got.Reason, want)
		}
	}
}

func TestTargets(t *testing.T) {
	snap := snapshottest.Partial(t, shop)
	for _, c := range []struct {
		args string
		q    snapshot.Query
		want string
	}{
		{"deploy/api", snapshot.Query{}, "[Deployment/shop/api]"},
		{"Deployment.v1.apps web api web", snapshot.Query{Namespace: "shop"}, "[Deployment/shop/web Deployment/shop/api]"},
		{"wd/w ns/shop", snapshot.Query{Namespace: "shop"}, "[Widget/shop/w Namespace//shop]"},
		{"deployments", snapshot.Query{Selector: "tier=front"}, "[Deployment/blog/web Deployment/shop/web]"},
		{"svc,deploy", snapshot.Query{Namespace: "shop", Selector: "!tier"}, "[Service/shop/going Deployment/shop/api]"},
		{"all", snapshot.Query{Namespace: "blog", All: true}, "[Deployment/blog/web]"},
		{"deploy/web", snapshot.Query{}, "deployment.apps/web is in several namespaces: add -n blog or -n shop"},
		{"deploy/wbe", snapshot.Query{Namespace: "shop"},
			"deployment.apps/wbe was not found in namespace shop; did you mean deployment.apps/web or deployment.apps/web -n blog?"},
		{"svc/api", snapshot.Query{Namespace: "shop"}, "service/api was not found in namespace shop; did you mean deployment.apps/api?"},
		{"job/j", snapshot.Query{}, "job.batch/j was not found (the dump holds no Job objects)"},
		{"jobs", snapshot.Query{All: true}, "cannot tell which jobs.batch there are: the dump holds no Job objects"},
		{"deploymnet/web", snapshot.Query{}, `there is no type "deploymnet"; did you mean deployments.apps?`},
		{"widget/w", snapshot.Query{}, `the type "widget" is ambiguous: write widgets.example.com or widgets.example.org`},
		{"web", snapshot.Query{}, `"web" names no object: write TYPE/NAME`},
		{"deploy/web api", snapshot.Query{}, `"api": write either TYPE/NAME… or TYPE NAME…, not both`},
		{"deploy/web", snapshot.Query{All: true}, "a name cannot be given with --all or a selector"},
	} {
		c.q.Args = strings.Fields(c.args)
		found, err := snap.Resolve(c.q)
		got := fmt.Sprint(found)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.q, got, c.want)
		}
	}
}

func TestCopiesMergeIntoTheLatest(t *testing.T) {
	snap := snapshottest.Partial(t, `
- {apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: web, namespace: a, uid: u, resourceVersion: "10"}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: a, uid: u, resourceVersion: "10"}, spec: {replicas: 3}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: a, uid: u, resourceVersion: "9"}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: a}}
`)
	deployment, ok := snapshot.As[*appsv1.Deployment](snap.Get("u"))
	if len(snap.Objects()) != 1 || !ok || deployment.Spec.Replicas == nil || deployment.APIVersion != "apps/v1" {
		t.Errorf("got %v, with %+v", snap.Objects(), deployment)
	}
}

func TestRedactedUIDsDoNotMergeObjects(t *testing.T) {
	snap := snapshottest.Partial(t, `
- {apiVersion: v1, kind: ConfigMap, metadata: {name: parent, uid: ***HIDDEN***}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: child, uid: ***HIDDEN***, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: ***HIDDEN***}]}
`)
	if got := snap.Dependents(snapshottest.Object(t, snap, "cm/parent").UID); len(got) != 1 || got[0].Name != "child" {
		t.Errorf("the parent's dependents are %v", got)
	}
}

func TestManifestsAreLinkedByNameAndProveNothingAbsent(t *testing.T) {
	snap := snapshottest.Partial(t, `
- {apiVersion: v1, kind: ConfigMap, metadata: {name: parent}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: child
    ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: parent}
    - {apiVersion: v1, kind: ConfigMap, name: parent, uid: from-some-cluster}
    - {apiVersion: v1, kind: ConfigMap, name: elsewhere, uid: x}
`)
	child := snapshottest.Object(t, snap, "cm/child")
	var got []snapshot.Verdict
	for _, owner := range snap.Owners(child) {
		got = append(got, owner.Verdict)
	}
	if diff := cmp.Diff([]snapshot.Verdict{snapshot.Found, snapshot.Unseen, snapshot.Unseen}, got); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
	if !child.Manifest || child.Namespace != "default" || child.Unstructured().GetUID() != "" {
		t.Errorf("got %+v, want a manifest in default", child)
	}
}

func TestMetadataAndTime(t *testing.T) {
	snap := snapshottest.Complete(t, `
apiVersion: v1
kind: Pod
metadata:
  name: p
  namespace: a
  uid: p
  creationTimestamp: "2026-01-01T00:00:00Z"
  deletionTimestamp: "2026-01-01T02:00:00Z"
  deletionGracePeriodSeconds: 3600
  finalizers: [example.com/hold, example.com/unmanaged]
  managedFields:
  - {manager: operator, fieldsV1: {"f:metadata": {"f:finalizers": {".": {}, 'v:"example.com/hold"': {}}}}}
status:
  conditions: [{type: Ready, lastTransitionTime: "2026-01-01T01:30:00Z"}]
`)
	pod := snap.Get("p")
	if diff := cmp.Diff(map[string]string{"example.com/hold": "operator"}, pod.FinalizerManagers); diff != "" {
		t.Errorf("managers (-want +got):\n%s", diff)
	}
	// A deadline that lies ahead does not move the time.
	if got := snap.Time().Format(time.TimeOnly); got != "01:30:00" {
		t.Errorf("the time is %s", got)
	}
	if _, ok := snapshot.As[*corev1.Service](pod); ok {
		t.Error("a Pod decodes as a Service")
	}
}

func TestCompressedBodiesDecodeAsTheyWere(t *testing.T) {
	const count = 1200
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p%d","namespace":"a","uid":"%[1]d"},
			"spec":{"nodeName":"node-%[1]d","containers":[{"name":"main","image":"registry.example.com/shop/web"}]}}`, i)
	}
	pods := snapshottest.Complete(t, text.String()).In(snapshot.For[*corev1.Pod](), "a")
	if len(pods) != count {
		t.Fatalf("got %d Pods", len(pods))
	}
	for _, obj := range pods {
		if pod, ok := snapshot.As[*corev1.Pod](obj); !ok || pod.Spec.NodeName != "node-"+string(obj.UID) || pod.Name != obj.Name {
			t.Fatalf("%s decodes as %+v", obj, pod)
		}
	}
}

func TestADeepChainIsRead(t *testing.T) {
	const depth = 100_000
	objects := make([]*snapshot.Object, depth)
	for i := range objects {
		name, above := fmt.Sprint(i), fmt.Sprint((i+1)%depth)
		objects[i] = &snapshot.Object{Object: ownership.Object{
			APIVersion: "v1", Kind: "ConfigMap", Namespace: "a", Name: name, UID: types.UID(name),
			Owners: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: above, UID: types.UID(above)}},
		}}
	}
	snap := snapshot.New(snapshot.Input{Objects: objects})
	for _, obj := range snap.Objects() {
		if owner := snap.Owners(obj)[0]; owner.Verdict != snapshot.Found || snap.Dependents(owner.Ref.UID)[0] != obj {
			t.Fatalf("%s has the owner %+v", obj, owner)
		}
	}
}
