package scheduler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// plugin is one of kube-scheduler's plugins.
type plugin struct {
	name string
	// weight multiplies the plugin's scores.
	weight int64
	// holdsBack returns the changes that the Pod must wait for before its first attempt, or 0. It may be nil. A Pod that is
	// held back gets no condition and no Event.
	holdsBack func(*corev1.Pod) change
	// preFilter returns what the plugin does for one Pod, or a rejection that rules out every node.
	preFilter func(*attempt) (hooks, *rejection)
}

func (p plugin) preBindError(err error) error {
	return fmt.Errorf("running PreBind plugin %q: %w", p.name, err)
}

// defaultPlugins returns the plugins in Kubernetes' order. SchedulingGates is in isOurs, and DefaultPreemption runs after
// every postFilter. NodeName has nothing to do, because a Pod that names its node is never scheduled.
func (s *scheduler) defaultPlugins() []plugin {
	return []plugin{
		{name: "NodeUnschedulable", preFilter: (*attempt).nodeUnschedulable},
		{name: "TaintToleration", weight: 3, preFilter: (*attempt).taintToleration},
		{name: "NodeAffinity", weight: 2, preFilter: (*attempt).nodeAffinity},
		{name: "NodePorts", preFilter: (*attempt).nodePorts},
		{name: "NodeResourcesFit", weight: 1, preFilter: (*attempt).nodeResourcesFit},
		{name: "VolumeRestrictions", preFilter: (*attempt).volumeRestrictions},
		{name: "NodeVolumeLimits", preFilter: (*attempt).nodeVolumeLimits},
		{name: "VolumeBinding", weight: 1, preFilter: (*attempt).volumeBinding},
		{name: "VolumeZone", preFilter: (*attempt).volumeZone},
		{name: "PodTopologySpread", weight: 2, preFilter: (*attempt).podTopologySpread},
		{name: "InterPodAffinity", weight: 2, preFilter: (*attempt).interPodAffinity},
		{name: "DynamicResources", weight: 2, holdsBack: s.awaitClaims, preFilter: (*attempt).dynamicResources},
		{name: "NodeResourcesBalancedAllocation", weight: 1, preFilter: (*attempt).balancedAllocation},
		{name: "ImageLocality", weight: 1, preFilter: (*attempt).imageLocality},
		{name: "NodeDeclaredFeatures", preFilter: (*attempt).nodeDeclaredFeatures},
	}
}

// hooks are a plugin's part in one attempt. Each may be nil. Those that take no context run with scheduler.mu held, and
// must not call the cluster.
type hooks struct {
	// filter returns nil if the Pod may go on the node. Preemption calls it again with Pods taken off the node.
	filter func(*nodeInfo) *rejection
	// score gives each node that fits from 0 to maxScore. scores starts as zeros.
	score func(fit []*nodeInfo, scores []int64)
	// postFilter runs when no node fits. It returns its part of the Pod's message, and may return a write to make.
	postFilter func() (message string, write func(context.Context) error)
	// preBind writes what the Pod needs on its chosen node, and reports whether that is ready. Until it is, the Pod keeps its
	// room, and preBind runs again whenever nodes, storage or devices change. Its context is done after bindTimeout. An
	// error ends the attempt.
	preBind func(ctx context.Context, node *corev1.Node) (ready bool, err error)
	// podGone, if set, is the error to report if the Pod is deleted while it waits for preBind.
	podGone error
}

// rejection says why a Pod cannot go on a node.
type rejection struct {
	reasons []string
	// retryOn has the changes that might make the node fit, besides a change to the nodes. Preemption is tried only where
	// it has podLeft or podLeftUnnoticed.
	retryOn change
}

func reject(reason string, retryOn change) *rejection {
	return &rejection{[]string{reason}, retryOn}
}

func rejectIf(condition bool, reason string, retryOn change) *rejection {
	if !condition {
		return nil
	}
	return reject(reason, retryOn)
}

const maxScore = 100

// normalize scales scores that are not negative, so that the highest is maxScore.
func normalize(scores []int64) {
	if highest := slices.Max(scores); highest > 0 {
		for i := range scores {
			scores[i] = maxScore * scores[i] / highest
		}
	}
}
