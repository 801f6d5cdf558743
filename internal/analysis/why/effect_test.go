package why_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

const (
	liveClaim = "PersistentVolumeClaim/data | PROTECTED"
	boundDisk = "PersistentVolume/disk | | status: {phase: Bound}, " +
		"spec: {csi: {driver: d}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: ns, name: data, uid: data}}"
	stoppedArgo = "StatefulSet/argocd-application-controller | | spec: {replicas: 0}"
)

func application(name, resources string) string {
	return "Application/" + name + " | DELETED, finalizers: [resources-finalizer.argocd.argoproj.io] | " +
		"status: {resources: [" + resources + "]}"
}

func allSteps(answer *why.Answer) (steps []why.Step) {
	for _, cause := range answer.Causes {
		steps = append(steps, cause.Advice...)
	}
	for _, problem := range answer.Problems {
		steps = append(steps, problem.Advice...)
	}
	return steps
}

func TestAStepsRiskFollowsFromItsEffect(t *testing.T) {
	const theClaim = "{kind: PersistentVolumeClaim, namespace: ns, name: data}"
	argo := list(application("a", theClaim), stoppedArgo, liveClaim, boundDisk)
	deadHook := webhook("UPDATE", "'*'", deadServer)
	usedClaim := list(terminatingClaim+" | spec: {volumeName: disk}", boundDisk, goodNode, "Pod/p | | spec: {nodeName: good, MOUNTS}")
	for name, c := range map[string]struct {
		objects []string
		// step is part of the step's text.
		step      string
		risk      why.Risk
		losesDisk bool
	}{
		"starting Argo CD prunes":         {argo, "Start it", why.Destructive, true},
		"so does reinstalling it":         {list(application("a", theClaim), liveClaim, boundDisk), "Run the controller", why.Destructive, true},
		"removing its finalizer does not": {argo, "To keep", why.Reversible, false},
		"nor where a namespace waits": {
			list("Namespace/ns | DELETED | spec: {finalizers: [kubernetes]}", application("a", "{kind: PersistentVolume, name: disk}"), boundDisk),
			"To keep", why.Reversible, false,
		},
		"a controller finishes other deletions too": {
			list(application("a", ""), application("b", theClaim), stoppedArgo, liveClaim, boundDisk), "Start it", why.Destructive, true,
		},
		"waiting for a running one prunes too": {
			list(application("a", theClaim), "StatefulSet/argocd | | status: {readyReplicas: 1}", liveClaim, boundDisk),
			"Give the controller time", why.Destructive, true,
		},
		"an unknown clean-up cannot be undone": {list("Gadget/g | DELETED, KEEP"), "Run the controller", why.Destructive, false},
		"nor can skipping it":                  {list("Gadget/g | DELETED, KEEP"), "remove only the finalizer", why.Destructive, false},
		"ignoring a webhook frees a claim":     {list(terminatingClaim, boundDisk, deadHook), "Set the failurePolicy", why.Destructive, true},
		"so does repairing it":                 {list(terminatingClaim, boundDisk, deadHook), "Restore the backend", why.Destructive, true},
		"and one that was not asked about": {
			list("PersistentVolumeClaim/other | DELETED, PROTECTED", terminatingClaim, boundDisk, deadHook),
			"Set the failurePolicy", why.Destructive, true,
		},
		"with no volume it loses nothing": {list(terminatingClaim+" | spec: {}", deadHook), "Set the failurePolicy", why.Reversible, false},
		"a node that comes back frees a claim": {
			list("Pod/p | STOPPING | spec: {nodeName: lost, MOUNTS}", lostNode, terminatingClaim, boundDisk),
			"Bring the machine", why.Destructive, true,
		},
		"waiting":   {usedClaim, "Leave it", why.Safe, false},
		"retaining": {usedClaim, "Retain", why.Reversible, false},
		"a rollout": {list("Deployment/d | | spec: {paused: true}, status: {replicas: 2}"), "Resume", why.Destructive, false},
	} {
		t.Run(name, func(t *testing.T) {
			steps := allSteps(explain(t, c.objects...))
			i := slices.IndexFunc(steps, func(step why.Step) bool { return strings.Contains(step.Text, c.step) })
			if i < 0 || slices.ContainsFunc(steps, func(step why.Step) bool { return step.Effect == nil }) {
				t.Fatalf("the step is missing, or one has no effect: %+v", steps)
			}
			effect := steps[i].Effect
			loses := slices.Contains(slices.Concat(effect.Deletes, effect.Later), "PersistentVolume//disk")
			if loses != c.losesDisk || steps[i].Risk != c.risk {
				t.Errorf("it is %s, with the effect %+v", steps[i].Risk, effect)
			}
		})
	}
}

func TestAStepWhoseEffectIsNotPredictedCountsAsDestructive(t *testing.T) {
	objects := list(terminatingNamespace)
	for i := range 40 {
		objects = append(objects, application(fmt.Sprint("a", i), ""))
	}
	unpredicted := slices.DeleteFunc(allSteps(explain(t, objects...)), func(step why.Step) bool { return step.Effect != nil })
	if len(unpredicted) == 0 || slices.ContainsFunc(unpredicted, func(step why.Step) bool { return step.Risk != why.Destructive }) {
		t.Errorf("the steps without an effect are %+v", unpredicted)
	}
}

func TestReleasingANamespaceThatWasNotSeenWholeIsDestructive(t *testing.T) {
	snap := snapshottest.Partial(t, dump(terminatingNamespace, deadAPI))
	steps := allSteps(why.Explain(snap, snapshottest.Object(t, snap, "namespace/ns"), why.Options{}))
	if len(steps) == 0 || slices.ContainsFunc(steps, func(step why.Step) bool { return step.Risk != why.Destructive }) {
		t.Errorf("the steps are %+v", steps)
	}
}
