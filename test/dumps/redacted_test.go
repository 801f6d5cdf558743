package dumps

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func readDump(text string, opts dump.Options) *snapshot.Snapshot {
	opts.Stdin = strings.NewReader(text)
	return clustertest.Must(dump.Read([]string{"-"}, opts))
}

// defaultSnapshot returns what `kinship snapshot --from` saves of a dump.
func defaultSnapshot(text string, complete bool) string {
	return redact(readDump(text, dump.Options{Complete: complete, Keep: snapshot.Keep{Applied: true, Secrets: true}}))
}

func redact(snap *snapshot.Snapshot) string {
	var out strings.Builder
	clustertest.Must(0, dump.WriteYAML(&out, snap, dump.Redacted))
	return out.String()
}

func encode(answer any) string { return string(clustertest.Must(json.MarshalIndent(answer, "", " "))) }

// driverError matches a storage driver's own words, which a snapshot leaves out on purpose.
var driverError = regexp.MustCompile(`(its status has the error): .*`)

// answers asks every question about every object.
func answers(snap *snapshot.Snapshot) map[string]string {
	all := map[string]string{
		"tree":  encode(tree.Build(snap, tree.Options{Links: true})),
		"why":   driverError.ReplaceAllString(encode(why.SurveyOf(snap, "", why.Options{})), "$1"),
		"audit": encode(audit.Run(snap, audit.Options{})),
	}
	for _, obj := range snap.Objects() {
		if obj.Is(snapshot.Event) {
			continue
		}
		all["why "+obj.String()] = driverError.ReplaceAllString(encode(why.Explain(snap, obj, why.Options{})), "$1")
		for _, policy := range []metav1.DeletionPropagation{
			metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
		} {
			p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{obj}, Cascade: policy})
			all[fmt.Sprint("plan ", obj, " ", policy)] = fmt.Sprintf("%+v", *p)
		}
	}
	return all
}

// If this fails after analysis has begun to read another field, add that field to an allow-list in package redact.
func TestADefaultSnapshotGivesItsDumpsAnswers(t *testing.T) {
	eachCase(t, func(dumpCase) bool { return true }, func(t *testing.T, c dumpCase) {
		for _, complete := range []bool{false, true} {
			read := func(keep snapshot.Keep) *snapshot.Snapshot {
				opts := dump.Options{Complete: complete, Keep: keep, Unreadable: func(error) {}}
				return clustertest.Must(dump.Read([]string{filepath.Join(c.folder, c.From)}, opts))
			}
			got := readDump(redact(read(snapshot.Keep{Applied: true, Secrets: true})), dump.Options{})
			if diff := cmp.Diff(answers(read(snapshot.Keep{})), answers(got)); diff != "" {
				t.Errorf("complete is %v (-dump +snapshot):\n%s", complete, diff)
			}
		}
	})
}

// A snapshot omits the messages that an operator wrote, but why must reach the same conclusions without them.
func TestADefaultSnapshotKeepsWhysDiagnosis(t *testing.T) {
	for message, want := range map[string]why.Diagnosis{
		"waiting for the replica at hunter2 to be deleted": why.Guarded,
		"hunter2 has deletion protection":                  why.Guarded,
		"cannot read shop/gone for hunter2":                why.CredentialsGone,
		"hunter2 is wrong":                                 why.ControllerUnknown,
	} {
		text := object("example.com/v1", "Gear", "gear",
			"namespace: shop, deletionTimestamp: '2020-01-02T00:00:00Z', finalizers: [example.kubernetes.io/hold]",
			`spec: {stores: [{password: hunter2}, {loginSecretRef: {name: gone, key: hunter2}}]},
            status: {conditions: [{type: Ready, status: 'False', message: `+message+`}]}`)
		redacted := defaultSnapshot(text, true)
		var advice [][]why.Step
		for _, snap := range []*snapshot.Snapshot{readDump(text, dump.Options{Complete: true}), readDump(redacted, dump.Options{})} {
			cause := why.Explain(snap, snap.Get("gear"), why.Options{}).Causes[0]
			if advice = append(advice, cause.Advice); cause.Diagnosis != want {
				t.Errorf("%q gives %s, want %s", message, cause.Diagnosis, want)
			}
		}
		if diff := cmp.Diff(encode(advice[0]), encode(advice[1])); diff != "" || strings.Contains(redacted, "hunter2") {
			t.Errorf("(-dump +snapshot):\n%s\nof:\n%s", diff, redacted)
		}
	}
}

