package devices_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	resourcev1beta1 "k8s.io/api/resource/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

// These tests are of what Kubernetes 1.34 has switched off, and so no scenario can record.

var create = metav1.CreateOptions{}

type cluster struct {
	*kubelettest.Cluster
	t      *testing.T
	claims resourceclient.ResourceClaimInterface
}

// start returns a cluster with the DeviceClass gpu, which has every device and provides example.com/gpu.
func start(t *testing.T, options ...kinship.Option) cluster {
	c := kubelettest.Start(t, options...)
	class := kubelettest.Decode[resourcev1.DeviceClass]("metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}")
	c.Settled(c.ResourceV1().DeviceClasses().Create(t.Context(), class, create))
	return cluster{c, t, c.ResourceV1().ResourceClaims("default")}
}

func mergePatch(fields string) []byte {
	return clustertest.Must(yaml.YAMLToJSON([]byte("{" + fields + "}")))
}

// publish creates or replaces a node's slice.
func (c cluster) publish(node, devices string) {
	c.t.Helper()
	slice := mergePatch(fmt.Sprintf(`apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
		spec: {driver: example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [%s]}`, node, devices))
	c.Settled(c.ResourceV1().ResourceSlices().Patch(c.t.Context(), node, types.ApplyPatchType, slice, metav1.PatchOptions{FieldManager: "t"}))
}

func (c cluster) claim(name, request string) {
	c.t.Helper()
	claim := kubelettest.Decode[resourcev1.ResourceClaim](
		"metadata: {name: " + name + "}, spec: {devices: {requests: [{name: a, " + request + "}]}}")
	c.Settled(c.claims.Create(c.t.Context(), claim, create))
}

// use creates a claim for one device, with more fields in its request, and a Pod of the same name that uses it.
func (c cluster) use(name, fields string) {
	c.t.Helper()
	c.claim(name, "exactly: {deviceClassName: gpu, "+fields+"}")
	c.Run(name, "", "resourceClaims: [{name: gpu, resourceClaimName: "+name+"}]")
}

// expectDevices checks the devices of a Pod's claims, each as POOL/DEVICE, and that the Pod runs exactly if it has some.
func (c cluster) expectDevices(name string, want ...string) {
	c.t.Helper()
	var got []string
	for _, claim := range clustertest.Must(c.claims.List(c.t.Context(), metav1.ListOptions{})).Items {
		if slices.ContainsFunc(claim.Status.ReservedFor, func(r resourcev1.ResourceClaimConsumerReference) bool { return r.Name == name }) {
			for _, result := range claim.Status.Allocation.Devices.Results {
				got = append(got, result.Pool+"/"+result.Device)
			}
		}
	}
	if pod := c.Pod(name); !slices.Equal(got, want) || pods.IsReady(pod) != (len(want) > 0) {
		c.t.Fatalf("Pod %s has %v and the conditions %v, want %v", name, got, pod.Status.Conditions, want)
	}
}

