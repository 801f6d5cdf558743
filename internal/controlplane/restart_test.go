package controlplane

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/nodes"
)

func TestAWatchGoesOnAcrossARestart(t *testing.T) {
	for _, shared := range []bool{false, true} {
		client, ctx := startEtcd(t), t.Context()
		before := startOn(t, client, shared)
		check(t, before.Settle(ctx))
		ok(client.Compact(ctx, ok(client.Get(ctx, "any")).Header.Revision))
		seen := ok(before.createConfigMap(ctx, "kube-public", "seen"))
		missed := ok(before.createConfigMap(ctx, "kube-public", "missed"))
		check(t, before.Stop())

		after := startOn(t, client, shared).CoreV1().ConfigMaps("kube-public")
		watcher := ok(after.Watch(ctx, metav1.ListOptions{ResourceVersion: seen.ResourceVersion, FieldSelector: "metadata.name=missed"}))
		event := <-watcher.ResultChan()
		if event.Type != watch.Added || event.Object.(*corev1.ConfigMap).ResourceVersion != missed.ResourceVersion {
			t.Errorf("shared %t: the watch got %v, want %s added", shared, event, missed.Name)
		}
		watcher.Stop()
	}
}

func TestARestartOfASettledClusterChangesNoObject(t *testing.T) {
	client, ctx, clock := startEtcd(t), t.Context(), clocktesting.NewFakeClock(time.Now())
	before := startOn(t, client, false, func(c *Config) { c.Clock = clock })
	for manifest := range strings.SplitSeq(string(ok(os.ReadFile("testdata/every-state.yaml"))), "\n---\n") {
		obj := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal([]byte(manifest), obj))
		resource := catalog.Builtin().ByKind(obj.GroupVersionKind()).GVR()
		ok(before.dynamic.Resource(resource).Namespace("default").Create(ctx, obj, metav1.CreateOptions{}))
	}
	check(t, before.Settle(ctx))
	check(t, before.CoreV1().Nodes().Delete(ctx, "node-3", metav1.DeleteOptions{}))
	check(t, before.StorageV1().StorageClasses().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	check(t, before.Settle(ctx))
	clock.Step(6 * time.Minute) // The deleted node keeps its volumes this long, unless the controllers restart.
	check(t, before.Settle(ctx))
	foreground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
	check(t, before.AppsV1().Deployments("default").Delete(ctx, "held", foreground))
	check(t, before.Settle(ctx))
	unreachable := []byte(`{"metadata": {"annotations": {"kinship.dev/unreachable": "true"}}}`)
	ok(before.CoreV1().Nodes().Patch(ctx, "node-2", types.MergePatchType, unreachable, metav1.PatchOptions{}))
	for range 20 {
		check(t, before.Settle(ctx))
		clock.Step(7 * time.Second)
	}
	// As in Kubernetes, a DaemonSet's status shows a new taint only at its next reconcile, which a restart would cause.
	relabel := []byte(`{"metadata": {"labels": {"reconcile": "now"}}}`)
	ok(before.AppsV1().DaemonSets("default").Patch(ctx, "agent", types.MergePatchType, relabel, metav1.PatchOptions{}))
	check(t, before.Settle(ctx))
	podsBefore := ok(before.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})).Items
	check(t, before.Stop())

	after := startOn(t, client, false, func(c *Config) { c.Clock, c.Listen = clock, before.server.Address().String() })
	check(t, after.Settle(ctx))
	if diff := cmp.Diff(podsBefore, ok(after.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})).Items); diff != "" {
		t.Errorf("Pods (-before +after):\n%s", diff)
	}
	want, got := before.registry.Counts(), after.registry.Counts()
	delete(want, corev1.Resource("events"))
	delete(got, corev1.Resource("events"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("objects by resource (-before +after):\n%s", diff)
	}
	for _, kv := range ok(client.Get(ctx, "/", clientv3.WithPrefix(), clientv3.WithMinModRev(int64(before.db.Revision()+1)))).Kvs {
		if !strings.Contains(string(kv.Key), "/events/") {
			t.Errorf("the restart wrote %s", kv.Key)
		}
	}
}

