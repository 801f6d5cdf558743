package extension_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// The reference cluster does not serve MutatingAdmissionPolicy, so the answers here follow Kubernetes' documentation.

func (c cluster) tryPolicy(kind, name, operation, resource, spec string) (*unstructured.Unstructured, error) {
	return c.try(`{apiVersion: %s, kind: %sAdmissionPolicy, metadata: {name: %s}, spec: {%s,
		matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: [v1], operations: [%s], resources: [%s]}]}}}`,
		admissionAPI, kind, name, spec, operation, resource)
}

func (c cluster) policy(kind, name, resource, spec, binding string) {
	c.t.Helper()
	clustertest.Must(c.tryPolicy(kind, name, "'*'", resource, spec))
	const manifest = "{apiVersion: %s, kind: %sAdmissionPolicyBinding, metadata: {name: %s}, spec: {policyName: %[3]s, %s}}"
	c.apply(manifest, admissionAPI, kind, name, binding)
}

func applying(expression string) string {
	return fmt.Sprintf("mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: %q}}]", expression)
}

func patching(expression string) string {
	return fmt.Sprintf("mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]", expression)
}

const once = "reinvocationPolicy: Never, "

func expectField(t *testing.T, obj *unstructured.Unstructured, path, want string) {
	t.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	if got := string(clustertest.Must(json.Marshal(value))); got != want {
		t.Errorf("%s is %s, want %s", path, got, want)
	}
}

func TestAPolicyHoldsForTheNextRequest(t *testing.T) {
	c := start(t)
	for i := range 5 {
		spec := fmt.Sprintf("validations: [{expression: 'false', message: round %d}]", i)
		c.policy("Validating", "p", "configmaps", spec, "validationActions: [Deny]")
		c.expectOfConfigMap(fmt.Sprintf("round %d", i))
	}
	expect(t, c.AdmissionregistrationV1().ValidatingAdmissionPolicies().Delete(t.Context(), "p", metav1.DeleteOptions{}), "")
	c.expectOfConfigMap("")
}

func TestNoPolicyLocksOutItsOwnRemoval(t *testing.T) {
	c := start(t)
	c.policy("Validating", "p", "'*'", "validations: [{expression: 'false'}]", "validationActions: [Deny]")
	c.expectOfConfigMap("denied request")
	expect(t, c.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(t.Context(), "p", metav1.DeleteOptions{}), "")
	c.expectOfConfigMap("")
}

func TestAuditGoesToTheLog(t *testing.T) {
	var log strings.Builder
	c := cluster{clustertest.Start(t, kinship.WithControllers(), kinship.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), t}
	c.policy("Validating", "p", "configmaps", "validations: [{expression: 'false', message: noted}]", "validationActions: [Audit]")
	c.expectOfConfigMap("")
	expect(t, c.Stop(), "")
	if !strings.Contains(log.String(), "validation_failure") || !strings.Contains(log.String(), "noted") {
		t.Errorf("the log is %q", &log)
	}
}

func TestTypesOfCustomKindsAreChecked(t *testing.T) {
	c := start(t)
	c.defineWidgets("strategy: None")
	c.apply(`{apiVersion: %s, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {
		validations: [{expression: 'object.spec.size > size(object.metadata.name)'}, {expression: 'object.spec.weight > 1'}],
		matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}}}`,
		admissionAPI)
	c.Settle()
	policy := clustertest.Must(c.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(t.Context(), "p", metav1.GetOptions{}))
	got := policy.Status.TypeChecking.ExpressionWarnings
	if len(got) != 1 || !strings.Contains(got[0].Warning, "undefined field 'weight'") {
		t.Errorf("the warnings are %v", got)
	}
}

