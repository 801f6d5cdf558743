package kinship_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// attached is a cluster with no controllers of its own.
type attached struct {
	*clustertest.Cluster
	network
	t           *testing.T
	controllers *kinship.Attachment
}

func bare(t *testing.T) *attached {
	return &attached{Cluster: clustertest.Start(t, kinship.WithControllers()), t: t}
}

func (a *attached) attach(controllers ...string) *attached {
	config := a.Config()
	config.Wrap(a.wrap)
	var err error
	if a.controllers, err = kinship.Attach(a.t.Context(), config, controllers...); err != nil {
		a.t.Fatal(err)
	}
	a.t.Cleanup(a.controllers.Stop)
	return a
}

func (a *attached) settle() {
	a.t.Helper()
	if err := a.controllers.Settle(a.t.Context()); err != nil {
		a.t.Fatal(err)
	}
}

type object = *unstructured.Unstructured

func (a *attached) at(obj object) dynamic.ResourceInterface {
	resource := obj.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(obj.GetKind()) + "s")
	return a.Dynamic.Resource(resource).Namespace(obj.GetNamespace())
}

func (a *attached) create(text string, owners ...object) object {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		a.t.Fatal(err)
	}
	for _, owner := range owners {
		obj.SetOwnerReferences(append(obj.GetOwnerReferences(), *metav1.NewControllerRef(owner, owner.GroupVersionKind())))
	}
	return clustertest.Must(a.at(obj).Create(a.t.Context(), obj, metav1.CreateOptions{}))
}

func (a *attached) plain(apiVersion, kind, name string, owners ...object) object {
	return a.create("{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {namespace: default, name: "+name+"}}", owners...)
}

