package why_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/why"
)

const (
	terminatingNamespace = "Namespace/ns | DELETED | spec: {finalizers: [kubernetes]}"
	terminatingClaim     = "PersistentVolumeClaim/data | DELETED, PROTECTED"
	terminatingVolume    = "PersistentVolume/disk | DELETED, finalizers: [kubernetes.io/pv-protection] | " +
		"spec: {claimRef: {namespace: ns, name: data}}, status: {phase: Bound}"
	goodNode = "Node/good | | status: {conditions: [{type: Ready, status: 'True'}]}"
	lostNode = "Node/lost | | status: {conditions: [{type: Ready, status: Unknown}]}"
	deadAPI  = "APIService/v1.metrics.io | | spec: {group: metrics.io, version: v1, " +
		"service: {namespace: ns, name: absent}}, status: {conditions: [{type: Available, status: 'False'}]}"
	deadServer    = "clientConfig: {service: {namespace: ns, name: absent}}"
	unknownServer = "clientConfig: {url: 'https://hooks.example.com'}"
	gone          = "finalizer:controller-gone "
)

func webhook(operation, resource, fields string) string {
	return fmt.Sprintf("ValidatingWebhookConfiguration/hook | | "+
		"webhooks: [{name: check, %s, rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [%s], resources: [%s]}]}]",
		fields, operation, resource)
}

func definition(metadata, conversion string) string {
	return "CustomResourceDefinition/gadgets.example.com | " + metadata +
		" | spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, " +
		"versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}], conversion: {" + conversion +
		"}}, status: {storedVersions: [v1]}"
}

func TestForegroundAndOrphan(t *testing.T) {
	const top = "ConfigMap/top | FOREGROUND"
	check(t, []verdictCase{
		{"only blockers count", list(top,
			"Secret/blocker | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]",
			"Secret/bystander | DELETED, KEEP, ownerReferences: [OWNED(ConfigMap/top)]"), list(gone + "blocker")},
		{"a blocker in background deletion does not wait for its own", list(top,
			"Secret/blocker | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]",
			"Secret/below | DELETED, KEEP, ownerReferences: [BLOCKS(Secret/blocker)]"), list(gone + "blocker")},
		{"its own finalizer counts too", list("ConfigMap/top | DELETED, finalizers: [foregroundDeletion, example.com/keep]",
			"Secret/blocker | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]"), list(gone+"top", gone+"blocker")},
		{"a diamond has one cause", list(top,
			"Secret/left | FOREGROUND, ownerReferences: [BLOCKS(ConfigMap/top)]",
			"Secret/right | FOREGROUND, ownerReferences: [BLOCKS(ConfigMap/top)]",
			"Secret/end | DELETED, KEEP, ownerReferences: [BLOCKS(Secret/left), BLOCKS(Secret/right)]"), list(gone + "end")},
		{"a cascade under way is followed to its end", list(top,
			"Secret/middle | ownerReferences: [BLOCKS(ConfigMap/top)]", "Secret/end | KEEP, ownerReferences: [BLOCKS(Secret/middle)]"),
			list(gone + "end")},
		{"a blocker with another owner is only disowned", list(top, "ConfigMap/other",
			"Secret/shared | KEEP, ownerReferences: [BLOCKS(ConfigMap/top), OWNED(ConfigMap/other)]"), nil},
		{"a retired version", list("Deployment/web | FOREGROUND",
			"Secret/old | ownerReferences: [{apiVersion: extensions/v1beta1, kind: Deployment, name: web, uid: web, blockOwnerDeletion: true}]"),
			list("unresolvable-owner old")},
		{"a cluster-scoped blocker", list(top, "ClusterRole/wide | ownerReferences: [BLOCKS(ConfigMap/top)]"), list("unresolvable-owner wide")},
		{"a second owner behind a dead API", list(top, deadAPI,
			"Secret/s | ownerReferences: [BLOCKS(ConfigMap/top), {apiVersion: metrics.io/v1, kind: Meter, name: m, uid: m}]"),
			list("api-unavailable v1.metrics.io")},
		{"a blocking self-reference", list("ConfigMap/top | FOREGROUND, ownerReferences: [BLOCKS(ConfigMap/top)]"), list("blocking-cycle top")},
		{"a cycle with a live member is broken by the collector", list("ConfigMap/top | FOREGROUND, ownerReferences: [BLOCKS(Secret/s)]",
			"Secret/s | ownerReferences: [BLOCKS(ConfigMap/top)]"), nil},
		{"a cycle through a claim", list("Pod/p | FOREGROUND | spec: {nodeName: good, MOUNTS}", goodNode,
			terminatingClaim+", ownerReferences: [BLOCKS(Pod/p)]"), list("blocking-cycle data")},
		{"new blockers", list(top, "Secret/new | LATER, ownerReferences: [BLOCKS(ConfigMap/top)]"), list("dependents-recreated top")},
		{"new blockers go with the old", list(top, "Secret/new | LATER, ownerReferences: [BLOCKS(ConfigMap/top)]",
			"Secret/old | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]"), list(gone + "old")},
		{"orphaning needs to update dependents, not to delete them", list("ConfigMap/top | DELETED, finalizers: [orphan]",
			"Secret/s | KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]", webhook("UPDATE", "secrets", deadServer)),
			list("webhook-unavailable:down hook")},
	})
}

