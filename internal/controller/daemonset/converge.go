package daemonset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/controller/roster"
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	firstBackOff = time.Second
	maxBackOff   = 15 * time.Minute
)

// A failure records when a node's last failed Pod was deleted, and how long the next one has to wait.
type failure struct {
	at      time.Time
	backOff time.Duration
}

// converge gives each node the Pods that it should have. Once no node needs anything, it takes the next step of a
// rolling update. Every Pod that it creates or deletes triggers another reconcile.
func (r *reconciliation) converge(ctx context.Context) error {
	// A Pod that cannot be created must not keep others from being deleted.
	var createErr error
	for node := range r.due.Ascending() {
		if r.writes >= podcontrol.MaxPerReconcile {
			break
		}
		s := r.states[node]
		if err := r.deleteUnwanted(ctx, node, s); err != nil {
			return errors.Join(createErr, err)
		}
		lacks := r.lacksPod(s)
		if lacks && createErr == nil {
			createErr = r.createPod(ctx, node)
		}
		// The node stays due until its Pod is observed, because admission may have moved that Pod to another node or owner.
		r.due.Put(node, lacks)
	}
	if createErr != nil || r.writes > 0 || r.rollingUpdate() == nil {
		return createErr
	}
	return r.roll(ctx)
}

func (r *reconciliation) lacksPod(s *nodeState) bool {
	// A surge need not wait for a terminating Pod to go.
	occupiesNode := func(pod *corev1.Pod) bool { return !r.surges || pod.DeletionTimestamp == nil }
	return s.fit == nodeFit && !slices.ContainsFunc(s.pods, occupiesNode)
}

// deleteUnwanted deletes the Pods that a node should not have.
func (r *reconciliation) deleteUnwanted(ctx context.Context, node string, s *nodeState) error {
	var running, unwanted []*corev1.Pod
	for _, pod := range s.pods {
		switch {
		case pod.DeletionTimestamp != nil:
		case s.fit == nodeMissing && pod.Spec.NodeName != "": // podgc deletes it.
		case s.fit == nodeMissing || s.fit == nodeUnfit:
			unwanted = append(unwanted, pod)
		case !pods.IsFinished(pod):
			running = append(running, pod)
		case pod.Status.Phase == corev1.PodSucceeded:
			r.Events.Normal(ctx, r.set, "SucceededDaemonPod",
				"Found succeeded daemon pod %s/%s on node %s, will try to delete it", pod.Namespace, pod.Name, node)
			unwanted = append(unwanted, pod)
		case r.passBackOff(node):
			r.Events.Warning(ctx, r.set, "FailedDaemonPod",
				"Found failed daemon pod %s/%s on node %s, will try to kill it", pod.Namespace, pod.Name, node)
			unwanted = append(unwanted, pod)
		}
	}
	for _, pod := range append(unwanted, r.redundant(running)...) {
		if err := r.deletePod(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// passBackOff reports whether a failed Pod may be replaced now, and if so doubles the node's next wait.
// Without it, a node that rejects the Pod and this controller would keep each other busy.
func (r *reconciliation) passBackOff(node string) bool {
	last := r.failures[node]
	if until := last.at.Add(last.backOff); r.now.Before(until) {
		r.roster.Revisit(node, until)
		return false
	}
	backOff := min(2*last.backOff, maxBackOff)
	if r.now.Sub(last.at) > 2*maxBackOff {
		backOff = firstBackOff
	}
	r.failures[node] = failure{r.now, backOff}
	return true
}

// redundant returns the running Pods that a node does not need. During a surge, an old Pod is kept beside the new one
// while it is ready and the new one is not yet available.
func (r *reconciliation) redundant(running []*corev1.Pod) []*corev1.Pod {
	if len(running) < 2 {
		return nil
	}
	// Here Kubernetes goes by the hash alone, so a Pod from another set is old whatever its generation.
	fresh := slices.IndexFunc(running, func(pod *corev1.Pod) bool { return pod.Labels[hashLabel] == r.hash })
	old := slices.IndexFunc(running, func(pod *corev1.Pod) bool { return pod.Labels[hashLabel] != r.hash })
	if !r.surges || fresh < 0 || old < 0 {
		return running[1:]
	}
	keep := []*corev1.Pod{running[fresh]}
	if pods.IsReady(running[old]) && !r.isAvailable(running[fresh]) {
		keep = append(keep, running[old])
	}
	return slices.DeleteFunc(running, func(pod *corev1.Pod) bool { return slices.Contains(keep, pod) })
}

// roll replaces old Pods: all that are unavailable, and as many others as the strategy allows.
func (r *reconciliation) roll(ctx context.Context) error {
	deleteOld := func(ctx context.Context, node string) error { return r.deletePod(ctx, r.states[node].old) }
	replace, limit := deleteOld, scale(r.rollingUpdate().MaxUnavailable, r.totals[desired])
	if r.surges {
		replace, limit = r.createPod, scale(r.rollingUpdate().MaxSurge, r.totals[desired])
	}
	if r.totals[desired] > 0 {
		limit = max(limit, 1)
	}
	if err := r.forSome(ctx, &r.broken, r.broken.Len(), replace); err != nil {
		return err
	}
	if err := r.forSome(ctx, &r.outdated, limit-int(r.totals[inFlight]), replace); err != nil {
		return err
	}
	return r.forSome(ctx, &r.stranded, int(r.totals[availablePods]-r.totals[desired]), deleteOld)
}

// forSome calls act for the first count nodes.
func (r *reconciliation) forSome(ctx context.Context, nodes *roster.Set[string], count int, act func(context.Context, string) error) error {
	for node := range nodes.Ascending() {
		if count <= 0 || r.writes >= podcontrol.MaxPerReconcile {
			break
		}
		count--
		if err := act(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciliation) createPod(ctx context.Context, node string) error {
	ctx = reconcile.WithGoal(ctx, int(r.totals[desired]), "")
	if _, err := r.Create(ctx, r.set, r.newPod(node)); err != nil {
		return fmt.Errorf("create a Pod for node %s: %w", node, err)
	}
	r.writes++
	return nil
}

func (r *reconciliation) deletePod(ctx context.Context, pod *corev1.Pod) error {
	r.writes++
	return r.Delete(ctx, r.set, pod)
}
