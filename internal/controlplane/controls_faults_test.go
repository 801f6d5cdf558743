package controlplane

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/controlplane/controls"
)

// faulted is a cluster whose user "operator" is to meet faults.
type faulted struct {
	*testing.T
	cluster         *Cluster
	client          kubernetes.Interface
	admin, operator corev1client.ConfigMapInterface
}

func startFaulted(t *testing.T) faulted {
	c, admin := startForControls(t)
	operator := actAs(t, c, "operator", onConfigMaps("*"))
	return faulted{t, c, operator, admin.CoreV1().ConfigMaps("default"), operator.CoreV1().ConfigMaps("default")}
}

func (f faulted) arm(fault string) *faults.Armed {
	return ok(f.cluster.ArmFault(controls.ArmFault{Client: "operator", Fault: fault}))
}

func (f faulted) create(as corev1client.ConfigMapInterface, name string) (*corev1.ConfigMap, error) {
	return as.Create(f.Context(), configMapNamed(name), metav1.CreateOptions{})
}

func (f faulted) exists(name string) bool {
	_, err := f.admin.Get(f.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (f faulted) watch(as corev1client.ConfigMapInterface, from string) <-chan watch.Event {
	w := ok(as.Watch(f.Context(), metav1.ListOptions{ResourceVersion: from}))
	f.Cleanup(w.Stop)
	return w.ResultChan()
}

func (f faulted) expect(events <-chan watch.Event, want ...string) {
	f.Helper()
	for _, next := range want {
		event := <-events
		got := string(event.Type)
		if status, isStatus := event.Object.(*metav1.Status); isStatus {
			got += " " + strconv.Itoa(int(status.Code))
		} else if obj, isObject := event.Object.(metav1.Object); isObject {
			got += " " + obj.GetName()
		}
		if got != next {
			f.Fatalf("got %q, want %q", got, next)
		}
	}
}

// expectHeld also shows that a held watch does not keep its client from being quiet.
func (f faulted) expectHeld(events <-chan watch.Event) {
	f.Helper()
	check(f.T, f.cluster.SettleWith(f.Context(), "operator", 0))
	select {
	case event := <-events:
		f.Fatalf("the watch is not held: %v", event)
	default:
	}
}

func TestCrashCutsTheClientOffAfterAStoredWrite(t *testing.T) {
	f := startFaulted(t)
	armed := f.arm("crash verb=create resource=configmaps name=part-* nth=2")
	ok(f.create(f.operator, "other"))
	ok(f.create(f.admin, "part-0"))
	ok(f.create(f.operator, "part-1"))
	ok(f.operator.Create(t.Context(), configMapNamed("part-dry"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
	if _, err := f.create(f.operator, "part-1"); !apierrors.IsAlreadyExists(err) || armed.HasFired() {
		t.Fatalf("a write that stored nothing counted: %v", err)
	}
	_, second := f.create(f.operator, "part-2")
	_, third := f.create(f.operator, "part-3")
	if second == nil || third == nil || !f.exists("part-2") || f.exists("part-3") {
		t.Errorf("want only the first of two unanswered writes stored; the errors are %v and %v", second, third)
	}
	armed.Clear()
	ok(f.create(f.operator, "part-3"))
}

func TestLostReplyStoresTheWriteOnce(t *testing.T) {
	f := startFaulted(t)
	f.arm("lost-reply name=job-*")
	generated := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "job-"}}
	if _, err := f.operator.Create(t.Context(), generated, metav1.CreateOptions{}); !apierrors.IsTimeout(err) {
		t.Errorf("got %v, want a time-out", err)
	}
	all := ok(f.admin.List(t.Context(), metav1.ListOptions{})).Items
	if stored := slices.DeleteFunc(all, func(c corev1.ConfigMap) bool { return c.GenerateName == "" }); len(stored) != 1 {
		t.Errorf("%d were stored", len(stored))
	}
}

func TestErrorFailsOneRequest(t *testing.T) {
	f := startFaulted(t)
	f.arm("error verb=create")
	if _, err := f.create(f.operator, "a"); !apierrors.IsInternalError(err) || f.exists("a") {
		t.Errorf("got %v, want a 500 and nothing stored", err)
	}
	ok(f.create(f.operator, "a"))
}

func TestAConflictIsRealAndSendsAnEvent(t *testing.T) {
	f := startFaulted(t)
	created := ok(f.create(f.operator, "a"))
	events := f.watch(f.operator, created.ResourceVersion)
	f.arm("error status=409")
	// With no resourceVersion, a write cannot conflict.
	patched := ok(f.operator.Patch(t.Context(), "a", types.MergePatchType, []byte(`{"data":{"k":"1"}}`), metav1.PatchOptions{}))
	patched.Data["k"] = "2"
	if _, err := f.operator.Update(t.Context(), patched, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	f.expect(events, "MODIFIED a", "MODIFIED a")
	if live := ok(f.admin.Get(t.Context(), "a", metav1.GetOptions{})); live.Data["k"] != "1" {
		t.Errorf("the data is %v", live.Data)
	}
}

func TestLagHoldsOnlyThatClientsWatchAndLosesNothing(t *testing.T) {
	f := startFaulted(t)
	from := ok(f.create(f.admin, "first")).ResourceVersion
	slow, quick := f.watch(f.operator, from), f.watch(f.admin, from)
	armed := f.arm("lag event=added resource=configmaps name=b")
	for _, name := range []string{"a", "b", "c"} {
		ok(f.create(f.admin, name))
	}
	f.expect(quick, "ADDED a", "ADDED b", "ADDED c")
	f.expect(slow, "ADDED a")
	f.expectHeld(slow)
	armed.Clear()
	f.expect(slow, "ADDED b", "ADDED c")
}

func TestSkipEndsTheWatchAndRefusesToResumeIt(t *testing.T) {
	f := startFaulted(t)
	from := ok(f.create(f.admin, "first")).ResourceVersion
	events := f.watch(f.operator, from)
	armed := f.arm("skip resource=configmaps")
	latest := ok(f.create(f.admin, "a")).ResourceVersion
	check(t, f.cluster.AwaitFault(t.Context(), armed, time.Minute))
	armed.Clear()
	f.expect(events, "ERROR 410")
	f.expect(f.watch(f.operator, from), "ERROR 410")
	f.expect(f.watch(f.admin, from), "ADDED a")
	resumed := f.watch(f.operator, latest)
	ok(f.create(f.admin, "b"))
	f.expect(resumed, "ADDED b")
}

func TestRewindServesThePastOnlyToReadsThatAcceptIt(t *testing.T) {
	f := startFaulted(t)
	past := ok(f.create(f.admin, "old")).ResourceVersion
	check(t, f.admin.Delete(t.Context(), "old", metav1.DeleteOptions{}))
	present := ok(f.create(f.admin, "new")).ResourceVersion
	armed := f.arm("rewind resourceVersion=" + past)
	for version, want := range map[string]string{"0": "old", past: "old", "": "new", present: "new"} {
		list := ok(f.operator.List(t.Context(), metav1.ListOptions{ResourceVersion: version, FieldSelector: "metadata.name!=kube-root-ca.crt"}))
		if len(list.Items) != 1 || list.Items[0].Name != want {
			t.Errorf("at resourceVersion %q: got %v, want %s", version, list.Items, want)
		}
	}
	events := f.watch(f.operator, "0")
	f.expect(events, "ADDED kube-root-ca.crt", "ADDED old")
	f.expectHeld(events)

	// An informer asks for a streamed list first.
	source := cache.NewListWatchFromClient(f.client.CoreV1().RESTClient(), "configmaps", "default", fields.Everything())
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: &corev1.ConfigMap{}, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(quiet.Context(t.Context()))
	awaitCached := func(name, other string) {
		check(t, wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return slices.Contains(store.ListKeys(), "default/"+name) && !slices.Contains(store.ListKeys(), "default/"+other), nil
		}))
	}
	awaitCached("old", "new")
	armed.Clear()
	awaitCached("new", "old")
	f.expect(events, "DELETED old", "ADDED new")
}

func TestFaultsThatCouldNeverFireAreRefused(t *testing.T) {
	_, admin := startForControls(t)
	for fault, want := range map[string]string{
		"":                                 "is empty",
		"explode":                          "is not a fault",
		"crash verb=get":                   "is a read",
		"crash resource=secret":            `no resource "secret"`,
		"crash name":                       "takes NAME=VALUE",
		"crash name=[":                     "syntax error",
		"crash nth=0":                      "from 1",
		"lag verb=create":                  "not a setting of lag",
		"error status=404":                 "409, 500",
		"error status=409 verb=create":     "only an update",
		"rewind":                           "needs the resourceVersion",
		"rewind resourceVersion=123456789": "has not reached",
	} {
		code, answer := postControl(t, admin, "faults", `{"client":"operator","fault":`+strconv.Quote(fault)+`}`)
		if code != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("%q: got %d %s, want %q", fault, code, answer, want)
		}
	}
}