func TestNamespacesAndDefinitions(t *testing.T) {
	const converter = "strategy: Webhook, webhook: {" + deadServer + "}"
	const cleanup = "DELETED, finalizers: [customresourcecleanup.apiextensions.k8s.io]"
	check(t, []verdictCase{
		{"what waits behind a Pod counts if it will hold", list(terminatingNamespace, goodNode, "ConfigMap/next | KEEP", "ConfigMap/plain",
			"PersistentVolumeClaim/data | PROTECTED", "Pod/p | DELETED, KEEP | spec: {nodeName: good, MOUNTS}"), list(gone+"p", gone+"next")},
		{"a dead API and content", list(terminatingNamespace, deadAPI, "Secret/s | DELETED, KEEP"),
			list("api-unavailable v1.metrics.io", gone+"s")},
		{"once emptied, only its own finalizers count", list("Namespace/ns | DELETED, KEEP | spec: {}", deadAPI), list(gone + "ns")},
		{"spec.finalizers", list("Namespace/ns | DELETED | spec: {finalizers: [example.com/audit]}"), list(gone + "ns")},
		{"a second delete breaks a cycle", list(terminatingNamespace, "Pod/p | DELETED, KEEP",
			"ConfigMap/c | FOREGROUND, ownerReferences: [BLOCKS(ConfigMap/c)]"), list(gone + "p")},
		{"a refused delete", list(terminatingNamespace, "Secret/s", webhook("DELETE", "secrets", deadServer)),
			list("webhook-unavailable:down hook")},
		{"finalize is a subresource", list(terminatingNamespace, webhook("UPDATE", "namespaces", deadServer)), nil},
		{"a refused finalize", list(terminatingNamespace, webhook("UPDATE", "namespaces/*", deadServer)), list("webhook-unavailable:down hook")},
		{"the namespace names a webhook whose health is unknown", list(terminatingNamespace+
			`, status: {conditions: [{type: NamespaceDeletionContentFailure, status: 'True', message: 'failed calling webhook "check": refused'}]}`,
			"Secret/s", webhook("DELETE", "secrets", unknownServer)), list("webhook-unavailable:down hook")},
		{"the namespace names a kind that cannot be converted", list(terminatingNamespace+
			", status: {conditions: [{type: NamespaceDeletionContentFailure, status: 'True', message: 'conversion webhook for example.com/v1, "+
			"Kind=Gadget failed'}]}",
			definition("", converter)), list("conversion-unavailable gadgets.example.com")},
		{"a dead converter with nothing to convert", list(terminatingNamespace, definition("", converter)), nil},
		{"instances are deleted past webhooks", list(definition(cleanup, ""), "Gadget/g", webhook("DELETE", "gadgets", deadServer)), nil},
		{"instances keep their policy", list(definition(cleanup, ""), "Gadget/g | FOREGROUND",
			"Secret/s | DELETED, KEEP, ownerReferences: [BLOCKS(Gadget/g)]"), list(gone + "s")},
	})
}

