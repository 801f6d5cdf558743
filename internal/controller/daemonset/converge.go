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

// A failure is when a node's last failed Pod was deleted, and how long the next has to wait.
type failure struct {
	at      time.Time
	backOff time.Duration
}

// converge gives each node the Pods that it should have and, once none needs anything, takes an
// update's next step. Every Pod that it creates or deletes brings another turn.
func (t *turn) converge(ctx context.Context) error {
	// A Pod that cannot be created must not keep others from being deleted.
	var createErr error
	for node := range t.due.Ascending() {
		if t.writes >= podcontrol.MaxPerTurn {
			break
		}
		s := t.sites[node]
		if err := t.clear(ctx, node, s); err != nil {
			return errors.Join(createErr, err)
		}
		lacks := t.lacksPod(s)
		if lacks && createErr == nil {
			createErr = t.createPod(ctx, node)
		}
		// The node stays due until its Pod is seen, since admission may have made that a Pod of some other node or set.
		t.due.Put(node, lacks)
	}
	if createErr != nil || t.writes > 0 || t.rollingUpdate() == nil {
		return createErr
	}
	return t.roll(ctx)
}

func (t *turn) lacksPod(s *site) bool {
	// A surge need not wait for a terminating Pod to go.
	return s.fit == nodeFit && !slices.ContainsFunc(s.pods, func(pod *corev1.Pod) bool { return !t.surges || pod.DeletionTimestamp == nil })
}

// clear deletes the Pods that a node should not have.
func (t *turn) clear(ctx context.Context, node string, s *site) error {
	var running, unwanted []*corev1.Pod
	for _, pod := range s.pods {
		switch {
		case pod.DeletionTimestamp != nil:
		case s.fit == nodeMissing && pod.Spec.NodeName != "": // The Pod collector deletes it.
		case s.fit == nodeMissing || s.fit == nodeUnfit:
			unwanted = append(unwanted, pod)
		case !pods.IsFinished(pod):
			running = append(running, pod)
		case pod.Status.Phase == corev1.PodSucceeded:
			t.Events.Normal(ctx, t.set, "SucceededDaemonPod", "Found succeeded daemon pod %s/%s on node %s, will try to delete it", pod.Namespace, pod.Name, node)
			unwanted = append(unwanted, pod)
		case t.passBackOff(node):
			t.Events.Warning(ctx, t.set, "FailedDaemonPod", "Found failed daemon pod %s/%s on node %s, will try to kill it", pod.Namespace, pod.Name, node)
			unwanted = append(unwanted, pod)
		}
	}
	for _, pod := range append(unwanted, t.redundant(running)...) {
		if err := t.deletePod(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// passBackOff reports whether a failed Pod may be replaced now, and if so doubles the node's next wait.
// Without it, a node that rejects the Pod and this controller would keep each other busy.
func (t *turn) passBackOff(node string) bool {
	last := t.failures[node]
	if until := last.at.Add(last.backOff); t.now.Before(until) {
		t.roster.Revisit(node, until)
		return false
	}
	backOff := min(2*last.backOff, maxBackOff)
	if t.now.Sub(last.at) > 2*maxBackOff {
		backOff = firstBackOff
	}
	t.failures[node] = failure{t.now, backOff}
	return true
}

// redundant returns those of a node's running Pods that it can do without. In a surge it keeps an old
// one beside the new, for as long as that serves and the new one does not.
func (t *turn) redundant(running []*corev1.Pod) []*corev1.Pod {
	if len(running) < 2 {
		return nil
	}
	// Here Kubernetes goes by the hash alone, so a Pod from another set is old whatever its generation.
	fresh := slices.IndexFunc(running, func(pod *corev1.Pod) bool { return pod.Labels[hashLabel] == t.hash })
	old := slices.IndexFunc(running, func(pod *corev1.Pod) bool { return pod.Labels[hashLabel] != t.hash })
	if !t.surges || fresh < 0 || old < 0 {
		return running[1:]
	}
	keep := []*corev1.Pod{running[fresh]}
	if pods.IsReady(running[old]) && !t.isAvailable(running[fresh]) {
		keep = append(keep, running[old])
	}
	return slices.DeleteFunc(running, func(pod *corev1.Pod) bool { return slices.Contains(keep, pod) })
}

// roll replaces old Pods: all that are unavailable, and as many others as the strategy allows.
func (t *turn) roll(ctx context.Context) error {
	deleteOld := func(ctx context.Context, node string) error { return t.deletePod(ctx, t.sites[node].old) }
	replace, limit := deleteOld, scale(t.rollingUpdate().MaxUnavailable, t.totals[desired])
	if t.surges {
		replace, limit = t.createPod, scale(t.rollingUpdate().MaxSurge, t.totals[desired])
	}
	if t.totals[desired] > 0 {
		limit = max(limit, 1)
	}
	if err := t.forSome(ctx, &t.broken, t.broken.Len(), replace); err != nil {
		return err
	}
	if err := t.forSome(ctx, &t.outdated, limit-int(t.totals[inFlight]), replace); err != nil {
		return err
	}
	return t.forSome(ctx, &t.stranded, int(t.totals[availablePods]-t.totals[desired]), deleteOld)
}

// forSome acts on the first count of the nodes.
func (t *turn) forSome(ctx context.Context, nodes *roster.Set[string], count int, act func(context.Context, string) error) error {
	for node := range nodes.Ascending() {
		if count--; count < 0 || t.writes >= podcontrol.MaxPerTurn {
			break
		}
		if err := act(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) createPod(ctx context.Context, node string) error {
	ctx = reconcile.WithGoal(ctx, int(t.totals[desired]), "")
	if _, err := t.Create(ctx, t.set, t.newPod(node)); err != nil {
		return fmt.Errorf("create a Pod for node %s: %w", node, err)
	}
	t.writes++
	return nil
}

func (t *turn) deletePod(ctx context.Context, pod *corev1.Pod) error {
	t.writes++
	return t.Delete(ctx, t.set, pod)
}
