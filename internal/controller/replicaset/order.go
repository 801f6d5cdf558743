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

// worth is why a Pod should stay, the weightiest reason first. The Pod with the least goes first.
type worth [9]int32

func worthOf(pod *corev1.Pod, onNode map[string]int, now time.Time) worth {
	var assigned, ready, readyFor int32
	if pod.Spec.NodeName != "" {
		assigned = 1
	}
	if pods.IsReady(pod) {
		ready, readyFor = 1, roughAge(pods.Condition(pod, corev1.PodReady).LastTransitionTime.Time, now)
	}
	restarts, sidecarRestarts := mostRestarts(pod)
	return worth{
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

// sortForDeletion puts first the Pods that a set should give up first. UIDs decide between equals,
// so that, as in Kubernetes, no test can rely on which of them goes.
func sortForDeletion(active []*corev1.Pod, onNode map[string]int, now time.Time) {
	type candidate struct {
		worth worth
		pod   *corev1.Pod
	}
	candidates := make([]candidate, len(active))
	for i, pod := range active {
		candidates[i] = candidate{worthOf(pod, onNode, now), pod}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if order := slices.Compare(a.worth[:], b.worth[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.pod.UID, b.pod.UID)
	})
	for i, c := range candidates {
		active[i] = c.pod
	}
}

// roughAge is an age on a scale of powers of two, on which Pods of about one age are equals.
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
	cost, _ := strconv.ParseInt(text, 10, 32) // Validation has refused all else.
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