func TestAWebhookIsNotRuledOutByAPlaceholder(t *testing.T) {
	snap := readDump(defaultSnapshot(object("v1", "ConfigMap", "settings", "namespace: shop", "data: {stage: production}")+
		object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", "", `webhooks: [{name: guard.example.com,
            rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}],
            matchConditions: [{name: a, expression: "oldObject.data.stage.startsWith('prod')"}]}]`), true), dump.Options{})
	calls := availability.NewAdmission(snap).Calls(availability.Deletion(snap.Get("settings")))
	if len(calls) != 1 || calls[0].Unknown == "" {
		t.Errorf("got %+v, want one call that is not certain", calls)
	}
}

func TestAdviceFromADefaultSnapshotWritesNoPlaceholder(t *testing.T) {
	snap := readDump(defaultSnapshot(object("v1", "Namespace", "shop", "deletionTimestamp: '2020-01-02T00:00:00Z', annotations: {owner: ann}",
		"spec: {finalizers: [example.com/audit]}"), true), dump.Options{})
	answer := encode(why.Explain(snap, snap.Get("shop"), why.Options{}))
	if !strings.Contains(answer, "/finalize") || strings.Contains(answer, "annotations") {
		t.Errorf("the command must take the metadata from the live object:\n%s", answer)
	}
}

func TestADefaultSnapshotsWorkloadsKeepTheirPods(t *testing.T) {
	s := load(t, defaultSnapshot(saved(t, "healthy-application"), true), false)
	s.wantReport("redacted: ")
	s.nudge()
	s.wait(time.Hour)
	s.wantDeleted()
	if pods := snapshot.For[*corev1.Pod](); len(s.now().OfKind(pods)) != len(s.dump.OfKind(pods)) {
		t.Errorf("the dump's %d Pods have become %v", len(s.dump.OfKind(pods)), s.now().OfKind(pods))
	}
}

// workload has a template whose every part needs a value that a default snapshot leaves out.
func workload(kind, name, password string) string {
	return object("apps/v1", kind, name, "namespace: shop", fmt.Sprintf(`spec: {replicas: 1, selector: {matchLabels: {app: %[1]s}},
        template: {metadata: {labels: {app: %[1]s}, annotations: {checksum: abc}}, spec: {
          volumes: [{name: v, configMap: {name: settings, items: [{key: mode, path: mode}]}}],
          containers: [{name: a, image: a, command: [run], args: [--fast], volumeMounts: [{name: v, mountPath: /v}],
            livenessProbe: {exec: {command: [check]}}, readinessProbe: {httpGet: {port: 80, path: /, httpHeaders: [{name: A, value: b}]}},
            env: [{name: P, value: %[2]s}, {name: S, valueFrom: {secretKeyRef: {name: login, key: password}}}]}]}}}`, name, password))
}

// running returns a dump of a cluster whose workloads have each rolled out a change to nothing but a password.
func running(t *testing.T, without ...string) string {
	manifests := func(password string) string {
		all := workload("Deployment", "web", password) + workload("StatefulSet", "db", password) +
			object("v1", "ConfigMap", "settings", "namespace: shop", "data: {mode: fast}") +
			object("v1", "Secret", "login", "namespace: shop", "data: {password: aHVudGVy}")
		return strings.ReplaceAll(all, " uid: ", " ignored: ")
	}
	s := load(t, manifests("old"), false)
	s.wait(time.Minute)
	changed := readDump(manifests("new"), dump.Options{})
	for _, obj := range changed.Objects() {
		if spec, found := obj.Unstructured().Object["spec"]; found {
			s.patch("shop", obj.Target(), string(clustertest.Must(json.Marshal(map[string]any{"spec": spec}))))
		}
	}
	s.wait(time.Minute)
	var text strings.Builder
	for _, obj := range s.now().Objects() {
		if !strings.Contains(strings.Join(without, " "), obj.String()) {
			text.Write(append(clustertest.Must(obj.JSON()), '\n'))
		}
	}
	return text.String()
}

func TestPodsAreReplacedWithoutTheirValues(t *testing.T) {
	whole := running(t)
	var keyless strings.Builder
	clustertest.Must(0, dump.WriteYAML(&keyless, readDump(whole, dump.Options{}), dump.AllValues))
	for name, text := range map[string]string{
		"a default snapshot":      defaultSnapshot(whole, true),
		"a Secret without keys":   keyless.String(),
		"no Secret, no ConfigMap": running(t, "Secret/shop/login", "ConfigMap/shop/settings"),
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, text, false)
			s.patch("shop", "deployment/web", `{"metadata":{"labels":{"nudged":"yes"}}}`)
			s.patch("shop", "statefulset/db", `{"metadata":{"labels":{"nudged":"yes"}}}`)
			s.wait(time.Minute)
			s.wantDeleted() // Neither takes its old revision for the current one.
			for _, pod := range s.dump.OfKind(snapshot.For[*corev1.Pod]()) {
				s.delete("shop", pod.Target(), "background")
			}
			s.wait(time.Minute)
			pods := s.now().OfKind(snapshot.For[*corev1.Pod]())
			for _, pod := range pods {
				if status := tree.ReadinessOf(pod).Status; status != "Ready" || s.dump.Get(pod.UID) != nil {
					t.Errorf("%s is %s, or is not new", pod, status)
				}
			}
			if len(pods) != 2 {
				t.Errorf("the Pods are %v", pods)
			}
		})
	}
}

func TestAPolicyStillRefusesADeleteInADefaultSnapshot(t *testing.T) {
	const group = "admissionregistration.k8s.io/v1"
	s := load(t, defaultSnapshot(
		object(group, "ValidatingAdmissionPolicy", "guard", "", `spec: {
            matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gears], operations: [DELETE]}]},
            validations: [{expression: "!oldObject.spec.protect || oldObject.spec.tier != 'gold'", reason: Forbidden,
              messageExpression: "'no'"}],
            auditAnnotations: [{key: a, valueExpression: "'b'"}]}`)+
			object(group, "ValidatingAdmissionPolicyBinding", "binding", "", "spec: {policyName: guard, validationActions: [Deny]}")+
			object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gears.example.com", "", `spec: {group: example.com, scope: Namespaced,
            names: {kind: Gear, plural: gears},
            versions: [{name: v1, served: true, storage: true, selectableFields: [{jsonPath: .spec.color}]}]}`)+
			object("example.com/v1", "Gear", "gold", "namespace: shop", "spec: {protect: true, tier: gold, color: red}")+
			object("example.com/v1", "Gear", "tin", "namespace: shop", "spec: {protect: true, tier: tin}"), false), false)
	s.delete("shop", "gear/tin", "background")
	gears, name := s.at("shop", "gear/gold")
	if err := gears.Delete(t.Context(), name, metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("the delete gives %v", err)
	}
	if color, _, _ := unstructured.NestedString(s.get("shop", "gear/gold").Object, "spec", "color"); color != "red" {
		t.Errorf("the selectable field is %q", color)
	}
	s.wantDeleted("Gear/shop/tin")
}

// The Pod was running, so its node must have had the label, the sysctl and the CSI driver that the dump does not show.
func TestAPodIsReplacedWithoutWhatItsNodeOffered(t *testing.T) {
	const spec = `spec: {nodeName: far, securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]},
        affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}},
        volumes: [{name: v, csi: {driver: example.com}}], containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v}]}]}`
	set := object("apps/v1", "ReplicaSet", "web", "namespace: shop",
		"spec: {replicas: 1, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "+spec+"}}")
	pod := object("v1", "Pod", "web-x", "labels: {a: b}, "+ownedBy("apps/v1", "ReplicaSet", "web"), spec+", status: {phase: Running}")
	s := load(t, set+pod, false)
	s.delete("shop", "pod/web-x", "background")
	s.wait(time.Minute)
	pods := s.now().OfKind(snapshot.For[*corev1.Pod]())
	if len(pods) != 1 || pods[0].Name == "web-x" || tree.ReadinessOf(pods[0]).Status != "Ready" {
		t.Errorf("the Pods are %v, want one new one that is ready", pods)
	}
}
