package controlplane

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/storage/etcd"
)

func TestACreateCannotLandInANamespaceThatAnotherReplicaHasEmptied(t *testing.T) {
	leader, follower := startPair(t)
	ctx, namespaces := t.Context(), leader.CoreV1().Namespaces()
	ok(namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "doomed"}}, metav1.CreateOptions{}))
	finish := follower.holdWrite("/doomed/late", func() error {
		_, err := follower.createConfigMap(ctx, "doomed", "late")
		return err
	})
	check(t, errors.Join(namespaces.Delete(ctx, "doomed", metav1.DeleteOptions{}), leader.Settle(ctx)))
	if err := finish(); !apierrors.IsNotFound(err) {
		t.Errorf("the create got %v, want that its namespace is not found", err)
	}
}

func TestACreateCannotLandInAKindThatAnotherReplicaHasRemoved(t *testing.T) {
	leader, follower := startPair(t)
	ctx := t.Context()
	check(t, leader.create(ctx, definitions, widgetDefinition))
	finish := follower.holdWrite("/widgets/first", func() error { return follower.create(ctx, widgets, widget) })
	check(t, errors.Join(leader.dynamic.Resource(definitions).Delete(ctx, "widgets.example.com", metav1.DeleteOptions{}), leader.Settle(ctx)))
	if err := finish(); !apierrors.IsForbidden(err) {
		t.Errorf("the create got %v, want Forbidden", err)
	}
}

func TestTwoReplicasDoNotGiveOutOneNodePort(t *testing.T) {
	a, b := startPair(t, func(c *Config) { c.Tuning.Services.NodePorts = utilnet.PortRange{Base: 30000, Size: 1} })
	create := func(r replica, name string) error {
		_, err := r.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}}},
		}, metav1.CreateOptions{})
		return err
	}
	finish := b.holdWrite("/services/default/second", func() error { return create(b, "second") })
	check(t, create(a, "first"))
	if err := finish(); err == nil || !strings.Contains(err.Error(), "range is full") {
		t.Errorf("the second Service got %v, want that the range is full", err)
	}
	check(t, a.CoreV1().Services("default").Delete(t.Context(), "first", metav1.DeleteOptions{}))
	check(t, create(b, "second"))
}

func TestTwoReplicasDoNotBothSpendTheLastOfAQuota(t *testing.T) {
	a, b := startPair(t, func(c *Config) { c.Controllers = nil })
	ctx, quotas := t.Context(), a.CoreV1().ResourceQuotas("default")
	count := func(n string) corev1.ResourceList { return corev1.ResourceList{"configmaps": resource.MustParse(n)} }
	wanted := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "one"}, Spec: corev1.ResourceQuotaSpec{Hard: count("1")}}
	quota := ok(quotas.Create(ctx, wanted, metav1.CreateOptions{}))
	quota.Status = corev1.ResourceQuotaStatus{Hard: count("1"), Used: count("0")}
	ok(quotas.UpdateStatus(ctx, quota, metav1.UpdateOptions{}))
	finish := b.holdWrite("/resourcequotas/default/one", func() error {
		_, err := b.createConfigMap(ctx, "default", "second")
		return err
	})
	ok(a.createConfigMap(ctx, "default", "first"))
	if err := finish(); !apierrors.IsForbidden(err) {
		t.Errorf("the second create got %v, want Forbidden", err)
	}
}

func TestTwoReplicasDoNotGiveTwoDefinitionsOneKind(t *testing.T) {
	a, b := startPair(t)
	ctx := t.Context()
	for round := range 10 {
		var creating sync.WaitGroup
		group := fmt.Sprintf("r%d.example.com", round)
		for plural, r := range map[string]replica{"widgets": a, "gadgets": b} {
			creating.Go(func() {
				crd := strings.NewReplacer("widgets", plural, "example.com", group).Replace(widgetDefinition)
				if err := r.create(ctx, definitions, crd); err != nil {
					t.Error(err)
				}
			})
		}
		creating.Wait()
		check(t, a.etcd.CatchUp(ctx))
		if established := len(a.registry.CRDs()); established != round+1 {
			t.Fatalf("%d groups have %d definitions of Widget", round+1, established)
		}
	}
}

func TestTheCollectorSparesAnObjectThatIsAdoptedBetweenItsAttempts(t *testing.T) {
	leader, follower := startPair(t)
	ctx, configMaps := t.Context(), follower.CoreV1().ConfigMaps("default")
	adopter := ok(follower.createConfigMap(ctx, "default", "adopter"))
	ok(follower.createConfigMap(ctx, "default", "dependent", ok(follower.createConfigMap(ctx, "default", "owner"))))
	patch := func(metadata string) {
		ok(configMaps.Patch(ctx, "dependent", types.MergePatchType, []byte(`{"metadata": `+metadata+`}`), metav1.PatchOptions{}))
	}
	first := leader.setTrap("/default/dependent")
	check(t, configMaps.Delete(ctx, "owner", metav1.DeleteOptions{}))
	<-first.sprung
	patch(`{"labels": {"unrelated": "change"}}`)
	second := leader.setTrap("/default/dependent")
	close(first.released)
	<-second.sprung
	patch(`{"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "adopter", "uid": "` + string(adopter.UID) + `"}]}`)
	close(second.released)
	check(t, leader.Settle(ctx))
	if _, err := configMaps.Get(ctx, "dependent", metav1.GetOptions{}); err != nil {
		t.Errorf("the adopted object: %v", err)
	}
}