func (a *attached) define() object {
	return a.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ships.example.com},
  spec: {group: example.com,
  scope: Namespaced, names: {kind: Ship, plural: ships}, versions: [{name: v1, served: true, storage: true, subresources: {scale: {
  specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
}

func (a *attached) delete(obj object, policy metav1.DeletionPropagation) {
	a.t.Helper()
	if err := a.at(obj).Delete(a.t.Context(), obj.GetName(), metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
		a.t.Fatal(err)
	}
}

func (a *attached) live(obj object) object {
	live, err := a.at(obj).Get(a.t.Context(), obj.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return clustertest.Must(live, err)
}

func (a *attached) await(what string, holds func() bool) {
	a.t.Helper()
	condition := func(context.Context) (bool, error) { return holds(), nil }
	if wait.PollUntilContextTimeout(a.t.Context(), 5*time.Millisecond, time.Minute, true, condition) != nil {
		a.t.Fatal("never happened: " + what)
	}
}

func TestAttachCollectsWhatExistedAndKindsThatComeLater(t *testing.T) {
	a := bare(t)
	gone := a.plain("v1", "ConfigMap", "gone")
	stray := a.plain("v1", "Secret", "stray", gone)
	a.delete(gone, metav1.DeletePropagationBackground)
	before := goleak.IgnoreCurrent()
	a.attach()
	for range 2 {
		crd := a.define()
		ship := a.plain("example.com/v1", "Ship", "tern")
		cargo := a.plain("v1", "ConfigMap", "cargo", ship)
		a.settle()
		if a.live(stray) != nil || a.live(cargo) == nil {
			t.Fatalf("the stray is %v, and the cargo %v", a.live(stray), a.live(cargo))
		}
		a.delete(crd, metav1.DeletePropagationBackground)
		a.await("the cargo goes with its owner's definition", func() bool { return a.live(cargo) == nil && a.live(crd) == nil })
	}
	a.controllers.Stop()
	if a.controllers.Settle(t.Context()) == nil {
		t.Error("Settle succeeded after Stop")
	}
	// The server is still up, so a connection that was left open would show.
	goleak.VerifyNone(t, before)
}

func TestAttachNeverActsOnAStaleView(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground} {
		for _, late := range []string{"ships", "customresourcedefinitions"} {
			t.Run(string(policy)+" with late "+late, func(t *testing.T) {
				a := bare(t).attach()
				release := a.hold(late)
				a.define()
				owner := a.plain("v1", "ConfigMap", "owner")
				ship := a.create(`{apiVersion: example.com/v1, kind: Ship, metadata: {namespace: default, name: tern, finalizers: [example.com/hold]},
					cargo: tea}`, owner)
				// The watch is let go once the collector has either acted or asked for the truth.
				a.answer(func(req *http.Request) (int, string) {
					if req.Method == http.MethodPut || !isWatch(req) && strings.HasSuffix(req.URL.Path, "/"+late) {
						release()
					}
					return 0, ""
				})
				a.delete(owner, policy)
				a.await("the dependent is written", func() bool { return a.live(ship).GetResourceVersion() != ship.GetResourceVersion() })
				a.settle()
				ship, orphans := a.live(ship), policy == metav1.DeletePropagationOrphan
				if (ship.GetDeletionTimestamp() == nil) != orphans || (a.live(owner) == nil) != orphans || ship.Object["cargo"] != "tea" {
					t.Errorf("the owner is %v, and the dependent %v", a.live(owner), ship)
				}
			})
		}
	}
}

func TestAttachListsAgainWhenAWatchHasExpired(t *testing.T) {
	a := bare(t).attach()
	owner := a.plain("v1", "ConfigMap", "owner")
	dependent := a.plain("v1", "Secret", "dependent", owner)
	a.settle()
	deleted, refused := make(chan struct{}), make(chan struct{})
	var once sync.Once
	a.answer(func(req *http.Request) (code int, body string) {
		if isWatch(req) && strings.HasSuffix(req.URL.Path, "/configmaps") {
			once.Do(func() {
				close(refused)
				<-deleted
				code, body = http.StatusOK, `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`
			})
		}
		return code, body
	})
	a.cutWatches()
	<-refused
	a.delete(owner, metav1.DeletePropagationBackground)
	a.plain("v1", "ConfigMap", "owner")
	close(deleted)
	a.settle()
	if a.live(dependent) != nil {
		t.Error("the dependent has outlived an owner that went unseen")
	}
}

func TestAttachTakesAMissingRouteForNoMissingOwner(t *testing.T) {
	a := bare(t)
	a.define()
	cargo := a.plain("v1", "ConfigMap", "cargo", a.plain("example.com/v1", "Ship", "tern"))
	a.answer(func(req *http.Request) (int, string) {
		if strings.Contains(req.URL.Path, "/ships") {
			return http.StatusNotFound, "404 page not found"
		}
		return 0, ""
	})
	a.attach().settle()
	if a.live(cargo) == nil {
		t.Error("the dependent was collected")
	}
}

func TestAttachKeepsANamespaceWhileAGroupIsUnknown(t *testing.T) {
	t.Parallel()
	a := bare(t)
	// Without aggregated discovery, each group answers for itself.
	a.answer(func(req *http.Request) (int, string) {
		switch req.URL.Path {
		case "/api", "/apis":
			req.Header.Set("Accept", "application/json")
		case "/apis/batch/v1":
			return http.StatusServiceUnavailable, "down"
		}
		return 0, ""
	})
	a.attach()
	shop := a.create("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	values := a.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: values}}")
	job := a.create(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: job},
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`)
	a.delete(shop, metav1.DeletePropagationBackground)
	a.await("the namespace reports the failure", func() bool {
		conditions := clustertest.Must(a.CoreV1().Namespaces().Get(t.Context(), "shop", metav1.GetOptions{})).Status.Conditions
		return len(conditions) > 0 && conditions[0].Type == corev1.NamespaceDeletionDiscoveryFailure &&
			conditions[0].Status == corev1.ConditionTrue
	})
	if a.live(values) != nil || a.live(job) == nil {
		t.Errorf("the ConfigMap is %v, and the Job %v", a.live(values), a.live(job))
	}
	a.answer(nil)
	a.await("the namespace goes", func() bool { return a.live(shop) == nil })
	if a.live(job) != nil {
		t.Error("the Job was left behind")
	}
}

func TestAttachRunsEveryWorkload(t *testing.T) {
	a := bare(t).attach("*")
	const pod = "selector: {matchLabels: {app: NAME}}, template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: a, image: a}]}}"
	const pvc = "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	workload := func(kind, name, spec string) object {
		manifest := "{apiVersion: apps/v1, kind: " + kind + ", metadata: {namespace: default, name: NAME}, spec: {" + pod + spec + "}}"
		return a.create(strings.ReplaceAll(manifest, "NAME", name))
	}
	a.define()
	owners := []object{
		workload("Deployment", "web", ", replicas: 20"), workload("DaemonSet", "agent", ""),
		workload("StatefulSet", "db", ", replicas: 2, volumeClaimTemplates: ["+pvc+"]"),
		a.create(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: default, name: job},
			spec: {completions: 4, parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`),
		a.create("{apiVersion: example.com/v1, kind: Ship, metadata: {namespace: default, name: tern}, spec: {replicas: 7}}"),
	}
	a.create(`{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: sailor, labels: {app: crew}},
		spec: {containers: [{name: a, image: a}]}}`, owners[4])
	service := a.create(`{apiVersion: v1, kind: Service, metadata: {namespace: default, name: web},
		spec: {selector: {app: web}, ports: [{port: 80}]}}`)
	budget := a.create(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: default, name: crew},
		spec: {maxUnavailable: 1, selector: {matchLabels: {app: crew}}}}`)
	a.settle()
	counted := map[string]object{
		"readyReplicas": owners[0], "numberReady": owners[1], "availableReplicas": owners[2],
		"succeeded": owners[3], "expectedPods": budget,
	}
	for field, obj := range counted {
		want := map[string]int64{"Deployment": 20, "DaemonSet": 3, "StatefulSet": 2, "Job": 4, "PodDisruptionBudget": 7}[obj.GetKind()]
		if got, _, _ := unstructured.NestedInt64(a.live(obj).Object, "status", field); got != want {
			t.Errorf("the %s has %s %d, want %d", obj.GetKind(), field, got, want)
		}
	}
	ofService := metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=" + service.GetName()}
	listed := clustertest.Must(a.DiscoveryV1().EndpointSlices("default").List(t.Context(), ofService)).Items
	if len(listed) != 1 || len(listed[0].Endpoints) != 20 {
		t.Errorf("the Service's slices are %v", listed)
	}

	clustertest.Must(a.AppsV1().Deployments("default").Patch(t.Context(), "web", types.MergePatchType,
		[]byte(`{"spec":{"template":{"metadata":{"annotations":{"new":"yes"}}}}}`), metav1.PatchOptions{}))
	a.settle()
	for _, owner := range owners {
		a.delete(owner, metav1.DeletePropagationForeground)
	}
	a.settle()
	// A controller that had missed its own writes would have made more Pods.
	pods := a.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	last := a.create("{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: last}, spec: {containers: [{name: a, image: a}]}}")
	history := clustertest.Must(pods.Watch(t.Context(), metav1.ListOptions{ResourceVersion: owners[0].GetResourceVersion()}))
	made := map[types.UID]bool{}
	defer history.Stop()
	for event := range history.ResultChan() {
		if made[event.Object.(object).GetUID()] = true; made[last.GetUID()] {
			break
		}
	}
	if left := clustertest.Must(pods.List(t.Context(), metav1.ListOptions{})).Items; len(left) != 1 || len(made) != 2*20+3+2+4+2 {
		t.Errorf("%d Pods were made, and %d are left", len(made), len(left))
	}
}

// The namespace controller deletes by name only if RBAC refuses it the collection, and not if admission does.
func TestAttachEmptiesNamespacesByCollectionIfItMay(t *testing.T) {
	for verb, stays := range map[string]bool{"delete": false, "deletecollection": true} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			a := bare(t)
			a.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: runner},
				rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch, update, delete, ` + verb + `]}]}`)
			a.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: runner},
				roleRef: {kind: ClusterRole, name: runner}, subjects: [{kind: User, name: runner}]}`)
			a.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: nameless},
				webhooks: [{name: nameless.example.com, admissionReviewVersions: [v1], sideEffects: None,
				clientConfig: {service: {namespace: default, name: missing}}, matchConditions: [{name: c, expression: "!has(request.name)"}],
				rules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]}]}`)
			namespace := a.create(`{apiVersion: v1, kind: Namespace, metadata: {name: old}}`)
			secret := a.create(`{apiVersion: v1, kind: Secret, metadata: {namespace: old, name: guarded}}`)
			other := a.create(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: old, name: other}}`)
			config := a.Config()
			config.Impersonate.UserName = "runner"
			t.Cleanup(clustertest.Must(kinship.Attach(t.Context(), config)).Stop)

			a.delete(namespace, metav1.DeletePropagationBackground)
			a.await("the namespace goes, or reports a failure", func() bool {
				live := a.live(namespace)
				return live == nil || strings.Contains(string(clustertest.Must(live.MarshalJSON())), "ContentDeletionFailed")
			})
			if secretStays := a.live(secret) != nil; secretStays != stays || a.live(other) != nil {
				t.Errorf("the Secret stays: %v, want %v; the ConfigMap is %v, want it gone", secretStays, stays, a.live(other))
			}
		})
	}
}

func TestAttachSaysWhyItCannot(t *testing.T) {
	a := bare(t)
	unreachable := a.Config()
	unreachable.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	as := func(user string) *rest.Config {
		config := a.Config()
		config.Impersonate.UserName = user
		return config
	}
	a.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
		rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch, update]}]}`)
	a.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
		roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}`)
	for _, c := range []struct {
		config      *rest.Config
		controllers []string
		want        string
	}{
		{nil, nil, "the configuration is nil"},
		{a.Config(), []string{"garbage"}, `unknown controller "garbage"`},
		{a.Config(), []string{"-namespace"}, "turns no controller on"},
		{a.Config(), []string{"serviceaccount-token"}, "private key"},
		{unreachable, nil, "attach to " + unreachable.Host + ": discover the server's kinds"},
		{as("nobody"), nil, `User "nobody" cannot list resource`},
		{as("reader"), nil, "may not delete every resource"},
	} {
		if _, err := kinship.Attach(t.Context(), c.config, c.controllers...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
