package kinship_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func apply(t *testing.T, c *clustertest.Cluster, path, manifest string) rest.Result {
	t.Helper()
	result := c.CoreV1().RESTClient().Patch(types.ApplyYAMLPatchType).AbsPath(path).Param("fieldManager", "test").
		Body([]byte("---\n" + strings.ReplaceAll(manifest, "\t", " "))).Do(t.Context())
	if err := result.Error(); err != nil {
		t.Fatalf("apply %s: %v", path, err)
	}
	return result
}

func read(t *testing.T, c *clustertest.Cluster, path string) (string, error) {
	body, err := c.CoreV1().RESTClient().Get().AbsPath(path).DoRaw(t.Context())
	return string(body), err
}

func TestEachClusterIsItsOwnRelease(t *testing.T) {
	clusters := map[int]*clustertest.Cluster{}
	for minor := 34; minor <= 37; minor++ {
		clusters[minor] = clustertest.Start(t, kinship.WithKubernetesVersion(fmt.Sprintf("1.%d", minor)))
	}
	for minor, c := range clusters {
		server := clustertest.Must(c.Discovery().ServerVersion())
		node := clustertest.Must(c.CoreV1().Nodes().Get(t.Context(), "node-1", metav1.GetOptions{}))
		if !strings.HasPrefix(server.GitVersion, fmt.Sprintf("v1.%d.", minor)) || node.Status.NodeInfo.KubeletVersion != server.GitVersion {
			t.Errorf("1.%d: the server is %s, and the kubelet %s", minor, server, node.Status.NodeInfo.KubeletVersion)
		}
		for path, since := range map[string]int{
			"/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies": 36,
			"/apis/storagemigration.k8s.io/v1":                                37,
			"/openapi/v3/apis/storagemigration.k8s.io/v1":                     37,
		} {
			if _, err := read(t, c, path); apierrors.IsNotFound(err) != (minor < since) {
				t.Errorf("1.%d: %s gives the error %v", minor, path, err)
			}
		}
		schemas := clustertest.Must(read(t, c, "/openapi/v3/api/v1"))
		for text, since := range map[string]int{`"declaredFeatures"`: 35, `"schedulingGroup"`: 36, "core.v1.EvictionResponder": 37} {
			if strings.Contains(schemas, text) != (minor >= since) {
				t.Errorf("1.%d: OpenAPI is wrong about %s, which came in 1.%d", minor, text, since)
			}
		}
	}
}

func TestProtobufCannotStoreAFieldOfALaterRelease(t *testing.T) {
	for version, want := range map[string]bool{"1.36": false, "1.37": true} {
		c := clustertest.Start(t, kinship.WithKubernetesVersion(version), kinship.WithControllers())
		node, stored := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}, &corev1.Node{}
		node.Status.NodeInfo.RunningInUserNamespace = new(true)
		err := c.CoreV1().RESTClient().Post().UseProtobufAsDefault().SetHeader("Accept", runtime.ContentTypeProtobuf).
			Resource("nodes").Body(node).Do(t.Context()).Into(stored)
		if err != nil || (stored.Status.NodeInfo.RunningInUserNamespace != nil) != want {
			t.Errorf("%s: stored %+v, with the error %v", version, stored.Status.NodeInfo, err)
		}
	}
}

func TestABetaPolicyMutatesOnlyWithItsGate(t *testing.T) {
	const version = "admissionregistration.k8s.io/v1beta1"
	for _, gate := range []bool{false, true} {
		c := clustertest.Start(t, kinship.WithKubernetesVersion("1.34"), kinship.WithRuntimeConfig(version+"=true"),
			kinship.WithFeatureGates(fmt.Sprint("MutatingAdmissionPolicy=", gate)))
		apply(t, c, "/apis/"+version+"/mutatingadmissionpolicies/p", `{apiVersion: `+version+`, kind: MutatingAdmissionPolicy,
			metadata: {name: p}, spec: {
			reinvocationPolicy: Never,
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
			mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {"seen": "yes"}}'}}]}}`)
		apply(t, c, "/apis/"+version+"/mutatingadmissionpolicybindings/p",
			`{apiVersion: `+version+`, kind: MutatingAdmissionPolicyBinding,
			metadata: {name: p}, spec: {policyName: p}}`)
		body := clustertest.Must(apply(t, c, "/api/v1/namespaces/default/configmaps/c",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}").Raw())
		if strings.Contains(string(body), `"seen"`) != gate {
			t.Errorf("with the gate %t, stored %s", gate, body)
		}
	}
}

func TestBetaVersionsServeTheSameObjects(t *testing.T) {
	c := clustertest.Start(t, kinship.WithKubernetesVersion("1.35"), kinship.WithRuntimeConfig("api/beta"))
	path := func(version string) string {
		return "/apis/resource.k8s.io/" + version + "/namespaces/default/resourceclaims/c"
	}
	owner := clustertest.Must(c.CoreV1().ConfigMaps("default").Create(t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{}))
	result := apply(t, c, path("v1beta1"), `{apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim,
		metadata: {name: c, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: `+string(owner.UID)+`}]},
		spec: {devices: {requests: [{name: gpu, deviceClassName: gpus}]}}}`)
	if w := result.Warnings(); len(w) != 1 || !strings.Contains(w[0].Text, "v1beta1 ResourceClaim is deprecated in v1.35+") {
		t.Errorf("the warnings are %v", w)
	}
	for _, version := range []string{"v1", "v1beta2"} {
		if body, _ := read(t, c, path(version)); !strings.Contains(body, `"exactly":{"deviceClassName":"gpus"`) {
			t.Errorf("%s has %s", version, body)
		}
	}
	table := clustertest.Must(c.CoreV1().RESTClient().Get().AbsPath(strings.TrimSuffix(path("v1beta1"), "/c")).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(t.Context()))
	if !strings.Contains(string(table), `"cells":["c",`) {
		t.Errorf("the table is %s", table)
	}
	if err := c.CoreV1().ConfigMaps("default").Delete(t.Context(), "owner", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Settle()
	if _, err := read(t, c, path("v1beta1")); !apierrors.IsNotFound(err) {
		t.Errorf("after its owner's deletion, reading the claim gives %v", err)
	}
}

func TestAControllerDoesNotStartWithoutItsAPIs(t *testing.T) {
	c := clustertest.Start(t, kinship.WithRuntimeConfig("apps/v1/replicasets=false"))
	apply(t, c, "/apis/apps/v1/namespaces/default/deployments/d", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {
		selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`)
	c.Settle()
	if pods := clustertest.Must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})); len(pods.Items) > 0 {
		t.Errorf("the Deployment has %d Pods", len(pods.Items))
	}
	if _, err := c.AppsV1().ReplicaSets("default").List(t.Context(), metav1.ListOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("listing ReplicaSets gives %v", err)
	}
}

func TestAClusterSettlesWithOnlyTheCoreAPI(t *testing.T) {
	c := clustertest.Start(t, kinship.WithRuntimeConfig("api/all=false", "api/v1=true"))
	apply(t, c, "/api/v1/namespaces/ns", "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}")
	c.Settle()
	apply(t, c, "/api/v1/namespaces/ns/pods/p", "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}")
	c.Settle()
	if body, _ := read(t, c, "/api/v1/namespaces/ns/pods/p"); !strings.Contains(body, `"phase":"Running"`) {
		t.Errorf("the Pod is %s", body)
	}
	if groups := clustertest.Must(c.Discovery().ServerGroups()).Groups; len(groups) != 1 {
		t.Errorf("the groups are %v", groups)
	}
}