func TestANodeThatWasBroughtBackWhileNoControllerRanBecomesReady(t *testing.T) {
	client, ctx, clock := startEtcd(t), t.Context(), clocktesting.NewFakeClock(time.Now())
	for _, step := range []struct {
		controllers, unreachable string
		want                     corev1.ConditionStatus
	}{{"*", "true", corev1.ConditionUnknown}, {"", "false", corev1.ConditionUnknown}, {"*", "false", corev1.ConditionTrue}} {
		r := startOn(t, client, false, func(c *Config) { c.Clock, c.Controllers = clock, []string{step.controllers} })
		check(t, r.Settle(ctx))
		patch := `{"metadata": {"annotations": {"kinship.dev/unreachable": "` + step.unreachable + `"}}}`
		ok(r.CoreV1().Nodes().Patch(ctx, "node-1", types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
		check(t, r.Settle(ctx))
		clock.Step(time.Minute)
		check(t, r.Settle(ctx))
		if got := nodes.Readiness(ok(r.CoreV1().Nodes().Get(ctx, "node-1", metav1.GetOptions{}))); got != step.want {
			t.Fatalf("after %+v the node's readiness is %s", step, got)
		}
		check(t, r.Stop())
	}
}

func TestARestartWithMoreNodesAddsThem(t *testing.T) {
	client, ctx := startEtcd(t), t.Context()
	check(t, startOn(t, client, false).Stop())
	after := startOn(t, client, false, func(c *Config) { c.Nodes = 5 })
	eventually(t, "there are five nodes", func() bool { return len(ok(after.CoreV1().Nodes().List(ctx, metav1.ListOptions{})).Items) == 5 })
}

func TestAnEventExpiresOnTimeAcrossARestart(t *testing.T) {
	client, ctx, clock := startEtcd(t), t.Context(), clocktesting.NewFakeClock(time.Now())
	onClock := func(c *Config) { c.Clock = clock }
	before := startOn(t, client, false, onClock)
	event := &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: "note"}, InvolvedObject: corev1.ObjectReference{Namespace: "default"}}
	ok(before.CoreV1().Events("default").Create(ctx, event, metav1.CreateOptions{}))
	check(t, before.Stop())

	clock.Step(59 * time.Minute)
	events := startOn(t, client, false, onClock).CoreV1().Events("default")
	ok(events.Get(ctx, "note", metav1.GetOptions{}))
	clock.Step(time.Minute)
	eventually(t, "the Event has gone", func() bool {
		_, err := events.Get(ctx, "note", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestADefinitionThatACrashLeftUnestablishedIsEstablished(t *testing.T) {
	client, ctx := startEtcd(t), t.Context()
	const key = "/kinship/registry/apiextensions.k8s.io/customresourcedefinitions/widgets.example.com"
	before := startOn(t, client, false)
	check(t, before.create(ctx, definitions, widgetDefinition))
	check(t, before.Stop())
	created := ok(client.Get(ctx, key)).Kvs[0].CreateRevision
	ok(client.Put(ctx, key, string(ok(client.Get(ctx, key, clientv3.WithRev(created))).Kvs[0].Value)))

	after := startOn(t, client, false)
	eventually(t, "the kind is served", func() bool { return after.create(ctx, widgets, widget) == nil })
}

func TestAStoreThatCannotBeTrustedIsRefused(t *testing.T) {
	for key, want := range map[string]string{
		"/kinship/settings/format":                  `has format "2"`,
		"/kinship/registry/configmaps/default/mine": `"/kinship/registry/configmaps/default/mine" is damaged`,
	} {
		client := startEtcd(t)
		ok(client.Put(t.Context(), key, "2"))
		config, _ := configOn(client, false)
		if _, err := Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", key, err, want)
		}
	}
}

func TestADamagedOwnerIsNotTakenForAbsent(t *testing.T) {
	const key = "/kinship/registry/configmaps/default/owner"
	client, ctx := startEtcd(t), t.Context()
	r := startOn(t, client, false)
	ok(r.createConfigMap(ctx, "default", "dependent", ok(r.createConfigMap(ctx, "default", "owner"))))
	sound := ok(client.Put(ctx, key, "damaged", clientv3.WithPrevKV())).PrevKv.Value
	ready := func() bool { return r.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil }
	eventually(t, "it is neither ready nor running controllers", func() bool { return !r.leads() && !ready() })

	ok(client.Put(ctx, key, string(sound)))
	eventually(t, "it has recovered", func() bool { return ready() && r.leads() })
	check(t, r.Settle(ctx))
	ok(r.CoreV1().ConfigMaps("default").Get(ctx, "dependent", metav1.GetOptions{}))
}

func TestEveryKindsKeysAreTracedToItsResource(t *testing.T) {
	for _, kind := range catalog.Builtin().Served() {
		prefix := strings.Replace("/registry/"+kind.Group+"/"+kind.Resource, "//", "/", 1)
		for _, rest := range []string{"/pods", "/pods/pods"} {
			if got := registry.ResourceOf(prefix + rest); got != prefix {
				t.Errorf("%s%s is traced to %s", prefix, rest, got)
			}
		}
	}
}