func (c cluster) report(claim, condition string) {
	c.t.Helper()
	patch := mergePatch(`status: {devices: [{driver: example.com, pool: node-1, device: a,
		conditions: [{type: ` + condition + `, status: "True", reason: Test, message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]}]}`)
	c.Settled(c.claims.Patch(c.t.Context(), claim, types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
}

func (c cluster) expectRule(want string) {
	c.t.Helper()
	rule := clustertest.Must(c.ResourceV1().DeviceTaintRules().Get(c.t.Context(), "broken", metav1.GetOptions{}))
	if got := rule.Status.Conditions; len(got) != 1 || !strings.HasPrefix(string(got[0].Status)+" "+got[0].Message, want) {
		c.t.Fatalf("the rule has the conditions %v, want %q", got, want)
	}
}

func TestTaintsKeepPodsOffAndEvictThem(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a, taints: [{key: old, effect: NoSchedule}]}, {name: b}")
	c.use("first", "")
	c.use("second", "")
	c.use("patient", "tolerations: [{operator: Exists, tolerationSeconds: 60}]")
	c.expectDevices("first", "node-1/b")
	c.expectDevices("second")
	c.expectDevices("patient", "node-1/a")

	rules := c.ResourceV1().DeviceTaintRules()
	rule := kubelettest.Decode[resourcev1.DeviceTaintRule](
		"metadata: {name: broken}, spec: {deviceSelector: {pool: node-1}, taint: {key: broken, effect: None}}")
	c.Settled(rules.Create(t.Context(), rule, create))
	c.expectRule("False 2 published devices selected. 2 allocated devices selected. 2 pods would be evicted in 1 namespace")
	c.Advance(time.Hour)
	evict := mergePatch("spec: {taint: {effect: NoExecute}}")
	c.Settled(rules.Patch(t.Context(), "broken", types.MergePatchType, evict, metav1.PatchOptions{}))
	c.Expect("first", "gone")
	c.expectDevices("second")
	c.expectRule("True 1 pod needs to be evicted in 1 namespace. 1 pod evicted")
	c.Advance(59 * time.Second)
	c.expectDevices("patient", "node-1/a")
	c.Advance(time.Second)
	c.Expect("patient", "gone")
	c.expectRule("False 2 pods evicted")

	c.Settled(nil, rules.Delete(t.Context(), "broken", metav1.DeleteOptions{}))
	c.expectDevices("second", "node-1/b")
	c.publish("node-1", "{name: b, taints: [{key: hot, effect: NoExecute}]}")
	c.Expect("second", "gone")
	c.ExpectEvent("second", "DeviceTaintManagerEviction", "Marking for deletion")
}

func TestAClusterSettlesWhileEvictedPodsComeBack(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a, taints: [{key: hot, effect: NoExecute}]}")
	c.claim("shared", "exactly: {deviceClassName: gpu, tolerations: [{operator: Exists, tolerationSeconds: 0}]}")
	set := kubelettest.Decode[appsv1.ReplicaSet](`metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}},
		spec: {resourceClaims: [{name: gpu, resourceClaimName: shared}], containers: [{name: app, image: 'app:1'}]}}}`)
	c.Settled(c.AppsV1().ReplicaSets("default").Create(t.Context(), set, create))
	only := func() string { return clustertest.Must(c.Pods.List(t.Context(), metav1.ListOptions{})).Items[0].Name }
	first := only()
	c.Advance(time.Second)
	c.Expect(first, "gone")
	c.expectDevices(only(), "node-1/a")
}

func TestSharesOfADeviceAddUp(t *testing.T) {
	c := start(t)
	c.publish("node-2", "{name: a, allowMultipleAllocations: true, capacity: {memory: {value: 10Gi}}}")
	for _, name := range []string{"first", "second", "third"} {
		c.use(name, "capacity: {requests: {memory: 4Gi}}")
	}
	c.expectDevices("second", "node-2/a")
	c.expectDevices("third")
	c.Delete("first")
	c.expectDevices("third", "node-2/a")
}

func TestPartitionsShareTheirCounters(t *testing.T) {
	c := start(t)
	uses := func(amount string) string {
		return "consumesCounters: [{counterSet: card, counters: {memory: {value: " + amount + "}}}]"
	}
	for name, content := range map[string]string{
		"counters": "sharedCounters: [{name: card, counters: {memory: {value: 8Gi}}}]",
		"devices":  "devices: [{name: whole, " + uses("8Gi") + "}, {name: half, " + uses("4Gi") + "}]",
	} {
		slice := kubelettest.Decode[resourcev1.ResourceSlice]("metadata: {name: " + name + "}, " +
			"spec: {driver: example.com, nodeName: node-1, pool: {name: card, resourceSliceCount: 2}, " + content + "}")
		c.Settled(c.ResourceV1().ResourceSlices().Create(t.Context(), slice, create))
	}
	c.use("first", "")
	c.use("second", "")
	c.expectDevices("first", "card/whole")
	c.expectDevices("second")
}

func TestTheNodeWithTheFirstChoiceWins(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a}")
	c.publish("node-3", "{name: a}, {name: b}")
	c.claim("choosy", "firstAvailable: [{name: two, deviceClassName: gpu, count: 2}, {name: one, deviceClassName: gpu}]")
	c.Run("choosy", "", "resourceClaims: [{name: gpu, resourceClaimName: choosy}]")
	c.expectDevices("choosy", "node-3/a", "node-3/b")
}

