package usage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/usage"
)

const (
	rbac      = "rbac.authorization.k8s.io/v1"
	gateway   = "gateway.networking.k8s.io/v1"
	admission = "admissionregistration.k8s.io/v1"
)

// object writes one document, whose name is its UID. The name may be followed by more metadata, after a comma.
func object(apiVersion, kind, name, body string) string {
	uid, _, _ := strings.Cut(name, ",")
	if !strings.Contains(name, "namespace:") {
		name += ", namespace: ns"
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {uid: %s, name: %s}, %s}\n", apiVersion, kind, uid, name, body)
}

func under(name string) string {
	return fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: %s, uid: %[1]s, controller: true}]", name)
}

func template(spec string) string { return "spec: {template: {spec: {" + spec + "}}}" }

func deployment(name, spec string) string {
	return object("apps/v1", "Deployment", name, template(spec))
}

// usersOfX lists the users of the object whose UID is x, as "name:way", with "?" after one that does not need it.
func usersOfX(snap *snapshot.Snapshot) string {
	var words []string
	for _, use := range usage.NewIndex(snap).Users(snap.Get("x")) {
		word := use.User.Name + ":" + string(use.Way)
		if !use.Needs() {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestUsers(t *testing.T) {
	const mounts = "volumes: [{name: v, secret: {secretName: x}}]"
	secret, service := object("v1", "Secret", "x", ""), object("v1", "Service", "x", "")
	granting := object(rbac, "RoleBinding", "b", "roleRef: {kind: ClusterRole, name: x}, subjects: [{kind: ServiceAccount, name: sa}]") +
		object("v1", "ServiceAccount", "sa", "") + deployment("d", "serviceAccountName: sa")
	crossing := object(gateway, "HTTPRoute", "r, namespace: far", "spec: {rules: [{backendRefs: [{name: s, namespace: ns}]}]}")
	policy := object(admission, "ValidatingAdmissionPolicy", "p", "spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}")
	binding := func(name, ref string) string {
		return object(admission, "ValidatingAdmissionPolicyBinding", name, "spec: {policyName: p, paramRef: {"+ref+"}}")
	}
	for name, c := range map[string]struct{ dump, want string }{
		"every sort of workload": {secret + deployment("d", mounts) + object("apps/v1", "DaemonSet", "ds", template(mounts)) +
			object("batch/v1", "CronJob", "c", "spec: {jobTemplate: {"+template(mounts)+"}}") +
			object("argoproj.io/v1alpha1", "Rollout", "r", template(mounts)) + object("v1", "Pod", "p", "spec: {"+mounts+"}"),
			"c:mounts ds:mounts d:mounts p:mounts r:mounts"},
		"not one in another namespace": {secret + deployment("d, namespace: far", mounts), ""},
		"optional, unless another use is not": {secret +
			deployment("a", "containers: [{envFrom: [{secretRef: {name: x, optional: true}}]}]") +
			deployment("b", "volumes: [{projected: {sources: [{secret: {name: x, optional: true}}]}}], "+
				"initContainers: [{env: [{valueFrom: {secretKeyRef: {name: x}}}]}]"), "a:reads? b:reads"},
		"what has finished": {secret + object("v1", "Pod", "p", "spec: {"+mounts+"}, status: {phase: Succeeded}") +
			object("batch/v1", "Job", "j", template(mounts)+", status: {conditions: [{type: Complete, status: 'True'}]}"), "j:mounts? p:mounts?"},
		"a ReplicaSet repeats its Deployment": {
			secret + deployment("d", mounts) + object("apps/v1", "ReplicaSet", "rs"+under("d"), template(mounts)), "d:mounts",
		},
		"an old revision": {secret + deployment("d", "") +
			object("apps/v1", "ReplicaSet", "old"+under("d"), "spec: {replicas: 0, template: {spec: {"+mounts+"}}}") +
			object("apps/v1", "ReplicaSet", "running"+under("d"), template(mounts)), "old:mounts? running:mounts"},
		"an account's pull secret": {
			secret + object("v1", "ServiceAccount", "sa", "imagePullSecrets: [{name: x}]") + deployment("d", "serviceAccountName: sa"),
			"d:pulls-with sa:pulls-with",
		},
		"a role, through its binding": {object(rbac, "ClusterRole", "x", "") + granting, "d:permissions b:binds sa:permissions"},
		"a binding": {
			strings.ReplaceAll(granting, "uid: b,", "uid: x,"), "d:permissions sa:permissions",
		},
		"an account": {strings.ReplaceAll(granting, "uid: sa,", "uid: x,"), "d:runs-as b:grants-to?"},
		"a PriorityClass matters only to new Pods": {object("scheduling.k8s.io/v1", "PriorityClass", "x", "") +
			deployment("d", "priorityClassName: x") + object("v1", "Pod", "p", "spec: {priorityClassName: x}"), "d:pod-class"},
		"the default StorageClass": {
			object("storage.k8s.io/v1", "StorageClass", "x, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}", "") +
				object("apps/v1", "StatefulSet", "s", "spec: {volumeClaimTemplates: [{spec: {}}]}") +
				object("apps/v1", "StatefulSet", "none", "spec: {volumeClaimTemplates: [{spec: {storageClassName: ''}}]}") +
				object("v1", "PersistentVolumeClaim", "c", "spec: {storageClassName: x}"), "c:volume-class s:volume-class",
		},
		"a driver's credentials": {secret + object("storage.k8s.io/v1", "StorageClass", "c",
			"parameters: {csi.storage.k8s.io/provisioner-secret-name: x, csi.storage.k8s.io/provisioner-secret-namespace: ns}") +
			object("v1", "PersistentVolume", "v", "spec: {csi: {nodeStageSecretRef: {name: x, namespace: ns}}}"), "v:credentials c:credentials"},
		"a device class": {object("resource.k8s.io/v1", "DeviceClass", "x", "") + object("resource.k8s.io/v1", "ResourceClaimTemplate", "t",
			"spec: {spec: {devices: {requests: [{firstAvailable: [{deviceClassName: x}]}]}}}"), "t:class"},
		"a claim template": {
			object("resource.k8s.io/v1", "ResourceClaimTemplate", "x", "") + deployment("d", "resourceClaims: [{resourceClaimTemplateName: x}]"),
			"d:claims-devices",
		},
		"routes": {service +
			object("networking.k8s.io/v1", "Ingress", "i", "spec: {rules: [{http: {paths: [{backend: {service: {name: x}}}]}}]}") +
			object(gateway, "HTTPRoute", "h, namespace: far", "spec: {rules: [{backendRefs: [{name: x, namespace: ns}]}]}") +
			object(gateway, "GRPCRoute", "drained", "spec: {rules: [{backendRefs: [{name: x, weight: 0}]}]}") +
			object("route.openshift.io/v1", "Route", "o", "spec: {to: {kind: Service, name: x}}"),
			"drained:routes-to? h:routes-to i:routes-to o:routes-to"},
		"a listener's certificate": {
			secret + object(gateway, "Gateway", "g", "spec: {listeners: [{tls: {certificateRefs: [{name: x}]}}]}"), "g:certificate",
		},
		"a Gateway": {
			object(gateway, "Gateway", "x", "") + object(gateway, "HTTPRoute", "r", "spec: {parentRefs: [{name: x}]}"), "r:attaches-to",
		},
		"a ReferenceGrant": {crossing + object(gateway, "ReferenceGrant", "x",
			"spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: far}], to: [{group: '', kind: Service}]}"),
			"r:allowed-by"},
		"what the API server calls": {service +
			object(admission, "MutatingWebhookConfiguration", "w", "webhooks: [{clientConfig: {service: {namespace: ns, name: x}}}]") +
			object("apiregistration.k8s.io/v1", "APIService", "a", "spec: {service: {namespace: ns, name: x}}") +
			object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c",
				"spec: {conversion: {webhook: {clientConfig: {service: {namespace: ns, name: x}}}}}"), "a:calls c:calls w:calls"},
		"autoscalers": {deployment("x", "") + object("keda.sh/v1alpha1", "ScaledObject", "k", "spec: {scaleTargetRef: {name: x}}") +
			object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}"),
			"h:scales k:scales"},
		"a policy": {strings.ReplaceAll(policy, "uid: p,", "uid: x,") + binding("b", "name: y"), "b:enforces"},
		"its parameters": {object("v1", "ConfigMap", "x, labels: {a: b}", "") + policy + binding("named", "name: x") +
			binding("other", "name: x, namespace: far") + binding("selected", "selector: {matchLabels: {a: b}}"),
			"named:parameters selected:parameters"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshottest.Complete(t, c.dump)
			var saved strings.Builder
			if err := dump.WriteYAML(&saved, snap, dump.Redacted); err != nil {
				t.Fatal(err)
			}
			got := []string{usersOfX(snap), usersOfX(snapshottest.Partial(t, saved.String()))}
			if diff := cmp.Diff([]string{c.want, c.want}, got); diff != "" {
				t.Errorf("in the dump, and in its redacted snapshot (-want +got):\n%s", diff)
			}
		})
	}
}