func TestStorageAndPods(t *testing.T) {
	check(t, []verdictCase{
		{"a finished Pod holds a claim, and an unscheduled one does not", list(terminatingClaim, goodNode,
			"Pod/done | | spec: {nodeName: good, MOUNTS}, status: {phase: Succeeded}", "Pod/waiting | | spec: {MOUNTS}"), list("claim-in-use done")},
		{"links are not causes", list(terminatingVolume, terminatingClaim, lostNode, "Pod/p | STOPPING | spec: {nodeName: lost, MOUNTS}"),
			list("node-unreachable:down lost")},
		{"what will hold a live claim", list(terminatingVolume, liveClaim, goodNode, "Pod/p | | spec: {nodeName: good, MOUNTS}"),
			list("volume-bound data", "claim-in-use p")},
		{"a claim that its namespace will delete", list(terminatingVolume, liveClaim, terminatingNamespace, goodNode,
			"Pod/p | DELETED, KEEP | spec: {nodeName: good, MOUNTS}"), list(gone + "p")},
		{"a node and a finalizer", list("Pod/p | STOPPING, KEEP | spec: {nodeName: lost}", lostNode),
			list("node-unreachable:down lost", gone+"p")},
		{"a stopped Pod does not wait for its node", list("Pod/p | DELETED, KEEP | spec: {nodeName: lost}", lostNode), list(gone + "p")},
		{"within its grace period", list("Pod/p | STOPPING | spec: {nodeName: good}", goodNode), nil},
		{"long past it", list("Pod/p | STOPPING | spec: {nodeName: good}", goodNode, "Secret/clock | LATER"),
			list("node-unreachable:suspected good")},
		{"a refused confirmation", list("Pod/p | STOPPING | spec: {nodeName: good}", goodNode, "Secret/clock | LATER",
			webhook("DELETE", "pods", deadServer)), list("webhook-unavailable:down hook")},
		{"a Job lets go of its Pod", list("Pod/p | DELETED, TRACKED, ownerReferences: [BLOCKS(Job/j)]", "Job/j"), nil},
		{"unless it is managed elsewhere", list("Pod/p | DELETED, TRACKED, ownerReferences: [BLOCKS(Job/j)]",
			"Job/j | | spec: {managedBy: example.com/queue}"),
			list("finalizer:controller-unknown p")},
		{"a built-in finalizer on the wrong kind", list("ConfigMap/c | DELETED, PROTECTED"), list("finalizer:controller-unknown c")},
		{"an attributes class", list("VolumeAttributesClass/fast | DELETED, finalizers: [kubernetes.io/vac-protection]",
			liveClaim+" | spec: {volumeAttributesClassName: fast}"), list("in-use data")},
		{"a range", list("ServiceCIDR/extra | DELETED, finalizers: [networking.k8s.io/service-cidr-finalizer] | spec: {cidrs: [10.1.0.0/16]}",
			"Service/inside | | spec: {clusterIPs: [10.1.0.5]}", "Service/outside | | spec: {clusterIPs: [10.2.0.5]}"), list("in-use inside")},
		{"a device", list("ResourceClaim/gpu | DELETED, finalizers: [resource.kubernetes.io/delete-protection] | "+
			"status: {reservedFor: [{uid: p}]}",
			"Pod/p | | spec: {nodeName: good}", goodNode), list("claim-in-use p")},
	})
}

