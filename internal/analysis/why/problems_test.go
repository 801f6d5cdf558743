package why_test

import (
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

func TestProblemsOfLiveObjects(t *testing.T) {
	const unschedulable = "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: no room}]}"
	container := func(state string) []string {
		return list("Pod/p | | spec: {nodeName: good}, status: {phase: Running, containerStatuses: [{name: main, state: {"+state+"}}]}", goodNode)
	}
	check(t, []verdictCase{
		{"ready", list("Pod/p | | spec: {nodeName: good}, status: {conditions: [{type: Ready, status: 'True'}]}", goodNode), nil},
		{"a finalizer holds nothing that is live", list("Secret/s | KEEP", terminatingNamespace), nil},
		{"no room", list("Pod/p | | " + unschedulable), list("unschedulable p")},
		{"gated", list("Pod/p | | spec: {schedulingGates: [{name: queue}]}"), list("scheduling-gated p")},
		{"no scheduler", list("Pod/p | | spec: {schedulerName: other}"), list("no-scheduler p")},
		{"no claim", list("Pod/p | | spec: {MOUNTS}, " + unschedulable), list("claim-missing p")},
		{"a terminating claim", list("Pod/p | | spec: {MOUNTS}, "+unschedulable, terminatingClaim), list("claim-terminating p")},
		{"an unbound claim", list("Pod/p | | spec: {MOUNTS}, "+unschedulable, "PersistentVolumeClaim/data | | spec: {storageClassName: absent}"),
			list("claim-unbound data")},
		{"a claim that waits for the Pod", list("Pod/p | | spec: {MOUNTS}, "+unschedulable,
			"PersistentVolumeClaim/data | | spec: {storageClassName: late}",
			"StorageClass/late | | volumeBindingMode: WaitForFirstConsumer"), list("unschedulable p")},
		{"a lost node", list("Pod/p | | spec: {nodeName: lost}", lostNode), list("node-unreachable lost")},
		{"an image", container("waiting: {reason: ImagePullBackOff}"), list("image-pull p")},
		{"a missing key", container("waiting: {reason: CreateContainerConfigError}"), list("container-config p")},
		{"a crash", container("waiting: {reason: CrashLoopBackOff}"), list("crash-loop p")},
		{"a probe", container("running: {}"), list("not-ready p")},
		{"an uncounted Pod", list("Job/j", "Pod/p | TRACKED, ownerReferences: [BLOCKS(Job/j)] | status: {phase: Succeeded}",
			webhook("UPDATE", "pods", unknownServer)), list("webhook-unavailable hook")},
		{"a stalled rollout", list("Deployment/web | | status: {conditions: [{type: Progressing, status: 'False', "+
			"reason: ProgressDeadlineExceeded}]}",
			"ReplicaSet/new | ownerReferences: [BLOCKS(Deployment/web)] | "+
				"status: {conditions: [{type: ReplicaFailure, status: 'True', message: quota}]}",
			"Pod/p | ownerReferences: [BLOCKS(ReplicaSet/new)] | "+unschedulable),
			list("deadline-exceeded web", "create-refused new", "unschedulable p")},
		{"a paused one", list("Deployment/web | | spec: {paused: true}"), list("paused web")},
		{"a partition", list("StatefulSet/db | | spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, " +
			"status: {replicas: 3, updatedReplicas: 1}"), list("update-held db")},
		{"a Pod that will not make way", list("StatefulSet/db", "Pod/p | DELETED, KEEP, ownerReferences: [BLOCKS(StatefulSet/db)]"),
			list("dependent-stuck p")},
		{"failures that a Job got over", list("Job/j | | status: {conditions: [{type: Complete, status: 'True'}]}",
			"Pod/p | ownerReferences: [BLOCKS(Job/j)] | status: {phase: Failed}"), nil},
	})
}

func TestAKubeletsEventsAreEvidenceAboutItsNode(t *testing.T) {
	node := strings.Replace(dump(lostNode), "uid: lost", "uid: another", 1)
	snap := snapshottest.Complete(t, node+dump("Pod/p | | spec: {nodeName: lost}",
		"Event/e | | type: Warning, reason: Rebooted, involvedObject: {kind: Node, name: lost, uid: lost}, message: it rebooted"))
	problems := why.Explain(snap, snapshottest.Object(t, snap, "Pod/p"), why.Options{}).Problems
	if len(problems) != 1 || !slices.Contains(problems[0].Evidence, "Event Rebooted: it rebooted") {
		t.Errorf("the problems are %+v", problems)
	}
}
