package replicaset

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestCensusAgreesWithARecountAndForgetsWhatHasGone(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Unix(1000, 0)
	set := &metav1.ObjectMeta{Namespace: "here", UID: "mine"}
	selected, full := labels.Set{"app": "web"}, labels.Set{"app": "web", "tier": "front"}
	s := spec{minReadySeconds: 2, template: &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: full}}}
	randomPod := func(name string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "here", Name: name, Labels: oneOf(random, selected, full, nil), DeletionTimestamp: oneOf(random, nil, nil, &metav1.Time{}),
				OwnerReferences: []metav1.OwnerReference{{
					Kind: "ReplicaSet", UID: oneOf[types.UID](random, "mine", "mine", "other"), Controller: ptr.To(random.IntN(8) > 0),
				}},
			},
			Status: corev1.PodStatus{
				Phase: oneOf(random, corev1.PodPending, corev1.PodRunning, corev1.PodFailed),
				Conditions: []corev1.PodCondition{{
					Type: corev1.PodReady, Status: oneOf(random, corev1.ConditionTrue, corev1.ConditionFalse),
					LastTransitionTime: metav1.Unix(1000-random.Int64N(4), 0),
				}},
			},
		}
	}
	c, live := newCensus("ReplicaSet"), map[string]*corev1.Pod{}
	for step := range 2000 {
		name := fmt.Sprint(random.IntN(30))
		if random.IntN(4) == 0 {
			c.podChanged(randomPod(name), nil) // A deletion may carry a state that no update showed.
			delete(live, name)
		} else {
			pod := randomPod(name)
			c.podChanged(live[name], pod)
			live[name] = pod
		}
		if got, want := c.tally(set, s, selected.AsSelector(), now), recount(live, set, s, now); got != want {
			t.Fatalf("step %d: got %+v, want %+v", step, got, want)
		}
	}
	for _, pod := range live {
		c.podChanged(pod, nil)
	}
	if len(c.cohorts) > 0 || len(c.counted) > 0 {
		t.Errorf("%d sets and %d Pods are remembered", len(c.cohorts), len(c.counted))
	}
}

func recount(live map[string]*corev1.Pod, set metav1.Object, s spec, now time.Time) (t tally) {
	countIf := func(n *int32, condition bool) {
		if condition {
			*n++
		}
	}
	for _, pod := range live {
		mine, matches := metav1.IsControlledBy(pod, set) && !pods.IsFinished(pod), pod.Labels["app"] == "web"
		countIf(&t.unmatched, mine && !matches && pods.IsActive(pod))
		countIf(&t.terminating, mine && matches && !pods.IsActive(pod))
		if !mine || !matches || !pods.IsActive(pod) {
			continue
		}
		available, at := pods.Availability(pod, s.minReadySeconds, now)
		t.active++
		countIf(&t.fullyLabeled, len(pod.Labels) == len(s.template.Labels))
		countIf(&t.ready, pods.IsReady(pod))
		countIf(&t.available, available)
		if !at.IsZero() && (t.nextAvailable.IsZero() || at.Before(t.nextAvailable)) {
			t.nextAvailable = at
		}
	}
	return t
}
