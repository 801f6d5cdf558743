package why_test

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

// These words stand for YAML in the tests' objects.
var shorthand = strings.NewReplacer(
	"DELETED", `deletionTimestamp: "2030-01-01T01:00:00Z"`,
	"STOPPING", `deletionTimestamp: "2030-01-01T01:00:00Z", deletionGracePeriodSeconds: 30`,
	"LATER", `creationTimestamp: "2030-01-01T02:00:00Z"`,
	"FOREGROUND", `deletionTimestamp: "2030-01-01T01:00:00Z", finalizers: [foregroundDeletion]`,
	"KEEP", "finalizers: [example.com/keep]",
	"PROTECTED", "finalizers: [kubernetes.io/pvc-protection]",
	"TRACKED", "finalizers: [batch.kubernetes.io/job-tracking]",
	"MOUNTS", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]",
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "Lease": "coordination.k8s.io/v1",
	"APIService": "apiregistration.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1", "Gadget": "example.com/v1",
	"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
	"ClusterRole": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
	"ValidatingAdmissionPolicy": "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
	"EndpointSlice": "discovery.k8s.io/v1",
	"StorageClass":  "storage.k8s.io/v1", "VolumeAttributesClass": "storage.k8s.io/v1", "ServiceCIDR": "networking.k8s.io/v1",
	"AppProject": "argoproj.io/v1alpha1", "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
	"ResourceClaim": "resource.k8s.io/v1", "Application": "argoproj.io/v1alpha1",
}

var reference = regexp.MustCompile(`(BLOCKS|OWNED)\((\w+)/([\w-]+)\)`)

// dump turns lines of the form "Kind/name | metadata | other fields" into YAML. Each object is in the
// namespace "ns" if it needs one, and its name is its UID. BLOCKS(Kind/name) and OWNED(Kind/name) are references.
func dump(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		line = reference.ReplaceAllStringFunc(line, func(call string) string {
			m := reference.FindStringSubmatch(call)
			return fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: %t, blockOwnerDeletion: %[4]t}",
				cmp.Or(apiVersions[m[2]], "v1"), m[2], m[3], m[1] == "BLOCKS")
		})
		parts := append(strings.SplitN(shorthand.Replace(line), "|", 3), "", "")
		kind, name, _ := strings.Cut(strings.TrimSpace(parts[0]), "/")
		fmt.Fprintf(&text, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, namespace: ns, %s}, %s}\n",
			cmp.Or(apiVersions[kind], "v1"), kind, name, parts[1], parts[2])
	}
	return text.String()
}

// explain answers for the first object.
func explain(t testing.TB, lines ...string) *why.Answer {
	t.Helper()
	snap := snapshottest.Complete(t, dump(lines...))
	target, _, _ := strings.Cut(lines[0], " ")
	return why.Explain(snap, snapshottest.Object(t, snap, target), why.Options{})
}

func short(object string) string { return object[strings.LastIndex(object, "/")+1:] }

// A verdictCase wants causes or problems, each as "code[:diagnosis] name", in their order.
type verdictCase struct {
	name    string
	objects []string
	want    []string
}

func check(t *testing.T, cases []verdictCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			answer := explain(t, c.objects...)
			var got []string
			for _, cause := range answer.Causes {
				got = append(got, strings.TrimSuffix(string(cause.Code)+":"+string(cause.Diagnosis), ":")+" "+short(cause.Object))
				if len(cause.Advice) == 0 {
					t.Errorf("%s has no advice", cause.Object)
				}
			}
			for _, problem := range answer.Problems {
				got = append(got, string(problem.Code)+" "+short(problem.Object))
			}
			if diff := gocmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if answer.State == why.Live && len(answer.Causes) > 0 || answer.State != why.Live && len(answer.Problems) > 0 {
				t.Errorf("a %s object has %d causes and %d problems", answer.State, len(answer.Causes), len(answer.Problems))
			}
		})
	}
}

func list(items ...string) []string { return items }

