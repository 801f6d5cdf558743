package controlplane

import (
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/registry"
)

func TestAWatchGoesOnAcrossARestart(t *testing.T) {
	for _, shared := range []bool{false, true} {
		client, ctx := startEtcd(t), t.Context()
		before := startOn(t, client, shared)
		check(t, before.Settle(ctx))
		ok(client.Compact(ctx, int64(before.db.Revision())))
		seen := ok(before.createConfigMap(ctx, "kube-public", "seen"))
		missed := ok(before.createConfigMap(ctx, "kube-public", "missed"))
		check(t, before.Stop())

		after := startOn(t, client, shared).CoreV1().ConfigMaps("kube-public")
		watcher := ok(after.Watch(ctx, metav1.ListOptions{ResourceVersion: seen.ResourceVersion, FieldSelector: "metadata.name=missed"}))
		if event := <-watcher.ResultChan(); event.Type != watch.Added || event.Object.(*corev1.ConfigMap).ResourceVersion != missed.ResourceVersion {
			t.Errorf("shared %t: the watch got %v, want %s added", shared, event, missed.Name)
		}
		watcher.Stop()
	}
}

func TestARestartOfASettledClusterChangesNoObject(t *testing.T) {
	client, ctx := startEtcd(t), t.Context()
	before := startOn(t, client, false)
	check(t, before.Settle(ctx))
	check(t, before.Stop())
	after := startOn(t, client, false, func(c *Config) { c.Listen = before.server.Address().String() })
	check(t, after.Settle(ctx))
	for _, kv := range ok(client.Get(ctx, "/", clientv3.WithPrefix(), clientv3.WithMinModRev(int64(before.db.Revision()+1)))).Kvs {
		t.Errorf("the restart wrote %s", kv.Key)
	}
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
