package kinds_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/kube/release"
)

const (
	podSpec      = `{restartPolicy: Never, containers: [{name: c, image: a, resources: {requests: {cpu: 1}}}]}`
	plainPod     = `{apiVersion: v1, kind: Pod, spec: ` + podSpec + `}`
	suspendedJob = `{apiVersion: batch/v1, kind: Job, spec: {suspend: true, template: {spec: ` + podSpec + `}}}`
	statefulSet  = `{apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: a}]}}}}`
	plainService = `{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}`
	autoscaler   = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2,
		scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a},
		metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: "1"}}}]}}`
	plainNode = `{apiVersion: v1, kind: Node, spec: {providerID: a}, status: {nodeInfo: {kernelVersion: "6", architecture: arm64}}}`

	ranAndSuspended = `{patch status: {status: {startTime: "2019-01-01T00:00:00Z", conditions: [{type: Suspended, status: "True"}]}}}`
	restartAll      = `restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}]`
	never           = 99
)

// changes are what later releases do differently, from their changelogs. The answer to the last step has the text from
// one release on, and lacks it before. A leading "!" turns that round.
var changes = []struct {
	since               int
	object, steps, text string
}{
	{35, plainPod, `{create: {spec.containers.0.restartPolicy: Odd}}`, "restartPolicy: NotSupported"},
	{35, plainPod, `{create: {spec.containers.0.resources.requests.ephemeral-storage: 1Gi}}, ` +
		`{try resize: {spec.containers.0.resources.limits.ephemeral-storage: 1Gi}}`, "only cpu and memory"},
	{35, plainService, `{create: {spec.trafficDistribution: PreferClose}}`, `"PreferClose" is deprecated`},
	{35, `{apiVersion: v1, kind: ServiceAccount}`, `table`, "!Secrets"},
	{35, `{apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: a, nodeID: a}]}}`,
		`{try: {spec.drivers.0.allocatable.count: 2}}`, "200"},

	{36, plainPod, `{create: {spec.hostAliases: [{ip: 01.2.3.4}]}}`, "must not have leading 0s"},
	{36, plainPod, `{create: {spec.containers.0: {restartPolicy: Never, ` + restartAll + `}}}, get`, "RestartAllContainers"},
	{36, plainPod, `{create: {spec.initContainers: [{name: i, image: a, resources: {requests: {cpu: 1}}}]}}, ` +
		`{try resize: {spec.initContainers.0.resources.requests.cpu: 2}}`, "200"},
	{36, plainPod, `{create: {spec: {restartPolicy: Always, initContainers: [{name: i, image: a, ` +
		`resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}}}`, "non-sidecar initContainers"},
	{36, plainPod, `{create: {spec.resources.requests.cpu: 2}}, {try resize: {spec.resources.requests.cpu: 3}}`, "generation = 2"},
	{36, plainPod, `{create: {spec.resources.requests: {cpu: 2, memory: 1Gi}}}, {try resize: {spec.resources.requests.memory: null}}`,
		"cannot be removed"},
	{36, plainService, `{create: {metadata.name: 1a}}`, "201"},
	{36, plainService, `{create: {spec.externalIPs: [1.2.3.4]}}`, "spec.externalIPs is deprecated"},
	{36, plainService, `{create: {spec.loadBalancerIP: 01.2.3.4}}`, "is invalid: use"},
	{36, suspendedJob, `{try: {spec.template.spec.containers.0.resources.requests.cpu: 2}}`, "200"},
	{36, suspendedJob, ranAndSuspended + `, {try: {spec.template.spec.nodeSelector.a: b}}`, "200"},
	{36, plainNode, `table`, "6 (arm64)"},
	{36, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a}`, `{try: {provisioner: b}}`, "field is immutable"},
	{36, `{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a},
		metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`, `table`, "(default)"},

	{37, plainPod, `{create: {spec.securityContext.seLinuxChangePolicy: MountOption}}`, "201"},
	{37, plainPod, `{create: {spec.resources: {}}}, get`, "Burstable"},
	{37, plainPod, `{try status: {status.containerStatuses: [{name: c, user: {linux: {uid: 4294967295}}}]}}`, "200"},
	{37, statefulSet, `get`, "maxUnavailable = 1"},
	{37, statefulSet, `{try: {spec.serviceName: b}}`, "spec.serviceName: Invalid"},
	{37, statefulSet, `{create: {spec.template.spec.volumes: [{name: v, image: {}}]}}`, "reference: Required"},
	{37, autoscaler, `{create: {spec.minReplicas: 0}}`, "201"},
	{37, autoscaler, `{patch: {spec.maxReplicas: 3}}`, "generation = 2"},
	{37, autoscaler, `{as: autoscaling/v1}, {patch: {spec.maxReplicas: 3}}`, "generation = 2"},
	{37, plainNode, `{try: {spec.providerID: b}}`, "cannot be modified once set"},
	{37, `{apiVersion: storage.k8s.io/v1, kind: CSIDriver}`, `get`, "preventPodSchedulingIfMissing = false"},

	{never, suspendedJob, `{try: {spec.template.spec.containers.0.image: b}}`, "200"},
	{never, suspendedJob, `{patch: {spec.suspend: false}}, {try: {spec.template.spec.containers.0.resources.requests.cpu: 2}}`, "200"},
	{never, suspendedJob, ranAndSuspended + `, {patch status: {status.active: 1}}, {try: {spec.template.spec.nodeSelector.a: b}}`, "200"},
}

func TestEachReleaseHasItsOwnRules(t *testing.T) {
	for _, rel := range release.All() {
		t.Run(rel.String(), func(t *testing.T) {
			server := connect(t, startCluster(t, rel))
			for _, change := range changes {
				var s script
				if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{object: %s, steps: [%s]}", change.object, change.steps), &s); err != nil {
					t.Fatal(err)
				}
				steps := splitSteps(play(t, server, s))
				_, answer, _ := strings.Cut(steps[len(steps)-1], "\n")
				text, removed := strings.CutPrefix(change.text, "!")
				if want := rel.AtLeast(change.since) != removed; strings.Contains(answer, text) != want {
					t.Errorf("%s: want %q in the answer to be %t:\n%s", change.steps, text, want, answer)
				}
			}
		})
	}
}

func TestCustomKindsFollowTheRelease(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com},
		spec: {group: example.com, scope: Cluster, names: {plural: as, kind: A}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {count: {type: integer, format: int32}}}}}]}}`
	const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	var crd object
	if err := yaml.Unmarshal([]byte(definition), &crd); err != nil {
		t.Fatal(err)
	}
	for _, rel := range release.All() {
		server := connect(t, startCluster(t, rel))
		server.send(t, request{method: http.MethodPost, path: definitions, body: crd})
		table := server.send(t, request{method: http.MethodGet, path: definitions, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"})
		if strings.Contains(compact(table.body["rows"]), `"Cluster","v1(storage)"`) != rel.AtLeast(37) {
			t.Errorf("%s: the table is %v", rel, table.body)
		}
		large := object{"apiVersion": "example.com/v1", "kind": "A", "metadata": object{"name": "a"}, "count": int64(1) << 40}
		if a := server.send(t, request{method: http.MethodPost, path: "/apis/example.com/v1/as", body: large}); a.ok() == rel.AtLeast(36) {
			t.Errorf("%s: an int32 that overflows gets %v", rel, a.body)
		}
	}
}