func TestAPodWaitsForItsBindingConditions(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a, bindingConditions: [Attached], bindingFailureConditions: [Failed]}")
	c.use("pod", "")
	allocatedAt := func() time.Time {
		return clustertest.Must(c.claims.Get(t.Context(), "pod", metav1.GetOptions{})).Status.Allocation.AllocationTimestamp.Time
	}
	c.ExpectEvent("pod", "BindingConditionsPending", "on node node-1")
	c.Advance(time.Minute)
	c.report("pod", "Failed")
	c.ExpectEvent("pod", "FailedScheduling", "claim pod binding failed: reason=Test")
	c.Advance(time.Second)
	second := allocatedAt()
	c.Advance(10 * time.Minute)
	c.Advance(time.Second)
	if !allocatedAt().After(second) || c.Pod("pod").Spec.NodeName != "" {
		t.Fatalf("after the timeout, the claim was allocated at %v and the Pod is on %q", allocatedAt(), c.Pod("pod").Spec.NodeName)
	}
	c.report("pod", "Attached")
	c.expectDevices("pod", "node-1/a")
}

func asks(container, resource string, count int) string {
	return fmt.Sprintf("{name: %s, image: 'app:1', resources: {limits: {%s: %d}}}", container, resource, count)
}

func TestExtendedResourcesComeFromAClass(t *testing.T) {
	c := start(t)
	quotas := c.CoreV1().ResourceQuotas("default")
	names := []corev1.ResourceName{
		"requests.example.com/gpu", "requests.deviceclass.resource.kubernetes.io/gpu", "gpu.deviceclass.resource.k8s.io/devices",
	}
	quota := kubelettest.Decode[corev1.ResourceQuota](
		fmt.Sprintf("metadata: {name: gpus}, spec: {hard: {%s: 9, %s: 9, %s: 9}}", names[0], names[1], names[2]))
	c.Settled(quotas.Create(t.Context(), quota, create))

	c.Run("named", "", "initContainers: ["+asks("init", "example.com/gpu", 2)+"], containers: ["+asks("app", "example.com/gpu", 1)+"]")
	c.expectDevices("named")
	c.publish("node-2", "{name: a}, {name: b}, {name: c}")
	c.expectDevices("named", "node-2/a", "node-2/b")
	want := []corev1.ContainerExtendedResourceRequest{
		{ContainerName: "init", ResourceName: "example.com/gpu", RequestName: "container-0-request-0"},
		{ContainerName: "init", ResourceName: "example.com/gpu", RequestName: "container-1-request-0"},
		{ContainerName: "app", ResourceName: "example.com/gpu", RequestName: "container-1-request-0"},
	}
	if got := c.Pod("named").Status.ExtendedResourceClaimStatus; !slices.Equal(got.RequestMappings, want) {
		t.Errorf("the Pod's status has %v, want %v", got, want)
	}
	c.Run("implicit", "", "containers: ["+asks("app", "deviceclass.resource.kubernetes.io/gpu", 1)+"]")
	c.expectDevices("implicit", "node-2/c")
	used := clustertest.Must(quotas.Get(t.Context(), "gpus", metav1.GetOptions{})).Status.Used
	for _, name := range names {
		if got := used[name]; got.Value() != 3 {
			t.Errorf("%s is %s, want 3", name, &got)
		}
	}

	c.PatchNode("node-3", "status: {allocatable: {example.com/gpu: 1}}", "status")
	c.Run("plugin", "", "containers: ["+asks("app", "example.com/gpu", 1)+"]")
	if pod := c.Pod("plugin"); pod.Spec.NodeName != "node-3" || pod.Status.ExtendedResourceClaimStatus != nil {
		t.Errorf("a Pod that a node's own resource fits is on %q with %v", pod.Spec.NodeName, pod.Status.ExtendedResourceClaimStatus)
	}
	c.Run("next", "", "containers: ["+asks("app", "example.com/gpu", 1)+"]")
	c.expectDevices("next")
	c.Delete("implicit")
	c.expectDevices("next", "node-2/c")
}

func TestOlderReleasesHaveNoExtendedResourcesFromAClass(t *testing.T) {
	c := start(t, kinship.WithKubernetesVersion("1.35"))
	c.publish("node-1", "{name: a}")
	c.Run("pod", "", "containers: ["+asks("app", "deviceclass.resource.kubernetes.io/gpu", 1)+"]")
	c.ExpectEvent("pod", "FailedScheduling", "3 Insufficient deviceclass.resource.kubernetes.io/gpu")
}