func TestOriginsLeadThroughOwnersToTheToolsThatInstalledThem(t *testing.T) {
	answer := explain(t,
		"Pod/p | ownerReferences: [BLOCKS(ReplicaSet/rs), OWNED(ConfigMap/lost)]",
		"ReplicaSet/rs | ownerReferences: [BLOCKS(Deployment/web)], "+
			"annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: ns}",
		"Deployment/web | annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: ns}, "+
			"labels: {kustomize.toolkit.fluxcd.io/name: apps}",
		"Secret/record | labels: {owner: helm, name: shop, version: '1'}",
		"Application/store | | status: {resources: [{group: apps, kind: Deployment, namespace: ns, name: web}]}")
	var got []string
	for _, hop := range answer.Origins {
		got = append(got, fmt.Sprint(hop.Depth, " ", short(hop.Object)))
	}
	if diff := gocmp.Diff(list("0 p", "1 rs", "2 web", "3 record", "3 store", "3 apps", "1 lost"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAStepSaysWhatItWouldGoOnToDelete(t *testing.T) {
	answer := explain(t,
		"ConfigMap/top | FOREGROUND",
		"ConfigMap/first | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]",
		"ConfigMap/second | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/top)]",
		"Secret/below | ownerReferences: [OWNED(ConfigMap/first)]")
	advice := answer.Causes[0].Advice
	effect := advice[len(advice)-1].Effect
	if want := list("ConfigMap/ns/first", "Secret/ns/below"); !slices.Equal(effect.Deletes, want) {
		t.Errorf("it deletes %v, want %v", effect.Deletes, want)
	}
	if !slices.Contains(effect.Later, "ConfigMap/ns/top") {
		t.Errorf("later it deletes %v, without the owner", effect.Later)
	}
}

func TestWhatAPartialDumpLacksIsNotTakenForAbsent(t *testing.T) {
	snap := snapshottest.Partial(t, dump("PersistentVolumeClaim/data | DELETED, PROTECTED", webhook("UPDATE", "'*'", deadServer)))
	answer := why.Explain(snap, snapshottest.Object(t, snap, "pvc/data"), why.Options{})
	if len(answer.Causes) > 0 || !slices.Contains(answer.NotSeen, "the dump holds no Pod objects in namespace ns") {
		t.Errorf("causes %v; not seen %q", answer.Causes, answer.NotSeen)
	}
}

func chain(length int) []string {
	lines := list("ConfigMap/c0 | FOREGROUND")
	for i := 1; i < length; i++ {
		lines = append(lines, fmt.Sprintf("ConfigMap/c%d | FOREGROUND, ownerReferences: [BLOCKS(ConfigMap/c%d)]", i, i-1))
	}
	return append(lines, fmt.Sprintf("Secret/end | DELETED, KEEP, ownerReferences: [BLOCKS(ConfigMap/c%d)]", length-1))
}

func TestADeepChainNeedsNoDeepStack(t *testing.T) {
	const length = 5000
	snap := snapshottest.Complete(t, dump(chain(length)...))
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	answer := why.Explain(snap, snapshottest.Object(t, snap, "configmap/c0"), why.Options{})
	if len(answer.Causes) != 1 || len(answer.Path) != length+2 {
		t.Errorf("%d causes, and a path of %d", len(answer.Causes), len(answer.Path))
	}
	if up := why.Explain(snap, snapshottest.Object(t, snap, "secret/end"), why.Options{}); len(up.Origins) != length+1 {
		t.Errorf("%d origins", len(up.Origins))
	}
}

func BenchmarkExplain(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		crowd := list(terminatingNamespace)
		for i := range size {
			crowd = append(crowd, fmt.Sprintf("ConfigMap/c%d | DELETED, KEEP", i))
		}
		for _, shape := range []struct {
			name, target string
			objects      []string
		}{{"chain", "configmap/c0", chain(size)}, {"namespace", "namespace/ns", crowd}} {
			b.Run(fmt.Sprint(shape.name, "/", size), func(b *testing.B) {
				snap := snapshottest.Complete(b, dump(shape.objects...))
				target := snapshottest.Object(b, snap, shape.target)
				for b.Loop() {
					why.Explain(snap, target, why.Options{})
				}
			})
		}
	}
}
