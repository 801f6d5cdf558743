package replicaset

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/pods"
)

// rank holds the reasons to keep a Pod, most important first. The Pod with the lowest rank is deleted first.
type rank [9]int32

func rankOf(pod *corev1.Pod, onNode map[string]int, now time.Time) rank {
	var assigned, ready, readyFor int32
	if pod.Spec.NodeName != "" {
		assigned = 1
	}
	if pods.IsReady(pod) {
		ready, readyFor = 1, roughAge(pods.Condition(pod, corev1.PodReady).LastTransitionTime.Time, now)
	}
	restarts, sidecarRestarts := mostRestarts(pod)
	return rank{
		assigned,
		int32(slices.Index([]corev1.PodPhase{corev1.PodUnknown, corev1.PodRunning}, pod.Status.Phase)),
		ready,
		deletionCost(pod),
		-int32(onNode[pod.Spec.NodeName]),
		readyFor,
		-restarts,
		-sidecarRestarts,
		roughAge(pod.CreationTimestamp.Time, now),
	}
}

// sortForDeletion sorts Pods in the order in which a set should delete them. UIDs break ties, so that, as in
// Kubernetes, no test can rely on which of two equal Pods goes.
func sortForDeletion(active []*corev1.Pod, onNode map[string]int, now time.Time) {
	type candidate struct {
		rank rank
		pod  *corev1.Pod
	}
	candidates := make([]candidate, len(active))
	for i, pod := range active {
		candidates[i] = candidate{rankOf(pod, onNode, now), pod}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if order := slices.Compare(a.rank[:], b.rank[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.pod.UID, b.pod.UID)
	})
	for i, c := range candidates {
		active[i] = c.pod
	}
}

// roughAge returns an age on a log2 scale, so that Pods of about the same age compare equal.
func roughAge(since, now time.Time) int32 {
	if since.IsZero() {
		return -1
	}
	return int32(bits.Len64(uint64(max(now.Sub(since), 0))))
}

func deletionCost(pod *corev1.Pod) int32 {
	text, ok := pod.Annotations[corev1.PodDeletionCost]
	if !ok {
		return 0
	}
	cost, _ := strconv.ParseInt(text, 10, 32) // Validation has rejected invalid values.
	return int32(cost)
}

func mostRestarts(pod *corev1.Pod) (ofContainers, ofSidecars int32) {
	for i := range pod.Status.ContainerStatuses {
		ofContainers = max(ofContainers, pod.Status.ContainerStatuses[i].RestartCount)
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.Name == status.Name && pods.IsSidecar(&c)
		}) {
			ofSidecars = max(ofSidecars, status.RestartCount)
		}
	}
	return ofContainers, ofSidecars
}
