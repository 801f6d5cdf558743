package kinshiptest_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship"
	"kinship.dev/kinship/kinshiptest"
)

func (f fixture) service(meta metav1.ObjectMeta) {
	must(f.CoreV1().Services(meta.Namespace).Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": meta.Name}, Ports: []corev1.ServicePort{{Port: 80}},
	}}, metav1.CreateOptions{}))
}

func (f fixture) statefulSet(meta metav1.ObjectMeta) {
	pod := template(meta.Name, corev1.RestartPolicyAlways)
	must(f.AppsV1().StatefulSets(meta.Namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		}}},
	}}, metav1.CreateOptions{}))
}

// operate runs a fake operator that reacts to ConfigMap events, until the test ends.
func (f fixture) operate(t testing.TB, react func(watch.EventType, *corev1.ConfigMap)) {
	running, stop := context.WithCancel(ctx)
	changes := must(f.CoreV1().ConfigMaps("default").Watch(running, metav1.ListOptions{}))
	var done sync.WaitGroup
	done.Go(func() {
		for change := range changes.ResultChan() {
			if obj, ok := change.Object.(*corev1.ConfigMap); ok {
				react(change.Type, obj)
			}
		}
	})
	t.Cleanup(func() {
		stop()
		done.Wait()
	})
}

func (f fixture) patchMetadata(name, metadata string) {
	patch := []byte(`{"metadata":` + metadata + `}`)
	must(f.CoreV1().ConfigMaps("default").Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}))
}

func (f fixture) adopt(child, owner *corev1.ConfigMap) {
	child.OwnerReferences = named("", owner).OwnerReferences
	must(f.CoreV1().ConfigMaps("default").Update(ctx, child, metav1.UpdateOptions{}))
}

func TestObjectsThatMayRemainAreNotLeaks(t *testing.T) {
	f := start(t)
	older := f.configMap(named("older"))
	owner := f.configMap(withFinalizer(named("owner", older)))
	f.deployment(named("web", owner))
	f.service(named("web", owner))
	f.statefulSet(named("db", owner))
	f.configMap(named("shared", owner, older))
	f.deployment(named("neighbour", older))
	f.service(named("neighbour", older))
	f.deployment(named("excepted"))
	must(f.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{}))
	must(f.CoordinationV1().Leases("default").Create(ctx, &coordinationv1.Lease{ObjectMeta: named("leader")}, metav1.CreateOptions{}))
	f.ScriptPods(t, kinshiptest.Pods{Name: "none"}, kinshiptest.PodScript{})
	f.ServiceAccountConfig(t, "kept", "default")
	must(f.RbacV1().ClusterRoles().List(ctx, metav1.ListOptions{}))
	must(f.FlowcontrolV1().FlowSchemas().List(ctx, metav1.ListOptions{}))
	must(f.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{}))
	must(f.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{}))
	must(f.Discovery().RESTClient().Get().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").DoRaw(ctx))
	f.statefulSet(named("store", older))
	f.LoseNode(t, "node-3")
	f.RestoreNode(t, "node-3")
	f.operate(t, func(change watch.EventType, obj *corev1.ConfigMap) {
		if change != watch.Deleted && obj.DeletionTimestamp != nil && len(obj.Finalizers) > 0 {
			<-f.Clock().After(300 * time.Millisecond) // A finalizer that outlasts the quiet period.
			f.patchMetadata(obj.Name, `{"finalizers":null}`)
		}
	})
	f.DeleteWithoutLeaks(t, owner, "Deployment/default/excepted", "PersistentVolumeClaim/*/data-*", "Namespace//kept")
	if web, excepted := f.pods("web"), f.pods("excepted"); len(web) != 0 || len(excepted) != 2 {
		t.Errorf("%d of the owner's Pods are left, and %d of the others", len(web), len(excepted))
	}
}