func TestAPolicyInjectsASidecarIntoAControllersPod(t *testing.T) {
	c := start(t)
	c.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: sidecar}, data: {image: proxy}}")
	c.policy("Mutating", "p", "pods", once+`paramKind: {apiVersion: v1, kind: ConfigMap},
		matchConditions: [{name: new, expression: 'request.operation == "CREATE"'}],
		variables: [{name: image, expression: 'namespaceObject.metadata.name + "/" + params.data.image'}], `+
		applying(`Object{spec: Object.spec{containers: [Object.spec.containers{name: "sidecar", image: variables.image}]}}`),
		"paramRef: {name: sidecar, parameterNotFoundAction: Deny}")
	c.apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: "main:1"}]}}}}`)
	c.Settle()
	var got []string
	for _, pod := range clustertest.Must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})).Items {
		for _, container := range pod.Spec.Containers {
			got = append(got, fmt.Sprint(container.Image, " ", container.ImagePullPolicy, " ", len(container.VolumeMounts)))
		}
	}
	if want := "[main:1 IfNotPresent 1 default/proxy Always 1]"; fmt.Sprint(got) != want {
		t.Errorf("images, pull policies and mounts are %v, want %s", got, want)
	}
}

func TestMutations(t *testing.T) {
	const (
		configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {a: b}}}"
		failing   = `[JSONPatch{op: "remove", path: "/absent"}]`
	)
	for name, test := range map[string]struct{ resource, spec, object, path, want, err string }{
		"a JSON patch": {
			"configmaps", patching(`[JSONPatch{op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("x.io/c"), value: "d"}]`),
			configMap, "metadata.labels", `{"a":"b","x.io/c":"d"}`, "",
		},
		"a test that fails leaves the object be": {
			"configmaps", patching(`[JSONPatch{op: "test", path: "/metadata/name", value: "other"}, ` +
				`JSONPatch{op: "remove", path: "/metadata/labels"}]`),
			configMap, "metadata.labels", `{"a":"b"}`, "",
		},
		"a failure":          {"configmaps", patching(failing), configMap, "", "", "policy 'p' with binding 'p' denied request"},
		"an ignored failure": {"configmaps", "failurePolicy: Ignore, " + patching(failing), configMap, "metadata.labels", `{"a":"b"}`, ""},
		"a custom kind in another version": {
			"widgets", applying(`Object{spec: Object.spec{parts: [Object.spec.parts{name: object.apiVersion}]}}`),
			"{apiVersion: example.com/v2, kind: Widget, metadata: {name: w}, spec: {parts: [{name: own, colour: red}]}}",
			"spec.parts", `[{"colour":"red","name":"own"},{"colour":"grey","name":"example.com/v1"}]`, "",
		},
		"a built-in kind in another version": {
			"horizontalpodautoscalers", applying(`Object{spec: Object.spec{maxReplicas: object.spec.targetCPUUtilizationPercentage}}`),
			`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h},
				spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}`,
			"spec.maxReplicas", "80", "",
		},
		"an atomic list": {
			"services", applying(`Object{spec: Object.spec{externalIPs: ["192.0.2.1"]}}`),
			"{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}]}}", "", "", "may not mutate atomic",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.defineWidgets("strategy: None")
			c.policy("Mutating", "p", test.resource, once+test.spec, "")
			obj, err := c.try("%s", test.object)
			if expect(t, err, test.err); err == nil {
				expectField(t, obj, test.path, test.want)
				expect(t, c.resource(obj.GetAPIVersion(), obj.GetKind()).Delete(t.Context(), obj.GetName(), metav1.DeleteOptions{}), "")
			}
		})
	}
}

func TestAPolicyMutatesAScale(t *testing.T) {
	c := start(t)
	c.apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: main}]}}}}`)
	c.policy("Mutating", "p", "replicasets/scale", once+applying(`Object{spec: Object.spec{replicas: 2}}`), "")
	replicaSets := c.resource("apps/v1", "ReplicaSet")
	patch := []byte(`{"spec":{"replicas":9}}`)
	scale := clustertest.Must(replicaSets.Patch(t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{}, "scale"))
	expectField(t, scale, "spec.replicas", "2")
}

func TestAPolicyIsReinvokedIfItAsks(t *testing.T) {
	for policy, want := range map[string]string{"Never": `"ab"`, "IfNeeded": `"aba"`} {
		c := start(t)
		appending := func(letter string) string {
			return applying(`Object{data: {"order": object.data.order + "` + letter + `"}}`)
		}
		c.policy("Mutating", "a", "configmaps", "reinvocationPolicy: "+policy+", "+appending("a"), "")
		c.policy("Mutating", "b", "configmaps", once+appending("b"), "")
		expectField(t, c.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {order: ''}}"), "data.order", want)
	}
}

func TestAMutatingPolicyIsCompiledWhenWritten(t *testing.T) {
	c := start(t)
	for spec, want := range map[string]string{
		applying("Object{"):          "spec.mutations[0].applyConfiguration.expression: Invalid value",
		applying("[JSONPatch{}]"):    "must evaluate to Object",
		applying("params.a"):         "undeclared reference to 'params'",
		applying(" "):                "spec.mutations[0].applyConfiguration.expression: Required value",
		patching("Object{}"):         "must evaluate to list(JSONPatch)",
		patching("variables.absent"): "undefined field 'absent'",
		"variables: [{name: a, expression: '1 +'}], " + patching("[JSONPatch{}]"):                "spec.variables[0].expression: Invalid value",
		"mutations: [{patchType: JSONPatch}]":                                                    "spec.mutations[0].jsonPatch: Required value",
		"mutations: [{patchType: ApplyConfiguration, jsonPatch: {expression: '[JSONPatch{}]'}}]": "spec.mutations[0].jsonPatch: Invalid value",
	} {
		_, err := c.tryPolicy("Mutating", "p", "CREATE", "pods", once+spec)
		expect(t, err, want)
	}
	_, err := c.tryPolicy("Mutating", "p", "DELETE", "pods", once+applying("Object{}"))
	expect(t, err, `Unsupported value: "DELETE"`)
}
