package why_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

func shortNames(refs []why.Ref) string {
	var names []string
	for _, ref := range refs {
		names = append(names, short(ref.Object))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func unconfigured(name, owner string) string {
	return "Pod/" + name + " | ownerReferences: [BLOCKS(Deployment/" + owner + ")] | " +
		"spec: {nodeName: good, containers: [{name: c, envFrom: [{secretRef: {name: db}}]}]}, " +
		"status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: CreateContainerConfigError}}}]}"
}

const (
	overdueDeployment = " | | status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}"
	failedVolume      = "PersistentVolume/disk | | spec: {claimRef: {namespace: ns}, persistentVolumeReclaimPolicy: Delete}, " +
		"status: {phase: Failed}"
)

func TestASurveyGroupsByRootCause(t *testing.T) {
	for name, c := range map[string]struct{ objects, want []string }{
		"nothing": {list("ConfigMap/c", "Deployment/paused | | spec: {paused: true}"), nil},
		"one controller holds several, and their owner": {
			list("ConfigMap/a | DELETED, KEEP", "ConfigMap/b | DELETED, KEEP, ownerReferences: [BLOCKS(Secret/top)]", "Secret/top | FOREGROUND"),
			list("finalizer a: stuck a b top; broken "),
		},
		"a lost node holds some Pods and breaks others": {
			list(lostNode, "Pod/old | STOPPING | spec: {nodeName: lost}", "Pod/live | | spec: {nodeName: lost}"),
			list("node-unreachable lost: stuck old; broken live"),
		},
		"a missing Secret breaks two workloads": {
			list(goodNode, "Deployment/d"+overdueDeployment, "Deployment/e", unconfigured("p", "d"), unconfigured("q", "e")),
			list("missing db: stuck ; broken d e p q"),
		},
		"a workload's Pods share a problem": {
			list(goodNode, "Secret/db", "Deployment/d", unconfigured("p", "d"), unconfigured("q", "d")),
			list("container-config p: stuck ; broken d p q"),
		},
		"a stuck claim keeps a Pod from starting": {
			list("PersistentVolumeClaim/data | DELETED, KEEP", "Pod/p | | spec: {MOUNTS}"), list("finalizer data: stuck data; broken p"),
		},
		"a workload with no other sign": {list("Deployment/d" + overdueDeployment), list("deadline-exceeded d: stuck ; broken d")},
		"a failed volume":               {list(failedVolume), list("volume-failed disk: stuck ; broken disk")},
		"a retry of a Job that succeeded": {list("Job/j | | status: {conditions: [{type: Complete, status: 'True'}]}",
			"Pod/p | ownerReferences: [BLOCKS(Job/j)] | status: {phase: Failed}"), nil},
		"garbage": {
			list("ConfigMap/c | ownerReferences: [OWNED(Secret/gone)]", "ConfigMap/d | ownerReferences: [OWNED(ConfigMap/c)]"),
			list("will-be-collected c: stuck ; broken c"),
		},
		"an old deletion with no cause": {list("ConfigMap/c | FOREGROUND", "Secret/s | LATER"), list("stalled c: stuck c; broken ")},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, cause := range why.SurveyOf(snapshottest.Complete(t, dump(c.objects...)), "ns", why.Options{}).Causes {
				got = append(got,
					fmt.Sprintf("%s %s: stuck %s; broken %s", cause.Code, short(cause.Object), shortNames(cause.Stuck), shortNames(cause.Broken)))
				if len(cause.Advice) == 0 || cause.Advice[0].Effect == nil {
					t.Errorf("%s has no assessed advice", cause.Object)
				}
			}
			if diff := gocmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestGarbageIsAProblem(t *testing.T) {
	const orphaned = "ConfigMap/c | ownerReferences: [OWNED(Secret/gone)]"
	check(t, []verdictCase{
		{"its owner is gone", list(orphaned), list("will-be-collected c")},
		{"its owner's owner is", list("ConfigMap/d | ownerReferences: [OWNED(ConfigMap/c)]", orphaned), list("will-be-collected d")},
		{"another owner keeps it", list("ConfigMap/c | ownerReferences: [OWNED(Secret/gone), OWNED(Secret/s)]", "Secret/s"), nil},
		{"it owns itself", list("ConfigMap/c | ownerReferences: [OWNED(ConfigMap/c)]"), nil},
	})
	partial := snapshottest.Partial(t, dump(orphaned))
	if why.Explain(partial, partial.Get("c"), why.Options{}).IsCollected() {
		t.Error("an owner that was not seen counts as gone")
	}
}

func TestAnEffectDoesNotPromiseWhatAnotherFinalizerHolds(t *testing.T) {
	steps := allSteps(explain(t, "Secret/top | DELETED, KEEP",
		"ConfigMap/notes | DELETED, finalizers: [example.com/own], ownerReferences: [OWNED(Secret/top)]"))
	for _, step := range steps {
		if len(step.Effect.Later) > 0 || !slices.Equal(step.Effect.Held, list("ConfigMap/ns/notes")) {
			t.Errorf("%s: %+v", step.Text, step.Effect)
		}
	}
	if len(steps) == 0 {
		t.Error("there is no advice")
	}
}