func TestAKubeletWaitsUntilTheClaimIsReserved(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a}")
	c.Run("placed", "", "nodeName: node-1, resourceClaims: [{name: gpu, resourceClaimName: shared}]")
	c.ExpectEvent("placed", "FailedPrepareDynamicResources", `resourceclaims.resource.k8s.io "shared" not found`)
	c.claim("shared", "exactly: {deviceClassName: gpu}")
	c.ExpectEvent("placed", "FailedPrepareDynamicResources", "is not allowed to use ResourceClaim shared")
	c.expectDevices("placed")
	c.Run("scheduled", "", "resourceClaims: [{name: gpu, resourceClaimName: shared}]")
	c.expectDevices("placed", "node-1/a")
}

func TestStatusWritersNeedTheirOwnPermissions(t *testing.T) {
	c := start(t)
	c.publish("node-1", "{name: a}")
	c.use("pod", "")
	grant := func(name, rule string) {
		role := kubelettest.Decode[rbacv1.ClusterRole]("metadata: {name: " + name + "}, rules: [{apiGroups: [resource.k8s.io], " + rule + "}]")
		c.Settled(c.RbacV1().ClusterRoles().Create(t.Context(), role, create))
		binding := kubelettest.Decode[rbacv1.ClusterRoleBinding]("metadata: {name: " + name + "}, roleRef: {kind: ClusterRole, name: " + name +
			"}, subjects: [{kind: ServiceAccount, namespace: default, name: default}]")
		c.Settled(c.RbacV1().ClusterRoleBindings().Create(t.Context(), binding, create))
	}
	// expect patches the status with a token that is bound to a Pod.
	expect := func(pod, status string, allowed bool) {
		t.Helper()
		request := kubelettest.Decode[authenticationv1.TokenRequest]("spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: " + pod + "}}")
		config := rest.AnonymousClientConfig(c.Config())
		issued := clustertest.Must(c.CoreV1().ServiceAccounts("default").CreateToken(t.Context(), "default", request, create))
		config.BearerToken = issued.Status.Token
		_, err := kubernetes.NewForConfigOrDie(config).ResourceV1().ResourceClaims("default").Patch(
			t.Context(), "pod", types.MergePatchType, mergePatch("status: {"+status+"}"), metav1.PatchOptions{DryRun: []string{"All"}}, "status")
		if allowed && err != nil || !allowed && !apierrors.IsInvalid(err) {
			t.Errorf("Pod %s writing %s: got the error %v, want allowed=%v", pod, status, err, allowed)
		}
	}
	const report, release = "devices: [{driver: example.com, pool: node-1, device: a}]", "reservedFor: null"
	c.Run("far", "", "nodeName: node-2")
	grant("status", "resources: [resourceclaims/status], verbs: [patch]")
	expect("pod", report, false)
	grant("local", "resources: [resourceclaims/driver], resourceNames: [example.com], verbs: ['associated-node:patch']")
	expect("pod", report, true)
	expect("far", report, false)
	grant("anywhere", "resources: [resourceclaims/driver], verbs: ['arbitrary-node:patch']")
	expect("far", report, true)
	expect("pod", release, false)
	grant("binding", "resources: [resourceclaims/binding], verbs: [patch]")
	expect("pod", release, true)
}

func TestABetaVersionIsAdmittedLikeTheStoredOne(t *testing.T) {
	c := start(t, kinship.WithRuntimeConfig("resource.k8s.io/v1beta1=true"))
	quota := kubelettest.Decode[corev1.ResourceQuota]("metadata: {name: gpus}, spec: {hard: {gpu.deviceclass.resource.k8s.io/devices: 1}}")
	c.Settled(c.CoreV1().ResourceQuotas("default").Create(t.Context(), quota, create))
	for request, want := range map[string]string{"adminAccess: true": "admin access to devices", "count: 2": "exceeded quota"} {
		claim := kubelettest.Decode[resourcev1beta1.ResourceClaim](
			"metadata: {name: a}, spec: {devices: {requests: [{name: a, deviceClassName: gpu, " + request + "}]}}")
		_, err := c.ResourceV1beta1().ResourceClaims("default").Create(t.Context(), claim, create)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got the error %v, want %q", request, err, want)
		}
	}
}