func TestLeaksAreFoundAndExplained(t *testing.T) {
	for name, c := range map[string]struct {
		// build returns the owner.
		build       func(testing.TB, fixture) *corev1.ConfigMap
		controllers string
		// hasOperator gives the case a timeout that is long enough for its operator to act.
		hasOperator bool
		want        []string
	}{
		"no reference": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.deployment(named("web"))
			f.service(named("web"))
			return owner
		}, want: []string{
			"7 objects that should have gone:\n" +
				"- Deployment default/web has no owner reference.\n- Service default/web has no owner reference.\n\n",
			"└─ Pod/web-",
			`owner, "Deployment/default/web")`,
		}},
		"other namespace or cluster scope": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.configMap(metav1.ObjectMeta{Namespace: "kube-public", Name: "far"})
			for _, meta := range []metav1.ObjectMeta{{Name: "bare"}, {Name: "misowned", OwnerReferences: named("", owner).OwnerReferences}} {
				must(f.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta}, metav1.CreateOptions{}))
			}
			return owner
		}, want: []string{
			"kube-public/far has no owner reference. It is in another namespace",
			"ClusterRole bare has no owner reference. It is cluster-scoped",
			"ClusterRole misowned has an owner reference, but",
		}},
		"PVC": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.statefulSet(named("db", owner))
			return owner
		}, want: []string{"2 objects", "data-db-0 has no owner reference. A StatefulSet"}},
		"stuck owner": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(withFinalizer(named("owner")))
			f.configMap(named("child", owner))
			return owner
		}, want: []string{
			"2 objects that should have gone:\n- ConfigMap default/owner is stuck terminating, held by example.com/hold.\n\n",
			"└─ ConfigMap/child",
		}},
		"stuck on Kubernetes' finalizer": {controllers: "-pvc-protection", build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("data", owner)}
			claim.Finalizers = []string{"kubernetes.io/pvc-protection"}
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
			claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
			must(f.CoreV1().PersistentVolumeClaims("default").Create(ctx, claim, metav1.CreateOptions{}))
			return owner
		}, want: []string{"held by kubernetes.io/pvc-protection (the PVC protection controller waits for the Pods that use it"}},
		"stuck older child of an owner that has gone": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			child, owner := f.configMap(withFinalizer(named("child"))), f.configMap(named("owner"))
			f.adopt(child, owner)
			_ = f.CoreV1().ConfigMaps("default").Delete(ctx, "owner", metav1.DeleteOptions{})
			return owner
		}, want: []string{"ConfigMap default/child is stuck terminating, with 1 root cause"}},
		"foreground": {build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.configMap(withFinalizer(named("grandchild", f.configMap(named("child", owner)))))
			foreground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
			_ = f.CoreV1().ConfigMaps("default").Delete(ctx, "owner", foreground)
			return owner
		}, want: []string{"3 objects", "It waits for:", "ConfigMap default/grandchild has the finalizer example.com/hold"}},
		"Pod on a lost node": {build: func(t testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.deployment(named("web", owner))
			f.Settle(t)
			f.LoseNode(t, f.pods("web")[0].Spec.NodeName)
			f.Advance(t, 10*time.Minute)
			return owner
		}, want: []string{"1 object that", "is still terminating", "node-"}},
		"no garbage collector": {controllers: "-garbagecollector", build: func(_ testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			f.configMap(named("child", owner))
			return owner
		}, want: []string{"default/child has an owner reference, but the garbage collector has not deleted it"}},
		"created after the delete": {hasOperator: true, build: func(t testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(withFinalizer(named("owner")))
			f.operate(t, func(change watch.EventType, obj *corev1.ConfigMap) {
				if change != watch.Deleted && obj.DeletionTimestamp != nil {
					f.configMap(named("late"))
					f.patchMetadata(obj.Name, `{"finalizers":null}`)
				}
			})
			return owner
		}, want: []string{"default/late was created after the delete, and has no owner reference"}},
		"owner reference removed": {hasOperator: true, build: func(t testing.TB, f fixture) *corev1.ConfigMap {
			child, owner := f.configMap(named("child")), f.configMap(withFinalizer(named("owner")))
			f.adopt(child, owner)
			f.operate(t, func(change watch.EventType, obj *corev1.ConfigMap) {
				if change != watch.Deleted && obj.DeletionTimestamp != nil {
					f.patchMetadata("child", `{"ownerReferences":null}`)
					f.patchMetadata(obj.Name, `{"finalizers":null}`)
				}
			})
			return owner
		}, want: []string{"default/child has lost its owner reference"}},
		"recreate loop": {hasOperator: true, build: func(t testing.TB, f fixture) *corev1.ConfigMap {
			owner := f.configMap(named("owner"))
			child := withFinalizer(named("", owner))
			child.GenerateName = "child-"
			f.configMap(child)
			f.operate(t, func(change watch.EventType, obj *corev1.ConfigMap) {
				if change != watch.Deleted && obj.DeletionTimestamp != nil {
					f.configMap(child)
					f.patchMetadata(obj.Name, `{"finalizers":null}`)
				}
			})
			return owner
		}, want: []string{"ConfigMap default/child-* has been created", "times since the delete"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			timeout := time.Millisecond
			if c.hasOperator {
				timeout = 3 * time.Second
			}
			printed := wantFailure(t, func(t testing.TB) {
				f := start(t, kinshiptest.WithTimeout(timeout), kinshiptest.WithOptions(kinship.WithControllers("*", c.controllers)))
				owner := c.build(t, f)
				f.Settle(t)
				f.DeleteWithoutLeaks(t, owner)
			}, c.want...)
			if !c.hasOperator && (strings.Count(printed, "root cause") > 1 || strings.Count(printed, "REFERENCE") > 1) {
				t.Error("something was printed twice")
			}
		})
	}
}