func TestWebhooks(t *testing.T) {
	const service = "Service/absent | | spec: {selector: {app: hook}}"
	blamed := list("webhook-unavailable:down hook")
	onClaim := func(fields string, more ...string) []string {
		return append(list(terminatingClaim, "Namespace/ns | labels: {tier: gold}", webhook("UPDATE", "persistentvolumeclaims", fields)), more...)
	}
	endpoints := func(ready bool) string {
		return fmt.Sprintf("EndpointSlice/e | labels: {kubernetes.io/service-name: absent} | endpoints: [{conditions: {ready: %t}}]", ready)
	}
	condition := func(expression string) string {
		return deadServer + ", matchConditions: [{name: c, expression: '" + expression + "'}]"
	}
	check(t, []verdictCase{
		{"no Service", onClaim(deadServer), blamed},
		{"no ready endpoint", onClaim(deadServer, service, endpoints(false)), blamed},
		{"no Pod", onClaim(deadServer, service), blamed},
		{"it fails open", onClaim(deadServer + ", failurePolicy: Ignore"), nil},
		{"a matching namespace", onClaim(deadServer + ", namespaceSelector: {matchLabels: {tier: gold}}"), blamed},
		{"another namespace", onClaim(deadServer + ", namespaceSelector: {matchLabels: {tier: tin}}"), nil},
		{"other objects", onClaim(deadServer + ", objectSelector: {matchLabels: {a: b}}"), nil},
		{"a condition that holds", onClaim(condition(`object.metadata.name == "data"`)), blamed},
		{"a condition that exempts", onClaim(condition("!has(oldObject.metadata.deletionTimestamp)")), nil},
		{"a condition that exempts the controller", onClaim(condition(`!request.userInfo.username.endsWith(":pvc-protection-controller")`)), nil},
		{"a condition on another user", onClaim(condition(`request.userInfo.username != "x"`)), blamed},
		{"a condition on the authorizer", onClaim(condition(`!authorizer.requestResource.check("skip").allowed()`)),
			list("webhook-unavailable:suspected hook")},
		{"it answers, and nothing else explains the hold", onClaim(deadServer, service, endpoints(true)),
			list("webhook-unavailable:suspected hook")},
		{"it answers, and something else does", onClaim(deadServer, service, endpoints(true), "Pod/p | | spec: {nodeName: good, MOUNTS}"),
			list("claim-in-use p")},
		{"an Event says that it denies", onClaim(unknownServer,
			`Event/e | | type: Warning, involvedObject: {uid: data}, message: 'admission webhook "check" denied the request'`),
			list("webhook-unavailable:denying hook")},
		{"it comes before the patch that it would refuse", list("Secret/s | DELETED, KEEP", webhook("UPDATE", "secrets", deadServer)),
			append(blamed, gone+"s")},
	})
}

func TestAFinalizersController(t *testing.T) {
	const gadget = `Gadget/g | DELETED, KEEP, managedFields: [{manager: gadgeteer, ` +
		`fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/keep"': {}}}}}]`
	const running = "Deployment/gadgeteer | | status: {readyReplicas: 1}"
	const guarded = gadget + " | status: {conditions: [{type: DeletionIsBlocked, status: 'True', reason: ObjectHasDependents}]}"
	lease := func(renewed string) string {
		return "Lease/80807133.example.com | LATER | spec: {leaseDurationSeconds: 15, renewTime: '2030-01-01T" + renewed + ".000000Z'}"
	}
	check(t, []verdictCase{
		{"none", list(gadget, "Deployment/web | | status: {readyReplicas: 1}"), list(gone + "g")},
		{"by its name", list(gadget, running), list("finalizer:controller-running g")},
		{"by its image", list(gadget, "Deployment/d | | spec: {template: {spec: {containers: [{image: 'example.com/gadgeteer:1'}]}}}"),
			list("finalizer:controller-down g")},
		{"by its role", list(gadget, "Deployment/d | | spec: {template: {spec: {serviceAccountName: a}}}, status: {readyReplicas: 1}",
			"ServiceAccount/a",
			"ClusterRole/r | | rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [patch]}]",
			"ClusterRoleBinding/b | | roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, namespace: ns, name: a}]"),
			list("finalizer:controller-running g")},
		{"by a fresh Lease", list(gadget, lease("01:59:55")), list("finalizer:controller-running g")},
		{"not by a stale one", list(gadget, lease("01:00:00")), list(gone + "g")},
		{"a missing Secret", list(gadget+" | spec: {auth: [{secretRef: {name: cloud}}]}", running), list("finalizer:credentials-gone g")},
		{"a Secret that exists", list(gadget+" | spec: {secretName: cloud}", running, "Secret/cloud"), list("finalizer:controller-running g")},
		{"a secret's value is not a name", list(gadget+" | spec: {clientSecret: hunter2}", running), list("finalizer:controller-running g")},
		{"a guard", list(guarded, running), list("finalizer:guarded g")},
		{"a guard that nobody keeps", list(guarded), list(gone + "g")},
	})
	for name, objects := range map[string][]string{"guarded": list(guarded, running), "live": list(terminatingNamespace, "Secret/s | KEEP")} {
		advice := explain(t, objects...).Causes[0].Advice
		if slices.ContainsFunc(advice, func(step why.Step) bool { return strings.Contains(step.Command, "patch") }) {
			t.Errorf("the %s finalizer is not left alone: %+v", name, advice)
		}
	}
}