func TestALeaderThatStopsHandsOverAndCanWriteNoMore(t *testing.T) {
	leader, follower := startPair(t)
	ctx := t.Context()
	if follower.leads() {
		t.Fatal("both replicas run controllers")
	}
	former := *ok(follower.CoordinationV1().Leases("kube-system").Get(ctx, "kinship-controllers", metav1.GetOptions{})).Spec.HolderIdentity
	writeAsFormer := func(name string) error {
		_, err := client.Create(etcd.AsLeader(ctx, former), follower.registry.As(client.APIServer()),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}})
		return err
	}
	check(t, writeAsFormer("timely"))
	owner := ok(follower.createConfigMap(ctx, "default", "owner"))
	ok(follower.createConfigMap(ctx, "default", "dependent", owner))

	check(t, errors.Join(leader.Stop(), follower.CoreV1().ConfigMaps("default").Delete(ctx, "owner", metav1.DeleteOptions{})))
	eventually(t, "the follower has collected the dependent", func() bool {
		_, err := follower.CoreV1().ConfigMaps("default").Get(ctx, "dependent", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	if err := writeAsFormer("late"); !errors.Is(err, etcd.ErrDeposed) {
		t.Errorf("a former leader's write got %v", err)
	}
}

func TestAControllersUnansweredWriteCannotLandBesideItsReplacement(t *testing.T) {
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) { loseAJobsPod(t, shared) })
	}
}

func loseAJobsPod(t *testing.T, shared bool) {
	leader := startOn(t, startEtcd(t), shared)
	eventually(t, "it leads", leader.leads)
	ctx, lost := t.Context(), leader.loseWrite("/pods/default/once-")
	check(t, leader.create(ctx, schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, `
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: default}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: task, image: task}]}}}`))
	eventually(t, "the Job is complete", func() bool {
		return ok(leader.BatchV1().Jobs("default").Get(ctx, "once", metav1.GetOptions{})).Status.CompletionTime != nil
	})
	ok((<-lost).Commit())
	if pods := ok(leader.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})).Items; len(pods) != 1 {
		t.Errorf("the Job has %d Pods, want 1", len(pods))
	}
}

func TestALeaderWhoseLeaseIsTakenStopsItsControllersAndGoesOnServing(t *testing.T) {
	leader := startOn(t, startEtcd(t), true)
	eventually(t, "it leads", leader.leads)
	give := func(holder string) {
		patch := `{"spec": {"holderIdentity": "` + holder + `", "leaseDurationSeconds": 3600}}`
		leases := leader.CoordinationV1().Leases("kube-system")
		ok(leases.Patch(t.Context(), "kinship-controllers", types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	give("another")
	eventually(t, "it has stepped down", func() bool { return !leader.leads() })
	give("")
	eventually(t, "it leads again", leader.leads)
}

func TestAReplicaWhoseWatchIsCompactedAwayReadsAllAgain(t *testing.T) {
	leader, follower := startPair(t)
	ctx, configMaps := t.Context(), follower.CoreV1().ConfigMaps("default")
	check(t, follower.create(ctx, definitions, widgetDefinition))
	owner := ok(follower.createConfigMap(ctx, "default", "owner"))
	ok(follower.createConfigMap(ctx, "default", "orphan", owner))
	fromNow := metav1.ListOptions{ResourceVersion: ok(configMaps.List(ctx, metav1.ListOptions{})).ResourceVersion}
	watcher := ok(leader.CoreV1().ConfigMaps("default").Watch(ctx, fromNow))
	defer watcher.Stop()

	restore := leader.cutWatch()
	check(t, follower.dynamic.Resource(definitions).Delete(ctx, "widgets.example.com", metav1.DeleteOptions{}))
	check(t, configMaps.Delete(ctx, "owner", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	ok(follower.createConfigMap(ctx, "default", "later"))
	ok(follower.Compact(ctx, int64(follower.db.Revision())))
	restore()

	if event := <-watcher.ResultChan(); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("a watch across the gap got %v, want 410", event)
	}
	eventually(t, "the owner and the definition have gone", func() bool {
		_, ownerErr := leader.CoreV1().ConfigMaps("default").Get(ctx, "owner", metav1.GetOptions{})
		_, kindErr := leader.dynamic.Resource(widgets).List(ctx, metav1.ListOptions{})
		return apierrors.IsNotFound(ownerErr) && apierrors.IsNotFound(kindErr)
	})
	if orphan := ok(configMaps.Get(ctx, "orphan", metav1.GetOptions{})); len(orphan.OwnerReferences) > 0 {
		t.Errorf("the orphan still has %v", orphan.OwnerReferences)
	}
}

func TestAChangedDefinitionEndsWatchesOnEveryReplica(t *testing.T) {
	a, b := startPair(t)
	ctx := t.Context()
	check(t, a.create(ctx, definitions, widgetDefinition))
	watcher := ok(b.dynamic.Resource(widgets).Watch(ctx, metav1.ListOptions{}))
	defer watcher.Stop()
	patch := []byte(`{"spec": {"names": {"shortNames": ["wd"]}}}`)
	ok(a.dynamic.Resource(definitions).Patch(ctx, "widgets.example.com", types.MergePatchType, patch, metav1.PatchOptions{}))
	if event, open := <-watcher.ResultChan(); open {
		t.Errorf("the watch got %v, want its end", event)
	}
}
